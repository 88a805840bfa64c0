#include "formula/text/statements.hpp"

#include "formula/text/tokens.hpp"

namespace cudaxx::detail {
namespace {

/// Follows the tokens of a text, with no blanks and no directives.
class OuterStatements {
 public:
  /// Takes the next token, and tells whether a whole statement has ended before it.
  bool has_ended_before(std::string_view token) {
    const bool is_outside = depth_ == 0;
    if (token == "(" || token == "{" || token == "[") ++depth_;
    if (token == ")" || token == "}" || token == "]") --depth_;
    if (!is_outside) return false;
    const bool has_ended = place_ == Place::after_statement && open_dos_ == 0 && token != "else";
    if (token == "do") ++open_dos_;
    if (token == "while" && open_dos_ > 0 && place_ != Place::before_statement) --open_dos_;
    place_ = place_after(token);
    return has_ended;
  }

 private:
  enum class Place : unsigned char { before_statement, before_condition, within_statement, after_statement };

  /// For an opening bracket, that is the place after its partner.
  [[nodiscard]] Place place_after(std::string_view token) const {
    using enum Place;
    if (token == ";" || (token == "{" && place_ != within_statement)) return after_statement;
    if (token == "if" || token == "for" || token == "while" || token == "switch") return before_condition;
    if (place_ == before_condition) return token == "constexpr" ? before_condition : before_statement;
    return token == "else" || token == "do" ? before_statement : within_statement;
  }

  Place place_ = Place::before_statement;
  int depth_ = 0;
  int open_dos_ = 0;  ///< Whose `while` is yet to come.
};

}  // namespace

std::string between_statements(std::string_view text, std::string_view separator) {
  OuterStatements statements;
  std::string separated;
  std::size_t after_code = 0;  // A `#pragma` must stay next to the statement that follows it.
  while (!text.empty()) {
    const bool is_directive = text[0] == '#';
    const std::string_view token = is_directive ? joined_line(text) : first_token(text);
    text.remove_prefix(token.size());
    separated += token;
    if (is_directive || is_blank(token)) continue;
    if (statements.has_ended_before(token)) separated.insert(after_code, separator);
    after_code = separated.size();
  }
  return separated;
}

}  // namespace cudaxx::detail
