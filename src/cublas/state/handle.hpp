#pragma once

#include <cudaxx/cublas/context.hpp>

#include "core/function_ref.hpp"
#include "driver/call.hpp"
#include "loader/cublas_api.hpp"

namespace cudaxx::cublas::detail {

using Steps = cudaxx::detail::FunctionRef<Result<void>(cublasHandle_t)>;

/// A cuBLAS handle and its pointer mode. The device context must be current in each call that can fail, but `release`.
///
/// While only cudaxx can see the handle, it stays in the mode of the latest call, since nothing can tell. Once it is
/// lent to other code, or if it was borrowed, it rests in the user's mode, and each call asks for its mode and its
/// stream, which a raw call may have changed.
class Handle {
 public:
  explicit Handle(const cudaxx::detail::StreamState& queue) noexcept : queue_(queue) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { cudaxx::detail::report_release("a cuBLAS context", release()); }

  /// Takes one from the device context's pool.
  Result<void> take(DeviceSpan<std::byte> workspace);
  void borrow(cublasHandle_t handle) noexcept { handle_ = handle; }
  /// Returns an owned one to the pool.
  Result<void> release();
  /// Gives it to other code.
  cublasHandle_t lend() noexcept;

  [[nodiscard]] cublasHandle_t get() const noexcept { return handle_; }
  [[nodiscard]] bool is_owned() const noexcept { return is_owned_; }
  [[nodiscard]] Result<PointerMode> resting_mode() const;
  Result<void> set_resting_mode(PointerMode mode);

  /// Refuses a handle on which a raw call has set another stream.
  Result<void> require_own_stream() const { return is_lent_ ? ask_for_stream() : Result<void>(); }

  /// Runs `steps` in `wanted` mode.
  template <class Body>
  Result<void> in_mode(PointerMode wanted, const Body& steps) {
    const PointerMode before = is_lent_ ? CUDAXX_TRY(resting_mode()) : mode_;
    const bool switches = wanted != before;
    if (switches) [[unlikely]]
      CUDAXX_TRY(set_mode(wanted));
    return cudaxx::detail::finally([&] { return steps(handle_); },
                                   [&] { return switches && is_lent_ ? restore_mode(before) : Result<void>(); });
  }
  /// The same with another workspace.
  Result<void> with_workspace(DeviceSpan<std::byte> workspace, PointerMode wanted, Steps steps);
  /// Gives an owned handle the workspace that it has between calls.
  Result<void> set_resting_workspace(DeviceSpan<std::byte> workspace);

 private:
  Result<void> ask_for_stream() const;
  Result<void> set_mode(PointerMode mode);
  Result<void> restore_mode(PointerMode mode);

  const cudaxx::detail::StreamState& queue_;
  cublasHandle_t handle_ = nullptr;
  bool is_owned_ = false;
  bool is_lent_ = true;
  // These two count only until it is lent.
  PointerMode mode_ = PointerMode::host;
  PointerMode resting_mode_ = PointerMode::host;
  DeviceSpan<std::byte> workspace_;
};

}  // namespace cudaxx::cublas::detail
