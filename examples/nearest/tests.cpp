#include "nearest.hpp"

#include <cmath>
#include <cstddef>
#include <cstdio>

/// Points on a half circle, shuffled and of many lengths, must come back in the order of their angles.
int main() {
  constexpr std::size_t count = 101;
  constexpr std::size_t size = 100;
  std::vector<float> points(count * size);
  std::vector<int> expected(count);
  for (std::size_t place = 0; place < count; ++place) {
    const std::size_t row = place * 37 % count;
    const float angle = 0.03F * static_cast<float>(place);
    const auto length = static_cast<float>(1 + place % 7);
    points[row * size] = length * std::cos(angle);
    points[row * size + size - 1] = length * std::sin(angle);
    expected[place] = static_cast<int>(row);
  }
  std::vector<float> query(size);
  query[0] = 1;

  const bool is_right = by_angle(points, query) == expected;
  std::puts(is_right ? "right" : "wrong");
  return is_right ? 0 : 1;
}
