#include "image.hpp"

#ifdef CUDAXX_HAS_KERNELS
#include "pospace_image.hpp"
#else
static std::span<const std::byte> pospace_image() { return {}; }
#endif

std::span<const std::byte> cudaxx::pospace::detail::kernel_image() { return pospace_image(); }
