#pragma once

#include "core/message.hpp"

#include <cstddef>

namespace cudaxx::detail {

/// The bytes in `size` elements. They fit a signed 64-bit number, so every size and offset in a view does too.
inline Result<std::size_t> byte_size(const char* routine, std::size_t size, std::size_t element_size) {
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(size, element_size, &bytes)) [[unlikely]] {
    return refusal(routine, {size, " elements of ", element_size, " bytes are more than an address can reach"});
  }
  return static_cast<std::size_t>(bytes);
}

}  // namespace cudaxx::detail
