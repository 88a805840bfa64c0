#pragma once

// Any view of vectors or dense matrices, as the library and its kernels take it.

#include <cudaxx/cublas/layout.hpp>
#include <cudaxx/detail/data_type.hpp>
#include <cudaxx/detail/memory.hpp>

namespace cudaxx::cublas {

template <class T>
class VectorView;
template <class T>
class MatrixView;
template <class T>
struct MatrixInput;
template <class View>
class Batch;
template <class Member>
struct BatchInput;

namespace detail {

using cudaxx::detail::data_type_of;
using cudaxx::detail::DataType;

/// A batch of matrices whose element type is a value. A matrix is a batch of one, and a vector is one row-major column.
/// Steps count elements.
struct Strided {
  Strided() = default;
  template <class T>
  Strided(const MatrixView<T>& a) noexcept : Strided(a, a.rows(), a.cols(), a.layout(), a.leading_dimension()) {}
  template <class T>
  Strided(const MatrixInput<T>& a) noexcept : Strided(a.view) {
    conjugated = a.conjugated;
  }
  template <class T>
  Strided(const VectorView<T>& x) noexcept : Strided(x, x.size(), 1, Layout::row_major, x.stride()) {
    is_vector = true;
  }
  template <class Memory, class T = typename decltype(std::declval<Memory&>().span())::element_type>
  Strided(Memory& memory) noexcept : Strided(VectorView<T>(memory)) {}
  template <class View>
  Strided(const Batch<View>& batch) noexcept : Strided(BatchInput<View>(batch)) {}
  template <class Member>
  Strided(const BatchInput<Member>& batch) noexcept : Strided(batch.first) {
    members = batch.count;
    member_step = batch.batch_stride;
    is_batch = !batch.is_shared;
  }

  [[nodiscard]] constexpr bool by_columns() const noexcept { return layout == Layout::column_major; }
  /// Whether a member has no elements.
  [[nodiscard]] constexpr bool empty() const noexcept { return rows == 0 || cols == 0; }
  /// The elements in one contiguous line.
  [[nodiscard]] constexpr std::int64_t width() const noexcept { return by_columns() ? rows : cols; }
  [[nodiscard]] constexpr std::int64_t lines() const noexcept { return by_columns() ? cols : rows; }
  /// The step from one line to the next, which is negative in a reversed vector.
  [[nodiscard]] constexpr std::int64_t pitch() const noexcept { return by_columns() ? col_step : row_step; }

  /// With no second line, any pitch would do, so it is made harmless.
  constexpr void set_pitch(std::int64_t pitch) noexcept {
    if (lines() <= 1 || width() == 0) pitch = width() > 0 ? width() : 1;
    row_step = by_columns() ? 1 : pitch;
    col_step = by_columns() ? pitch : 1;
  }
  [[nodiscard]] constexpr Strided transposed() const noexcept {
    Strided other = *this;
    other.rows = cols;
    other.cols = rows;
    other.row_step = col_step;
    other.col_step = row_step;
    other.layout = flipped(layout);
    return other;
  }

  void* data = nullptr;  ///< Element (0, 0) of the first member.
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t members = 1;
  std::int64_t row_step = 1;
  std::int64_t col_step = 1;
  std::int64_t member_step = 0;
  cudaxx::detail::Residence device;
  std::uint32_t element_size = 1;
  Layout layout = Layout::column_major;
  DataType type = DataType::opaque;
  bool conjugated = false;  ///< Whether the conjugates of its elements are meant.
  bool is_vector = false;
  bool is_batch = false;  ///< If not, every member of a batched call shares it.

 private:
  template <class View, class T = typename View::value_type>
  Strided(const View& view, std::int64_t row_count, std::int64_t col_count, Layout order, std::int64_t pitch) noexcept
      : data(const_cast<T*>(view.data())),
        rows(row_count),
        cols(col_count),
        device(cudaxx::detail::Access::residence(view)),
        element_size(sizeof(T)),
        layout(order),
        type(data_type_of<T>) {
    set_pitch(pitch);
  }
};

}  // namespace detail
}  // namespace cudaxx::cublas
