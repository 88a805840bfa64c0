#pragma once

// Turns views and scalars into the arguments of the kernels of levels 2 and 3.

#include "cublas/call/structured.hpp"
#include "cublas/plan/problem.hpp"

#include <cstring>

namespace cudaxx::cublas::detail {

/// A factor for a routine on `T`. It may be real where `T` is complex.
template <Element T, class Number>
kernels::Factor factor_for(const Scalar<Number>& scalar) noexcept {
  kernels::Factor factor{{}, nullptr, !std::is_same_v<T, Number>};
  if (scalar.mode() == PointerMode::device) factor.on_device = scalar.address();
  if (scalar.mode() == PointerMode::host) std::memcpy(factor.on_host, scalar.address(), sizeof(Number));
  return factor;
}

template <class T>
kernels::Strided strided(VectorView<T> x, std::int64_t member_step = 0) noexcept {
  return {x.data(), inc(x), 0, member_step, false};
}

template <class T>
kernels::Strided strided(MatrixView<T> a, std::int64_t member_step = 0) noexcept {
  const kernels::Strided stored{a.data(), 1, ld(a), member_step, false};
  return a.layout() == Layout::column_major ? stored : stored.transposed();
}

inline kernels::Strided conjugated_if(bool conjugates, kernels::Strided a) noexcept {
  a.conjugated = a.conjugated != conjugates;
  return a;
}

template <class T>
kernels::Strided strided(const MatrixInput<T>& a, std::int64_t member_step = 0) noexcept {
  return conjugated_if(a.conjugated, strided(a.view, member_step));
}

template <Element T, class Number>
kernels::Output output_for(const Scalar<Number>& alpha, const Scalar<Number>& beta, kernels::Strided place) noexcept {
  return {place, factor_for<T>(alpha), factor_for<T>(beta)};
}

/// A matrix whose columns are `pitch` apart. A size that is too large for the kernels is cut to their limit, at which
/// they decline.
inline kernels::Banded banded(const void* data, std::int64_t rows, std::int64_t cols, Bandwidth band,
                              std::int64_t pitch) noexcept {
  const auto cut = [](std::int64_t size) {
    return static_cast<int>(std::min<std::int64_t>(size, kernels::Banded::size_limit));
  };
  return {data, cut(rows), cut(cols), cut(std::min(band.lower, rows)), cut(std::min(band.upper, cols)), pitch, 0};
}

/// The stored triangle of `a`, with its diagonal, as a column-major matrix.
template <class T>
kernels::Banded banded(const Structured<T>& a) noexcept {
  const bool is_lower = fill_flag(a) == CUBLAS_FILL_MODE_LOWER;
  const std::int64_t width = a.storage == Storage::band ? a.bandwidth : a.order;
  const Bandwidth band = is_lower ? Bandwidth{width, 0} : Bandwidth{0, width};
  kernels::Banded stored = banded(a.data, a.order, a.order, band, a.leading_dimension);
  if (a.storage == Storage::band) {
    stored.data = a.data + band.upper;
    stored.pitch = ld(a) - 1;
  } else if (a.storage == Storage::packed) {
    stored.pitch = is_lower ? a.order : 0;
    stored.curve = is_lower ? -1 : 1;
  }
  return stored;
}

/// The product of a matrix that is stored in `layout`, and enters only once.
inline kernels::BandedProduct one_way_product(const kernels::Banded& a, Layout layout, bool conjugates,
                                              kernels::Strided x, const kernels::Output& y) noexcept {
  using enum kernels::Entry;
  kernels::BandedProduct product{a, absent, absent, absent, x, y};
  (layout == Layout::column_major ? product.as_stored : product.transposed) = conjugates ? conjugated : plain;
  return product;
}

/// The product of a triangular, symmetric or Hermitian matrix.
template <class T>
kernels::BandedProduct structured_product(const Structured<T>& a, kernels::Strided x,
                                          const kernels::Output& y) noexcept {
  using enum kernels::Entry;
  kernels::BandedProduct product = one_way_product(banded(a), a.layout, a.conjugated, x, y);
  (fill_flag(a) == CUBLAS_FILL_MODE_LOWER ? product.a.upper : product.a.lower) = -1;
  if (a.structure == Structure::triangular) {
    product.diagonal = a.diagonal == Diagonal::unit ? one : a.conjugated ? conjugated : plain;
    return product;
  }
  const bool is_hermitian = a.structure == Structure::hermitian;
  (a.layout == Layout::column_major ? product.transposed : product.as_stored) = is_hermitian ? conjugated : plain;
  product.diagonal = is_hermitian ? real : plain;
  return product;
}

/// `a += alpha * x * transpose(y)` for a matrix that is stored in `layout`.
inline kernels::RankOne rank_one_update(const kernels::Banded& a, Layout layout, const kernels::Factor& alpha,
                                        kernels::Strided x, kernels::Strided y, bool is_hermitian = false) noexcept {
  if (layout == Layout::row_major) std::swap(x, y);
  return {a, x, y, alpha, is_hermitian};
}

}  // namespace cudaxx::cublas::detail
