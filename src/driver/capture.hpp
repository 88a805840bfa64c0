#pragma once

// What the rest of the library must do while a graph is being captured.
//
// Recorded work runs later, so whatever it uses must live as long as the graph. The graph keeps:
//
//   - what a call knows that it has recorded: a module, a cuBLAS context, a host function (`keep_if_capturing`);
//   - every buffer, stream, module and context that the capturing thread drops, because any may be in use
//     (`make_shared_state`);
//   - a buffer of a captured stream that another thread drops (`keep_for_capture`).
//
// A dropped graph or device context is not in use, but destroying it would spoil the capture. It only waits until the
// capture has ended (`drop_after_capture`).

#include "driver/state.hpp"

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace cudaxx::detail {

/// Owns resources of any type. They go in the reverse of the order in which they came.
class KeptAlive {
 public:
  KeptAlive() = default;
  KeptAlive(const KeptAlive&) = delete;
  KeptAlive& operator=(const KeptAlive&) = delete;
  ~KeptAlive();

  void add(std::shared_ptr<void> resource);
  [[nodiscard]] bool empty() const noexcept { return resources_.empty(); }

 private:
  std::vector<std::shared_ptr<void>> resources_;
};

/// Something that a graph keeps, and that has a say in its launches.
struct LaunchObserver {
  virtual ~LaunchObserver() = default;
  virtual Result<void> allow_launch() = 0;
  virtual Result<void> note_launch(const Stream& stream) = 0;
};

/// One `Graph::capture` that is under way on this thread.
struct Capture {
  Capture(CUgraph& result, KeptAlive& graph_resources, const std::shared_ptr<StreamState>& origin);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  /// Notes that `stream` is about to join.
  void add_branch(const std::shared_ptr<StreamState>& stream);
  /// Notes that this thread has enqueued work on `stream`, which may or may not be in the capture.
  void note_work(const StreamState& stream);
  [[nodiscard]] bool has_stream(CUstream stream) const;

  CUgraph& graph;  ///< Null until the first part has ended; see recording.hpp.
  KeptAlive& kept;
  ContextState& context;
  std::vector<std::shared_ptr<StreamState>> streams;  ///< The origin comes first.
  KeptAlive postponed;                                ///< Dropped when the capture ends.
  std::string stray_stream;  ///< Names a stream outside the capture that this thread gave work to, if there is one.
  bool is_open = false;      ///< Whether the driver is capturing a part.
  bool has_conditionals = false;
  std::set<LaunchObserver*> observers;
  int unfinished_conditionals = 0;  ///< The loops and branches that are being recorded, or that failed.
};

/// Set while this thread is in `Graph::capture`.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Capture* this_threads_capture;

/// Whether `stream`, whose context is current, is in anyone's capture, or is the legacy stream and would join one.
Result<bool> is_capturing(const StreamState& stream);

/// The driver's number for a capture. No two in a process have the same.
using CaptureId = cuuint64_t;

/// The capture that `stream`, whose context is current, is in.
Result<std::optional<CaptureId>> capture_id(const StreamState& stream);

/// Refuses to wait if this thread is capturing.
Result<void> require_no_capture();
/// Refuses to wait for `stream`, whose context is current, if this thread or the stream is capturing.
Result<void> require_no_capture(const StreamState& stream);

/// Keeps `resource` alive with the graph that this thread, or else `stream`, is capturing. If cudaxx did not begin that
/// capture, there is no telling when the graph dies, so the resource stays until the process ends.
void keep_for_capture(std::shared_ptr<void> resource, CUstream stream = nullptr);

/// As `keep_for_capture`, but only until the capture has ended.
void drop_after_capture(std::shared_ptr<void> resource, CUstream stream = nullptr);

/// Has the graph that this thread is capturing, if any, keep `resource` alive.
template <class T>
void keep_if_capturing(const std::shared_ptr<T>& resource) {
  if (this_threads_capture != nullptr) keep_for_capture(resource);
}

/// The deleter of a context's state. Destroying its library handles spoils every capture in the same driver context,
/// so it waits for those under way, and no capture begins until it has gone.
void retire_context(ContextState* state);

/// Makes shared state that, if dropped during this thread's capture, goes to the graph instead.
template <class T, class... Args>
std::shared_ptr<T> make_shared_state(Args&&... args) {
  struct Retire {
    void operator()(T* state) const {
      if (this_threads_capture == nullptr) return delete state;
      keep_for_capture(std::shared_ptr<T>(state, *this));
    }
  };
  return std::shared_ptr<T>(new T(std::forward<Args>(args)...), Retire{});
}

}  // namespace cudaxx::detail
