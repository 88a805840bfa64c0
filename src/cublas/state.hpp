#pragma once

#include <cudaxx/cublas/context.hpp>

#include "cublas/tuned/kernels/arguments.hpp"
#include "driver/handle_pool.hpp"
#include "loader/cublas_api.hpp"

#include <optional>

namespace cudaxx::cublas::detail {

class TunedEngine;
struct MatmulState;
using HandlePool = cudaxx::detail::HandlePool<cublasHandle_t, api::cublasCreate_v2, api::cublasDestroy_v2>;

/// What is safe to hand cuBLAS; see pieces.hpp. Tests lower them.
struct IndexLimits {
  std::int64_t index = std::int64_t{1} << 31U;
  std::int64_t dimension = std::int64_t{1} << 28U;   ///< The longest piece of a dimension that can be cut.
  std::int64_t tile = 256;                           ///< The most lines that a kernel works on at once.
  std::size_t copy_bytes = std::size_t{256} << 20U;  ///< The largest packed copy of a matrix.
};

/// What a `Context` holds. A graph that recorded one of its calls shares it.
struct State {
  State(Stream bound, DeviceBuffer<kernels::Scratch> small) noexcept;
  ~State();

  /// Gives it a workspace of the size that the cuBLAS manual recommends.
  Result<void> allocate_workspace();
  /// The scratch memory for work that is enqueued now. Each graph gets its own, so that graphs may run at the same
  /// time. The device context must be current.
  Result<kernels::Scratch*> scratch_for_call();
  /// Returns an owned handle to its pool.
  Result<void> give_back_handle();
  [[nodiscard]] Result<PointerMode> ask_mode() const;
  Result<void> set_mode(PointerMode mode);
  /// As `set_mode`, with a second try, since a raw call in the wrong mode would crash.
  Result<void> restore_mode(PointerMode mode);

  const Stream stream;
  const cudaxx::detail::StreamState& queue;
  const Device device = stream.device();
  DeviceBuffer<kernels::Scratch> scratch;
  struct {
    std::optional<cudaxx::detail::CaptureId> capture;
    kernels::Scratch* memory = nullptr;  ///< The graph owns it.
  } latest_graph_scratch;
  IndexLimits limits;
  std::optional<DeviceBuffer<std::byte>> workspace;  ///< With a borrowed handle, only for matmul.
  std::shared_ptr<HandlePool> pool;                  ///< Null if the handle is borrowed.
  cublasHandle_t handle = nullptr;
  /// The handle's mode, until other code has had the handle. So far it stays in the mode of the latest call; from then
  /// on it rests in the user's mode, and each call asks for its mode and its stream.
  std::optional<PointerMode> known_mode;
  PointerMode resting_mode = PointerMode::host;  ///< The user's choice, while there is a `known_mode`.

  Engine engine = Engine::automatic;
  std::unique_ptr<TunedEngine> tuned;  ///< Null until it can serve a call.
  EngineCounts counts;

  std::shared_ptr<MatmulState> matmul;
};

}  // namespace cudaxx::cublas::detail
