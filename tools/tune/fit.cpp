// Each contest and type gets a decision tree, and each leaf in which the own way wins becomes a rule.

#include "tune/fit.hpp"

#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <numeric>

namespace tune {
namespace {

namespace plan = cudaxx::cublas::detail;
using plan::Bound;
using plan::Rule;
using plan::Trait;
using plan::Win;

/// A loss counts this many times as much as a gain of the same ratio.
constexpr double weight_of_losses = 3;
/// What a split must gain, so that noise makes none.
constexpr double price_of_a_split = 0.7;
constexpr std::size_t least_leaf = 2;
/// A later way must be this much faster to count. The earlier is the more special, and so gains where a launch hides
/// it.
constexpr double clear_lead = 1.05;

struct Point {
  Traits traits;
  double gain;  ///< Of giving it to the own way: the logarithm of its speed-up, weighted and capped.
};

Point point_for(const Sample& sample, Win win) {
  const double to_beat = std::min(sample.on_cublas / (win == Win::fivefold ? 5 : 1), sample.on_later_ways * clear_lead);
  const double gain = std::clamp(std::log(to_beat / sample.seconds), -2., 1.);
  return {sample.traits, gain < 0 ? weight_of_losses * gain : gain};
}

/// The upper side of the cut that best parts wins from losses, by least squares.
std::optional<Bound> best_cut(std::vector<Point>& points, Contest contest) {
  const auto verdict = [](const Point& point) { return std::clamp(point.gain, -0.1 * weight_of_losses, 0.1); };
  const double total = std::transform_reduce(points.begin(), points.end(), 0., std::plus(), verdict);
  std::optional<Bound> best;
  double best_score = 0;
  for (std::size_t index = 0; index < plan::trait_names.size(); ++index) {
    const auto trait = static_cast<Trait>(index);
    // Only small systems are held by powers of two. For other ways, that trait would fit noise.
    if (trait == Trait::octave && contest < Contest::getrf) continue;
    std::ranges::sort(points, {}, [&](const Point& point) { return point.traits[trait]; });
    double below = 0;
    for (std::size_t count = 1; count + least_leaf <= points.size(); ++count) {
      below += verdict(points[count - 1]);
      const double last = points[count - 1].traits[trait];
      const double next = points[count].traits[trait];
      const auto limit = static_cast<float>(std::floor(std::sqrt(last * next)));
      const double score = below * below / static_cast<double>(count) +
                           (total - below) * (total - below) / static_cast<double>(points.size() - count);
      if (count < least_leaf || limit < last || limit >= next || score <= best_score) continue;
      best = Bound{trait, true, limit};
      best_score = score;
    }
  }
  return best;
}

/// The rule with one more bound, which replaces a looser one. Nothing if it has no room.
std::optional<Rule> narrowed(Rule rule, Bound bound) {
  const auto is_alike = [&](const Bound& old) { return old.trait == bound.trait && old.is_above == bound.is_above; };
  const auto bounds = rule.bounds();
  const auto place = static_cast<unsigned char>(std::ranges::find_if(bounds, is_alike) - bounds.begin());
  if (place == Rule::most_bounds) return {};
  rule.room.at(place) = bound;
  if (place == rule.count) ++rule.count;
  return rule;
}

struct Fit {
  double gain = 0;
  std::vector<Rule> rules{};
};

/// For the points within `rule`: a leaf, or two trees if they are worth the split.
Fit fit(std::vector<Point> points, Contest contest, const Rule& rule) {
  const double sum = std::transform_reduce(points.begin(), points.end(), 0., std::plus(), std::mem_fn(&Point::gain));
  Fit leaf = sum > 0 ? Fit{sum, {rule}} : Fit{};
  const bool all_agree = std::ranges::all_of(points, [&](const Point& point) { return (point.gain > 0) == (sum > 0); });
  const auto cut = all_agree ? std::nullopt : best_cut(points, contest);
  if (!cut) return leaf;
  Fit split{-price_of_a_split};
  for (const bool is_above : {false, true}) {
    const auto side = narrowed(rule, {cut->trait, is_above, cut->limit});
    if (!side) return leaf;
    std::vector<Point> within;
    std::ranges::copy_if(points, std::back_inserter(within), [&](const Point& p) { return side->holds(p.traits); });
    const Fit part = fit(std::move(within), contest, *side);
    split.gain += part.gain;
    split.rules.insert(split.rules.end(), part.rules.begin(), part.rules.end());
  }
  return split.gain > leaf.gain ? split : leaf;
}

std::string word(const auto& names, auto value) { return std::string(names.at(static_cast<std::size_t>(value))); }

std::string text_of(const Rule& rule) {
  std::string text = word(plan::win_names, rule.win);
  for (const auto& [trait, is_above, limit] : rule.bounds())
    text += ' ' + word(plan::trait_names, trait) + (is_above ? " > " : " <= ") + std::to_string(std::llround(limit));
  return text;
}

}  // namespace

std::string table_for(const std::string& heading, const std::vector<Sample>& samples) {
  std::map<std::tuple<Contest, plan::Family, Win>, std::vector<Point>> trees;
  for (const Sample& sample : samples) {
    for (const Win win : {Win::some, Win::fivefold})
      trees[{sample.contest, sample.traits.family, win}].push_back(point_for(sample, win));
  }
  std::string text = heading;
  for (const auto& [tree, points] : trees) {
    const auto [contest, family, win] = tree;
    for (const Rule& rule : fit(points, contest, {win}).rules)
      text += word(plan::contest_names, contest) + ' ' + word(plan::family_names, family) + ' ' + text_of(rule) + '\n';
  }
  return text + "check " + std::to_string(plan::checksum(text)) + '\n';
}

}  // namespace tune
