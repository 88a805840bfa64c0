#include "sequences/dense.hpp"

#include <algorithm>

namespace sequences {

Dense constant(Number value, Index rows, Index cols, Index count) {
  return mapped(Dense(rows, cols, count), [&](Number) { return value; });
}

Dense mapped(Dense a, const std::function<Number(Number)>& function) {
  for (Number& value : a.values) value = function(value);
  return a;
}

Dense operator+(Dense a, const Dense& b) {
  if (a.count < b.count) return b + a;
  for_each_place(a, [&](Index i, Index j, Index k) { a(i, j, k) += b(i, j, k); });
  return a;
}

Dense operator-(Dense a, const Dense& b) { return std::move(a) + mapped(b, std::negate()); }

Dense operator*(const Dense& a, const Dense& b) {
  if (a.values.size() == 1) return mapped(b, [&](Number value) { return a(0, 0) * value; });
  Dense product(a.rows, b.cols, std::max(a.count, b.count));
  for (Index k = 0; k < product.count; ++k) {
    for (Index j = 0; j < b.cols; ++j) {
      for (Index term = 0; term < b.rows; ++term) {
        const Number factor = b(term, j, k);
        if (factor == 0.0) continue;
        const Number* from = &a(0, term, k);
        Number* to = &product(0, j, k);
        for (Index i = 0; i < a.rows; ++i) to[i] += from[i] * factor;
      }
    }
  }
  return product;
}

Dense transpose(const Dense& a) {
  Dense result(a.cols, a.rows, a.count);
  for_each_place(a, [&](Index i, Index j, Index k) { result(j, i, k) = a(i, j, k); });
  return result;
}

Dense conjugate(Dense a) {
  return mapped(std::move(a), [](Number value) { return std::conj(value); });
}

Dense adjoint(const Dense& a) { return conjugate(transpose(a)); }

Dense diag(const Dense& d) {
  Dense result(d.rows, d.rows);
  for (Index i = 0; i < d.rows; ++i) result(i, i) = d(i, 0);
  return result;
}

}  // namespace sequences
