#pragma once

// Splits a formula's text, far enough to find its row calls and its statements.

#include <algorithm>
#include <string_view>

namespace cudaxx::detail {

constexpr bool is_in_identifier(char c) noexcept {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// The comment, literal, word or single character with which `rest` starts.
inline std::string_view first_token(std::string_view rest) {
  const auto through = [&](std::string_view end) {
    return rest.substr(0, std::min(rest.find(end, 2), rest.size()) + end.size());
  };
  if (rest.starts_with("//")) return through("\n");
  if (rest.starts_with("/*")) return through("*/");
  std::size_t length = 1;
  if (rest[0] == '"' || rest[0] == '\'') {
    while (length < rest.size() && rest[length] != rest[0]) length += rest[length] == '\\' ? 2U : 1U;
    return rest.substr(0, length + 1);
  }
  const bool is_number = rest[0] >= '0' && rest[0] <= '9';
  while (is_in_identifier(rest[0]) && length < rest.size() &&
         (is_in_identifier(rest[length]) || (is_number && rest[length] == '\'')))
    ++length;
  return rest.substr(0, length);
}

/// Whether it is white space or a comment.
inline bool is_blank(std::string_view token) noexcept {
  return token.find_first_of(" \t\r\n\\") == 0 || token.starts_with("//") || token.starts_with("/*");
}

}  // namespace cudaxx::detail
