#pragma once

// Matrix arithmetic as plain loops in long double, so that a test can state a routine's formula.

#include <complex>
#include <cstdint>
#include <vector>

namespace model {

using Index = std::int64_t;
using Wide = std::complex<long double>;

/// A matrix that also knows, for each element, the sum of its terms' magnitudes: the scale of its rounding error.
class Exact {
 public:
  struct Element {
    Wide value;
    long double scale = 0;
  };

  Exact() = default;
  /// All zeros.
  Exact(Index rows, Index cols) : rows_(rows), cols_(cols), elements_(static_cast<std::size_t>(rows * cols)) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  const Element& operator()(Index i, Index j) const { return elements_[static_cast<std::size_t>(i + j * rows_)]; }
  Element& operator()(Index i, Index j) { return elements_[static_cast<std::size_t>(i + j * rows_)]; }
  void set(Index i, Index j, Wide value);

  /// `count` columns from `first`.
  [[nodiscard]] Exact columns(Index first, Index count) const;
  /// Adds the columns of `right` to its own.
  void append(const Exact& right);

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  std::vector<Element> elements_;
};

Exact operator+(Exact a, const Exact& b);
Exact operator*(Wide factor, Exact a);
Exact operator*(const Exact& a, const Exact& b);
Exact transpose(const Exact& a);
Exact adjoint(const Exact& a);
/// The square matrix with the column `d` as its diagonal.
Exact diag(const Exact& d);
/// The inverse of a matrix whose diagonal dominates and is at least 1, so that 1 is the scale of every element.
Exact inverse(Exact a);

}  // namespace model
