#include "cublas/state/handle.hpp"

#include "driver/device/handle_pool.hpp"

namespace cudaxx::cublas::detail {
namespace {

using HandlePool = cudaxx::detail::HandlePool<cublasHandle_t, api::cublasCreate_v2, api::cublasDestroy_v2>;

Result<void> set_workspace(cublasHandle_t handle, DeviceSpan<std::byte> memory) {
  return api::cublasSetWorkspace_v2(handle, memory.data(), memory.size());
}

/// Gives a handle from the pool all its settings.
Result<void> bind_handle(cublasHandle_t handle, CUstream stream, DeviceSpan<std::byte> workspace, PointerMode mode,
                         cublasMath_t math) {
  CUDAXX_TRY(api::cublasSetPointerMode_v2(handle, static_cast<cublasPointerMode_t>(mode)));
  CUDAXX_TRY(api::cublasSetMathMode(handle, math));
  CUDAXX_TRY(api::cublasSetAtomicsMode(handle, CUBLAS_ATOMICS_NOT_ALLOWED));
  CUDAXX_TRY(api::cublasSetSmCountTarget(handle, 0));
  // Setting the stream discards the workspace, so it comes first.
  CUDAXX_TRY(api::cublasSetStream_v2(handle, stream));
  return set_workspace(handle, workspace);
}

Result<void> give_back_handle(cudaxx::detail::ContextState& context, cublasHandle_t handle) {
  // An idle handle must not point at a stream and a workspace that are about to go.
  auto detached = api::cublasSetStream_v2(handle, nullptr);
  context.attachment<HandlePool>()->give_back(handle);
  return detached;
}

/// For putting a setting back. In the wrong mode a raw call would crash, and with a graph's workspace it would race.
template <class Restore>
Result<void> with_second_try(const Restore& restore) {
  auto restored = restore();
  if (!restored) static_cast<void>(restore());
  return restored;
}

}  // namespace

Result<void> Handle::take(DeviceSpan<std::byte> workspace) {
  CUDAXX_TRY(queue_.context->attachment<HandlePool>()->take(handle_));
  is_owned_ = true;
  is_lent_ = false;
  workspace_ = workspace;
  return bind_handle(handle_, queue_.handle, workspace, PointerMode::host, CUBLAS_DEFAULT_MATH);
}

Result<void> Handle::release() {
  cublasHandle_t handle = std::exchange(handle_, nullptr);
  if (!std::exchange(is_owned_, false)) return {};
  return cudaxx::detail::even_unentered(*queue_.context, [&] { return give_back_handle(*queue_.context, handle); });
}

cublasHandle_t Handle::lend() noexcept {
  // cuBLAS fails it only for a null handle.
  if (!std::exchange(is_lent_, true) && mode_ != resting_mode_) static_cast<void>(restore_mode(resting_mode_));
  return handle_;
}

Result<PointerMode> Handle::resting_mode() const {
  if (!is_lent_) return resting_mode_;
  cublasPointerMode_t mode{};
  CUDAXX_TRY(api::cublasGetPointerMode_v2(handle_, &mode));
  return static_cast<PointerMode>(mode);
}

Result<void> Handle::set_resting_mode(PointerMode mode) {
  return set_mode(mode).transform([&] { resting_mode_ = mode; });
}

Result<void> Handle::with_workspace(DeviceSpan<std::byte> workspace, PointerMode wanted, Steps steps) {
  if (is_owned_) {
    CUDAXX_TRY(set_workspace(handle_, workspace));
    return cudaxx::detail::finally([&] { return in_mode(wanted, steps); },
                                   [&] { return set_resting_workspace(workspace_); });
  }
  // Nothing tells which workspace a borrowed handle has, so it could not be put back. An idle handle stands in.
  cublasMath_t math{};
  CUDAXX_TRY(api::cublasGetMathMode(handle_, &math));
  cublasHandle_t idle = nullptr;
  CUDAXX_TRY(queue_.context->attachment<HandlePool>()->take(idle));
  const auto run = [&]() -> Result<void> {
    CUDAXX_TRY(bind_handle(idle, queue_.handle, workspace, wanted, math));
    return steps(idle);
  };
  return cudaxx::detail::finally(run, [&] { return give_back_handle(*queue_.context, idle); });
}

Result<void> Handle::set_resting_workspace(DeviceSpan<std::byte> workspace) {
  workspace_ = workspace;
  return with_second_try([&] { return set_workspace(handle_, workspace); });
}

Result<void> Handle::ask_for_stream() const {
  CUstream bound = nullptr;
  CUDAXX_TRY(api::cublasGetStream_v2(handle_, &bound));
  if (bound == queue_.handle) return {};
  return unexpected(Error(Errc::invalid_argument, "a raw call has set another stream on the cuBLAS handle"));
}

Result<void> Handle::set_mode(PointerMode mode) {
  return api::cublasSetPointerMode_v2(handle_, static_cast<cublasPointerMode_t>(mode)).transform([&] { mode_ = mode; });
}

Result<void> Handle::restore_mode(PointerMode mode) {
  return with_second_try([&] { return set_mode(mode); });
}

}  // namespace cudaxx::cublas::detail
