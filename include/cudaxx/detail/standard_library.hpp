#pragma once

// Strings and vectors cross the library's boundary, so a program must use the same form of the standard library as
// cudaxx was built with. Each form has a symbol of its own, and the library defines only one: with any other, the
// program does not link, and the missing symbol names the macro.

#include <cudaxx/export.hpp>

#include <cstddef>

#if defined(_LIBCPP_VERSION)
#define CUDAXX_STANDARD_LIBRARY cudaxx_built_with_libcxx
#elif defined(_GLIBCXX_DEBUG) && _GLIBCXX_USE_CXX11_ABI
#define CUDAXX_STANDARD_LIBRARY cudaxx_built_with_GLIBCXX_DEBUG
#elif defined(_GLIBCXX_DEBUG)
#define CUDAXX_STANDARD_LIBRARY cudaxx_built_with_GLIBCXX_DEBUG_and_GLIBCXX_USE_CXX11_ABI_0
#elif _GLIBCXX_USE_CXX11_ABI
#define CUDAXX_STANDARD_LIBRARY cudaxx_built_with_GLIBCXX_USE_CXX11_ABI_1_and_no_GLIBCXX_DEBUG
#else
#define CUDAXX_STANDARD_LIBRARY cudaxx_built_with_GLIBCXX_USE_CXX11_ABI_0
#endif

namespace cudaxx::detail {

CUDAXX_EXPORT bool CUDAXX_STANDARD_LIBRARY() noexcept;
/// A call at start-up, which no linker drops.
[[maybe_unused]] static const bool has_same_standard_library = CUDAXX_STANDARD_LIBRARY();

}  // namespace cudaxx::detail
