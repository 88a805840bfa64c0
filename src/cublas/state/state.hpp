#pragma once

#include <cudaxx/cublas/context.hpp>

#include "cublas/kernels/level1/arguments.hpp"
#include "cublas/state/scratch_memory.hpp"
#include "driver/device/handle_pool.hpp"
#include "loader/cublas_api.hpp"

#include <optional>
#include <string>

namespace cudaxx::cublas::detail {

class TunedEngine;
struct MatmulState;
using HandlePool = cudaxx::detail::HandlePool<cublasHandle_t, api::cublasCreate_v2, api::cublasDestroy_v2>;

/// What is safe to hand cuBLAS; see call/pieces.hpp. Tests lower them.
struct IndexLimits {
  std::int64_t index = std::int64_t{1} << 31U;
  std::int64_t dimension = std::int64_t{1} << 28U;   ///< The longest piece of a dimension that can be cut.
  std::int64_t tile = 256;                           ///< The most lines that a kernel works on at once.
  std::size_t copy_bytes = std::size_t{256} << 20U;  ///< The largest packed copy of a matrix.
};

/// The sizes of `MathMode::split`; see tuned/split_product.cpp. Tests lower them.
struct SplitLimits {
  std::int64_t least_side = 2048;  ///< A product with a shorter dimension is left to plain gemm.
  std::int64_t panel = 4096;       ///< The longest side of the part that is split at once.
  std::int64_t run = 1024;         ///< The most leading terms that the tensor cores sum at once.
};

/// How far a kernel of levels 2 and 3 is ahead of cuBLAS, for some kind and size of work.
enum class Win {
  none,
  some,      ///< Little enough that another GPU may differ.
  fivefold,  ///< So much that it is the method's, and not the GPU's.
};

/// Who can see a cuBLAS handle.
enum class Custody {
  /// Only cudaxx. The handle stays in the pointer mode of the latest call, since nothing can tell.
  ours_alone,
  /// Other code too: it was borrowed, or `native_handle()` gave it out. It rests in the user's pointer mode, and each
  /// call asks for its mode and its stream, which a raw call may have changed.
  lent,
};

/// What a `Context` holds. A graph that recorded one of its calls shares it.
struct State {
  State(Stream bound, DeviceBuffer<kernels::Scratch> small) noexcept;
  ~State();

  /// The sizes that the cuBLAS manual recommends, before compute capability 9.0 and for this device.
  static constexpr std::size_t least_workspace = std::size_t{4} << 20U;
  [[nodiscard]] Result<std::size_t> workspace_size() const;
  Result<void> allocate_workspace();
  /// Gives new scratch memory its first values. In a capture that would only be recorded, so another stream does it,
  /// now. The device context must be current.
  Result<void> prepare_scratch(kernels::Scratch* memory) const;
  /// The scratch memory for work that is enqueued now. Each graph gets its own, so that graphs may run at the same
  /// time. The device context must be current.
  Result<kernels::Scratch*> scratch_for_call();
  /// Returns an owned handle to its pool.
  Result<void> release_handle();
  [[nodiscard]] Result<PointerMode> ask_cublas_for_mode() const;
  Result<void> set_mode(PointerMode mode);
  /// As `set_mode`, with a second try, since a raw call in the wrong mode would crash.
  Result<void> restore_mode(PointerMode mode);
  /// Likewise, since a direct call with a graph's workspace would race.
  Result<void> restore_workspace(DeviceSpan<std::byte> memory) const;

  const Stream stream;
  const cudaxx::detail::StreamState& queue;
  const Device device = stream.device();
  DeviceBuffer<kernels::Scratch> scratch;
  cudaxx::detail::Mark scratch_prepared;
  IndexLimits limits;
  std::optional<DeviceBuffer<std::byte>> workspace;  ///< With a borrowed handle, only for matmul.
  std::shared_ptr<HandlePool> pool;                  ///< Null if the handle is borrowed.
  cublasHandle_t handle = nullptr;
  Custody custody = Custody::lent;
  // These two count only while the handle is ours alone.
  PointerMode handle_mode = PointerMode::host;   ///< The mode that it is in.
  PointerMode resting_mode = PointerMode::host;  ///< The mode that the user chose.

  Engine engine = Engine::automatic;
  std::unique_ptr<TunedEngine> tuned;  ///< Null until it can serve a call.
  /// The least win for which the automatic engine takes a product from cuBLAS. Nothing if it takes none.
  std::optional<Win> least_win;
  EngineCounts counts;
  MathMode asked_math = MathMode::full_precision;  ///< By `set_math_mode`. The handle knows nothing of `split`.
  SplitLimits split_limits;

  // See recorded_call.hpp.
  std::optional<DeviceBuffer<std::byte>> graph_workspace;
  cudaxx::detail::Turn graph_turn;
  bool records_raw_calls = false;

  std::shared_ptr<MatmulState> matmul;
  std::string kernel_key;  ///< Room to spell a kernel's key in, so that a repeated call allocates nothing.
};

/// Gives a handle from the pool all its settings. Its device context must be current, here and below.
Result<void> bind_handle(cublasHandle_t handle, CUstream stream, DeviceSpan<std::byte> workspace, PointerMode mode,
                         cublasMath_t math);
Result<void> give_back_handle(HandlePool& pool, cublasHandle_t handle);

/// Runs `steps` with the handle in `wanted` mode. A handle that other code has had goes back to the mode it was in.
template <class Steps>
Result<void> in_pointer_mode(State& state, PointerMode wanted, const Steps& steps) {
  const bool is_lent = state.custody == Custody::lent;
  const PointerMode before = is_lent ? CUDAXX_TRY(state.ask_cublas_for_mode()) : state.handle_mode;
  const bool switches = wanted != before;
  if (switches) [[unlikely]]
    CUDAXX_TRY(state.set_mode(wanted));
  return cudaxx::detail::finally([&] { return steps(state.handle); },
                                 [&] { return switches && is_lent ? state.restore_mode(before) : Result<void>(); });
}

}  // namespace cudaxx::cublas::detail
