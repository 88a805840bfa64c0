#pragma once

/// @file
/// Band matrices.
///
/// ```cpp
/// auto tridiagonal = CUDAXX_TRY(cublas::as_band(x, 100, 100, {.lower = 1, .upper = 1}));
/// auto above = CUDAXX_TRY(tridiagonal.diagonal(1));
/// ```

#include <cudaxx/cublas/detail/band_view.hpp>
#include <cudaxx/cublas/matrix_view.hpp>

#include <cstdint>

namespace cudaxx::cublas {

/// How many diagonals a band has on each side of the main one.
struct Bandwidth {
  std::int64_t lower = 0;
  std::int64_t upper = 0;
};

template <class T>
struct BandInput;

/// A matrix that is zero outside a band, in BLAS's band storage. It does not own.
///
/// Element (`i`, `j`) is at `data()[upper + i - j + j * leading_dimension()]`; in row-major layout, at
/// `data()[lower + j - i + i * leading_dimension()]`.
template <class T>
class BandView {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  template <class U>
    requires std::is_same_v<const U, T>
  BandView(BandView<U> other) noexcept
      : BandView(other.data(), other.rows(), other.cols(), other.bandwidth(), other.layout(), other.leading_dimension(),
                 detail::Access::residence(other)) {}

  /// The device address of the storage.
  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] std::int64_t rows() const noexcept { return rows_; }
  [[nodiscard]] std::int64_t cols() const noexcept { return cols_; }
  [[nodiscard]] bool empty() const noexcept { return rows_ == 0 || cols_ == 0; }
  [[nodiscard]] Bandwidth bandwidth() const noexcept { return bandwidth_; }
  [[nodiscard]] Layout layout() const noexcept { return layout_; }
  [[nodiscard]] std::int64_t leading_dimension() const noexcept { return leading_dimension_; }
  [[nodiscard]] Device device() const noexcept { return device_; }

  /// The same memory with rows and columns exchanged, and so in the other layout.
  [[nodiscard]] BandView transposed() const noexcept {
    return {data_, cols_, rows_, {bandwidth_.upper, bandwidth_.lower}, flipped(layout_), leading_dimension_, device_};
  }
  /// The conjugate transpose, which `gbmv` can read.
  [[nodiscard]] BandInput<value_type> adjoint() const noexcept {
    BandInput<value_type> input = transposed();
    input.conjugated = ComplexElement<value_type>;
    return input;
  }
  /// The elements (`i`, `i + offset`). `Errc::invalid_argument` if that diagonal is outside the band.
  Result<VectorView<T>> diagonal(std::int64_t offset = 0) const {
    CUDAXX_TRY(detail::check_diagonal(offset, bandwidth_));
    if (layout_ == Layout::row_major) return transposed().diagonal(-offset);
    const std::int64_t col = offset > 0 ? offset : 0;
    const std::int64_t rows_left = rows_ - (col - offset);
    const std::int64_t size = rows_left < cols_ - col ? rows_left : cols_ - col;
    if (size <= 0) return detail::Access::make<VectorView<T>>(data_, 0, 1, device_);
    T* first = data_ + (bandwidth_.upper - offset + col * leading_dimension_);
    return detail::Access::make<VectorView<T>>(first, size, leading_dimension_, device_);
  }

 private:
  friend struct cudaxx::detail::Access;
  BandView(T* data, std::int64_t rows, std::int64_t cols, Bandwidth bandwidth, Layout layout,
           std::int64_t leading_dimension, detail::Residence device) noexcept
      : data_(data),
        rows_(rows),
        cols_(cols),
        bandwidth_(bandwidth),
        leading_dimension_(leading_dimension),
        layout_(layout),
        device_(device) {}

  T* data_;
  std::int64_t rows_;
  std::int64_t cols_;
  Bandwidth bandwidth_;
  std::int64_t leading_dimension_;
  Layout layout_;
  detail::Residence device_;
};

/// What `gbmv` reads: a `BandView`, or its adjoint.
template <class T>
struct BandInput {
  BandInput(BandView<const T> band) noexcept : view(band) {}
  BandInput(BandView<T> band) noexcept : view(band) {}

  BandView<const T> view;
  bool conjugated = false;  ///< Whether the routine is to read the conjugates of `view`'s elements.
};

/// Views a buffer or span as a band matrix whose columns, or rows in row-major layout, are `leading_dimension` apart.
///
/// Fails with `Errc::invalid_argument` if a size or a bandwidth is negative, the leading dimension is below
/// `lower + upper + 1`, the view reaches past the end, or the memory is not aligned to the element's size.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<BandView<T>> as_band(Memory&& memory, std::int64_t rows, std::int64_t cols, Bandwidth bandwidth, Layout layout,
                            std::int64_t leading_dimension) {
  const DeviceSpan<T> span = CUDAXX_TRY(detail::span_in(memory));
  CUDAXX_TRY(detail::check_band(detail::range_of(span), rows, cols, bandwidth, layout, leading_dimension));
  return detail::Access::make<BandView<T>>(span.data(), rows, cols, bandwidth, layout, leading_dimension,
                                           detail::Access::residence(span));
}

/// Views a buffer or span as a band matrix with a leading dimension of `lower + upper + 1`.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<BandView<T>> as_band(Memory&& memory, std::int64_t rows, std::int64_t cols, Bandwidth bandwidth,
                            Layout layout = Layout::column_major) {
  return as_band(memory, rows, cols, bandwidth, layout, detail::band_width(bandwidth));
}

}  // namespace cudaxx::cublas
