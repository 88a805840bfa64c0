#pragma once

/// @file
/// Launching a kernel.
///
/// ```cpp
/// // extern "C" __global__ void scale(int n, float factor, float* x)
/// auto scale = CUDAXX_TRY(code.kernel<int, float, float*>("scale"));
/// CUDAXX_TRY(cudaxx::launch(stream, scale, cudaxx::LaunchConfig::covering(n), n, 2, x));
/// ```

#include <cudaxx/detail/launch.hpp>
#include <cudaxx/kernel.hpp>
#include <cudaxx/span.hpp>
#include <cudaxx/stream.hpp>

#include <concepts>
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
  /// At least `count` threads along x, in one block or more. `launch` refuses a negative count, and one that no grid
  /// holds.
  template <std::integral Count>
  static constexpr LaunchConfig covering(Count count, unsigned block_size = 256) noexcept {
    const unsigned long long blocks = count > 0 && block_size > 0
                                          ? (static_cast<unsigned long long>(count) - 1) / block_size + 1
                                          : count == 0 || block_size == 0;
    return {{blocks < ~0U ? static_cast<unsigned>(blocks) : ~0U}, {block_size}};
  }

  Dim3 grid{};                    ///< In blocks.
  Dim3 block{};                   ///< In threads.
  std::size_t shared_memory = 0;  ///< Dynamic bytes for each block.
  /// Lets the kernel start before the previous one has ended (programmatic dependent launch). It must then call
  /// `cudaGridDependencySynchronize()` before touching memory. That call exists from compute capability 9.0,
  /// so this is ignored for a kernel that was compiled for an older architecture, on any device.
  bool overlap_previous = false;
  /// In blocks, which then run together and reach each other's shared memory. It must divide the grid, and more than
  /// one block needs compute capability 9.0.
  Dim3 cluster{};
  /// Runs all the blocks at once, so that the kernel may call `this_grid().sync()`.
  bool cooperative = false;
};

/// Lets a bare pointer be a typed kernel's argument, on the caller's word that the device reaches it.
template <class T>
detail::DevicePointer<T> as_device_pointer(T* pointer) noexcept {
  return {pointer, {sizeof(void*), detail::ArgumentKind::pointer, {}}};
}

/// Lets the first element of a vector, matrix or other BLAS view be a kernel's argument. Pass its strides too.
template <class View>
  requires(std::is_trivially_copyable_v<View> && requires(View view) { view.device(); })
auto as_device_pointer(View view) noexcept {
  return detail::DevicePointer<std::remove_pointer_t<decltype(view.data())>>{
      view.data(),
      {sizeof(void*), view.data() != nullptr ? detail::ArgumentKind::device_memory : detail::ArgumentKind::value,
       detail::Access::residence(view)}};
}

/// Enqueues `kernel` on `stream`, which must be of the kernel's context.
///
/// A pointer parameter takes a buffer, span or device scalar of its element type, `nullptr`, or `as_device_pointer`.
/// Any other argument converts as in a function call. Fails with `Errc::invalid_argument`, enqueuing nothing, if a
/// number does not fit its parameter's type, memory is on a device out of reach, or the shape is beyond a limit; and
/// with `Errc::not_supported` if the device lacks clusters or cooperative launches.
template <class... Parameters, class... Args>
Result<void> launch(const Stream& stream, const TypedKernel<Parameters...>& kernel, const LaunchConfig& config,
                    Args&&... arguments) {
  static_assert(sizeof...(Args) == sizeof...(Parameters), "the kernel takes another number of arguments");
  if constexpr (sizeof...(Args) == sizeof...(Parameters)) {
    return [&]<std::size_t... positions>(std::index_sequence<positions...>) {
      return detail::launch_arguments(stream, kernel, config,
                                      detail::kernel_argument<positions, Parameters>(std::forward<Args>(arguments))...);
    }(std::index_sequence_for<Args...>());
  } else {
    return {};
  }
}

/// The same for a kernel whose parameters' types are not stated.
///
/// A buffer, span or device scalar passes as its pointer; any other argument is copied as it is, with no conversion.
/// It is also `Errc::invalid_argument` if the number or sizes of the arguments differ from the kernel's (drivers from
/// CUDA 12.4 tell), and on the emulator if an integer and a floating-point number are confused.
template <class... Args>
Result<void> launch(const Stream& stream, const Kernel& kernel, const LaunchConfig& config, Args&&... arguments) {
  return detail::launch_arguments(stream, kernel, config, detail::to_argument(std::forward<Args>(arguments))...);
}

}  // namespace cudaxx
