// Products and solves with a triangular matrix: trmv, trsv, their band and packed forms, trmm and trsm.

#include <cudaxx/cublas/level2.hpp>

#include "cublas/call/layouts.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/batches/extremes.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/run/run.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// Whether a routine applies the matrix or its inverse.
enum class Apply : bool { matrix, inverse };

/// The same triangle in `storage`, which may be a packed copy of its own.
template <class T>
Structured<const T> moved_to(const Strided& storage, Structured<const T> a) {
  a.data = static_cast<const T*>(storage.data);
  if (a.storage != Storage::packed) a.leading_dimension = ld(storage);
  return a;
}

/// trmm from `b` into `c`, or trsm on `c`, which is then `b`.
template <Element T>
Result<void> apply_to_matrix(const Call& call, Apply apply, Side side, Scalar<T> alpha, const Structured<const T>& a,
                             const Strided& b, const Strided& c) {
  if (c.empty()) return {};
  const auto shared = [&](Layout l) { return fits(b, l) && fits(c, l); };
  if (!find_layout(c.layout, shared)) return call.unsupported({"cuBLAS needs b and c in one layout"});
  const auto layout =
      find_layout(c.layout, [&](Layout l) { return shared(l) && operation(a.layout, a.conjugated, l); });
  if (!layout) return cannot_conjugate_beside_b(call);
  if (is_zero(alpha)) return scale_only(call, output_for(alpha, alpha, c));
  auto& trmm = pick<T>(api::cublasStrmm_v2_64, api::cublasDtrmm_v2_64, api::cublasCtrmm_v2_64, api::cublasZtrmm_v2_64);
  auto& trsm = pick<T>(api::cublasStrsm_v2_64, api::cublasDtrsm_v2_64, api::cublasCtrsm_v2_64, api::cublasZtrsm_v2_64);
  const auto with = [&](const Piece& piece, auto& entry, const Strided& triangle, Extents size, auto... matrices) {
    return piece.run(entry, side_flag(side, *layout), fill_flag(a), *operation(a.layout, a.conjugated, *layout),
                     diagonal_flag(a), size.m, size.n, alpha, triangle, ld(triangle), matrices...);
  };
  const auto multiply = [&](const Piece& piece, const Strided& triangle, const Strided& from, const Strided& to) {
    return with(piece, trmm, triangle, {to, *layout}, from, ld(from, *layout), to, ld(to, *layout));
  };
  const auto solve = [&](const Piece& piece, const Strided& triangle, const Strided& part) {
    const auto work = structured_columns(side, moved_to(triangle, a), part, output_for(alpha, alpha, part));
    return solve_with_care(call, work.product, [&](const kernels::Systems& slice, std::int64_t /*first*/) {
      const Strided lines = side == Side::left ? slice.b : slice.b.transposed();
      return with(piece, trsm, triangle, {lines, *layout}, lines, ld(part, *layout));
    });
  };
  const bool solves = apply == Apply::inverse;
  return run(call, structured_columns(side, a, b, output_for(alpha, Scalar<T>(0), c), solves), [&] {
    const auto [rows, cols] = axes_beside(side);
    if (solves) return in_pieces(call, Reach::lines, solve, reads(storage_of(a)), writes(c, rows, cols));
    return in_pieces(call, Reach::lines, multiply, reads(storage_of(a)), reads(b, rows, cols), writes(c, rows, cols));
  });
}

/// A solve that starts from the last row finds it at `order * (order + 1) / 2`, which cuBLAS computes in an int.
Result<void> require_packed_solvable(const Call& call, const Form& a) {
  if (a.triangle == Triangle::lower || a.order * (a.order + 1) < call.limits().index) return {};
  return call.unsupported({"cuBLAS solves wrongly with a packed upper triangle of order ", a.order,
                           "; from order 46341 on, store it dense and use trsv"});
}

template <Element T>
Result<void> apply_in_place(const char* routine, Context& context, Apply apply, Side side, Scalar<T> alpha,
                            const Structured<const T>& a, MatrixView<T> b) {
  const Call call = CUDAXX_TRY(Call::check(routine, context, in("alpha", alpha), in("a", a), out("b", b)));
  CUDAXX_TRY(require_product(routine, side, shape("a", a), {"b", b}, {"b", b}));
  return apply_to_matrix<T>(call, apply, side, alpha, a, b, b);
}

template <Element T, class Dense, class Band, class Packed>
Result<void> apply_to_vector(const char* routine, Context& context, Apply apply, const Structured<const T>& a,
                             VectorView<T> x, Dense& dense, Band& band, Packed& packed) {
  const Call call = CUDAXX_TRY(Call::check(routine, context, in("a", a), out("x", x)));
  CUDAXX_TRY(require_product(routine, shape("a", a), {"x", x}, {"x", x}));
  if (x.empty()) return {};
  const auto op = operation(a.layout, a.conjugated, Layout::column_major);
  if (!op) CUDAXX_TRY(require_level3_can_serve(call, a.storage, x));
  if (apply == Apply::inverse && a.storage == Storage::packed) CUDAXX_TRY(require_packed_solvable(call, a));
  const auto transform = [&](const Piece& piece, const Strided& triangle, const Strided& v) {
    const auto with = [&](auto& entry, auto... matrix) {
      return piece.run(entry, fill_flag(a), *op, diagonal_flag(a), a.order, matrix..., v, inc(v));
    };
    if (a.storage == Storage::band) return with(band, a.bandwidth, triangle, ld(triangle));
    return a.storage == Storage::packed ? with(packed, triangle) : with(dense, triangle, ld(triangle));
  };
  const auto solve = [&](const Piece& piece, const Strided& triangle, const Strided& v) {
    return solve_with_care(call, structured_product(moved_to(triangle, a), v, plain_output(v)),
                           [&](const kernels::Systems&, std::int64_t) { return transform(piece, triangle, v); });
  };
  const auto on_cublas = [&] {
    if (!op) return apply_to_matrix<T>(call, apply, Side::left, 1, a, x, x);
    if (apply == Apply::inverse) return in_pieces(call, Reach::lines, solve, reads(storage_of(a)), writes(x));
    return in_pieces(call, Reach::lines, transform, reads(storage_of(a)), writes(x));
  };
  const kernels::BandedProduct product = structured_product(a, x, plain_output(x));
  return apply == Apply::matrix ? run(call, product, on_cublas)
                                : run(call, kernels::StructuredColumns{product, true}, on_cublas);
}

}  // namespace

template <class T>
Result<void> triangle_times_vector(const char* routine, Context& context, const Structured<const T>& a,
                                   VectorView<T> x) {
  return apply_to_vector<T>(
      routine, context, Apply::matrix, a, x,
      pick<T>(api::cublasStrmv_v2_64, api::cublasDtrmv_v2_64, api::cublasCtrmv_v2_64, api::cublasZtrmv_v2_64),
      pick<T>(api::cublasStbmv_v2_64, api::cublasDtbmv_v2_64, api::cublasCtbmv_v2_64, api::cublasZtbmv_v2_64),
      pick<T>(api::cublasStpmv_v2_64, api::cublasDtpmv_v2_64, api::cublasCtpmv_v2_64, api::cublasZtpmv_v2_64));
}
CUDAXX_INSTANTIATE_SDCZ(triangle_times_vector);

template <class T>
Result<void> solve_triangle(const char* routine, Context& context, const Structured<const T>& a, VectorView<T> x) {
  return apply_to_vector<T>(
      routine, context, Apply::inverse, a, x,
      pick<T>(api::cublasStrsv_v2_64, api::cublasDtrsv_v2_64, api::cublasCtrsv_v2_64, api::cublasZtrsv_v2_64),
      pick<T>(api::cublasStbsv_v2_64, api::cublasDtbsv_v2_64, api::cublasCtbsv_v2_64, api::cublasZtbsv_v2_64),
      pick<T>(api::cublasStpsv_v2_64, api::cublasDtpsv_v2_64, api::cublasCtpsv_v2_64, api::cublasZtpsv_v2_64));
}
CUDAXX_INSTANTIATE_SDCZ(solve_triangle);

template <class T>
Result<void> trmm(Context& context, Side side, Scalar<T> alpha, const Structured<const T>& a, MatrixView<const T> b,
                  MatrixView<T> c) {
  const Call call =
      CUDAXX_TRY(Call::check("trmm", context, in("alpha", alpha), in("a", a), in("b", b), out_elementwise("c", c)));
  CUDAXX_TRY(require_product("trmm", side, shape("a", a), {"b", b}, {"c", c}));
  return apply_to_matrix<T>(call, Apply::matrix, side, alpha, a, b, c);
}
CUDAXX_INSTANTIATE_SDCZ(trmm);

template <class T>
Result<void> trmm_in_place(Context& context, Side side, Scalar<T> alpha, const Structured<const T>& a,
                           MatrixView<T> b) {
  return apply_in_place<T>("trmm", context, Apply::matrix, side, alpha, a, b);
}
CUDAXX_INSTANTIATE_SDCZ(trmm_in_place);

template <class T>
Result<void> trsm(Context& context, Side side, Scalar<T> alpha, const Structured<const T>& a, MatrixView<T> b) {
  return apply_in_place<T>("trsm", context, Apply::inverse, side, alpha, a, b);
}
CUDAXX_INSTANTIATE_SDCZ(trsm);

}  // namespace cudaxx::cublas::detail
