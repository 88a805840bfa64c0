#include <cudaxx/testing/compare.hpp>

#include <cmath>
#include <limits>
#include <sstream>

namespace cudaxx::testing {
namespace {

long double distance(long double actual, long double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::abs(actual - expected)
                                                          : std::numeric_limits<long double>::infinity();
}

/// By how much the error exceeds what is allowed.
long double excess(Number actual, Number expected, Tolerance tolerance) {
  if (actual == expected) return 0;
  const long double error =
      std::hypot(distance(actual.real(), expected.real()), distance(actual.imag(), expected.imag()));
  const long double size = std::abs(expected);
  return error - tolerance.absolute - (std::isfinite(size) ? tolerance.relative * size : 0);
}

std::ostream& print(std::ostream& out, Number number) {
  return number.imag() == 0 ? out << number.real() : out << number;
}

}  // namespace

std::optional<std::string> find_mismatch(std::span<const Number> actual, std::span<const Number> expected,
                                         Tolerance tolerance, Indexing indexing) {
  for (const double bound : {tolerance.absolute, tolerance.relative}) {
    if (!std::isfinite(bound) || bound < 0) return "a tolerance must be finite and not negative";
  }
  std::ostringstream text;
  if (actual.size() != expected.size()) {
    text << "it has " << actual.size() << " elements, not " << expected.size();
    return text.str();
  }
  std::size_t failures = 0;
  std::size_t worst = 0;
  long double worst_excess = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const long double over = excess(actual[i], expected[i], tolerance);
    if (over > 0) ++failures;
    if (over > worst_excess) {
      worst = i;
      worst_excess = over;
    }
  }
  if (failures == 0) return {};

  text.precision(std::numeric_limits<double>::max_digits10);
  text << failures << " of " << actual.size() << " differ; the worst is element ";
  if (const auto width = static_cast<std::size_t>(indexing.width); width == 0) {
    text << worst;
  } else if (indexing.column_major) {
    text << '(' << worst % width << ", " << worst / width << ')';
  } else {
    text << '(' << worst / width << ", " << worst % width << ')';
  }
  print(print(text << ", which is ", actual[worst]) << ", not ", expected[worst]);
  return text.str();
}

}  // namespace cudaxx::testing
