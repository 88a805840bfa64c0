#pragma once

// Turns views and scalars into the parts of a problem.

#include <cudaxx/cublas/level3.hpp>

#include "cublas/call/structured.hpp"
#include "cublas/plan/problem.hpp"

#include <cstring>

namespace cudaxx::cublas::detail {

/// A factor of a routine on elements of `type`. It may be real where they are complex.
inline kernels::Factor factor_for(DataType type, AnyScalar scalar) noexcept {
  kernels::Factor factor{{}, nullptr, scalar.type != type, is_zero(scalar)};
  if (scalar.mode == PointerMode::device) {
    factor.on_device = scalar.address;
  } else {
    const auto copy = [&]<class T>(T) { std::memcpy(factor.on_host, scalar.address, sizeof(T)); };
    scalar.type == DataType::i32 ? copy(std::int32_t{}) : with_blas_type(scalar.type, copy);
  }
  return factor;
}

inline kernels::Output output_for(AnyScalar alpha, AnyScalar beta, const Strided& place) noexcept {
  return {place, factor_for(place.type, alpha), factor_for(place.type, beta)};
}

/// That number, in one of BLAS's four types.
inline kernels::Factor host_factor(DataType type, int number) noexcept {
  return with_blas_type(type, [&]<class T>(T) { return factor_for(type, Scalar<T>(static_cast<Real<T>>(number))); });
}

/// Takes sums as they are.
inline kernels::Output plain_output(const Strided& place) noexcept {
  return {place, host_factor(place.type, 1), host_factor(place.type, 0)};
}

/// As many matrices of the same shape, with no gaps, at `data`.
inline Strided packed_like(Strided like, void* data, Layout layout) noexcept {
  like.data = data;
  like.layout = layout;
  like.set_pitch(like.width());
  like.member_step = like.rows * like.cols;
  like.is_vector = false;
  return like;
}

inline Strided conjugated_if(bool conjugates, Strided a) noexcept {
  a.conjugated = a.conjugated != conjugates;
  return a;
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
                                              const Strided& x, const kernels::Output& y) noexcept {
  using enum kernels::Entry;
  kernels::BandedProduct product{a, absent, absent, absent, true, x, y};
  (layout == Layout::column_major ? product.as_stored : product.transposed) = conjugates ? conjugated : plain;
  return product;
}

/// The product of a triangular, symmetric or Hermitian matrix.
template <class T>
kernels::BandedProduct structured_product(const Structured<T>& a, const Strided& x, const kernels::Output& y) noexcept {
  using enum kernels::Entry;
  kernels::BandedProduct product = one_way_product(banded(a), a.layout, a.conjugated, x, y);
  product.is_band = a.storage == Storage::band;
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

/// A solve with one triangle, as a batch of one. Packed storage adds its `curve` to the steps of `a`.
inline kernels::Systems systems_of(const kernels::BandedProduct& triangle) noexcept {
  const bool is_transposed = triangle.as_stored == kernels::Entry::absent;
  Strided square = triangle.x;
  square.data = const_cast<void*>(triangle.a.data);
  square.cols = square.rows;
  square.layout = is_transposed ? Layout::row_major : Layout::column_major;
  square.set_pitch(triangle.a.pitch);
  square.conjugated = (is_transposed ? triangle.transposed : triangle.as_stored) == kernels::Entry::conjugated;
  return {.task = kernels::Systems::Task::trsm,
          .a = square,
          .b = triangle.x,
          .part = triangle.is_upper() ? kernels::Written::upper : kernels::Written::lower,
          .has_unit_diagonal = triangle.diagonal == kernels::Entry::one,
          .alpha = triangle.y.alpha};
}

/// The product with columns, from either side. From the right, everything is transposed.
template <class T>
kernels::StructuredColumns structured_columns(Side side, const Structured<T>& a, const Strided& x,
                                              const kernels::Output& y, bool solves = false) noexcept {
  kernels::BandedProduct product = structured_product(a, x, y);
  if (side == Side::left) return {product, solves};
  std::swap(product.as_stored, product.transposed);
  product.x = x.transposed();
  product.y.place = y.place.transposed();
  return {product, solves};
}

/// `a += alpha * x * transpose(y)` for a matrix that is stored in `layout`.
inline kernels::RankOne rank_one_update(const kernels::Banded& a, Layout layout, const kernels::Factor& alpha,
                                        const Strided& x, const Strided& y, bool is_hermitian = false) noexcept {
  if (layout == Layout::row_major) return {a, y, x, alpha, is_hermitian};
  return {a, x, y, alpha, is_hermitian};
}

}  // namespace cudaxx::cublas::detail
