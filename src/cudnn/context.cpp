#include "cudnn/state.hpp"
#include "driver/call.hpp"

namespace cudaxx::cudnn {

using cudaxx::detail::Access;

detail::State::State(Stream bound)
    : stream(std::move(bound)), queue(*Access::state(stream)), pool(queue.context->attachment<HandlePool>()) {}

detail::State::~State() {
  constexpr const char* what = "a cuDNN context";
  if (tensor != nullptr) cudaxx::detail::report_release(what, api::cudnnDestroyTensorDescriptor(tensor));
  if (handle == nullptr) return;
  // An idle handle must not point at a stream that is about to go.
  cudaxx::detail::release(what, *queue.context, [&] { return api::cudnnSetStream(handle, nullptr); });
  pool->give_back(handle);
}

Result<Context> Context::create(const Stream& stream) {
  constexpr const char* routine = "cudnn::Context::create";
  CUDAXX_TRY(cudaxx::detail::state_of(routine, stream));
  auto state = cudaxx::detail::make_shared_state<detail::State>(stream);
  const auto bind = [&]() -> Result<void> {
    CUDAXX_TRY(state->pool->take(state->handle));
    CUDAXX_TRY(api::cudnnSetStream(state->handle, state->queue.handle));
    return api::cudnnCreateTensorDescriptor.create(&state->tensor);
  };
  CUDAXX_TRY(cudaxx::detail::in_context({routine}, *state->queue.context, [&]() -> Result<void> {
    const Result<void> bound = bind();
    return bound ? bound : cudaxx::detail::diagnose(state->queue, bound.error());
  }));
  return Context(std::move(state));
}

Result<Version> Context::version() const {
  CUDAXX_TRY(cudaxx::detail::state_of("version", "the cuDNN context", *this));
  return library_version(Library::cudnn);
}

Stream Context::stream() const noexcept { return state_ ? state_->stream : Access::make<Stream>(nullptr); }

cudnnHandle_t Context::native_handle() const noexcept { return state_ ? state_->handle : nullptr; }

}  // namespace cudaxx::cudnn
