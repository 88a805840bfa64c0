#pragma once

// Finds an own kernel, and loads it on first need.

#include "cublas/state/state.hpp"

namespace cudaxx::cublas::detail {

using cudaxx::detail::OwnKernel;

/// The code that holds some kernels.
using Image = std::span<const std::byte> (*)();

// These are empty in a build without nvcc; the tensor kernels also in one that is not for compute capability 9.0.
std::span<const std::byte> level1_kernels();
std::span<const std::byte> copy_kernels();
std::span<const std::byte> product_kernels();
std::span<const std::byte> split_kernels();
std::span<const std::byte> system_kernels();
std::span<const std::byte> tensor_kernels();
std::span<const std::byte> zero_alpha_kernels();

inline constexpr std::size_t data_types = static_cast<std::size_t>(DataType::opaque) + 1;
static_assert(static_cast<std::size_t>(Kernel::none) * data_types <= cudaxx::detail::KernelCache::numbers);

[[gnu::cold]] Result<const OwnKernel*> load_kernel(State& state, Image image, Kernel kernel, DataType type);

/// The kernel for that type, or its only form. `Errc::not_supported`, with the remedy, if it cannot run.
inline Result<const OwnKernel*> find_kernel(State& state, Image image, Kernel kernel,
                                            DataType type = DataType::opaque) {
  auto& known = state.cache->numbered(static_cast<std::size_t>(kernel) * data_types + static_cast<std::size_t>(type));
  if (known == nullptr) [[unlikely]]
    known = CUDAXX_TRY(load_kernel(state, image, kernel, type));
  return known.load();
}

}  // namespace cudaxx::cublas::detail
