#pragma once

// The arithmetic in which the model states a routine's formula. Its data are small integers, so nothing is rounded.

#include "sequences/draw.hpp"

#include <complex>
#include <functional>
#include <limits>
#include <vector>

namespace sequences {

using Number = std::complex<double>;

/// Stands for an element that may hold anything.
inline constexpr double unspecified = std::numeric_limits<double>::quiet_NaN();

/// A batch of matrices. A batch of one is shared by every member of another, and a 1 x 1 matrix is also a factor.
struct Dense {
  /// All zeros.
  Dense(Index height, Index width, Index members = 1)
      : rows(height), cols(width), count(members), values(static_cast<std::size_t>(rows * cols * count)) {}

  Number& operator()(Index i, Index j, Index k = 0) { return values[place(i, j, k)]; }
  const Number& operator()(Index i, Index j, Index k = 0) const { return values[place(i, j, k)]; }
  [[nodiscard]] std::size_t place(Index i, Index j, Index k) const {
    return static_cast<std::size_t>(i + rows * (j + (count == 1 ? 0 : cols * k)));
  }

  Index rows;
  Index cols;
  Index count;
  std::vector<Number> values;
};

/// Calls `visit(i, j, k)` for each place of `a`.
template <class Batch, class Visit>
void for_each_place(const Batch& a, Visit visit) {
  for (Index k = 0; k < a.count; ++k) {
    for (Index j = 0; j < a.cols; ++j) {
      for (Index i = 0; i < a.rows; ++i) visit(i, j, k);
    }
  }
}

Dense constant(Number value, Index rows = 1, Index cols = 1, Index count = 1);
Dense mapped(Dense a, const std::function<Number(Number)>& function);
Dense operator+(Dense a, const Dense& b);
Dense operator-(Dense a, const Dense& b);
/// It skips the zeros of `b`, so a large product with a sparse `b` is cheap.
Dense operator*(const Dense& a, const Dense& b);
Dense transpose(const Dense& a);
Dense conjugate(Dense a);
Dense adjoint(const Dense& a);
/// The square matrix with the column `d` as its diagonal.
Dense diag(const Dense& d);

}  // namespace sequences
