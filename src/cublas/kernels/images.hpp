#pragma once

// The library's embedded kernels. Each image is empty in a build without nvcc.

#include <cstddef>
#include <span>

namespace cudaxx::cublas::detail {

std::span<const std::byte> level1_kernels() noexcept;
std::span<const std::byte> level1_16bit_kernels() noexcept;
std::span<const std::byte> copy_kernels() noexcept;
std::span<const std::byte> product_kernels() noexcept;
std::span<const std::byte> split_kernels() noexcept;

}  // namespace cudaxx::cublas::detail
