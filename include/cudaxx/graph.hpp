#pragma once

/// @file
/// Work that is recorded once and launched many times.
///
/// ```cpp
/// auto graph = CUDAXX_TRY(cudaxx::Graph::capture(stream, [&] { return cublas::axpy(blas, 2, x, y); }));
/// for (int i = 0; i < 100; ++i) CUDAXX_TRY(graph.launch(stream));
/// ```

#include <cudaxx/detail/graph.hpp>
#include <cudaxx/span.hpp>
#include <cudaxx/stream.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace cudaxx {

/// Recorded device work that replays at the cost of one launch. Move-only; serves one thread at a time.
///
/// It keeps alive the memory, workspaces, modules and host functions that the recorded calls were given. For the sake
/// of raw calls, it also keeps whatever the capturing thread dropped, and buffers of the captured streams that other
/// threads dropped. If it keeps anything, dropping it waits for its launches.
class CUDAXX_EXPORT Graph {
 public:
  /// Records, without running, what `record` enqueues on `stream` and on streams that wait for it. Those must be
  /// joined again with `stream.wait`. `record` returns `Result<void>`; a lambda that uses `CUDAXX_TRY` must say so.
  ///
  /// The capture ends even if `record` fails or throws. A call inside it that would wait, or enqueue work on
  /// any other stream, is `Errc::invalid_argument`, and the capture goes on. Host scalars are frozen into the graph;
  /// device scalars are read at each launch.
  template <std::invocable F>
    requires std::same_as<std::invoke_result_t<F&>, Result<void>>
  static Result<Graph> capture(const Stream& stream, F record) {
    return capture(stream, &record, detail::recorder_of(record).invoke);
  }

  /// Replaces its work with what `record` enqueues, which it records as `capture` does. If only arguments, kernels and
  /// launch shapes differ, the executable is changed in place, which is faster than a new capture.
  ///
  /// It does not wait: earlier launches, and graphs that hold this one, keep the old work. It fails as `capture` does,
  /// and for a stream of another context; the graph is then as it was.
  template <detail::Recording F>
  Result<void> update(const Stream& stream, F record) {
    return update(stream, detail::recorder_of(record));
  }

  Graph(Graph&&) noexcept = default;
  Graph& operator=(Graph&&) noexcept = default;

  /// Enqueues the recorded work on `stream`, which must be of the capture's context; otherwise it is
  /// `Errc::invalid_argument`. Inside another capture it becomes part of that graph, which keeps this one alive; for a
  /// graph with a loop or branch, that is `Errc::not_supported`.
  ///
  /// It follows that stream's work, the allocation of its memory, and the graph's earlier launches. Graphs in which
  /// cuBLAS serves calls of one `cublas::Context` share a workspace, and so run one after another.
  Result<void> launch(const Stream& stream) const;

  /// The number of recorded operations. It leaves out those inside loops, branches and other graphs.
  [[nodiscard]] std::size_t size() const noexcept;
  /// The `CUgraphExec`. A raw launch of it is not followed: it must run beside no other graph of its cuBLAS contexts,
  /// and end before the graph is dropped. Only a wait for the context reports a bad index in it.
  [[nodiscard]] CUgraphExec_st* native_handle() const noexcept;

 private:
  friend struct detail::Access;
  explicit Graph(std::shared_ptr<detail::GraphState> state) noexcept : state_(std::move(state)) {}
  static Result<Graph> capture(const Stream& stream, void* record, Result<void> (*invoke)(void*));
  Result<void> update(const Stream& stream, detail::Recorder record);

  std::shared_ptr<detail::GraphState> state_;
};

/// Inside `Graph::capture`, records a loop that runs on the device: what `body` enqueues is repeated while `condition`
/// is not 0, but at most `limit` times in each launch. The condition is read before each round.
///
/// `body` is called once, now, and returns `Result<void>`. If it fails, so does the capture. The loop comes after the
/// work of all the capture's streams so far, and before their later work. Outside a capture it is
/// `Errc::invalid_argument`, and on a driver without conditional nodes `Errc::not_supported`.
template <detail::Recording Body>
Result<void> repeat_while(const Stream& stream, DeviceRef<const int> condition, std::int64_t limit, Body body) {
  return detail::record_loop(stream, condition, limit, detail::recorder_of(body));
}

/// As `repeat_while`, for work that runs once if `condition` is not 0.
template <detail::Recording Body>
Result<void> run_if(const Stream& stream, DeviceRef<const int> condition, Body body) {
  return detail::record_branch(stream, condition, detail::recorder_of(body));
}

}  // namespace cudaxx
