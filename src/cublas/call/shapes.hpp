#pragma once

// Checks that operands fit each other, and names both shapes if they do not.

#include <cudaxx/cublas/detail/strided.hpp>

#include <iosfwd>

namespace cudaxx::cublas::detail {

/// A named operand's shape. Prints as `a is 2 x 3` or `x has 3 elements`.
struct Shape {
  Shape(const char* operand, const Strided& a) noexcept
      : name(operand), rows(a.rows), cols(a.cols), is_vector(a.is_vector) {}
  Shape(const char* operand, std::int64_t row_count, std::int64_t col_count) noexcept
      : name(operand), rows(row_count), cols(col_count) {}

  const char* name;
  std::int64_t rows;
  std::int64_t cols;
  bool is_vector = false;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// The refusal of two operands that do not fit.
[[gnu::cold]] unexpected<Error> mismatch(const char* routine, Shape first, Shape second);

inline Result<void> require_same_shape(const char* routine, const Shape& first, const Shape& second) {
  if (first.rows != second.rows || first.cols != second.cols) return mismatch(routine, first, second);
  return {};
}

/// Requires that `product` has the shape of `left * right`.
inline Result<void> require_product(const char* routine, const Shape& left, const Shape& right, const Shape& product) {
  if (left.cols != right.rows) return mismatch(routine, left, right);
  if (left.rows != product.rows) return mismatch(routine, left, product);
  if (right.cols != product.cols) return mismatch(routine, right, product);
  return {};
}

}  // namespace cudaxx::cublas::detail
