#pragma once

#include "cublas/kernels/copy/arguments.hpp"
#include "driver/state.hpp"

namespace cudaxx::cublas::detail {

/// A copy or fill of `lines` lines of `width` elements. The output's step is the smaller of its two.
struct MatrixCopy {
  kernels::Walk to;
  kernels::Walk from;  ///< With no data, every element is `value`.
  std::int64_t width;
  std::int64_t lines;
  std::int64_t element_size;
  const std::byte* value;
};

/// Enqueues it on the kernels of kernels/copy.cu. The stream's context must be current.
Result<void> enqueue_copy(const cudaxx::detail::StreamState& stream, const MatrixCopy& copy);

}  // namespace cudaxx::cublas::detail
