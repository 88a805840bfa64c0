// PTX text as tokens.
#pragma once

#include <string>
#include <string_view>

#include "emulator/ptx/types.hpp"

namespace cudaxx::emulator::ptx {

/// Thrown for text that a driver would reject too.
struct BadPtx {
  enum class Kind { not_ptx, too_new, invalid } kind;
  std::string log;
};

/// Holds the next token. Past the end that is empty.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { advance(); }

  std::string_view peek() const { return token_; }
  std::uint32_t line() const { return line_; }
  bool at_name() const;
  bool at_number() const { return !token_.empty() && token_[0] >= '0' && token_[0] <= '9'; }

  std::string_view next();
  std::string_view name();
  Bits integer();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_through(std::string_view token);

  [[noreturn]] void fail(const std::string& problem, BadPtx::Kind kind = BadPtx::Kind::invalid) const;
  [[noreturn]] void syntax_error() const;

 private:
  void skip_blanks();
  std::size_t token_length() const;
  void advance();

  std::string_view rest_;
  std::string_view token_;
  std::uint32_t line_ = 1;
};

}  // namespace cudaxx::emulator::ptx
