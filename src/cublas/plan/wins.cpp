#include "cublas/plan/wins.hpp"

#include "cublas/built_in_table.hpp"

#include <charconv>
#include <utility>

namespace cudaxx::cublas::detail {
namespace {

/// Takes the start of `text` from it, up to the first of the `ends`, and any of those that follow.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view start = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(std::min(text.find_first_not_of(ends, start.size()), text.size()));
  return start;
}

std::optional<std::size_t> take_name(std::string_view& line, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, take_until(line, " "));
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::optional<std::uint64_t> take_number(std::string_view& line) {
  const std::string_view word = take_until(line, " \r\n");
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

std::optional<Rule> parse_rule(std::string_view line) {
  const auto win = take_name(line, win_names);
  if (!win) return {};
  Rule rule{static_cast<Win>(*win)};
  while (!line.empty()) {
    const auto trait = take_name(line, trait_names);
    const auto is_above = take_name(line, std::array<std::string_view, 2>{"<=", ">"});
    const auto limit = take_number(line);
    if (!trait || !is_above || !limit || rule.count == Rule::most_bounds) return {};
    rule.room.at(rule.count++) = {static_cast<Trait>(*trait), *is_above == 1, static_cast<float>(*limit)};
  }
  return rule;
}

}  // namespace

std::optional<Wins> Wins::parse(std::string_view text) {
  constexpr std::string_view check = "check ";
  const std::size_t end = text.rfind(check);
  if (end == std::string_view::npos) return {};
  std::string_view last = text.substr(end + check.size());
  text = text.substr(0, end);
  if (take_number(last) != checksum(text) || !last.empty()) return {};

  Wins wins;
  while (!text.empty()) {
    std::string_view line = take_until(text, "\r\n");
    if (line.starts_with('#')) continue;
    const auto contest = take_name(line, contest_names);
    const auto family = take_name(line, family_names);
    const auto rule = parse_rule(line);
    if (!contest || !family || !rule) return {};
    wins.rules_.at(*contest).at(*family).push_back(*rule);
  }
  return wins;
}

const Wins& Wins::of_h100() {
  // Users' globals may still plan at exit.
  static const Wins* const wins = new Wins(parse(h100_table).value_or(Wins()));
  return *wins;
}

}  // namespace cudaxx::cublas::detail
