#include "image.hpp"

#ifdef CUDAXX_HAS_KERNELS
#include "core/embed.hpp"
#include "pospace_fatbin.hpp"
CUDAXX_EMBED(pospace_image, CUDAXX_FATBIN)
#else
static std::span<const std::byte> pospace_image() { return {}; }
#endif

std::span<const std::byte> cudaxx::pospace::detail::kernel_image() { return pospace_image(); }
