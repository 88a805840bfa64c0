#pragma once

/// @file
/// The two ways to store a dense matrix.
///
/// ```cpp
/// static_assert(cublas::flipped(cublas::Layout::row_major) == cublas::Layout::column_major);
/// ```

namespace cudaxx::cublas {

/// Which of a matrix's lines are contiguous.
enum class Layout { column_major, row_major };

/// The layout in which the same memory holds the transpose.
constexpr Layout flipped(Layout layout) noexcept {
  return layout == Layout::column_major ? Layout::row_major : Layout::column_major;
}

}  // namespace cudaxx::cublas
