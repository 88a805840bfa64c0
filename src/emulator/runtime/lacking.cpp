// What cudaxx-run calls in place of a function that the emulator lacks.

#include "emulator/model/launcher.hpp"

#include <string>

/// Reports the call, and gives the status for it in that function's library.
extern "C" [[gnu::visibility("default")]] int cudaxx_emulator_lacks(const char* function) {
  constexpr int not_supported = 801;
  constexpr int cublas_not_supported = 15;
  constexpr int nccl_invalid_usage = 5;
  const std::string name = function;
  cudaxx::emulator::tell_launcher(
      {"unsupported", name + ": the emulator lacks this function; run this test on a GPU", name});
  return name.starts_with("cublas") ? cublas_not_supported
         : name.starts_with("nccl") ? nccl_invalid_usage
                                    : not_supported;
}
