#include <cudaxx/detail/view_checks.hpp>

#include "core/message.hpp"

namespace cudaxx::cublas::detail {

using cudaxx::detail::refusal;

Result<void> check_runs(const char* routine, DeviceRange memory, std::int64_t count, std::int64_t width,
                        std::int64_t pitch) {
  if (memory.device == cudaxx::detail::no_device()) return cudaxx::detail::moved_from(routine, "the buffer");
  if (count == 0 || width == 0) return {};
  std::int64_t extent = 0;
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(count - 1, pitch, &extent) || __builtin_add_overflow(extent, width, &extent) ||
      __builtin_mul_overflow(extent, memory.element_size, &bytes)) {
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

Result<void> check_vector(DeviceRange memory, std::int64_t size, std::int64_t stride) {
  if (size < 0) return refusal("as_vector", {"the size is ", size});
  if (stride < 1) return refusal("as_vector", {"the stride is ", stride, ", but must be 1 or more; see reversed()"});
  return check_runs("as_vector", memory, size, 1, stride);
}

Result<void> check_matrix(DeviceRange memory, std::int64_t rows, std::int64_t cols, bool column_major,
                          std::int64_t leading_dimension) {
  if (rows < 0 || cols < 0) return refusal("as_matrix", {"the shape is ", rows, " x ", cols});
  const std::int64_t width = column_major ? rows : cols;
  if (leading_dimension < width) {
    return refusal("as_matrix", {"the leading dimension ", leading_dimension, " is below the ", width,
                                 column_major ? " rows of a column-major matrix" : " columns of a row-major matrix"});
  }
  return check_runs("as_matrix", memory, column_major ? cols : rows, width, leading_dimension);
}

Result<void> check_part(const char* routine, const char* what, std::int64_t offset, std::int64_t count,
                        std::int64_t size) {
  if (offset >= 0 && count >= 0 && count <= size - offset) return {};
  if (count == 1) return refusal(routine, {"there is no ", what, " ", offset, " in a view of ", size});
  return refusal(routine, {count, " ", what, "s from ", offset, " do not lie within the view's ", size});
}

}  // namespace cudaxx::cublas::detail
