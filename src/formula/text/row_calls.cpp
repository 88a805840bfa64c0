#include "formula/text/row_calls.hpp"

#include "core/message.hpp"
#include "core/text.hpp"

#include <vector>

namespace cudaxx::detail {
namespace {

/// An operand's name hides a row call's.
bool names_row_call(const Formula& formula, std::string_view word) noexcept {
  return (word == "row_sum" || word == "row_max" || word == "row_min") &&
         std::ranges::count(formula.operands, word, &FormulaOperand::name) == 0;
}

/// The length of the comment, literal, word or single character with which `rest` starts.
std::size_t token_length(std::string_view rest) {
  const auto through = [&](std::string_view end) {
    return std::min(rest.find(end, 2), rest.size() - end.size()) + end.size();
  };
  if (rest.starts_with("//")) return through("\n");
  if (rest.starts_with("/*")) return through("*/");
  std::size_t length = 1;
  if (rest[0] == '"' || rest[0] == '\'') {
    while (length < rest.size() && rest[length] != rest[0]) length += rest[length] == '\\' ? 2U : 1U;
    return std::min(length + 1, rest.size());
  }
  const bool is_number = rest[0] >= '0' && rest[0] <= '9';
  while (is_in_identifier(rest[0]) && length < rest.size() &&
         (is_in_identifier(rest[length]) || (is_number && rest[length] == '\'')))
    ++length;
  return length;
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
  std::size_t after_statement = none;  // Where the latest one ends, if it has a row call.
  int stopped = 0;                     // The calls that have a stop after them.
  std::ptrdiff_t braces = 0;
  for (std::string_view rest = without_byte_order_mark(formula.text); !rest.empty();) {
    const std::string_view token = rest.substr(0, token_length(rest));
    rest.remove_prefix(token.size());
    const bool is_blank = token.find_first_of(" \t\r\n") == 0 || token.starts_with("//") || token.starts_with("/*");
    if (!is_blank && after_statement != none && token != "else") {
      text.insert(after_statement, concat({" __cudaxx_stop(", count - 1, ")"}));
      stopped = count;
    }
    text += token;
    if (token == "{" || token == "}") braces += token == "{" ? 1 : -1;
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
    if (is_blank) continue;
    after_name = names_row_call(formula, token) ? text.size() : none;
    after_statement = token == ";" && braces == 0 && open.empty() && count > stopped ? text.size() : none;
  }
  if (stopped > 0) macros += "#define __cudaxx_stop(id) if (__cudaxx_rows.stops_after(id)) return;\n";
}

}  // namespace cudaxx::detail
