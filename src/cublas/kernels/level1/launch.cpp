#include "cublas/kernels/level1/launch.hpp"

#include "cublas/kernels/attempt.hpp"
#include "cublas/kernels/fused/launch.hpp"
#include "cublas/kernels/level1/arguments.hpp"

#include <atomic>
#include <chrono>
#include <cstring>

namespace cudaxx::cublas::detail {
namespace {

using kernels::VectorWork;

/// How long the host watches the mailbox before it leaves the waiting to the driver, which also notices a fault.
constexpr std::chrono::milliseconds watch_time(1);

/// The type of the kernel for the work. Where the parts of complex elements are treated alike, that is their type.
DataType kernel_type(const VectorWork& work) {
  const DataType type = work.x.type;
  const bool only_moves = work.kernel == Kernel::copy || work.kernel == Kernel::swap;
  if (work.x.element_size == 2) return only_moves ? DataType::u16 : type;
  const bool is_by_parts = only_moves || work.kernel == Kernel::asum ||
                           (work.kernel == Kernel::scal && work.alpha.is_real) ||
                           (work.kernel == Kernel::nrm2 && std::abs(inc(work.x)) == 1);
  return is_by_parts ? real_type(type) : type;
}

/// The bytes of alpha, or of a result.
std::size_t number_bytes(Kernel kernel, DataType type) {
  if (kernels::is_search(kernel)) return sizeof(std::int64_t);
  return std::max<std::size_t>(size_of(kernel == Kernel::nrm2 ? real_type(type) : type), sizeof(float));
}

[[gnu::noinline]] Result<void> receive(const Call& call, kernels::Mailbox& mailbox, void* result, std::size_t bytes) {
  const auto deadline = std::chrono::steady_clock::now() + watch_time;
  for (std::size_t i = 0; i * sizeof(std::uint32_t) < bytes; ++i) {
    const std::atomic_ref word(mailbox.words[i]);
    while (word.load(std::memory_order_acquire) >> 32U != mailbox.latest_ticket) {
      if (std::chrono::steady_clock::now() > deadline) CUDAXX_TRY(cudaxx::detail::drain(call.state().queue));
    }
    const auto part = static_cast<std::uint32_t>(word.load(std::memory_order_relaxed));
    std::memcpy(static_cast<std::byte*>(result) + i * sizeof(part), &part, sizeof(part));
  }
  return {};
}

/// Waits for a result that goes to the host.
Result<void> enqueue_level1(const Call& call, const OwnKernel& kernel, DataType type, const VectorWork& work) {
  const unsigned size = size_of(type);
  const std::size_t bytes = number_bytes(work.kernel, type);
  FusedLaunch launch(kernels::level1_shape(work.kernel, size),
                     work.x.rows * (type == work.x.type || size == 2 ? 1 : 2));

  kernels::Mailbox* const mailbox = work.is_result_on_host ? CUDAXX_TRY(call.state().scratch.mailbox()) : nullptr;
  // When the tickets wrap round, no old word may pass for a new one.
  if (mailbox != nullptr && ++mailbox->latest_ticket == 0) *mailbox = {{}, 1};
  if (kernels::is_reduction(work.kernel)) {
    constexpr std::size_t largest_accumulator = 3 * sizeof(double);
    launch.add_sum(mailbox != nullptr ? mailbox : work.result, largest_accumulator,
                   mailbox != nullptr ? mailbox->latest_ticket : 0);
  } else {
    const void* const on_device = kernels::is_on_scalars(work.kernel) ? work.result : work.alpha.on_device;
    launch.add_scalar(on_device != nullptr ? on_device : work.alpha.on_host,
                      on_device != nullptr ? PointerMode::device : PointerMode::host, sizeof(work.alpha.on_host));
  }
  const bool both_descend = inc(work.x) < 0 && inc(work.y) < 0;
  const Strided x = both_descend ? ascending(work.x) : work.x;
  const Strided y = both_descend ? ascending(work.y) : work.y;
  launch.add_vector(x.data, inc(x), size, false);
  launch.add_vector(y.data, inc(y), size, !kernels::is_reduction(work.kernel));

  // A second wave of blocks only loses for two vectors that are in line.
  const bool in_line = (reinterpret_cast<std::uintptr_t>(x.data) ^ reinterpret_cast<std::uintptr_t>(y.data)) % 128 == 0;
  CUDAXX_TRY(launch.enqueue(call, kernel, kernels::is_dot(work.kernel) && in_line ? 1 : 2));
  return mailbox != nullptr ? receive(call, *mailbox, work.result, bytes) : Result<void>();
}

}  // namespace

Result<void> load_level1(State& state) {
#define CUDAXX_KERNEL_OF_TYPE(kernel, type) std::pair{Kernel::kernel, DataType::type},
  for (const auto& [kernel, type] : {CUDAXX_LEVEL1(CUDAXX_KERNEL_OF_TYPE)})
    CUDAXX_TRY(find_kernel(state, level1_kernels, kernel, type));
  return {};
}

[[gnu::flatten]] Result<bool> try_plan(const Call& call, const Plan& plan, const VectorWork& work) {
  const DataType type = kernel_type(work);
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, level1_kernels, plan.kernel, type));
  if (kernel != nullptr) CUDAXX_TRY(call.tuned([&] { return enqueue_level1(call, *kernel, type, work); }));
  return kernel != nullptr;
}

Result<void> run_16_bit(const Call& call, const VectorWork& work) {
  const DataType type = kernel_type(work);
  return call.beside_engines([&]() -> Result<void> {
    return enqueue_level1(call, *CUDAXX_TRY(find_kernel(call.state(), level1_kernels, work.kernel, type)), type, work);
  });
}

}  // namespace cudaxx::cublas::detail
