// Products with a symmetric or Hermitian matrix: symv, hemv, their band and packed forms, symm and hemm.

#include <cudaxx/cublas/level2.hpp>

#include "cublas/call/layouts.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/run/run.hpp"

namespace cudaxx::cublas::detail {
namespace {

template <Element T>
auto& symm_entry(const Structured<const T>& a) {
  return a.structure == Structure::hermitian
             ? pick<T>(api::cublasSsymm_v2_64, api::cublasDsymm_v2_64, api::cublasChemm_v2_64, api::cublasZhemm_v2_64)
             : pick<T>(api::cublasSsymm_v2_64, api::cublasDsymm_v2_64, api::cublasCsymm_v2_64, api::cublasZsymm_v2_64);
}

template <Element T>
Result<void> multiply_vector(const Piece& piece, Scalar<T> alpha, const Structured<const T>& a, const Strided& lines,
                             const Strided& x, Scalar<T> beta, const Strided& y) {
  if (is_seen_conjugated(a)) {  // As rows, y = x * transpose(a), and that transpose is what cuBLAS sees.
    return piece.run(symm_entry(a), CUBLAS_SIDE_RIGHT, fill_flag(a), 1, a.order, alpha, lines, ld(lines), x, inc(x),
                     beta, y, inc(y));
  }
  if (a.storage == Storage::band) {
    auto& entry =
        pick<T>(api::cublasSsbmv_v2_64, api::cublasDsbmv_v2_64, api::cublasChbmv_v2_64, api::cublasZhbmv_v2_64);
    return piece.run(entry, fill_flag(a), a.order, a.bandwidth, alpha, lines, ld(lines), x, inc(x), beta, y, inc(y));
  }
  if (a.storage == Storage::packed) {
    auto& entry =
        pick<T>(api::cublasSspmv_v2_64, api::cublasDspmv_v2_64, api::cublasChpmv_v2_64, api::cublasZhpmv_v2_64);
    return piece.run(entry, fill_flag(a), a.order, alpha, lines, x, inc(x), beta, y, inc(y));
  }
  auto& entry =
      a.structure == Structure::hermitian
          ? pick<T>(api::cublasSsymv_v2_64, api::cublasDsymv_v2_64, api::cublasChemv_v2_64, api::cublasZhemv_v2_64)
          : pick<T>(api::cublasSsymv_v2_64, api::cublasDsymv_v2_64, api::cublasCsymv_v2_64, api::cublasZsymv_v2_64);
  return piece.run(entry, fill_flag(a), a.order, alpha, lines, ld(lines), x, inc(x), beta, y, inc(y));
}

}  // namespace

template <class T>
Result<void> symmetric_times_vector(const char* routine, Context& context, Scalar<T> alpha,
                                    const Structured<const T>& a, VectorView<const T> x, Scalar<T> beta,
                                    VectorView<T> y) {
  bring_to_one_side(context, alpha, beta);
  const Call call = CUDAXX_TRY(
      Call::check(routine, context, in("alpha", alpha), in("a", a), in("x", x), in("beta", beta), out("y", y)));
  CUDAXX_TRY(require_product(routine, shape("a", a), {"x", x}, {"y", y}));
  if (y.empty()) return {};
  if (is_seen_conjugated(a)) CUDAXX_TRY(require_level3_can_serve(call, a.storage, x, y));
  const kernels::Output output = output_for(alpha, beta, y);
  if (is_zero(alpha)) return scale_only(call, output);
  const auto multiply = [&](const Piece& piece, const Strided& lines, const Strided& u, const Strided& v) {
    return multiply_vector(piece, alpha, a, lines, u, beta, v);
  };
  return run(call, structured_product(a, x, output),
             [&] { return in_pieces(call, Reach::lines, multiply, reads(storage_of(a)), reads(x), writes(y)); });
}
CUDAXX_INSTANTIATE_SDCZ(symmetric_times_vector);

template <class T>
Result<void> symmetric_times_matrix(Context& context, Side side, Scalar<T> alpha, const Structured<const T>& a,
                                    MatrixView<const T> b, Scalar<T> beta, MatrixView<T> c) {
  const char* routine = a.structure == Structure::hermitian ? "hemm" : "symm";
  bring_to_one_side(context, alpha, beta);
  const Call call = CUDAXX_TRY(
      Call::check(routine, context, in("alpha", alpha), in("a", a), in("b", b), in("beta", beta), out("c", c)));
  CUDAXX_TRY(require_product(routine, side, shape("a", a), {"b", b}, {"c", c}));
  if (c.empty()) return {};
  const bool a_counts = is_complex_hermitian(a);
  const auto layout =
      find_layout(c.layout(), [&](Layout l) { return fits(b, l) && fits(c, l) && (!a_counts || a.layout == l); });
  if (!layout) return call.unsupported({"cuBLAS needs ", a_counts ? "a, " : "", "b and c in one layout"});
  if (is_zero(alpha)) return scale_only(call, output_for(alpha, beta, c));
  const auto multiply = [&](const Piece& piece, const Strided& matrix, const Strided& from, const Strided& to) {
    const auto [m, n] = Extents(to, *layout);
    return piece.run(symm_entry(a), side_flag(side, *layout), fill_flag(a), m, n, alpha, matrix, ld(matrix), from,
                     ld(from, *layout), beta, to, ld(to, *layout));
  };
  return run(call, structured_columns(side, a, b, output_for(alpha, beta, c)), [&] {
    const auto [rows, cols] = axes_beside(side);
    return in_pieces(call, Reach::lines, multiply, reads(storage_of(a)), reads(b, rows, cols), writes(c, rows, cols));
  });
}
CUDAXX_INSTANTIATE_SDCZ(symmetric_times_matrix);

}  // namespace cudaxx::cublas::detail
