#include "cublas/kernels/find.hpp"

#ifdef CUDAXX_HAS_KERNELS
#include "copy_image.hpp"
#include "level1_image.hpp"
#include "products_image.hpp"
#include "split_image.hpp"
#include "systems_image.hpp"
#include "zero_alpha_image.hpp"
#define CUDAXX_IMAGE(name) name()
#else
#define CUDAXX_IMAGE(name) std::span<const std::byte>()
#endif

#ifdef CUDAXX_HAS_TENSOR_SUMS
#include "tensor_image.hpp"
#define CUDAXX_TENSOR_IMAGE tensor_image()
#else
#define CUDAXX_TENSOR_IMAGE std::span<const std::byte>()
#endif

namespace cudaxx::cublas::detail {
namespace {

const char* suffix_of(DataType type) {
  switch (type) {
    case DataType::f32: return "_f32";
    case DataType::f64: return "_f64";
    case DataType::c32: return "_c32";
    case DataType::c64: return "_c64";
    case DataType::f16: return "_f16";
    case DataType::bf16: return "_bf16";
    case DataType::u8: return "_u8";
    case DataType::u16: return "_u16";
    case DataType::u32: return "_u32";
    case DataType::u64: return "_u64";
    default: return "";
  }
}

}  // namespace

std::span<const std::byte> level1_kernels() { return CUDAXX_IMAGE(level1_image); }
std::span<const std::byte> copy_kernels() { return CUDAXX_IMAGE(copy_image); }
std::span<const std::byte> product_kernels() { return CUDAXX_IMAGE(products_image); }
std::span<const std::byte> split_kernels() { return CUDAXX_IMAGE(split_image); }
std::span<const std::byte> system_kernels() { return CUDAXX_IMAGE(systems_image); }
std::span<const std::byte> tensor_kernels() { return CUDAXX_TENSOR_IMAGE; }
std::span<const std::byte> zero_alpha_kernels() { return CUDAXX_IMAGE(zero_alpha_image); }

Result<const OwnKernel*> load_kernel(State& state, Image image, Kernel kernel, DataType type) {
#define CUDAXX_KERNEL_NAME(name) #name,
  static constexpr std::array names{CUDAXX_KERNELS(CUDAXX_KERNEL_NAME)};
  return state.cache->find(image(), std::string(names.at(static_cast<std::size_t>(kernel))) + suffix_of(type));
}

}  // namespace cudaxx::cublas::detail
