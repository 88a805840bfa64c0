#pragma once

/// @file
/// Launching a kernel.
///
/// ```cpp
/// // __global__ void scale(int n, float factor, float* x)
/// CUDAXX_TRY(cudaxx::launch(stream, kernel, {.grid = {4}, .block = {256}}, 1000, 2.f, x));
/// ```

#include <cudaxx/detail/launch.hpp>
#include <cudaxx/kernel.hpp>
#include <cudaxx/span.hpp>
#include <cudaxx/stream.hpp>

#include <cstddef>
#include <utility>

namespace cudaxx {

/// An extent in up to three dimensions.
struct Dim3 {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

/// The shape of a launch.
struct LaunchConfig {
  Dim3 grid{};                    ///< In blocks.
  Dim3 block{};                   ///< In threads.
  std::size_t shared_memory = 0;  ///< Dynamic bytes for each block.
  /// Lets the kernel start before the previous one has ended (programmatic dependent launch). It must then call
  /// `cudaGridDependencySynchronize()` before touching memory. That call exists from compute capability 9.0,
  /// so this is ignored for a kernel that was compiled for an older architecture, on any device.
  bool overlap_previous = false;
};

/// Enqueues `kernel` on `stream`, which must be of the kernel's context.
///
/// A buffer, span or device scalar passes as its pointer; any other argument is copied as it is, with no conversion.
/// Fails with `Errc::invalid_argument`, enqueuing nothing, if the number or sizes of the arguments differ from the
/// kernel's (drivers from CUDA 12.4 tell), if memory is on a device out of reach, or if the shape is beyond a limit.
template <class... Args>
Result<void> launch(const Stream& stream, const Kernel& kernel, const LaunchConfig& config, Args&&... arguments) {
  return detail::launch_arguments(stream, kernel, config, detail::to_argument(std::forward<Args>(arguments))...);
}

}  // namespace cudaxx
