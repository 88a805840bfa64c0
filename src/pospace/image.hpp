#pragma once

#include <cstddef>
#include <span>

namespace cudaxx::pospace::detail {

/// The fatbin of `kernels/kernels.cu`; empty in a build without nvcc.
std::span<const std::byte> kernel_image();

}  // namespace cudaxx::pospace::detail
