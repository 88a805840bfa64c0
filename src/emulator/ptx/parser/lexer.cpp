#include "emulator/ptx/parser/lexer.hpp"

#include <algorithm>
#include <charconv>

namespace cudaxx::emulator::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%'; }

}  // namespace

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    std::size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == rest_.npos) fail("A comment has no end");
      length += 2;
    } else if (rest_[0] != ' ' && (rest_[0] < '\t' || rest_[0] > '\r')) {
      return;
    }
    line_ += static_cast<std::uint32_t>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }
}

/// An opcode is one token with all its suffixes, but `.reg.b32` is two.
std::size_t Lexer::token_length() const {
  if (rest_.empty()) return 0;
  const char first = rest_[0];
  if (first == '"') {
    const std::size_t end = rest_.find_first_of("\"\n", 1);
    if (end == rest_.npos || rest_[end] != '"') fail("A string has no end");
    return end + 1;
  }
  if (rest_.starts_with("<<") || rest_.starts_with(">>")) return 2;
  if (!is_letter(first) && !is_digit(first) && first != '.') return 1;
  std::size_t length = 1;
  for (bool has_point = false; length < rest_.size(); ++length) {
    const char c = rest_[length];
    const bool signs_exponent =
        is_digit(first) && has_point && (c == '-' || c == '+') && (rest_[length - 1] | ' ') == 'e';
    has_point |= c == '.';
    if (rest_.substr(length).starts_with("::")) {
      ++length;
    } else if (!is_letter(c) && !is_digit(c) && (c != '.' || first == '.') && !signs_exponent) {
      break;
    }
  }
  return length;
}

void Lexer::advance() {
  skip_blanks();
  token_ = rest_.substr(0, token_length());
  rest_.remove_prefix(token_.size());
}

bool Lexer::at_name() const { return !token_.empty() && is_letter(token_[0]); }

std::string_view Lexer::next() {
  const std::string_view token = token_;
  if (token.empty()) syntax_error();
  advance();
  return token;
}

std::string_view Lexer::name() {
  if (!at_name()) syntax_error();
  return next();
}

Bits Lexer::integer() {
  std::string_view digits = token_;
  if (digits.ends_with('U')) digits.remove_suffix(1);
  int base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    const int prefix = digits[1] | ' ';
    base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 8;
    digits.remove_prefix(base == 8 ? 1 : 2);
  }
  Bits value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc{} || end != digits.data() + digits.size()) syntax_error();
  advance();
  return value;
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) syntax_error();
}

void Lexer::skip_through(std::string_view token) {
  while (!accept(token)) next();
}

void Lexer::fail(const std::string& problem, BadPtx::Kind kind) const {
  constexpr std::size_t longest = 1000;
  throw BadPtx{
      kind, "cudaxx emulator ptx input, line " + std::to_string(line_) + "; fatal   : " + problem.substr(0, longest)};
}

void Lexer::syntax_error() const { fail("Parsing error near '" + std::string(token_) + "': syntax error"); }

}  // namespace cudaxx::emulator::ptx
