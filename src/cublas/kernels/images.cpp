#include "cublas/kernels/images.hpp"

#ifdef CUDAXX_HAS_KERNELS
#include "copy_image.hpp"
#include "level1_16bit_image.hpp"
#include "level1_image.hpp"
#include "products_image.hpp"
#include "split_image.hpp"
#define CUDAXX_IMAGE(name) name()
#else
#define CUDAXX_IMAGE(name) \
  {                        \
  }
#endif

namespace cudaxx::cublas::detail {

std::span<const std::byte> level1_kernels() noexcept { return CUDAXX_IMAGE(level1_image); }
std::span<const std::byte> level1_16bit_kernels() noexcept { return CUDAXX_IMAGE(level1_16bit_image); }
std::span<const std::byte> copy_kernels() noexcept { return CUDAXX_IMAGE(copy_image); }
std::span<const std::byte> product_kernels() noexcept { return CUDAXX_IMAGE(products_image); }
std::span<const std::byte> split_kernels() noexcept { return CUDAXX_IMAGE(split_image); }

}  // namespace cudaxx::cublas::detail
