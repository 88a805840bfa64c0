// The text of a table, and how `cudaxx-tune` makes one from measurements.

#include "tune/fit.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <functional>
#include <random>

namespace tables {

using cudaxx::cublas::detail::checksum;
using cudaxx::cublas::detail::Contest;
using cudaxx::cublas::detail::Family;
using cudaxx::cublas::detail::Trait;
using cudaxx::cublas::detail::Traits;
using cudaxx::cublas::detail::Win;
using cudaxx::cublas::detail::Wins;

namespace {

std::string checked(const std::string& text) { return text + "check " + std::to_string(checksum(text)) + '\n'; }

Wins parsed(const std::string& text) {
  const auto wins = Wins::parse(text);
  REQUIRE(wins);
  return wins.value_or(Wins());
}

/// The table for races of `panels` at seeded sizes up to 2^20. Each takes a second, give or take a tenth.
std::string fitted(const std::function<double(const Traits&)>& speedup, double later_seconds = HUGE_VAL) {
  std::mt19937 engine(1);
  const auto fraction = [&] { return static_cast<double>(engine()) / 0x1p32; };
  std::vector<tune::Sample> samples;
  while (samples.size() < 600) {
    const Traits traits{Family::f32, std::lround(std::exp2(20 * fraction())), 1,
                        std::lround(std::exp2(20 * fraction()))};
    samples.push_back({Contest::panels, traits, 0.9 + 0.2 * fraction(), speedup(traits), later_seconds});
  }
  return tune::table_for("# heading\n", samples);
}

}  // namespace

TEST_CASE("a rule holds within all its bounds, for its own way and type", "[plan]") {
  const Wins wins = parsed(checked("# heading\npanels float some rows > 4 terms <= 100 aligned <= 0\n"));
  const auto has = [&](const Traits& traits) { return wins.has(Contest::panels, traits, Win::some); };

  CHECK(has({Family::f32, 5, 1, 100}));
  CHECK_FALSE(has({Family::f32, 4, 1, 100}));
  CHECK_FALSE(has({Family::f32, 5, 1, 101}));
  CHECK_FALSE(has({Family::f64, 5, 1, 100}));
  CHECK_FALSE(has(Traits{Family::f32, 5, 1, 100}.mark(Trait::aligned, true)));
  CHECK_FALSE(wins.has(Contest::row_sums, {Family::f32, 5, 1, 100}, Win::some));
  CHECK_FALSE(wins.has(Contest::panels, {Family::f32, 5, 1, 100}, Win::fivefold));
}

TEST_CASE("a table that is cut short or has a changed bit is refused", "[plan]") {
  const std::string text = checked("axpy double fivefold rows > 12\ndot cfloat some\n");
  REQUIRE(Wins::parse(text));
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    CAPTURE(at);
    CHECK_FALSE(Wins::parse(text.substr(0, at)));
    std::string changed = text;
    changed[at] ^= 1;
    CHECK_FALSE(Wins::parse(changed));
  }
}

TEST_CASE("a table with a line that is no rule is refused", "[plan]") {
  const std::string line =
      GENERATE("gemm float some", "axpy int some", "axpy float", "axpy float some rows", "axpy float some rows < 3",
               "axpy float some rows > -3", "axpy float some size > 3", "axpy float some rows > 99999999999999999999");
  CAPTURE(line);
  CHECK_FALSE(Wins::parse(checked(line + '\n')));
}

TEST_CASE("a rule with more bounds than it has room for is refused", "[plan]") {
  std::string line = "axpy float some";
  for (std::size_t count = 0; count < cudaxx::cublas::detail::Rule::most_bounds; ++count) line += " rows > 1";
  CHECK(Wins::parse(checked(line + '\n')));
  CHECK_FALSE(Wins::parse(checked(line + " rows > 1\n")));
}

TEST_CASE("the fitted rules find the bounds of the wins, and reach beyond the sizes that were tried", "[plan]") {
  const Wins wins = parsed(fitted([](const Traits& t) { return t.rows > 100 ? 0.5 : t.terms > 10'000 ? 20 : 2; }));
  const auto has = [&](std::int64_t rows, std::int64_t terms, Win least) {
    return wins.has(Contest::panels, {Family::f32, rows, 1, terms}, least);
  };

  CHECK(has(80, 1, Win::some));
  CHECK(has(1, 1 << 30, Win::fivefold));
  CHECK(has(80, 15'000, Win::fivefold));
  CHECK_FALSE(has(80, 7000, Win::fivefold));
  CHECK_FALSE(has(130, 15'000, Win::some));
}

TEST_CASE("a way leaves its calls to a later one that is clearly faster", "[plan]") {
  const auto twice = [](const Traits&) { return 2; };
  CHECK(fitted(twice, 1) == checked("# heading\npanels float some\n"));
  CHECK(fitted(twice, 0.7) == checked("# heading\n"));
}

TEST_CASE("races that only noise decides make no rule", "[plan]") {
  CHECK(fitted([](const Traits&) { return 1; }) == checked("# heading\n"));
}

}  // namespace tables
