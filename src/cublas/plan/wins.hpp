#pragma once

// Where the own ways beat cuBLAS on one GPU, as `cudaxx-tune` found. docs/engines.md shows the text.

#include "cublas/plan/contest.hpp"

#include <optional>
#include <span>
#include <vector>

namespace cudaxx::cublas::detail {

/// How far an own way is ahead of cuBLAS. Each has rules of its own, so a fivefold win is listed under both.
enum class Win : unsigned char {
  some,      ///< Little enough that another GPU may differ.
  fivefold,  ///< So much that it is the method's, and not the GPU's.
};
inline constexpr std::array<std::string_view, 2> win_names{"some", "fivefold"};

/// `trait > limit`, or else `trait <= limit`.
struct Bound {
  [[nodiscard]] bool holds(const Traits& traits) const noexcept { return (traits[trait] > limit) == is_above; }

  Trait trait;
  bool is_above;
  float limit;
};

/// A win for all calls within some bounds.
struct Rule {
  static constexpr std::size_t most_bounds = 15;  ///< A rule then fills two lines of the cache.

  [[nodiscard]] std::span<const Bound> bounds() const noexcept { return {room.data(), count}; }
  [[nodiscard]] bool holds(const Traits& traits) const noexcept {
    return std::ranges::all_of(bounds(), [&](const Bound& bound) { return bound.holds(traits); });
  }

  Win win = Win::some;
  unsigned char count = 0;
  std::array<Bound, most_bounds> room{};
};

class Wins {
 public:
  /// Nothing if the text is damaged. It passes over the heading.
  static std::optional<Wins> parse(std::string_view text);
  static const Wins& of_h100();

  [[nodiscard]] bool has(Contest contest, const Traits& traits, Win win) const noexcept {
    const auto& rules = rules_[static_cast<std::size_t>(contest)][static_cast<std::size_t>(traits.family)];
    return std::ranges::any_of(rules, [&](const Rule& rule) { return rule.win == win && rule.holds(traits); });
  }

 private:
  std::array<std::array<std::vector<Rule>, family_names.size()>, contest_names.size()> rules_;
};

/// A table's last line is `check` and this number of all the text before it. It is FNV-1a, blind to line endings.
constexpr std::uint32_t checksum(std::string_view text) noexcept {
  std::uint32_t hash = 2166136261U;
  for (const char c : text) hash = c == '\r' ? hash : (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  return hash;
}

}  // namespace cudaxx::cublas::detail
