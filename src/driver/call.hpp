#pragma once

// How every layer calls into a context.

#include <cudaxx/detail/memory.hpp>

#include "core/finally.hpp"
#include "core/message.hpp"
#include "driver/state.hpp"

#include <string_view>

namespace cudaxx::detail {

inline CUdeviceptr device_address(const void* pointer) noexcept { return reinterpret_cast<CUdeviceptr>(pointer); }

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

/// As `with_current`, with `routine` named in any error.
template <class Body>
std::invoke_result_t<Body&> in_context(const char* routine, const ContextState& context, Body&& body) {
  auto result = with_current(context.handle, body);
  if (!result) [[unlikely]]
    result = prefixed({routine}, result.error());
  return result;
}

/// Runs `body` so that a call that is unsafe during capture, such as a plain allocation, spoils no one's capture.
template <class Body>
std::invoke_result_t<Body&> beside_captures(Body&& body) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  CUDAXX_TRY(api::cuThreadExchangeStreamCaptureMode(&mode));
  return finally(body, [&] { return api::cuThreadExchangeStreamCaptureMode(&mode); });
}

/// As `in_context` and `beside_captures` together. Even a query can be unsafe during capture, so use it for whatever
/// is neither an enqueue nor frequent.
template <class Body>
std::invoke_result_t<Body&> in_context_beside_captures(const char* routine, const ContextState& context, Body&& body) {
  return in_context(routine, context, [&] { return beside_captures(body); });
}

/// Hands a destructor's failure to the handler, unless the driver or the context is gone. Returns whether it did.
bool report_release(const char* what, const Result<void>& result) noexcept;

/// For destructors: runs `give_back` through `enter`, which calls its argument once the thread is set up.
///
/// If the set-up fails, `give_back` runs all the same: the driver frees and destroys without a current context.
template <class Enter, class GiveBack>
void release_through(const char* what, Enter&& enter, GiveBack&& give_back) noexcept {
  bool ran = false;
  const Result<void> result = enter([&] {
    ran = true;
    return give_back();
  });
  if (!result && report_release(what, result) && !ran) report_release(what, give_back());
}

/// For destructors: runs `give_back` in `context`.
template <class GiveBack>
void release(const char* what, const ContextState& context, GiveBack&& give_back) noexcept {
  release_through(what, [&](auto body) { return with_current(context.handle, body); }, give_back);
}

/// As `release`, for a call that is unsafe during capture.
template <class GiveBack>
void release_beside_captures(const char* what, const ContextState& context, GiveBack&& give_back) noexcept {
  const auto enter = [&](auto body) { return with_current(context.handle, [&] { return beside_captures(body); }); };
  release_through(what, enter, give_back);
}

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
inline Result<void> require_on_device(const char* routine, std::string_view name, Device actual, bool is_empty,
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
void wait_before_release(const char* what, const Stream& stream) noexcept;

/// Turns the result of a query into whether the work is done.
Result<bool> is_done(const Result<void>& query);

/// Blames a library's failure on a lost context if there is one: cuBLAS and cuDNN report that as something else.
[[gnu::cold]] unexpected<Error> diagnose(const StreamState& stream, const Error& error);

}  // namespace cudaxx::detail
