#include "cublas/state.hpp"

#include "cublas/tuned/engine.hpp"
#include "driver/call.hpp"

#include <bit>

namespace cudaxx::cublas::detail {

using cudaxx::detail::Access;

namespace {

/// The scratch memory of graphs. Freeing it would wait for the device, so it is reused as handles are.
constexpr struct {
  static Result<void> create(CUdeviceptr* address) {
    return api::cuMemAlloc_v2.create(address, sizeof(kernels::Scratch));
  }
} allocate_scratch;
using ScratchPool = cudaxx::detail::HandlePool<CUdeviceptr, allocate_scratch, api::cuMemFree_v2>;

}  // namespace

State::State(Stream bound, DeviceBuffer<kernels::Scratch> small) noexcept
    : stream(std::move(bound)), queue(*Access::state(stream)), scratch(std::move(small)) {}

State::~State() { cudaxx::detail::report_release("a cuBLAS context", give_back_handle()); }

Result<void> State::allocate_workspace() {
  const std::size_t mebibytes = CUDAXX_TRY(stream.device().compute_capability()).major >= 9 ? 32 : 4;
  workspace = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(stream, mebibytes << 20U));
  return {};
}

Result<void> State::prepare_scratch(kernels::Scratch* memory) const {
  using cudaxx::detail::device_address;
  const auto enqueue = [&](CUstream on) -> Result<void> {
    CUDAXX_TRY(api::cuMemsetD8Async(device_address(memory), 0, sizeof(*memory), on));
    // Each 1 has a single word that is not 0.
    kernels::Constants* constants = &memory->constants;
    constexpr auto high_word = static_cast<unsigned>(std::bit_cast<std::uint64_t>(1.0) >> 32U);
    CUDAXX_TRY(api::cuMemsetD32Async(device_address(&constants->double_one) + sizeof(high_word), high_word, 1, on));
    CUDAXX_TRY(api::cuMemsetD32Async(device_address(&constants->float_one), std::bit_cast<unsigned>(1.F), 1, on));
    return api::cuMemsetD32Async(device_address(&constants->integer_one), 1, 1, on);
  };
  if (cudaxx::detail::this_threads_capture == nullptr && !CUDAXX_TRY(cudaxx::detail::is_capturing(queue))) {
    return enqueue(queue.handle);
  }
  const auto side = CUDAXX_TRY(Stream::create(stream.context()));
  const auto wait = [&] { return cudaxx::detail::drain(*Access::state(side)); };
  return cudaxx::detail::finally([&] { return enqueue(side.native_handle()); },
                                 [&] { return cudaxx::detail::beside_captures(wait); });
}

Result<kernels::Scratch*> State::scratch_for_call() {
  if (queue.context->captures == 0) return scratch.data();
  const auto capture = CUDAXX_TRY(cudaxx::detail::capture_id(queue));
  if (!capture) return scratch.data();
  if (capture != latest_graph_scratch.capture) {
    const auto spare = queue.context->attachment<ScratchPool>();
    CUdeviceptr address = 0;
    CUDAXX_TRY(spare->take(address));
    const std::shared_ptr<kernels::Scratch> lent(reinterpret_cast<kernels::Scratch*>(address),
                                                 [spare, address](auto*) { spare->give_back(address); });
    CUDAXX_TRY(prepare_scratch(lent.get()));
    cudaxx::detail::keep_for_capture(lent, queue.handle);
    latest_graph_scratch = {capture, lent.get()};
  }
  return latest_graph_scratch.memory;
}

Result<void> State::give_back_handle() {
  cublasHandle_t owned = std::exchange(handle, nullptr);
  if (!pool || owned == nullptr) return {};
  // An idle handle must not point at a stream and a workspace that are about to go.
  auto detached =
      cudaxx::detail::with_current(queue.context->handle, [&] { return api::cublasSetStream_v2(owned, nullptr); });
  pool->give_back(owned);
  return detached;
}

Result<PointerMode> State::ask_cublas_for_mode() const {
  cublasPointerMode_t mode{};
  CUDAXX_TRY(api::cublasGetPointerMode_v2(handle, &mode));
  return static_cast<PointerMode>(mode);
}

Result<void> State::set_mode(PointerMode mode) {
  CUDAXX_TRY(api::cublasSetPointerMode_v2(handle, static_cast<cublasPointerMode_t>(mode)));
  handle_mode = mode;
  return {};
}

Result<void> State::restore_mode(PointerMode mode) {
  auto restored = set_mode(mode);
  if (!restored) static_cast<void>(set_mode(mode));
  return restored;
}

}  // namespace cudaxx::cublas::detail
