#include "emulator/ptx/matrices/product.hpp"

#include <cmath>

#include "emulator/ptx/floats.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// A value, and the exponent by which a fused sum lines it up: that of its encoding, even if it is subnormal.
struct Number {
  static constexpr int of_zero = -1'000;
  static constexpr int of_infinity_or_nan = 10'000;

  double value = 0;
  int exponent = of_zero;
};

Number number_of(Type type, Bits bits) {
  if (!type.is_floating()) return {static_cast<double>(type.value_of(bits))};
  if (type == tf32) bits >>= f32.width - tf32.width;
  const double value = to_double(type, bits);
  if (value == 0 || !std::isfinite(value)) return {value, value == 0 ? Number::of_zero : Number::of_infinity_or_nan};
  const auto field = static_cast<int>((bits & infinity_of(type)) >> type.fraction);
  return {value, std::max(field, 1) - static_cast<int>(low_mask(type.width - type.fraction - 2U))};
}

using Line = std::span<const Number>;

/// A factor, decoded once for all the results that use it.
class Factor {
 public:
  Factor(const Matrix& matrix, Type type, Summation summation, bool negates)
      : depth_(matrix.depth), unwritten_(matrix.lines), numbers_(matrix.elements.size()) {
    const bool widens = summation == Summation::through_halves;
    for (unsigned line = 0; line < matrix.lines; ++line) {
      for (unsigned k = 0; k < depth_; ++k) {
        const Matrix::Element& element = matrix[{line, k}];
        // The lower two bytes of each register go to the first sum of halves, and the upper two to the second.
        Number& number = numbers_[line * depth_ + (widens ? k / 2 % 2 * (depth_ / 2) + k / 4 * 2 + k % 2 : k)];
        number = number_of(type, element.bits);
        if (widens) number = number_of(f16, round_to(f16, number.value));
        if (negates) number.value = -number.value;
        if (element.is_unwritten) unwritten_[line] = true;
      }
    }
  }

  Line operator[](std::size_t line) const { return Line(numbers_).subspan(line * depth_, depth_); }
  bool is_unwritten(unsigned line) const { return unwritten_[line]; }

 private:
  unsigned depth_;
  std::vector<bool> unwritten_;
  std::vector<Number> numbers_;
};

double plain_sum(Line a, Line b, double c) {
  for (std::size_t k = 0; k < a.size(); ++k) c += a[k].value * b[k].value;
  return c;
}

double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<Bits>(exponent + 1023) << f64.fraction); }

Bits fused_sum(Type result, int kept_bits, Line a, Line b, Number c) {
  int top = c.exponent;
  for (std::size_t k = 0; k < a.size(); ++k) top = std::max(top, a[k].exponent + b[k].exponent);
  if (top > Number::of_infinity_or_nan / 2) return round_to(result, plain_sum(a, b, c.value));
  if (top < Number::of_zero / 2) return 0;
  const double scale = power_of_two(kept_bits - top);
  auto units = static_cast<std::int64_t>(c.value * scale);
  for (std::size_t k = 0; k < a.size(); ++k) units += static_cast<std::int64_t>(a[k].value * b[k].value * scale);
  const double sum = static_cast<double>(units) * power_of_two(top - kept_bits);
  const bool is_cut = result == f32 && std::abs(sum) < 0x1p128;
  Bits bits = round_to(result, sum, is_cut ? Rounding::toward_zero : Rounding::nearest);
  if (kept_bits < result.fraction) bits &= ~low_mask(result.fraction - static_cast<unsigned>(kept_bits));
  return bits == sign_of(result) ? 0 : bits;
}

constexpr int wide_sum_bits = 25;
constexpr int fp8_sum_bits = 13;

Bits two_fused_sums(Type result, Line a, Line b, Number c) {
  const std::size_t half = a.size() / 2;
  const Bits first = fused_sum(result, wide_sum_bits, a.first(half), b.first(half), c);
  return fused_sum(result, wide_sum_bits, a.last(half), b.last(half), number_of(result, first));
}

/// If only one of `c` and the result is a half, it is converted, and the sum is of floats.
Bits one_fused_sum(const Product& product, Line a, Line b, Number c) {
  const int kept_bits = product.a.width == 8 ? fp8_sum_bits : wide_sum_bits;
  if (product.c == product.d) return fused_sum(product.d, kept_bits, a, b, c);
  return round_to(product.d, to_double(f32, fused_sum(f32, kept_bits, a, b, number_of(f32, round_to(f32, c.value)))));
}

/// A float result starts from zero, and gets `c` last.
Bits chain_of_floats(Type result, Line a, Line b, Number c) {
  auto sum = static_cast<float>(result == f32 ? 0 : c.value);
  for (std::size_t k = 0; k < a.size(); ++k)
    sum = std::fma(static_cast<float>(a[k].value), static_cast<float>(b[k].value), sum);
  return round_to(result, result == f32 ? sum + static_cast<float>(c.value) : sum);
}

Bits chain_of_doubles(Line a, Line b, Number c) {
  double sum = c.value;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double next = std::fma(a[k].value, b[k].value, sum);
    const auto bits = [](double value) { return std::bit_cast<Bits>(value); };
    sum = std::isnan(next)
              ? std::bit_cast<double>(propagated_nan({bits(b[k].value), bits(sum), bits(a[k].value)}) | quiet_nan)
              : next;
  }
  return std::bit_cast<Bits>(sum);
}

Bits sum_of(const Product& product, Line a, Line b, Number c) {
  switch (product.summation) {
    case Summation::fused: return one_fused_sum(product, a, b, c);
    case Summation::fused_twice: return two_fused_sums(product.d, a, b, c);
    case Summation::through_halves:
      return round_to(product.d, to_double(product.d, two_fused_sums(product.d, a, b, {})) + c.value);
    case Summation::chained: return product.d == f64 ? chain_of_doubles(a, b, c) : chain_of_floats(product.d, a, b, c);
    case Summation::exact: break;
  }
  const auto sum = static_cast<std::int64_t>(plain_sum(a, b, c.value));
  return product.saturates ? s32.saturate(sum) : static_cast<Bits>(sum);
}

}  // namespace

Matrix multiply(const Product& product, const Matrix& a, const Matrix& b, const Matrix& c) {
  const Factor left(a, product.a, product.summation, product.negates);
  const Factor right(b, product.b, product.summation, false);
  const HostRounding rounding(product.rounding);
  Matrix d(c.lines, c.depth);
  for (unsigned row = 0; row < d.lines; ++row) {
    for (unsigned column = 0; column < d.depth; ++column) {
      const unsigned line = b.lines > d.depth ? row / 8 * 8 + column : column;
      const Matrix::Element& added = c[{row, column}];
      d[{row, column}] = {sum_of(product, left[row], right[line], number_of(product.c, added.bits)),
                          added.is_unwritten || left.is_unwritten(row) || right.is_unwritten(line)};
    }
  }
  return d;
}

}  // namespace cudaxx::emulator::ptx
