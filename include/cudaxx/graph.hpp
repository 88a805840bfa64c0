#pragma once

/// @file
/// Work that is recorded once and launched many times.
///
/// ```cpp
/// auto graph = CUDAXX_TRY(cudaxx::Graph::capture(stream, [&] { return cublas::axpy(blas, 2, x, y); }));
/// for (int i = 0; i < 100; ++i) CUDAXX_TRY(graph.launch(stream));
/// ```

#include <cudaxx/stream.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <type_traits>

namespace cudaxx {

namespace detail {
struct GraphState;
}

/// Recorded device work that replays at the cost of one launch. Move-only; serves one thread at a time.
///
/// It keeps alive the workspaces, modules and host functions that the work uses, whatever the capturing thread dropped,
/// and buffers of the captured streams that other threads dropped. Other memory must outlive its launches. If it keeps
/// anything, dropping it waits for them.
class CUDAXX_EXPORT Graph {
 public:
  /// Records, without running, what `record` enqueues on `stream` and on streams that wait for it. Those must be
  /// joined again with `stream.wait`. `record` returns `Result<void>`; a lambda that uses `CUDAXX_TRY` must say so.
  ///
  /// The capture ends even if `record` fails or throws. A call inside it that would wait is `Errc::invalid_argument`,
  /// and the capture goes on. Host scalars are frozen into the graph; device scalars are read at each launch.
  /// If `record` enqueues work, but all of it on other streams, the result is `Errc::capture_failed`.
  template <std::invocable F>
    requires std::same_as<std::invoke_result_t<F&>, Result<void>>
  static Result<Graph> capture(const Stream& stream, F record) {
    return capture(stream, &record, [](void* f) { return (*static_cast<F*>(f))(); });
  }

  Graph(Graph&&) noexcept = default;
  Graph& operator=(Graph&&) noexcept = default;

  /// Enqueues the recorded work on `stream`, which must be of the capture's context and not capturing; otherwise it is
  /// `Errc::invalid_argument`.
  ///
  /// It follows only that stream's work and the graph's earlier launches. If its buffers or cuBLAS contexts were made
  /// on other streams before the capture, `wait` for those first.
  Result<void> launch(const Stream& stream) const;

  /// The number of recorded operations.
  [[nodiscard]] std::size_t size() const noexcept;
  /// The `CUgraphExec`.
  [[nodiscard]] CUgraphExec_st* native_handle() const noexcept;

 private:
  friend struct detail::Access;
  explicit Graph(std::shared_ptr<detail::GraphState> state) noexcept : state_(std::move(state)) {}
  static Result<Graph> capture(const Stream& stream, void* record, Result<void> (*invoke)(void*));

  std::shared_ptr<detail::GraphState> state_;
};

}  // namespace cudaxx
