#include "cublas/exact.hpp"

namespace model {
namespace {

long double magnitude(Wide value) { return std::abs(value.real()) + std::abs(value.imag()); }

template <class Visit>
void for_each_place(const Exact& a, Visit visit) {
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) visit(i, j);
  }
}

/// It works on the numbers' parts, since an unoptimised build would spend its time in the calls of `std::complex`.
void add_multiple(Exact::Element* sums, const Exact::Element* terms, const Exact::Element& factor, Index count) {
  const long double re = factor.value.real();
  const long double im = factor.value.imag();
  for (Index i = 0; i < count; ++i) {
    auto* const sum = reinterpret_cast<long double*>(&sums[i].value);
    const auto* const term = reinterpret_cast<const long double*>(&terms[i].value);
    sum[0] += term[0] * re - term[1] * im;
    sum[1] += term[0] * im + term[1] * re;
    sums[i].scale += terms[i].scale * factor.scale;
  }
}

}  // namespace

void Exact::set(Index i, Index j, Wide value) { (*this)(i, j) = {value, magnitude(value)}; }

Exact Exact::columns(Index first, Index count) const {
  Exact part(rows_, count);
  for_each_place(part, [&](Index i, Index j) { part(i, j) = (*this)(i, first + j); });
  return part;
}

void Exact::append(const Exact& right) {
  elements_.insert(elements_.end(), right.elements_.begin(), right.elements_.end());
  cols_ += right.cols_;
}

Exact operator+(Exact a, const Exact& b) {
  for_each_place(a,
                 [&](Index i, Index j) { a(i, j) = {a(i, j).value + b(i, j).value, a(i, j).scale + b(i, j).scale}; });
  return a;
}

Exact operator*(Wide factor, Exact a) {
  for_each_place(a, [&](Index i, Index j) { a(i, j) = {factor * a(i, j).value, magnitude(factor) * a(i, j).scale}; });
  return a;
}

Exact operator*(const Exact& a, const Exact& b) {
  Exact product(a.rows(), b.cols());
  const Index rows = a.rows();
  if (rows == 0) return product;
  for_each_place(b, [&](Index k, Index j) { add_multiple(&product(0, j), &a(0, k), b(k, j), rows); });
  return product;
}

Exact transpose(const Exact& a) {
  Exact result(a.cols(), a.rows());
  for_each_place(a, [&](Index i, Index j) { result(j, i) = a(i, j); });
  return result;
}

Exact adjoint(const Exact& a) {
  Exact result = transpose(a);
  for_each_place(result, [&](Index i, Index j) { result(i, j).value = std::conj(result(i, j).value); });
  return result;
}

Exact diag(const Exact& d) {
  Exact result(d.rows(), d.rows());
  for (Index i = 0; i < d.rows(); ++i) result(i, i) = d(i, 0);
  return result;
}

Exact inverse(Exact a) {
  // Gauss-Jordan elimination in place.
  for (Index k = 0; k < a.rows(); ++k) {
    const Wide pivot = a(k, k).value;
    a(k, k).value = 1;
    std::vector<Index> filled;  // To pass over a triangle's zeros saves most of the time.
    for (Index j = 0; j < a.cols(); ++j) {
      a(k, j).value /= pivot;
      if (a(k, j).value != Wide(0)) filled.push_back(j);
    }
    for (Index i = 0; i < a.rows(); ++i) {
      const Wide factor = a(i, k).value;
      if (i == k || factor == Wide(0)) continue;
      a(i, k).value = 0;
      for (const Index j : filled) a(i, j).value -= factor * a(k, j).value;
    }
  }
  for_each_place(a, [&](Index i, Index j) { a(i, j).scale = 1; });
  return a;
}

}  // namespace model
