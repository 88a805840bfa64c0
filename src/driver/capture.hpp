#pragma once

// What the rest of the library must do while a graph is being captured.
//
// Recorded work runs later, so whatever it uses must live as long as the graph. The graph keeps:
//
//   - what a call knows that it has recorded: its operands' memory (`Visit`), a module, a cuBLAS context, a host
//     function (`RecordedWork::keep`);
//   - every buffer, stream, module and context that the capturing thread drops, because a raw call may use any
//     (`make_shared_state`);
//   - a buffer of a captured stream that another thread drops (`keep_for_capture`).
//
// A dropped graph or device context is not in use, but destroying it would spoil the capture. It only waits until the
// capture has ended (`drop_after_capture`).

#include "core/message.hpp"
#include "driver/recorded_work.hpp"
#include "driver/state.hpp"

#include <memory>
#include <optional>
#include <vector>

namespace cudaxx::detail {

/// The driver's number for a capture. No two in a process have the same.
using CaptureId = cuuint64_t;

/// One `Graph::capture` that is under way. Any thread may bring a stream into it, and record on that stream.
class Capture {
 public:
  using Streams = std::vector<std::shared_ptr<StreamState>>;

  Capture(CUgraph& result, RecordedWork& recorded, const std::shared_ptr<StreamState>& first);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  /// The capture that `stream` is in, or null if it is in none or in another library's.
  static Result<Capture*> of(const StreamState& stream);
  /// Notes that `stream` has joined the driver's capture `id`. Gives null if that is another library's.
  static Capture* note_joined(const StreamState& stream, CaptureId id);

  /// Notes that the driver has begun a part; see recording.hpp.
  Result<void> note_part();
  /// The origin comes first.
  [[nodiscard]] Streams streams() const;
  /// Keeps `resource` alive until this capture has ended.
  void drop_at_end(std::shared_ptr<void> resource);
  /// Refuses work for a stream that is not in the capture, where it would run at once.
  Result<void> require_member(Parts routine, const StreamState& stream);

  CUgraph& graph;  ///< Null until the first part has ended.
  RecordedWork& work;
  ContextState& context;
  StreamState& origin;
  bool is_open = false;  ///< Whether the driver is capturing a part.
  bool has_conditionals = false;

 private:
  friend struct Captures;

  // The lock of the list of captures guards these.
  Streams streams_;
  std::optional<CaptureId> part_;
  KeptAlive postponed_;  ///< Dropped when the capture ends.
};

/// Set while this thread is in `Graph::capture`.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Capture* this_threads_capture;

/// Whether `stream` is in anyone's capture, or is the legacy stream and would join one.
Result<bool> is_capturing(const StreamState& stream);

/// The capture that `stream` is in.
Result<std::optional<CaptureId>> capture_id(const StreamState& stream);

/// `recording_of`, for a stream that may be captured.
Result<RecordedWork*> find_recording(const StreamState& stream);

/// The work that `stream` is being recorded into, whoever began the capture; or null.
inline Result<RecordedWork*> recording_of(const StreamState& stream) {
  if (!stream.may_be_captured.load(std::memory_order_relaxed)) return nullptr;
  return find_recording(stream);
}

/// Notes that work which no loop or branch may hold is about to be recorded, or refuses it inside one.
Result<void> require_outside_bodies(RecordedWork& recording, const char* work, Errc refusal);

/// Refuses to wait if this thread is capturing.
Result<void> require_no_capture();
/// Refuses to wait for `stream` if this thread or the stream is capturing.
Result<void> require_no_capture(const StreamState& stream);

/// For a destructor: keeps `resource` alive with the graph that this thread, or else `stream`, is capturing.
void keep_for_capture(std::shared_ptr<void> resource, const StreamState* stream = nullptr);

/// As `keep_for_capture`, but only until the capture has ended, if cudaxx began it.
void drop_after_capture(std::shared_ptr<void> resource, const StreamState* stream = nullptr);

void keep_until_exit(std::shared_ptr<void> resource);

/// Has the graph that this thread is capturing, if any, keep `resource` alive.
template <class T>
void keep_if_capturing(const std::shared_ptr<T>& resource) {
  if (this_threads_capture != nullptr) this_threads_capture->work.keep(resource);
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
