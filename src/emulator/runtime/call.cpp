#include "emulator/runtime/call.hpp"

#include "emulator/model/contexts.hpp"

namespace cudaxx::emulator {

cudaError_t noted(cudaError_t status) noexcept {
  if (status != cudaSuccess && status != cudaErrorNotReady) last_runtime_error() = status;
  return status;
}

cudaError_t enter_without_context(const char* name, Body body, OnFault on_fault) noexcept {
  const auto started = [&] {
    require(state().settings.driver_version / 1000 >= CUDART_VERSION / 1000, cudaErrorInsufficientDriver);
    initialize_driver();
    state().has_runtime = true;
    body();
  };
  return noted(static_cast<cudaError_t>(enter_uninitialized(name, started, on_fault)));
}

cudaError_t enter_runtime(const char* name, Body body, OnFault on_fault) noexcept {
  const auto bound = [&] {
    bind_runtime_context();
    body();
  };
  return enter_without_context(name, bound, on_fault);
}

}  // namespace cudaxx::emulator
