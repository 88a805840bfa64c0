#pragma once

/// @file
/// Triangular, symmetric and Hermitian matrices: one triangle of a dense, band or packed matrix.
///
/// ```cpp
/// auto lower = CUDAXX_TRY(cublas::as_triangular(a, cublas::Triangle::lower));
/// CUDAXX_TRY(cublas::trsv(blas, lower.transposed(), x));
/// ```

#include <cudaxx/cublas/band_view.hpp>
#include <cudaxx/cublas/detail/structured_view.hpp>

#include <cstdint>

namespace cudaxx::cublas {

/// The half of a square matrix that is stored, whatever the layout. The other half is neither read nor written.
enum class Triangle { lower, upper };

/// Where a triangular matrix's diagonal comes from.
enum class Diagonal {
  stored,
  unit,  ///< It is all ones, and its memory is not read.
};

/// What the half that is not stored stands for: zeros, the mirror image, or the conjugate of that.
enum class Structure { triangular, symmetric, hermitian };

/// How the stored half lies in memory: as in a `MatrixView`, a `BandView` or a `PackedView`.
enum class Storage { dense, band, packed };

/// The `order * (order + 1) / 2` elements of one triangle, column by column or row by row with no gaps. It does not
/// own. `as_triangular`, `as_symmetric` and `as_hermitian` say which triangle.
template <class T>
class PackedView {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  [[nodiscard]] T* data() const noexcept { return data_; }
  /// The number of rows, and of columns.
  [[nodiscard]] std::int64_t order() const noexcept { return order_; }
  [[nodiscard]] Layout layout() const noexcept { return layout_; }
  [[nodiscard]] Device device() const noexcept { return device_; }

 private:
  friend struct cudaxx::detail::Access;
  PackedView(T* data, std::int64_t order, Layout layout, detail::Residence device) noexcept
      : data_(data), order_(order), layout_(layout), device_(device) {}

  T* data_;
  std::int64_t order_;
  Layout layout_;
  detail::Residence device_;
};

/// A square matrix of which one triangle is stored. It does not own.
template <class T, Structure structure, Storage storage>
class StructuredView {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  template <class U>
    requires std::is_same_v<const U, T>
  StructuredView(StructuredView<U, structure, storage> other) noexcept
      : StructuredView(detail::Access::state(other), detail::Access::state(other).data) {}

  /// The number of rows, and of columns.
  [[nodiscard]] std::int64_t order() const noexcept { return state_.order; }
  [[nodiscard]] Triangle triangle() const noexcept { return state_.triangle; }
  [[nodiscard]] Layout layout() const noexcept { return state_.layout; }
  [[nodiscard]] Device device() const noexcept { return state_.device; }

  /// The same memory with rows and columns exchanged, and so the other triangle in the other layout.
  [[nodiscard]] StructuredView transposed() const noexcept {
    StructuredView view = *this;
    view.state_.triangle = triangle() == Triangle::lower ? Triangle::upper : Triangle::lower;
    view.state_.layout = flipped(layout());
    return view;
  }
  /// The conjugate transpose of a triangular matrix.
  [[nodiscard]] StructuredView adjoint() const noexcept
    requires(structure == Structure::triangular)
  {
    StructuredView view = transposed();
    view.state_.conjugated = ComplexElement<value_type> && !state_.conjugated;
    return view;
  }

  /// @cond
  operator const detail::Structured<T>&() const noexcept { return state_; }
  /// @endcond

 private:
  friend struct cudaxx::detail::Access;
  StructuredView(const detail::Form& form, T* data) noexcept : state_{form, data} {}

  detail::Structured<T> state_;
};

/// What `as_triangular` gives.
template <class T, Storage storage = Storage::dense>
using TriangularView = StructuredView<T, Structure::triangular, storage>;
/// What `as_symmetric` gives.
template <class T, Storage storage = Storage::dense>
using SymmetricView = StructuredView<T, Structure::symmetric, storage>;
/// What `as_hermitian` gives.
template <class T, Storage storage = Storage::dense>
using HermitianView = StructuredView<T, Structure::hermitian, storage>;

namespace detail {

template <Structure structure, class T>
Result<StructuredView<T, structure, Storage::dense>> half_of(MatrixView<T> a, Triangle triangle, Diagonal diagonal) {
  CUDAXX_TRY(check_square(structure, a.rows(), a.cols()));
  const Form form{structure,  Storage::dense,       triangle, diagonal,
                  a.layout(), Access::residence(a), a.rows(), a.leading_dimension()};
  return Access::make<StructuredView<T, structure, Storage::dense>>(form, a.data());
}

template <Structure structure, class T>
Result<StructuredView<T, structure, Storage::band>> half_of(BandView<T> a, Triangle triangle, Diagonal diagonal) {
  CUDAXX_TRY(check_square(structure, a.rows(), a.cols()));
  const bool lower = triangle == Triangle::lower;
  Form form{structure,  Storage::band,        triangle, diagonal,
            a.layout(), Access::residence(a), a.rows(), a.leading_dimension()};
  form.bandwidth = lower ? a.bandwidth().lower : a.bandwidth().upper;
  const bool comes_second = lower == (a.layout() == Layout::column_major) && !a.empty();
  const std::int64_t other_half = lower ? a.bandwidth().upper : a.bandwidth().lower;
  return Access::make<StructuredView<T, structure, Storage::band>>(form, a.data() + (comes_second ? other_half : 0));
}

template <Structure structure, class T>
Result<StructuredView<T, structure, Storage::packed>> half_of(PackedView<T> a, Triangle triangle, Diagonal diagonal) {
  const Form form{structure, Storage::packed, triangle, diagonal, a.layout(), Access::residence(a), a.order()};
  return Access::make<StructuredView<T, structure, Storage::packed>>(form, a.data());
}

}  // namespace detail

/// A `MatrixView`, a `BandView` or a `PackedView`, or a `Result` of one.
template <class View>
concept MatrixStorage =
    requires(detail::Plain<View> a) { detail::half_of<Structure::triangular>(a, Triangle::lower, Diagonal::stored); };

/// Views a buffer or span as one packed triangle of an `order` x `order` matrix.
///
/// Fails with `Errc::invalid_argument` if the order is negative, the view reaches past the end, or the memory is not
/// aligned to the element's size.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<PackedView<T>> as_packed(Memory&& memory, std::int64_t order, Layout layout = Layout::column_major) {
  const DeviceSpan<T> span = CUDAXX_TRY(detail::span_in(memory));
  CUDAXX_TRY(detail::check_packed(detail::range_of(span), order));
  return detail::Access::make<PackedView<T>>(span.data(), order, layout, detail::Access::residence(span));
}

/// Gives a `TriangularView` of one triangle of `a`, or `Errc::invalid_argument` if `a` is not square.
template <MatrixStorage View>
auto as_triangular(View&& a, Triangle triangle, Diagonal diagonal = Diagonal::stored) {
  return detail::made_from(a,
                           [&](auto view) { return detail::half_of<Structure::triangular>(view, triangle, diagonal); });
}

/// Gives a `SymmetricView` of one triangle of `a`, or `Errc::invalid_argument` if `a` is not square.
template <MatrixStorage View>
auto as_symmetric(View&& a, Triangle triangle) {
  return detail::made_from(
      a, [&](auto view) { return detail::half_of<Structure::symmetric>(view, triangle, Diagonal::stored); });
}

/// Gives a `HermitianView` of one triangle of `a`, or `Errc::invalid_argument` if `a` is not square.
///
/// The diagonal's imaginary parts count as 0. Real elements are allowed, so that generic code needs no second path.
template <MatrixStorage View>
auto as_hermitian(View&& a, Triangle triangle) {
  return detail::made_from(
      a, [&](auto view) { return detail::half_of<Structure::hermitian>(view, triangle, Diagonal::stored); });
}

}  // namespace cudaxx::cublas
