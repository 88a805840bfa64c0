#pragma once

/// @file
/// A matrix with an owner, and filling and copying views of any element type.
///
/// Unless all their operands are contiguous and alike, `fill` and `copy` need cudaxx's own kernels, on every engine.
/// Where those cannot run, they are `Errc::not_supported`.
///
/// ```cpp
/// auto by_rows = CUDAXX_TRY(cublas::Matrix<float>::allocate(stream, a.rows(), a.cols(), cublas::Layout::row_major));
/// CUDAXX_TRY(cublas::copy(blas, a, by_rows));
/// CUDAXX_TRY(cublas::fill(blas, 1, by_rows.view().diagonal()));
/// ```

#include <cudaxx/buffer.hpp>
#include <cudaxx/cublas/detail/matrix.hpp>
#include <cudaxx/cublas/parameters.hpp>

namespace cudaxx::cublas {

/// Owns a packed matrix in a `DeviceBuffer`. Move-only. A routine takes it as its `view()`.
template <DeviceStorable T>
class Matrix {
 public:
  using value_type = T;

  /// Allocates uninitialised elements. A negative size is `Errc::invalid_argument`; otherwise it fails as
  /// `DeviceBuffer::allocate` does.
  static Result<Matrix> allocate(const Stream& stream, std::int64_t rows, std::int64_t cols,
                                 Layout layout = Layout::column_major) {
    const std::size_t size = CUDAXX_TRY(detail::count_elements("Matrix::allocate", rows, cols));
    return Matrix(CUDAXX_TRY(DeviceBuffer<T>::allocate(stream, size)), rows, cols, layout);
  }
  /// The same, and enqueues clearing their bytes.
  static Result<Matrix> zeros(const Stream& stream, std::int64_t rows, std::int64_t cols,
                              Layout layout = Layout::column_major) {
    const std::size_t size = CUDAXX_TRY(detail::count_elements("Matrix::zeros", rows, cols));
    return Matrix(CUDAXX_TRY(DeviceBuffer<T>::zeros(stream, size)), rows, cols, layout);
  }

  [[nodiscard]] std::int64_t rows() const noexcept { return rows_; }
  [[nodiscard]] std::int64_t cols() const noexcept { return cols_; }
  [[nodiscard]] Layout layout() const noexcept { return layout_; }
  [[nodiscard]] Device device() const noexcept { return buffer_.device(); }
  [[nodiscard]] Stream stream() const noexcept { return buffer_.stream(); }

  [[nodiscard]] MatrixView<T> view() & noexcept { return view_of(buffer_.span()); }
  [[nodiscard]] MatrixView<const T> view() const& noexcept { return view_of(buffer_.span()); }
  void view() const&& = delete;
  /// All the elements, in the order in which they are stored.
  [[nodiscard]] DeviceSpan<T> elements() & noexcept { return buffer_.span(); }
  [[nodiscard]] DeviceSpan<const T> elements() const& noexcept { return buffer_.span(); }
  void elements() const&& = delete;

  /// As for a `DeviceBuffer`.
  Result<void> used_on(const Stream& other) { return buffer_.used_on(other); }

 private:
  Matrix(DeviceBuffer<T>&& buffer, std::int64_t rows, std::int64_t cols, Layout layout) noexcept
      : buffer_(std::move(buffer)), rows_(rows), cols_(cols), layout_(layout) {}

  template <class U>
  MatrixView<U> view_of(DeviceSpan<U> span) const noexcept {
    const std::int64_t width = layout_ == Layout::column_major ? rows_ : cols_;
    return detail::Access::make<MatrixView<U>>(span.data(), rows_, cols_, layout_, width > 0 ? width : 1,
                                               detail::Access::residence(span));
  }

  DeviceBuffer<T> buffer_;
  std::int64_t rows_;
  std::int64_t cols_;
  Layout layout_;
};

/// @cond
template <class T>
inline constexpr bool detail::is_matrix<Matrix<T>&> = true;
template <class T>
inline constexpr bool detail::is_matrix<const Matrix<T>&> = true;
/// @endcond

/// Enqueues setting every element of `a` to `value`, which is read now.
template <class T = void, detail::IsView<MatrixView<T>> A = const MatrixView<T>&>
Result<void> fill(Context& context, const element_t<A>& value, A&& a) {
  return detail::on_values(detail::fill_matrix, context, &value, a);
}

/// The same for a vector view, span or buffer.
template <class X, class T = element_t<X>>
  requires GivesOperand<X, VectorView<T>>
Result<void> fill(Context& context, const std::type_identity_t<T>& value, X&& x) {
  return detail::on_values(detail::fill_matrix, context, &value, x);
}

/// Enqueues `b = a`, bit for bit, in any two layouts. With `a.transposed()`, it transposes.
///
/// It is `Errc::invalid_argument`, and changes nothing, if the shapes differ, an operand is on another device, or the
/// two overlap and are not the same view.
template <class T = void, detail::IsView<MatrixView<T>> B = const MatrixView<T>&>
Result<void> copy(Context& context, MatrixViewFor<B> a, B&& b) {
  return detail::on_values(detail::copy_matrix, context, a, b);
}

}  // namespace cudaxx::cublas

/// @cond
template <class T>
inline constexpr bool cudaxx::detail::owns_viewed_memory<cudaxx::cublas::Matrix<T>> = true;
/// @endcond
