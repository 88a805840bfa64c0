#pragma once

#include <cudaxx/error.hpp>

namespace cudaxx::detail {

/// Turns the driver's refusal of embedded kernels into `Errc::not_supported`, with the remedy. Any other error, such
/// as a lack of memory, stays as it is.
inline Error explain_unloadable(const Error& error) {
  for (const Errc refusal : {Errc::not_supported, Errc::compilation_failed, Errc::unavailable}) {
    if (error.code() != refusal) continue;
    return {Errc::not_supported,
            "this device cannot load cudaxx's kernels; build cudaxx with its compute capability in "
            "-Dgpu_architectures, and with an nvcc that is no newer than the driver: " +
                error.message()};
  }
  return error;
}

}  // namespace cudaxx::detail
