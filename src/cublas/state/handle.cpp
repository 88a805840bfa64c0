#include "cublas/state/state.hpp"

#include "cublas/kernels/level1/launch.hpp"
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

State::~State() { cudaxx::detail::report_release("a cuBLAS context", release_handle()); }

Result<std::size_t> State::workspace_size() const {
  return CUDAXX_TRY(device.compute_capability()).major >= 9 ? 8 * least_workspace : least_workspace;
}

Result<void> State::allocate_workspace() {
  workspace = CUDAXX_TRY(DeviceBuffer<std::byte>::allocate(stream, CUDAXX_TRY(workspace_size())));
  return {};
}

Result<void> State::prepare_scratch(kernels::Scratch* memory) const {
  using cudaxx::detail::device_address;
  const auto enqueue = [&](CUstream on) -> Result<void> {
    CUDAXX_TRY(api::cuMemsetD8Async(device_address(memory), 0, sizeof(*memory), on));
    // Each 1 has a single word that is not 0.
    kernels::Constants* constants = &memory->constants;
    const auto set_double = [&](double* place, double value) {
      const auto high_word = static_cast<unsigned>(std::bit_cast<std::uint64_t>(value) >> 32U);
      return api::cuMemsetD32Async(device_address(place) + sizeof(high_word), high_word, 1, on);
    };
    CUDAXX_TRY(set_double(constants->double_one, 1));
    CUDAXX_TRY(set_double(&constants->minus_one, -1));
    CUDAXX_TRY(api::cuMemsetD32Async(device_address(&constants->float_one), std::bit_cast<unsigned>(1.F), 1, on));
    return api::cuMemsetD32Async(device_address(&constants->integer_one), 1, 1, on);
  };
  if (!CUDAXX_TRY(cudaxx::detail::is_capturing(queue))) return enqueue(queue.handle);
  const auto side = CUDAXX_TRY(Stream::create(stream.context()));
  const auto wait = [&] { return cudaxx::detail::drain(*Access::state(side)); };
  return cudaxx::detail::finally([&] { return enqueue(Access::state(side)->handle); },
                                 [&] { return cudaxx::detail::beside_captures(wait); });
}

Result<kernels::Scratch*> State::scratch_for_call() {
  RecordedWork* const recording = CUDAXX_TRY(cudaxx::detail::recording_of(queue));
  if (recording == nullptr) return scratch.data();
  kernels::Scratch*& own = GraphScratch::of(*recording, stream).small;
  if (own != nullptr) return own;
  const auto spare = queue.context->attachment<ScratchPool>();
  CUdeviceptr address = 0;
  CUDAXX_TRY(spare->take(address));
  const std::shared_ptr<kernels::Scratch> lent(reinterpret_cast<kernels::Scratch*>(address),
                                               [spare, address](auto*) { spare->give_back(address); });
  CUDAXX_TRY(prepare_scratch(lent.get()));
  recording->keep(lent);
  return own = lent.get();
}

Result<void> State::release_handle() {
  cublasHandle_t owned = std::exchange(handle, nullptr);
  if (!pool || owned == nullptr) return {};
  return cudaxx::detail::even_unentered(*queue.context, [&] { return give_back_handle(*pool, owned); });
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

Result<void> State::restore_workspace(DeviceSpan<std::byte> memory) const {
  auto restored = api::cublasSetWorkspace_v2(handle, memory.data(), memory.size());
  if (!restored) static_cast<void>(api::cublasSetWorkspace_v2(handle, memory.data(), memory.size()));
  return restored;
}

Result<void> bind_handle(cublasHandle_t handle, CUstream stream, DeviceSpan<std::byte> workspace, PointerMode mode,
                         cublasMath_t math) {
  CUDAXX_TRY(api::cublasSetPointerMode_v2(handle, static_cast<cublasPointerMode_t>(mode)));
  CUDAXX_TRY(api::cublasSetMathMode(handle, math));
  CUDAXX_TRY(api::cublasSetAtomicsMode(handle, CUBLAS_ATOMICS_NOT_ALLOWED));
  CUDAXX_TRY(api::cublasSetSmCountTarget(handle, 0));
  // Setting the stream discards the workspace, so it comes first.
  CUDAXX_TRY(api::cublasSetStream_v2(handle, stream));
  return api::cublasSetWorkspace_v2(handle, workspace.data(), workspace.size());
}

Result<void> give_back_handle(HandlePool& pool, cublasHandle_t handle) {
  // An idle handle must not point at a stream and a workspace that are about to go.
  auto detached = api::cublasSetStream_v2(handle, nullptr);
  pool.give_back(handle);
  return detached;
}

}  // namespace cudaxx::cublas::detail
