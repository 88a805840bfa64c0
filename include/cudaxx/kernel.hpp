#pragma once

/// @file
/// Kernels, and their limits.
///
/// ```cpp
/// auto scale = CUDAXX_TRY(code.kernel<int, float, float*>("scale"));
/// unsigned threads = CUDAXX_TRY(scale.suggest_launch()).block;
/// ```

#include <cudaxx/device_context.hpp>

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <string_view>
#include <type_traits>

namespace cudaxx {

namespace detail {
struct KernelState;

enum class ArgumentKind {
  value,
  device_memory,
  pinned_memory,
  pointer,  ///< A bare one, to anything.
  integer,
  floating,
  out_of_range,  ///< A number that its parameter's type cannot hold.
};

template <class T>
inline constexpr ArgumentKind kind_of = std::is_floating_point_v<T> ? ArgumentKind::floating
                                        : std::is_integral_v<T>     ? ArgumentKind::integer
                                        : std::is_pointer_v<T>      ? ArgumentKind::pointer
                                                                    : ArgumentKind::value;
}  // namespace detail

/// What a compiled kernel needs. Sizes are in bytes.
struct KernelAttributes {
  int max_threads_per_block = 0;
  int registers_per_thread = 0;
  std::size_t static_shared_memory = 0;
  std::size_t max_dynamic_shared_memory = 0;
  std::size_t constant_memory = 0;
  std::size_t local_memory_per_thread = 0;
  int ptx_version = 0;     ///< The virtual architecture: 90 for `compute_90`.
  int binary_version = 0;  ///< The real architecture: 90 for `sm_90`.
};

/// A block size that reaches the highest occupancy, and the fewest such blocks that fill the device.
struct SuggestedLaunch {
  unsigned grid = 0;
  unsigned block = 0;
};

/// A shared handle on a device function, from `Module::kernel`. It keeps its module alive.
class CUDAXX_EXPORT Kernel {
 public:
  [[nodiscard]] std::string_view name() const& noexcept;
  void name() const&& = delete;
  /// The `CUfunction`.
  [[nodiscard]] CUfunc_st* native_handle() const noexcept;

  Result<KernelAttributes> attributes() const;
  /// Raises the limit on a launch's dynamic shared memory, which starts at 48 KiB less the static part. More than the
  /// device has is `Errc::invalid_argument`.
  Result<void> set_max_dynamic_shared_memory(std::size_t bytes) const;
  /// How many blocks of this shape one multiprocessor runs at once.
  Result<int> blocks_per_compute_unit(unsigned block_size, std::size_t shared_memory = 0) const;
  Result<SuggestedLaunch> suggest_launch(std::size_t shared_memory = 0) const;

 private:
  friend struct detail::Access;
  explicit Kernel(std::shared_ptr<detail::KernelState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::KernelState> state_;
};

/// A kernel with the types of its parameters, from `Module::kernel<Parameters...>`. `launch` holds its arguments to
/// them.
template <class... Parameters>
class TypedKernel : public Kernel {
  static_assert(((std::is_trivially_copyable_v<Parameters> && !std::is_array_v<Parameters>) && ...),
                "a kernel's parameter must be a pointer or a trivially copyable value");

  friend class Module;
  explicit TypedKernel(Kernel kernel) noexcept : Kernel(std::move(kernel)) {}
};

CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Kernel& kernel);

/// @cond
template <>
inline constexpr bool detail::owns_viewed_memory<Kernel> = true;
template <class... Parameters>
inline constexpr bool detail::owns_viewed_memory<TypedKernel<Parameters...>> = true;
/// @endcond

}  // namespace cudaxx
