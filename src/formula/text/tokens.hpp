#pragma once

// Splits a formula's text, far enough to find its row calls and its statements.

#include <algorithm>
#include <string>
#include <string_view>

namespace cudaxx::detail {

constexpr bool is_in_identifier(char c) noexcept {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// The line with which `rest` starts, and those that backslashes join to it.
inline std::string_view joined_line(std::string_view rest) {
  for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n', end + 1)) {
    const std::string_view line = rest.substr(0, end);
    if (!line.ends_with('\\') && !line.ends_with("\\\r")) return line;
  }
  return rest;
}

/// The raw string whose opening quote starts `rest`, such as `"x(text)x"`.
inline std::string_view raw_string(std::string_view rest) {
  const std::string end = ')' + std::string(rest.substr(1, rest.find('(') - 1)) + '"';
  return rest.substr(0, std::min(rest.find(end), rest.size()) + end.size());
}

/// The comment, literal, word or single character with which `rest` starts.
inline std::string_view first_token(std::string_view rest) {
  if (rest.starts_with("//")) return joined_line(rest);
  if (rest.starts_with("/*")) return rest.substr(0, std::min(rest.find("*/", 2), rest.size()) + 2);
  std::size_t length = 1;
  if (rest[0] == '"' || rest[0] == '\'') {
    while (length < rest.size() && rest[length] != rest[0]) length += rest[length] == '\\' ? 2U : 1U;
    return rest.substr(0, length + 1);
  }
  const bool is_number = rest[0] >= '0' && rest[0] <= '9';
  while (is_in_identifier(rest[0]) && length < rest.size() &&
         (is_in_identifier(rest[length]) || (is_number && rest[length] == '\'')))
    ++length;
  for (const std::string_view prefix : {"R\"", "LR\"", "uR\"", "UR\"", "u8R\""}) {
    if (rest.starts_with(prefix)) length += raw_string(rest.substr(length)).size();
  }
  return rest.substr(0, length);
}

/// Whether it is white space or a comment.
inline bool is_blank(std::string_view token) noexcept {
  return token.find_first_of(" \t\r\n\\") == 0 || token.starts_with("//") || token.starts_with("/*");
}

}  // namespace cudaxx::detail
