#include <cudaxx/cublas/batch_view.hpp>
#include <cudaxx/cublas/detail/matrix.hpp>
#include <cudaxx/cublas/structured_view.hpp>
#include <cudaxx/detail/view_checks.hpp>

#include "core/message.hpp"

#include <limits>

namespace cudaxx::cublas::detail {

using cudaxx::detail::refusal;

namespace {

constexpr std::int64_t unreachable = std::numeric_limits<std::int64_t>::max();

Result<void> check_vector_shape(const char* routine, std::int64_t size, std::int64_t stride) {
  if (size < 0) return refusal(routine, {"the size is ", size});
  if (stride < 1) return refusal(routine, {"the stride is ", stride, ", but must be 1 or more; see reversed()"});
  return {};
}

Result<void> check_matrix_shape(const char* routine, std::int64_t rows, std::int64_t cols, bool column_major,
                                std::int64_t leading_dimension) {
  if (rows < 0 || cols < 0) return refusal(routine, {"the shape is ", rows, " x ", cols});
  const std::int64_t width = column_major ? rows : cols;
  if (leading_dimension < width) {
    return refusal(routine, {"the leading dimension ", leading_dimension, " is below the ", width,
                             column_major ? " rows of a column-major matrix" : " columns of a row-major matrix"});
  }
  return {};
}

/// The elements from the first to the last of `count` runs of `width`, `pitch` apart; `unreachable` on overflow.
std::int64_t extent_of(std::int64_t count, std::int64_t width, std::int64_t pitch) {
  std::int64_t extent = 0;
  if (count == 0 || width == 0) return 0;
  if (__builtin_mul_overflow(count - 1, pitch, &extent) || __builtin_add_overflow(extent, width, &extent))
    return unreachable;
  return extent;
}

Result<void> check_members(const char* routine, DeviceRange memory, std::int64_t count, std::int64_t member_extent,
                           std::int64_t batch_stride) {
  if (count < 0) return refusal(routine, {"the count is ", count});
  // Even an empty batch has a member's shape, which an address must be able to span.
  if (member_extent >= unreachable / static_cast<std::int64_t>(memory.element_size)) {
    return check_runs(routine, memory, 1, unreachable, 1);
  }
  if (batch_stride < 1 && member_extent > 0) {
    return refusal(
        routine, {"the batch stride is ", batch_stride, ", but must be 1 or more; to share an operand, pass its view"});
  }
  return check_runs(routine, memory, count, member_extent, batch_stride);
}

}  // namespace

Result<void> check_runs(const char* routine, DeviceRange memory, std::int64_t count, std::int64_t width,
                        std::int64_t pitch) {
  if (memory.device == cudaxx::detail::no_device()) return cudaxx::detail::moved_from(routine, "the buffer");
  if (count == 0 || width == 0) return {};
  const std::int64_t extent = extent_of(count, width, pitch);
  std::int64_t bytes = 0;
  if (extent == unreachable || __builtin_mul_overflow(extent, memory.element_size, &bytes)) {
    return refusal(routine,
                   {"the view spans more than an address can reach, and the memory has ", memory.size, " elements"});
  }
  if (static_cast<std::size_t>(extent) > memory.size) {
    return refusal(routine, {"the view spans ", extent, " elements but the memory has ", memory.size});
  }
  // std::complex aligns to half its size, but the kernels load it whole.
  const std::size_t alignment = memory.element_size & -memory.element_size;
  if (reinterpret_cast<std::uintptr_t>(memory.data) % alignment != 0) {
    return refusal(routine, {memory.data, " is not aligned to ", alignment, " bytes"});
  }
  return {};
}

Result<std::size_t> count_elements(const char* routine, std::int64_t rows, std::int64_t cols) {
  if (rows < 0 || cols < 0) return refusal(routine, {"the shape is ", rows, " x ", cols});
  const std::int64_t count = extent_of(cols, rows, rows);
  if (count == unreachable)
    return refusal(routine, {rows, " x ", cols, " elements are more than an address can reach"});
  return static_cast<std::size_t>(count);
}

Result<void> check_ascending(std::int64_t size, std::int64_t stride) {
  if (stride > 0 || size < 2) return {};
  return refusal("as_matrix", {"the vector is reversed, and a matrix cannot be"});
}

Result<void> check_vector(DeviceRange memory, std::int64_t size, std::int64_t stride) {
  CUDAXX_TRY(check_vector_shape("as_vector", size, stride));
  return check_runs("as_vector", memory, size, 1, stride);
}

Result<void> check_matrix(DeviceRange memory, std::int64_t rows, std::int64_t cols, bool column_major,
                          std::int64_t leading_dimension) {
  CUDAXX_TRY(check_matrix_shape("as_matrix", rows, cols, column_major, leading_dimension));
  return check_runs("as_matrix", memory, column_major ? cols : rows, column_major ? rows : cols, leading_dimension);
}

Result<void> check_vector_batch(DeviceRange memory, std::int64_t count, std::int64_t size, std::int64_t stride,
                                std::int64_t batch_stride) {
  CUDAXX_TRY(check_vector_shape("as_vector_batch", size, stride));
  return check_members("as_vector_batch", memory, count, extent_of(size, 1, stride), batch_stride);
}

Result<void> check_matrix_batch(DeviceRange memory, std::int64_t count, std::int64_t rows, std::int64_t cols,
                                Layout layout, std::int64_t leading_dimension, std::int64_t batch_stride) {
  const bool column_major = layout == Layout::column_major;
  CUDAXX_TRY(check_matrix_shape("as_matrix_batch", rows, cols, column_major, leading_dimension));
  const std::int64_t extent = extent_of(column_major ? cols : rows, column_major ? rows : cols, leading_dimension);
  return check_members("as_matrix_batch", memory, count, extent, batch_stride);
}

std::int64_t band_width(Bandwidth bandwidth) noexcept {
  const auto [lower, upper] = bandwidth;
  return lower < 0 || upper < 0 || upper >= unreachable - lower ? 0 : lower + upper + 1;
}

Result<void> check_band(DeviceRange memory, std::int64_t rows, std::int64_t cols, Bandwidth bandwidth, Layout layout,
                        std::int64_t leading_dimension) {
  if (rows < 0 || cols < 0) return refusal("as_band", {"the shape is ", rows, " x ", cols});
  const std::int64_t width = band_width(bandwidth);
  if (width == 0) return refusal("as_band", {"the bandwidths are ", bandwidth.lower, " and ", bandwidth.upper});
  if (leading_dimension < width) {
    return refusal("as_band",
                   {"the leading dimension ", leading_dimension, " is below the band's ", width, " diagonals"});
  }
  const std::int64_t lines = layout == Layout::column_major ? cols : rows;
  return check_runs("as_band", memory, rows == 0 || cols == 0 ? 0 : lines, width, leading_dimension);
}

Result<void> check_diagonal(std::int64_t offset, Bandwidth bandwidth) {
  if (offset >= -bandwidth.lower && offset <= bandwidth.upper) return {};
  return refusal("diagonal",
                 {"there is no diagonal ", offset, " in a band from ", -bandwidth.lower, " to ", bandwidth.upper});
}

Result<void> check_packed(DeviceRange memory, std::int64_t order) {
  if (order < 0) return refusal("as_packed", {"the order is ", order});
  const std::int64_t square = extent_of(order, order, order);
  return check_runs("as_packed", memory, 1, square == unreachable ? square : (square - order) / 2 + order, 1);
}

Result<void> check_square(Structure structure, std::int64_t rows, std::int64_t cols) {
  if (rows == cols) return {};
  const char* routine = structure == Structure::triangular  ? "as_triangular"
                        : structure == Structure::symmetric ? "as_symmetric"
                                                            : "as_hermitian";
  return refusal(routine, {"the matrix is ", rows, " x ", cols, ", but must be square"});
}

Result<void> check_part(const char* routine, const char* what, std::int64_t offset, std::int64_t count,
                        std::int64_t size) {
  if (offset >= 0 && count >= 0 && count <= size - offset) return {};
  if (count == 1) return refusal(routine, {"there is no ", what, " ", offset, " in a view of ", size});
  return refusal(routine, {count, " ", what, "s from ", offset, " do not lie within the view's ", size});
}

}  // namespace cudaxx::cublas::detail
