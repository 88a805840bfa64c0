#pragma once

/// @file
/// Dense matrices, their parts and their adjoints.
///
/// ```cpp
/// auto a = CUDAXX_TRY(cublas::as_matrix(x, 10, 100, cublas::Layout::row_major));
/// auto corner = CUDAXX_TRY(a.block(0, 0, 2, 2));
/// float sum = CUDAXX_TRY(cublas::asum(blas, corner.diagonal()));
/// ```

#include <cudaxx/cublas/layout.hpp>
#include <cudaxx/cublas/vector_view.hpp>

#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

namespace cudaxx::cublas {

template <class T>
class AdjointView;

/// A dense matrix on a device. It does not own, and none of its members copies or moves device memory unless it says
/// so.
///
/// An index or a block past the edge, or a host range of the wrong size, is `Errc::invalid_argument`.
template <class T>
class MatrixView {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  template <class U>
    requires std::is_same_v<const U, T>
  MatrixView(MatrixView<U> other) noexcept
      : MatrixView(other.data(), other.rows(), other.cols(), other.layout(), other.leading_dimension(),
                   detail::Access::residence(other)) {}

  /// The device address of element (0, 0).
  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] std::int64_t rows() const noexcept { return rows_; }
  [[nodiscard]] std::int64_t cols() const noexcept { return cols_; }
  [[nodiscard]] bool empty() const noexcept { return rows_ == 0 || cols_ == 0; }
  [[nodiscard]] Layout layout() const noexcept { return layout_; }
  /// The elements from one column to the next; in row-major layout, from one row to the next. At least 1.
  [[nodiscard]] std::int64_t leading_dimension() const noexcept { return leading_dimension_; }
  [[nodiscard]] Device device() const noexcept { return device_; }

  /// The same memory with rows and columns exchanged, and so in the other layout.
  [[nodiscard]] MatrixView transposed() const noexcept {
    return {data_, cols_, rows_, flipped(layout_), leading_dimension_, device_};
  }
  /// The conjugate transpose, which routines can read.
  [[nodiscard]] AdjointView<value_type> adjoint() const noexcept {
    return detail::Access::make<AdjointView<value_type>>(MatrixView<const T>(*this));
  }
  [[nodiscard]] VectorView<T> diagonal() const noexcept {
    const std::int64_t size = rows_ < cols_ ? rows_ : cols_;
    return vector(data_, size, size > 1 ? leading_dimension_ + 1 : 1);
  }

  Result<VectorView<T>> row(std::int64_t i) const {
    CUDAXX_TRY(detail::check_part("row", "row", i, 1, rows_));
    return vector(address(i, 0), cols_, column_step());
  }
  Result<VectorView<T>> column(std::int64_t j) const {
    CUDAXX_TRY(detail::check_part("column", "column", j, 1, cols_));
    return vector(address(0, j), rows_, row_step());
  }
  /// The `rows` x `cols` block whose corner is (`row`, `col`). It may be empty anywhere up to the edge.
  Result<MatrixView> block(std::int64_t row, std::int64_t col, std::int64_t rows, std::int64_t cols) const {
    CUDAXX_TRY(detail::check_part("block", "row", row, rows, rows_));
    CUDAXX_TRY(detail::check_part("block", "column", col, cols, cols_));
    T* corner = rows == 0 || cols == 0 ? data_ : address(row, col);
    return MatrixView(corner, rows, cols, layout_, leading_dimension_, device_);
  }
  /// The element in row `i` and column `j`.
  Result<DeviceRef<T>> at(std::int64_t i, std::int64_t j) const {
    CUDAXX_TRY(detail::check_part("at", "row", i, 1, rows_));
    CUDAXX_TRY(detail::check_part("at", "column", j, 1, cols_));
    return detail::Access::make<DeviceRef<T>>(address(i, j), device_);
  }

  /// Uploads a packed host matrix of the view's shape and layout, and waits.
  Result<void> copy_from(const Stream& stream, std::span<const value_type> host) const
    requires(!std::is_const_v<T>)
  {
    return copy_from(stream, host, width());
  }
  /// Uploads a host matrix that has a leading dimension of its own, and waits.
  Result<void> copy_from(const Stream& stream, std::span<const value_type> host,
                         std::size_t host_leading_dimension) const
    requires(!std::is_const_v<T>)
  {
    return transfer(stream, detail::Direction::to_device, host, host_leading_dimension);
  }
  /// Downloads into a packed host matrix of the view's shape and layout, and waits.
  Result<void> copy_to(const Stream& stream, std::span<value_type> host) const {
    return copy_to(stream, host, width());
  }
  /// Downloads into a host matrix that has a leading dimension of its own, and waits.
  Result<void> copy_to(const Stream& stream, std::span<value_type> host, std::size_t host_leading_dimension) const {
    return transfer(stream, detail::Direction::to_host, host, host_leading_dimension);
  }
  /// Downloads the elements, packed in the view's layout, and waits.
  Result<std::vector<value_type>> to_vector(const Stream& stream) const {
    auto host =
        CUDAXX_TRY(cudaxx::detail::host_vector<value_type>("to_vector", static_cast<std::size_t>(rows_ * cols_)));
    CUDAXX_TRY(copy_to(stream, host));
    return host;
  }

 private:
  friend struct cudaxx::detail::Access;
  MatrixView(T* data, std::int64_t rows, std::int64_t cols, Layout layout, std::int64_t leading_dimension,
             detail::Residence device) noexcept
      : data_(data),
        rows_(rows),
        cols_(cols),
        leading_dimension_(leading_dimension),
        layout_(layout),
        device_(device) {}

  [[nodiscard]] bool by_columns() const noexcept { return layout_ == Layout::column_major; }
  [[nodiscard]] std::size_t width() const noexcept { return static_cast<std::size_t>(by_columns() ? rows_ : cols_); }
  [[nodiscard]] std::int64_t row_step() const noexcept { return by_columns() ? 1 : leading_dimension_; }
  [[nodiscard]] std::int64_t column_step() const noexcept { return by_columns() ? leading_dimension_ : 1; }
  [[nodiscard]] T* address(std::int64_t i, std::int64_t j) const noexcept {
    return empty() ? data_ : data_ + (i * row_step() + j * column_step());
  }
  [[nodiscard]] VectorView<T> vector(T* first, std::int64_t size, std::int64_t stride) const noexcept {
    return detail::Access::make<VectorView<T>>(first, size, stride, device_);
  }
  Result<void> transfer(const Stream& stream, detail::Direction direction, std::span<const value_type> host,
                        std::size_t host_pitch) const {
    const detail::DeviceRows lines{{data_, width(), sizeof(T), device_},
                                   static_cast<std::size_t>(by_columns() ? cols_ : rows_),
                                   static_cast<std::size_t>(leading_dimension_)};
    return cudaxx::detail::transfer(stream, lines, direction, host.data(), host.size(), host_pitch);
  }

  T* data_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t leading_dimension_;
  Layout layout_;
  detail::Residence device_;
};

namespace detail {

template <class Matrix>
struct StoredIn {};
template <class T>
struct StoredIn<MatrixView<T>> {
  using type = T;
};

/// The `T` of a `MatrixView<T>`, or of a `Result` of one.
template <class Matrix>
using Stored = typename StoredIn<Plain<Matrix>>::type;

}  // namespace detail

/// The conjugate transpose of a matrix. It is read-only and has no rows or blocks, so the conjugation cannot be lost.
template <class T>
class AdjointView {
 public:
  using value_type = T;

  [[nodiscard]] std::int64_t rows() const noexcept { return original_.cols(); }
  [[nodiscard]] std::int64_t cols() const noexcept { return original_.rows(); }
  /// The matrix that this is the adjoint of.
  [[nodiscard]] MatrixView<const T> adjoint() const noexcept { return original_; }

 private:
  friend struct cudaxx::detail::Access;
  explicit AdjointView(MatrixView<const T> original) noexcept : original_(original) {}

  MatrixView<const T> original_;
};

/// What a routine reads as a matrix. A `MatrixView` or an `AdjointView` converts to it.
template <class T>
struct MatrixInput {
  using value_type = T;

  MatrixInput(MatrixView<const T> matrix) noexcept : view(matrix) {}
  MatrixInput(MatrixView<T> matrix) noexcept : view(matrix) {}
  MatrixInput(AdjointView<T> matrix) noexcept : view(matrix.adjoint().transposed()), conjugated(ComplexElement<T>) {}

  MatrixView<const T> view;
  bool conjugated = false;  ///< Whether the routine is to read the conjugates of `view`'s elements.
};

/// A read-only matrix of `Operand`'s element type.
template <class Operand>
using MatrixInputFor = OrResult<MatrixInput<element_t<Operand>>>;

/// Views a buffer or span as a matrix whose columns, or rows in row-major layout, are `leading_dimension` apart.
///
/// Fails with `Errc::invalid_argument` if a size is negative, the leading dimension is too small, the view reaches past
/// the end, or the memory is not aligned to the element's size.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<MatrixView<T>> as_matrix(Memory&& memory, std::int64_t rows, std::int64_t cols, Layout layout,
                                std::int64_t leading_dimension) {
  const DeviceSpan<T> span = CUDAXX_TRY(detail::span_in(memory));
  CUDAXX_TRY(
      detail::check_matrix(detail::range_of(span), rows, cols, layout == Layout::column_major, leading_dimension));
  return detail::Access::make<MatrixView<T>>(
      span.data(), rows, cols, layout, leading_dimension > 0 ? leading_dimension : 1, detail::Access::residence(span));
}

/// Views a buffer or span as a packed matrix.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<MatrixView<T>> as_matrix(Memory&& memory, std::int64_t rows, std::int64_t cols,
                                Layout layout = Layout::column_major) {
  return as_matrix(memory, rows, cols, layout, layout == Layout::column_major ? rows : cols);
}

/// Views a vector as a matrix of one column. A reversed one is `Errc::invalid_argument`.
template <class X, class T = typename decltype(detail::vector_of(std::declval<detail::Unwrapped<X>>()))::element_type>
Result<MatrixView<T>> as_matrix(X&& x) {
  const OrResult<VectorView<T>> view = x;
  CUDAXX_TRY(view.status());
  CUDAXX_TRY(detail::check_ascending(view.size(), view.stride()));
  const bool has_gaps = view.size() > 1 && view.stride() > 1;
  const std::int64_t pitch = has_gaps ? view.stride() : view.empty() ? 1 : view.size();
  return detail::Access::make<MatrixView<T>>(view.data(), view.size(), 1,
                                             has_gaps ? Layout::row_major : Layout::column_major, pitch,
                                             detail::Access::residence(view));
}

}  // namespace cudaxx::cublas
