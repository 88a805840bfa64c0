// What cudaxx-run calls in place of a function that the emulator lacks.

#include <string>

#include "emulator/model/launcher.hpp"
#include "emulator/runtime/call.hpp"

/// Reports the call, and gives the status for it in that function's library.
CUDAXX_UNDECLARED int cudaxx_emulator_lacks(const char* function) {
  constexpr int cublas_not_supported = 15;
  constexpr int nccl_invalid_usage = 5;
  const std::string name = function;
  cudaxx::emulator::tell_launcher(
      {"unsupported", name + ": the emulator lacks this function; run this test on a GPU", name});
  if (name.starts_with("cuda")) return cudaxx::emulator::noted(cudaErrorNotSupported);
  if (name.starts_with("cublas")) return cublas_not_supported;
  return name.starts_with("nccl") ? nccl_invalid_usage : int{CUDA_ERROR_NOT_SUPPORTED};
}
