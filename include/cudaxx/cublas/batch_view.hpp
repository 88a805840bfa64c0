#pragma once

/// @file
/// Many matrices or vectors of one shape in one buffer.
///
/// ```cpp
/// auto batch = CUDAXX_TRY(cublas::as_matrix_batch(x, 10, 4, 4));  // ten matrices of 4 x 4
/// cublas::MatrixView<float> last = CUDAXX_TRY(batch.at(9));
/// ```

#include <cudaxx/cublas/detail/batch_view.hpp>
#include <cudaxx/cublas/matrix_view.hpp>

#include <cstdint>

namespace cudaxx::cublas {

/// Equally spaced views of one shape. It does not own. Members may interleave, and those of an input may overlap.
///
/// An index or a slice past the end is `Errc::invalid_argument`.
template <class View>
class Batch {
 public:
  using value_type = typename View::value_type;

  [[nodiscard]] std::int64_t count() const noexcept { return count_; }
  /// The elements from one member to the next; 0 if there is no next, or the members are empty.
  [[nodiscard]] std::int64_t batch_stride() const noexcept { return batch_stride_; }

  /// The member at `index`.
  Result<View> at(std::int64_t index) const {
    CUDAXX_TRY(detail::check_part("at", "member", index, 1, count_));
    return detail::advanced(state_, index * batch_stride_);
  }
  /// `count` members from `offset`, which may be empty anywhere up to the end.
  Result<Batch> slice(std::int64_t offset, std::int64_t count) const {
    CUDAXX_TRY(detail::check_part("slice", "member", offset, count, count_));
    return Batch(detail::advanced(state_, count == 0 ? 0 : offset * batch_stride_), count, batch_stride_);
  }

  /// The batch of the same block of each matrix, as `MatrixView::block` takes it.
  Result<Batch> block(std::int64_t row, std::int64_t col, std::int64_t rows, std::int64_t cols) const
    requires requires(View a) { a.block(0, 0, 0, 0); }
  {
    CUDAXX_TRY(detail::check_part("block", "row", row, rows, state_.rows()));
    CUDAXX_TRY(detail::check_part("block", "column", col, cols, state_.cols()));
    // An empty batch has no memory to move in.
    const View first = CUDAXX_TRY(count_ == 0 ? state_.block(0, 0, rows, cols) : state_.block(row, col, rows, cols));
    return Batch(first, count_, first.empty() ? 0 : batch_stride_);
  }

  /// The batch of each matrix's transpose.
  [[nodiscard]] Batch transposed() const noexcept
    requires requires(View a) { a.transposed(); }
  {
    return {state_.transposed(), count_, batch_stride_};
  }
  /// The batch of each matrix's conjugate transpose.
  [[nodiscard]] auto adjoint() const noexcept
    requires requires(View a) { a.adjoint(); }
  {
    return detail::Access::make<Batch<decltype(state_.adjoint())>>(state_.adjoint(), count_, batch_stride_);
  }
  /// The batch of each vector reversed.
  [[nodiscard]] Batch reversed() const noexcept
    requires requires(View x) { x.reversed(); }
  {
    return count_ == 0 ? *this : Batch(state_.reversed(), count_, batch_stride_);
  }

 private:
  friend struct cudaxx::detail::Access;
  Batch(View first, std::int64_t count, std::int64_t batch_stride) noexcept
      : state_(first), count_(count), batch_stride_(count > 1 ? batch_stride : 0) {}

  View state_;  // Member 0. In an empty batch it has the shape but no memory.
  std::int64_t count_;
  std::int64_t batch_stride_;
};

/// What `as_matrix_batch` gives.
template <class T>
using MatrixBatch = Batch<MatrixView<T>>;
/// What `as_vector_batch` gives.
template <class T>
using VectorBatch = Batch<VectorView<T>>;

/// What a batched routine reads: a batch, or one `Member` that the whole batch shares.
template <class Member>
struct BatchInput {
  template <std::convertible_to<Member> View>
  BatchInput(const Batch<View>& batch) noexcept
      : first(detail::Access::state(batch)), count(batch.count()), batch_stride(batch.batch_stride()) {}
  template <std::convertible_to<Member> Shared>
  BatchInput(Shared&& shared) noexcept  // NOLINT(bugprone-forwarding-reference-overload)
      : first(shared), is_shared(true) {}

  Member first;
  std::int64_t count = 1;
  std::int64_t batch_stride = 0;
  bool is_shared = false;
};

/// Views a buffer or span as `count` matrices, `batch_stride` elements apart.
///
/// Fails with `Errc::invalid_argument` where `as_matrix` would for any member, if the count is negative, or if members
/// that are not empty are less than 1 apart. To share a matrix, pass its `MatrixView` to the routine.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<MatrixBatch<T>> as_matrix_batch(Memory&& memory, std::int64_t count, std::int64_t rows, std::int64_t cols,
                                       Layout layout, std::int64_t leading_dimension, std::int64_t batch_stride) {
  const DeviceSpan<T> span = CUDAXX_TRY(detail::span_in(memory));
  CUDAXX_TRY(
      detail::check_matrix_batch(detail::range_of(span), count, rows, cols, layout, leading_dimension, batch_stride));
  const auto first = detail::Access::make<MatrixView<T>>(
      span.data(), rows, cols, layout, leading_dimension > 0 ? leading_dimension : 1, detail::Access::residence(span));
  return detail::Access::make<MatrixBatch<T>>(first, count, first.empty() ? 0 : batch_stride);
}

/// Views a buffer or span as `count` packed matrices, one after another.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<MatrixBatch<T>> as_matrix_batch(Memory&& memory, std::int64_t count, std::int64_t rows, std::int64_t cols,
                                       Layout layout = Layout::column_major) {
  // If this wraps, one member is already too large, and is refused.
  const auto elements = static_cast<std::int64_t>(static_cast<std::uint64_t>(rows) * static_cast<std::uint64_t>(cols));
  return as_matrix_batch(memory, count, rows, cols, layout, layout == Layout::column_major ? rows : cols, elements);
}

/// A `MatrixBatch`, or a `Result` of one.
template <class Matrices>
concept BatchOfMatrices =
    std::is_same_v<detail::Plain<Matrices>,
                   MatrixBatch<detail::Stored<decltype(std::declval<detail::Plain<Matrices>>().at(0))>>>;

namespace detail {

template <Structure structure, class Matrices, class T = Stored<decltype(std::declval<Plain<Matrices>>().at(0))>>
Result<Batch<StructuredView<T, structure, Storage::dense>>> halves_of(const Matrices& matrices, Triangle triangle,
                                                                      Diagonal diagonal) {
  const MatrixBatch<T> a = CUDAXX_TRY(Result<MatrixBatch<T>>(matrices));
  const auto first = CUDAXX_TRY(half_of<structure>(Access::state(a), triangle, diagonal));
  return Access::make<Batch<StructuredView<T, structure, Storage::dense>>>(first, a.count(), a.batch_stride());
}

}  // namespace detail

/// Gives a `Batch` of one triangle of each matrix, or `Errc::invalid_argument` if they are not square.
template <BatchOfMatrices Matrices>
auto as_triangular(const Matrices& matrices, Triangle triangle, Diagonal diagonal = Diagonal::stored) {
  return detail::halves_of<Structure::triangular>(matrices, triangle, diagonal);
}

/// The same for symmetric matrices.
template <BatchOfMatrices Matrices>
auto as_symmetric(const Matrices& matrices, Triangle triangle) {
  return detail::halves_of<Structure::symmetric>(matrices, triangle, Diagonal::stored);
}

/// The same for Hermitian matrices.
template <BatchOfMatrices Matrices>
auto as_hermitian(const Matrices& matrices, Triangle triangle) {
  return detail::halves_of<Structure::hermitian>(matrices, triangle, Diagonal::stored);
}

/// Views a buffer or span as `count` vectors, `batch_stride` elements apart. It fails as `as_matrix_batch` does.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<VectorBatch<T>> as_vector_batch(Memory&& memory, std::int64_t count, std::int64_t size, std::int64_t stride,
                                       std::int64_t batch_stride) {
  const DeviceSpan<T> span = CUDAXX_TRY(detail::span_in(memory));
  CUDAXX_TRY(detail::check_vector_batch(detail::range_of(span), count, size, stride, batch_stride));
  const auto first = detail::Access::make<VectorView<T>>(span.data(), size, stride, detail::Access::residence(span));
  return detail::Access::make<VectorBatch<T>>(first, count, first.empty() ? 0 : batch_stride);
}

/// Views a buffer or span as `count` contiguous vectors, one after another.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<VectorBatch<T>> as_vector_batch(Memory&& memory, std::int64_t count, std::int64_t size) {
  return as_vector_batch(memory, count, size, 1, size);
}

}  // namespace cudaxx::cublas
