#pragma once

/// @file
/// The emulator's controls.
///
/// ```cpp
/// CUDAXX_TRY(emulator::set_device_memory(1 << 20));
/// CUDAXX_TRY(emulator::fail_call("cuMemsetD32Async"));
/// ```

#include <cudaxx/device.hpp>
#include <cudaxx/error.hpp>
#include <cudaxx/launch.hpp>
#include <cudaxx/library.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

/// Controls of the emulator, for any test framework. They act on the whole process.
///
/// On another backend a control fails with `Errc::not_supported`, and a list is empty. If this library and the emulator
/// are of different builds, a control fails with `Errc::unavailable`.
namespace cudaxx::testing::emulator {

/// Whether `CUDAXX_BACKEND` chose the emulator, and it loaded.
CUDAXX_EXPORT bool active();

/// Undoes every control: settings, planned faults, lost contexts, hidden symbols and stand-ins. Forgets the logs, the
/// races and the kernels' faults. Fails with `Errc::invalid_argument`, keeping only the number of devices, if an added
/// one is still in use.
CUDAXX_EXPORT Result<void> reset();

/// Sets the number of devices, from 0 to 64. Fails with `Errc::invalid_argument` if that removes one that is in use.
CUDAXX_EXPORT Result<void> set_device_count(int count);

/// Sets each device's memory; the default is 8 GiB.
CUDAXX_EXPORT Result<void> set_device_memory(std::size_t bytes);

/// Sets whether devices have memory pools. Call it while no context is live.
CUDAXX_EXPORT Result<void> set_memory_pools(bool supported);

/// Sets whether devices can be given access to each other's memory.
CUDAXX_EXPORT Result<void> set_peer_access(bool supported);

/// Sets whether the host may touch managed memory while kernels run. It may not on WSL2 or a Jetson, where the driver
/// also refuses to prefetch.
CUDAXX_EXPORT Result<void> set_concurrent_managed_access(bool supported);

/// Sets whether kernels find registered memory at the host's own address. On WSL2 they do not.
CUDAXX_EXPORT Result<void> set_host_pointer_for_registered_memory(bool supported);

/// With `false`, no cubin or fatbin loads, even with PTX beside it, as on a GPU that it was not built for. That
/// includes cudaxx's own kernels.
CUDAXX_EXPORT Result<void> set_machine_code_loads(bool loads);

/// Sets whether each device is a MIG instance, which shows in its UUID.
CUDAXX_EXPORT Result<void> set_mig_instance(bool is_instance);

/// Sets the devices' compute capability, with its limits and the PTX targets that it loads; the default is 8.0. One
/// that NVIDIA has not published has the limits of the nearest lower one.
CUDAXX_EXPORT Result<void> set_compute_capability(ComputeCapability capability);

/// Sets the CUDA version that the driver supports. With an older major version than cudaxx was built for, cuBLAS does
/// not start, and neither machine code nor newer PTX loads.
CUDAXX_EXPORT Result<void> set_driver_version(Version version);

/// Makes the `n`th vendor call from now fail, once; 1 is the next.
///
/// `status` is a number of the library that the call belongs to. 0 means `CUDA_ERROR_UNKNOWN` or
/// `CUBLAS_STATUS_INTERNAL_ERROR`. A call that gives something back or waits takes effect before it fails; any other
/// does nothing. The calls that name a status are never counted.
CUDAXX_EXPORT Result<void> fail_nth_call(std::uint64_t n, int status = 0);

/// Makes the next call of `name` fail, once, as `fail_nth_call` does. The suffixes `_v2` and `_64` may be left out.
/// A name that the emulator does not export is `Errc::invalid_argument`.
CUDAXX_EXPORT Result<void> fail_call(std::string_view name, int status = 0);

/// Drops the planned faults that have not fired.
CUDAXX_EXPORT Result<void> cancel_faults();

/// The exported names of the calls that planned faults have failed since this was last called.
CUDAXX_EXPORT std::vector<std::string> take_failed_calls();

/// The exported names of the vendor calls made since this was last called: the latest 4096, oldest first.
CUDAXX_EXPORT std::vector<std::string> take_calls();

/// The number of vendor calls since the start or the last `reset`.
CUDAXX_EXPORT std::uint64_t call_count();

/// Acts as if a kernel had touched an illegal address: the device's contexts are lost until `reset`.
CUDAXX_EXPORT Result<void> lose_context(Device device = {});

/// Hides a symbol from cudaxx, as an old driver would. `name` is as for `fail_call`.
CUDAXX_EXPORT Result<void> hide_symbol(std::string_view name);

/// Something that was made and not yet given back. Prints as its description.
struct Resource {
  std::string kind;  ///< Such as `device memory`, `stream`, `context` or `cuBLAS handle`.
  std::string description;
  std::size_t bytes = 0;  ///< 0 unless it is memory.
  Device device;

  friend bool operator==(const Resource&, const Resource&) = default;
};

/// Everything that is live. Memory whose free is enqueued counts as given back.
CUDAXX_EXPORT std::vector<Resource> live_resources();

/// Two operations on different streams that touch the same bytes, one writing, in no fixed order. Prints as its
/// description.
struct Race {
  std::string first;   ///< The vendor call that was made first.
  std::string second;  ///< The one that should have waited for it.
  std::string description;
};

/// The races found since this was last called. A race is found when its second operation is enqueued, or,
/// if one is a kernel, when that runs.
CUDAXX_EXPORT std::vector<Race> take_races();

/// A mistake that a kernel made while the emulator ran it. Prints as its description.
struct KernelFault {
  /// A `race` or an `uninitialized` value is only recorded. The others also end the kernel and lose the context.
  enum class Kind {
    out_of_bounds,  ///< An access outside any allocation or variable, or to freed memory.
    misaligned,
    race,           ///< Two threads in no order, or an overlapped launch that does not wait for the one before.
    uninitialized,  ///< A value that was never written decided a branch or an address.
    deadlock,       ///< Threads that can make no progress, or a spent step budget.
    trap,           ///< A failed `assert`, `__trap()`, or a misused instruction.
  } kind;
  /// Names the kernel, block, thread and address, the source line where the PTX has it, and both sides of a race.
  std::string description;
};

/// The faults found since this was last called. Kernels run when something waits for them, so wait first.
CUDAXX_EXPORT std::vector<KernelFault> take_kernel_faults();

/// Chooses the order in which blocks and warps run; the default is 0. A run repeats exactly for a seed.
CUDAXX_EXPORT Result<void> set_schedule_seed(std::uint64_t seed);

/// Sets how many steps a kernel may take with none of its threads ending, before it counts as an endless loop. An
/// instruction is one step for each thread, and 8 more for each warp. The default, 400 million, takes a few seconds.
/// 0 is `Errc::invalid_argument`.
CUDAXX_EXPORT Result<void> set_step_budget(std::uint64_t steps);

/// The instructions that kernels have run since the start or the last `reset`, counted for each thread.
CUDAXX_EXPORT std::uint64_t thread_instruction_count();

CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const KernelFault& fault);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, KernelFault::Kind kind);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Resource& resource);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Race& race);

/// A launch, as its stand-in sees it. The stand-in runs once and does the work of every thread.
class CUDAXX_EXPORT Launch {
 public:
  Dim3 grid;                      ///< In blocks.
  Dim3 block;                     ///< In threads.
  std::size_t shared_memory = 0;  ///< Dynamic bytes for each block.

  /// The number of threads in the whole grid.
  [[nodiscard]] std::size_t threads() const noexcept;

  /// The memory from a device pointer to the end of its allocation: for pointers inside other arguments.
  /// It is empty for a null pointer, and empty with a fault for one that the device cannot reach.
  template <class T>
  [[nodiscard]] std::span<T> memory(T* device_pointer) const {
    return typed<T>(bytes_at(device_pointer));
  }

  /// A variable of the kernel's PTX module. It is empty, with a fault, if there is none.
  template <class T>
  [[nodiscard]] std::span<T> global(const char* name) const {
    return typed<T>(bytes_of(name));
  }

  /// Loses the context when the stand-in returns, as an illegal address does.
  void fault() const noexcept;

 private:
  friend struct cudaxx::detail::Access;
  explicit Launch(void* native) noexcept;

  template <class T>
  static std::span<T> typed(std::span<std::byte> bytes) {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  std::span<std::byte> bytes_at(const void* device_pointer) const;
  std::span<std::byte> bytes_of(const char* name) const;

  void* native_;
};

/// @cond
namespace detail {

struct Parameter {
  std::size_t size;
  std::size_t alignment;
  bool is_pointer;
  bool writes;
};

template <class T>
struct Argument {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                "a stand-in takes plain values, and a std::span for each pointer");
  static constexpr Parameter parameter{sizeof(T), alignof(T), false, false};

  static T read(const Launch&, const void* bytes, bool&) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }
};

template <class T>
struct Argument<std::span<T>> {
  static constexpr Parameter parameter{sizeof(T*), alignof(T*), true, !std::is_const_v<T>};

  static std::span<T> read(const Launch& launch, const void* bytes, bool& valid) {
    T* pointer = nullptr;
    std::memcpy(&pointer, bytes, sizeof(T*));
    const std::span<T> memory = launch.memory(pointer);
    valid = valid && (memory.data() != nullptr || pointer == nullptr);
    return memory;
  }
};

using ErasedStandIn = std::function<void(const Launch&, void* const* arguments)>;

CUDAXX_EXPORT Result<void> register_kernel(std::string_view name, std::span<const Parameter> parameters,
                                           ErasedStandIn stand_in);

template <class... Ts, std::size_t... indices>
void run_typed(const std::function<void(const Launch&, Ts...)>& stand_in, const Launch& launch,
               [[maybe_unused]] void* const* arguments, std::index_sequence<indices...>) {
  bool valid = true;
  [[maybe_unused]] const std::tuple<std::remove_cvref_t<Ts>...> values{
      Argument<std::remove_cvref_t<Ts>>::read(launch, arguments[indices], valid)...};
  if (valid) stand_in(launch, std::get<indices>(values)...);
}

template <class... Ts>
Result<void> register_typed(std::string_view name, std::function<void(const Launch&, Ts...)> stand_in) {
  constexpr std::array<Parameter, sizeof...(Ts)> parameters{Argument<std::remove_cvref_t<Ts>>::parameter...};
  return register_kernel(name, parameters, [typed = std::move(stand_in)](const Launch& launch, void* const* arguments) {
    run_typed(typed, launch, arguments, std::index_sequence_for<Ts...>{});
  });
}

}  // namespace detail
/// @endcond

/// Makes a host function stand in for every kernel called `name`, until `reset`, even one that has PTX.
///
/// It takes a `const Launch&` and then the kernel's parameters, with a `std::span` for each pointer. The span reaches
/// to the end of the allocation; make its elements const if the kernel only reads them. It runs in stream order, when
/// something waits, and must make no CUDA call. An exception or a pointer to freed or host memory loses the context.
///
/// ```cpp
/// const auto scale = [](const emulator::Launch&, int n, float factor, std::span<float> x) {
///   for (float& value : x.first(n)) value *= factor;
/// };
/// auto done = emulator::register_kernel("scale", scale);
/// ```
template <class F>
Result<void> register_kernel(std::string_view name, F stand_in) {
  return detail::register_typed(name, std::function{std::move(stand_in)});
}

}  // namespace cudaxx::testing::emulator
