#pragma once

// The untyped checks behind the views.

#include <cudaxx/cublas/results.hpp>
#include <cudaxx/span.hpp>

#include <cstddef>
#include <cstdint>

namespace cudaxx::cublas::detail {

using cudaxx::detail::Access;
using cudaxx::detail::DeviceRange;
using cudaxx::detail::DeviceRows;
using cudaxx::detail::Direction;
using cudaxx::detail::range_of;
using cudaxx::detail::Residence;

/// The element type, `const` or not, of the span that `Memory` gives.
template <class Memory>
using SpanElement = typename cudaxx::detail::SpanOf<Unwrapped<Memory>>::element_type;

/// `DeviceMemory`, or a `Result` of it.
template <class Memory>
concept Viewable = DeviceMemory<Unwrapped<Memory>>;

template <class Memory>
Result<DeviceSpan<SpanElement<Memory&>>> span_in(Memory& memory) {
  if (const Error* error = detail::error_in(memory)) return unexpected(*error);
  return detail::unwrapped(memory).span();
}

/// Checks that `count` runs of `width` elements, `pitch` apart, lie within aligned `memory`.
CUDAXX_EXPORT Result<void> check_runs(const char* routine, DeviceRange memory, std::int64_t count, std::int64_t width,
                                      std::int64_t pitch);
CUDAXX_EXPORT Result<void> check_vector(DeviceRange memory, std::int64_t size, std::int64_t stride);
CUDAXX_EXPORT Result<void> check_ascending(std::int64_t size, std::int64_t stride);
CUDAXX_EXPORT Result<void> check_matrix(DeviceRange memory, std::int64_t rows, std::int64_t cols, bool column_major,
                                        std::int64_t leading_dimension);
/// Checks that `count` of `what` from `offset` lie within `size`.
CUDAXX_EXPORT Result<void> check_part(const char* routine, const char* what, std::int64_t offset, std::int64_t count,
                                      std::int64_t size);

}  // namespace cudaxx::cublas::detail
