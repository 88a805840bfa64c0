#include "driver/call.hpp"

#include "loader/status.hpp"

namespace cudaxx::detail {

bool has_ended(const Result<void>& result) noexcept {
  return !result && (loader::is_forked_child() || loader::failed_with(result, CUDA_ERROR_DEINITIALIZED) ||
                     result.error().code() == Errc::context_lost);
}

bool report_release(const char* what, const Result<void>& result) noexcept {
  if (result || has_ended(result)) return false;
  report(prefixed({"dropping ", what}, result.error()).error());
  return true;
}

unexpected<Error> wrong_device(const char* routine, std::string_view name, Device actual, Device wanted) {
  if (actual == no_device()) return moved_from(routine, name);
  return refusal(routine, {name, " is on ", actual, " but the stream is on ", wanted});
}

Result<const StreamState*> stream_for(const char* routine, const Stream& stream, DeviceRange range) {
  if (range.device == no_device()) return moved_from(routine, "the device memory");
  const StreamState* state = CUDAXX_TRY(state_of(routine, stream));
  CUDAXX_TRY(require_on_device(routine, "the device memory", range.device, range.size == 0, state->context->device));
  return state;
}

Result<void> drain(const StreamState& stream) {
  const Result<void> guarded = pass_guard(stream);
  Position end;
  take_position(stream.timeline, end);
  Result<void> waited = api::cuStreamSynchronize(stream.handle);
  if (waited || api::cuStreamSynchronize(stream.handle)) note_awaited(end);
  return guarded ? waited : guarded;
}

bool seems_captured(const char* what, const StreamState& stream) noexcept {
  const Result<bool> capturing = is_capturing(stream);
  if (!capturing) report_release(what, unexpected(capturing.error()));
  return capturing.value_or(false);
}

void wait_before_release(const char* what, const StreamState& stream) noexcept {
  release(what, *stream.context, [&] { return drain(stream); });
}

Result<bool> is_done(const Result<void>& query) {
  if (loader::failed_with(query, CUDA_ERROR_NOT_READY)) return false;
  return query.transform([] { return true; });
}

unexpected<Error> diagnose(const StreamState& stream, const Error& error) {
  const auto probe = [&]() -> Result<void> {
    if (CUDAXX_TRY(is_capturing(stream))) return {};
    return beside_captures([&] { return api::cuStreamQuery(stream.handle); });
  };
  const Result<void> health = probe();
  if (health || health.error().code() != Errc::context_lost) return unexpected(error);
  return prefixed({error.message()}, health.error());
}

}  // namespace cudaxx::detail
