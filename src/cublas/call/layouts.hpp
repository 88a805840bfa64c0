#pragma once

// For routines that have no transpose flag for some operands, and so need them in one layout.

#include <cudaxx/cublas/level3.hpp>

#include "cublas/call/pieces.hpp"

namespace cudaxx::cublas::detail {

/// Whether `a`'s elements form a matrix in `layout`. Those of a single line do in either.
inline bool fits(const Strided& a, Layout layout) noexcept {
  return a.layout == layout || a.empty() || a.lines() == 1 || a.pitch() == 1;
}

/// The leading dimension of `a` in a layout that it `fits`.
inline std::int64_t ld(const Strided& a, Layout layout) noexcept {
  return a.layout == layout ? ld(a) : std::max<std::int64_t>(a.lines(), 1);
}

/// `a`, described in a layout that it `fits`.
inline Strided in_layout(Strided a, Layout layout) noexcept {
  const std::int64_t pitch = ld(a, layout);
  a.layout = layout;
  a.set_pitch(pitch);
  return a;
}

/// The layout that `suits`, trying `preferred` first.
template <class Suits>
std::optional<Layout> find_layout(Layout preferred, Suits suits) {
  if (suits(preferred)) return preferred;
  if (suits(flipped(preferred))) return flipped(preferred);
  return {};
}

/// A result's shape as cuBLAS sees it, which in row-major layout is that of the transpose.
struct Extents {
  Extents(const Strided& c, Layout layout) noexcept
      : m(layout == Layout::column_major ? c.rows : c.cols), n(layout == Layout::column_major ? c.cols : c.rows) {}

  std::int64_t m;
  std::int64_t n;
};

/// Transposing a product also exchanges its sides.
inline cublasSideMode_t side_flag(Side side, Layout layout) noexcept {
  return (side == Side::left) == (layout == Layout::column_major) ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
}

/// The axes of a matrix that a triangle multiplies from that side. Only the other side's can be cut.
inline std::pair<Axis, Axis> axes_beside(Side side) noexcept {
  return side == Side::left ? std::pair{Axis::whole, Axis::n} : std::pair{Axis::m, Axis::whole};
}

/// Requires that `product` has the shape of `a * b`, or on the right side of `b * a`.
inline Result<void> require_product(const char* routine, Side side, const Shape& a, const Shape& b,
                                    const Shape& product) {
  CUDAXX_TRY(side == Side::left ? require_product(routine, a, b, b) : require_product(routine, b, a, b));
  return require_same_shape(routine, b, product);
}

}  // namespace cudaxx::cublas::detail
