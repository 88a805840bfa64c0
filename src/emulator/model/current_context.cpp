#include "emulator/model/current_context.hpp"

namespace cudaxx::emulator {

ContextStack& context_stack() {
  constinit thread_local ContextStack stack;
  return stack;
}

std::shared_ptr<Context> find_current_context() {
  return std::static_pointer_cast<Context>(find_object(context_stack().top()));
}

std::shared_ptr<Context> current_context() {
  require(context_stack().top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  auto context = find_current_context();
  require(context != nullptr, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return context;
}

std::shared_ptr<Context> healthy_context() {
  auto context = current_context();
  require_healthy(context->device);
  return context;
}

}  // namespace cudaxx::emulator
