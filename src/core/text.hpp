#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace cudaxx::detail {

inline std::string_view as_text(std::span<const std::byte> bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Some editors start a UTF-8 file with this mark. nvcc skips it, but NVRTC and the driver do not.
inline std::string_view without_byte_order_mark(std::string_view text) noexcept {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

}  // namespace cudaxx::detail
