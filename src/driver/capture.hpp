#pragma once

// What the rest of the library must do while a graph is being captured.

#include "driver/call.hpp"

#include <memory>
#include <mutex>
#include <vector>

namespace cudaxx::detail {

/// What a graph keeps alive. Things go in the reverse of the order in which they came.
class KeptAlive {
 public:
  ~KeptAlive();
  void add(std::shared_ptr<void> resource);
  [[nodiscard]] bool empty();

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> resources_;
};

/// Marks the span of one `Graph::capture` on this thread.
struct CaptureScope {
  CaptureScope(KeptAlive& graph_resources, const std::shared_ptr<StreamState>& origin);
  CaptureScope(const CaptureScope&) = delete;
  CaptureScope& operator=(const CaptureScope&) = delete;
  ~CaptureScope();

  /// Notes that `stream` is about to join this thread's capture.
  static void add_branch(const std::shared_ptr<StreamState>& stream);

  KeptAlive& kept;
  ContextState& context;
  std::vector<std::shared_ptr<StreamState>> streams;
};

/// Set while this thread is in `Graph::capture`.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local KeptAlive* this_threads_capture;

/// Whether `stream`, whose context is current, is in anyone's capture, or is the legacy stream and would join one.
Result<bool> is_capturing(const StreamState& stream);

/// That answer for a destructor that is dropping `what`: if the driver cannot say, the stream is taken not to be.
bool seems_captured(const char* what, const Result<bool>& capturing) noexcept;

/// Why a call that waits is refused during capture.
[[gnu::cold]] unexpected<Error> would_wait();

/// Refuses to wait for `stream`, whose context is current, if this thread or the stream is capturing.
Result<void> require_no_capture(const StreamState& stream);

/// As `in_context`, for a `body` that waits for `stream`.
template <class Body>
std::invoke_result_t<Body&> blocking_call(const char* routine, const StreamState& stream, Body&& body) {
  return in_context(routine, *stream.context,
                    [&] { return require_no_capture(stream).and_then([&] { return beside_captures(body); }); });
}

/// Has the graph that this thread is capturing, if any, keep `resource` alive.
template <class T>
void keep_if_capturing(const std::shared_ptr<T>& resource) {
  if (this_threads_capture != nullptr) [[unlikely]]
    this_threads_capture->add(resource);
}

/// Keeps `resource` alive for the capture that this thread or else `stream` is known to be in. If cudaxx did not begin
/// it, there is no telling when the graph dies, so the resource stays until the process ends.
void keep_for_capture(std::shared_ptr<void> resource, CUstream stream);

/// The deleter of a context's state. Its library handles spoil captures as they go, so it goes to a graph that any
/// thread is capturing in the same driver context, and otherwise no capture begins until it has gone.
void retire_context(ContextState* state);

/// Makes shared state that, if dropped during this thread's capture, goes to the graph instead.
template <class T, class... Args>
std::shared_ptr<T> make_shared_state(Args&&... args) {
  struct Retire {
    void operator()(T* state) const {
      if (this_threads_capture == nullptr) return delete state;
      this_threads_capture->add(std::shared_ptr<T>(state, *this));
    }
  };
  return std::shared_ptr<T>(new T(std::forward<Args>(args)...), Retire{});
}

}  // namespace cudaxx::detail
