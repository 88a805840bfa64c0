#pragma once

// How every layer calls into a context. Pick the wrapper by what the body does:
//
//   enqueue_on   gives a stream work, and returns at once. It is the cheapest. The memory that the work was given must
//                go through a `Visit` first.
//   wait_on      waits for a stream. It is refused during a capture.
//   in_context   anything else: it makes, frees or asks. Even a query can spoil another thread's capture, so the body
//                runs in relaxed capture mode.
//   release      the same in a destructor, which cannot fail.
//
// Each makes the context current, restores the thread afterwards, and puts the routine's name in front of any error.
// They are made of `with_current` and `beside_captures`, which other code seldom needs.

#include <cudaxx/detail/memory.hpp>

#include "core/finally.hpp"
#include "core/message.hpp"
#include "driver/alarm.hpp"
#include "driver/capture.hpp"

#include <algorithm>
#include <string_view>

namespace cudaxx::detail {

inline CUdeviceptr device_address(const void* pointer) noexcept { return reinterpret_cast<CUdeviceptr>(pointer); }

inline CUmemLocation location_of(Device device) noexcept {
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = device.id();
  return location;
}

inline Result<void> pop_context() {
  CUcontext popped = nullptr;
  return api::cuCtxPopCurrent_v2(&popped);
}

/// Runs `body` with `context` current, and leaves the thread's context stack as it was.
///
/// The driver is asked each time, because foreign code changes the current context.
template <class Body>
std::invoke_result_t<Body&> with_current(CUcontext context, Body&& body) {
  CUcontext current = nullptr;
  CUDAXX_TRY(api::cuCtxGetCurrent(&current));
  const bool switched = current != context;
  if (switched) CUDAXX_TRY(api::cuCtxPushCurrent_v2(context));
  return finally(body, [switched]() -> Result<void> { return switched ? pop_context() : Result<void>(); });
}

/// Runs `body` so that a call that is unsafe during capture, such as a plain allocation, spoils no one's capture.
template <class Body>
std::invoke_result_t<Body&> beside_captures(Body&& body) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  CUDAXX_TRY(api::cuThreadExchangeStreamCaptureMode(&mode));
  return finally(body, [&] { return api::cuThreadExchangeStreamCaptureMode(&mode); });
}

template <class Body>
Result<void> enqueue_on(Parts routine, const StreamState& stream, Body&& body) {
  if (this_threads_capture != nullptr) [[unlikely]]
    CUDAXX_TRY(this_threads_capture->require_member(routine, stream));
  Result<void> result = with_current(stream.context->handle, body);
  if (!result) result = prefixed(routine, result.error());
  return result;
}

template <class Body>
std::invoke_result_t<Body&> in_context(Parts routine, const ContextState& context, Body&& body) {
  auto result = with_current(context.handle, [&] { return beside_captures(body); });
  if (!result) result = prefixed(routine, result.error());
  return result;
}

/// The first step of any wait for `stream`, whose context is current.
inline Result<void> pass_guard(const StreamState& stream) {
  WaitGuard* const guard = stream.guard;
  return guard != nullptr ? guard->wait() : Result<void>();
}

template <class Body>
Result<void> wait_on(Parts routine, const StreamState& stream, Body&& body) {
  return in_context(routine, *stream.context, [&]() -> Result<void> {
    CUDAXX_TRY(require_no_capture(stream));
    const Concerns concerns = concerns_of(stream);
    if (Result<void> passed = pass_guard(stream); !passed) {
      static_cast<void>(hear(concerns));  // So that the failure is given once.
      return passed;
    }
    CUDAXX_TRY(body());
    // Some calls find that they have nothing to wait for.
    if (std::ranges::any_of(concerns, &Concern::is_pending)) CUDAXX_TRY(api::cuStreamSynchronize(stream.handle));
    return hear(concerns);
  });
}

/// Whether a call failed because the driver or the context is gone.
bool has_ended(const Result<void>& result) noexcept;

/// Hands a destructor's failure to the handler, unless `has_ended`. Returns whether it did.
bool report_release(const char* what, const Result<void>& result) noexcept;

/// As `in_context`. If the context cannot be entered, `body` runs all the same: the driver waits, frees and destroys
/// without one.
template <class Body>
Result<void> even_unentered(const ContextState& context, Body&& body) noexcept {
  bool ran = false;
  const auto noting = [&] {
    ran = true;
    return body();
  };
  Result<void> result = with_current(context.handle, [&] { return beside_captures(noting); });
  if (!ran && !has_ended(result)) static_cast<void>(body());
  return result;
}

template <class GiveBack>
void release(const char* what, const ContextState& context, GiveBack&& give_back) noexcept {
  if (const Result<void> result = even_unentered(context, give_back); !result) report_release(what, result);
}

/// For a destructor that is dropping `what`: whether the stream is capturing, or false if the driver cannot say.
bool seems_captured(const char* what, const StreamState& stream) noexcept;

/// The state behind a handle, or the refusal of a moved-from one.
template <class Handle>
auto state_of(const char* routine, const char* name, const Handle& handle)
    -> Result<decltype(Access::state(handle).get())> {
  if (!Access::state(handle)) [[unlikely]]
    return moved_from(routine, name);
  return Access::state(handle).get();
}
inline Result<ContextState*> state_of(const char* routine, const DeviceContext& context) {
  return state_of(routine, "the context", context);
}
inline Result<StreamState*> state_of(const char* routine, const Stream& stream) {
  return state_of(routine, "the stream", stream);
}

/// The refusal of operand `name`, which is on `actual`, in a call that runs on `wanted`.
[[gnu::cold]] unexpected<Error> wrong_device(const char* routine, std::string_view name, Device actual, Device wanted);

/// Refuses an operand that is on another device or comes from a moved-from owner. Empty ones may be anywhere.
inline Result<void> require_on_device(const char* routine, const char* name, Device actual, bool is_empty,
                                      Device wanted) {
  if (actual == wanted || (is_empty && actual != no_device())) [[likely]]
    return {};
  return wrong_device(routine, name, actual, wanted);
}

/// The state of a stream that may work on `range`.
Result<const StreamState*> stream_for(const char* routine, const Stream& stream, DeviceRange range);

/// Waits for `stream`, whose context is current. A failed wait is repeated, because the caller is about to let go of
/// memory that pending work may use.
Result<void> drain(const StreamState& stream);

/// For a destructor that is dropping `what`: waits for `stream`.
void wait_before_release(const char* what, const StreamState& stream) noexcept;

/// Turns the result of a query into whether the work is done.
Result<bool> is_done(const Result<void>& query);

/// Blames a library's failure on a lost context if there is one: cuBLAS and cuDNN report that as something else.
[[gnu::cold]] unexpected<Error> diagnose(const StreamState& stream, const Error& error);

}  // namespace cudaxx::detail
