#include "formula/text/row_calls.hpp"

#include "core/message.hpp"
#include "core/text.hpp"
#include "formula/text/tokens.hpp"

#include <vector>

namespace cudaxx::detail {
namespace {

/// An operand's name hides a row call's.
bool names_row_call(const Formula& formula, std::string_view word) noexcept {
  return (word == "row_sum" || word == "row_max" || word == "row_min") &&
         std::ranges::count(formula.operands, word, &FormulaOperand::name) == 0;
}

}  // namespace

bool mentions_rows(const Formula& formula) noexcept {
  const std::string_view text = formula.text;
  for (std::size_t at = text.find("row_"); at != std::string_view::npos; at = text.find("row_", at + 1)) {
    if (names_row_call(formula, text.substr(at, 7))) return true;
  }
  return false;
}

NumberedText::NumberedText(const Formula& formula) {
  constexpr std::size_t none = std::string::npos;
  constexpr std::size_t name_length = 7;
  std::vector<std::size_t> open;  // For each open parenthesis, where the name of its row call ends.
  std::size_t after_name = none;
  for (std::string_view rest = without_byte_order_mark(formula.text); !rest.empty();) {
    const std::string_view token = first_token(rest);
    rest.remove_prefix(token.size());
    text += token;
    if (token == "(") open.push_back(after_name);
    if (token == ")" && !open.empty()) {
      if (const std::size_t end = open.back(); end != none) {
        const std::string name = text.substr(end - name_length, name_length);
        const char* const operation = name == "row_sum" ? "'s'" : name == "row_max" ? "'>'" : "'<'";
        macros +=
            concat({"#define ", name, "__", count, " __cudaxx_rows.template call<", count, ", ", operation, ">\n"});
        text.insert(end, concat({"__", count++}));
      }
      open.pop_back();
    }
    if (!is_blank(token)) after_name = names_row_call(formula, token) ? text.size() : none;
  }
}

}  // namespace cudaxx::detail
