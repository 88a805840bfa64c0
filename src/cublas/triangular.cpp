// Products and solves with a triangular matrix: trmv, trsv, their band and packed forms, trmm and trsm.

#include <cudaxx/cublas/level2.hpp>

#include "cublas/layouts.hpp"
#include "cublas/scale_only.hpp"
#include "cublas/structured.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// Whether a routine applies the matrix or its inverse.
enum class Apply : bool { matrix, inverse };

/// trmm from `b` into `c`, or trsm on `c`, which is then `b`.
template <Element T>
Result<void> apply_to_matrix(const Call& call, Apply apply, Side side, Scalar<T> alpha, const Structured<const T>& a,
                             MatrixView<const T> b, MatrixView<T> c) {
  if (c.empty()) return {};
  const auto shared = [&](Layout l) { return fits(b, l) && fits(c, l); };
  if (!find_layout(c.layout(), shared)) return call.unsupported({"cuBLAS needs b and c in one layout"});
  const auto layout =
      find_layout(c.layout(), [&](Layout l) { return shared(l) && operation(a.layout, a.conjugated, l); });
  if (!layout) {
    return call.unsupported(
        {"a is the adjoint of a complex matrix in the other layout than b's, and cuBLAS cannot conjugate without "
         "transposing"});
  }
  if (is_zero(alpha)) return scale_only(call, alpha, alpha, c);
  const Extents size(c, *layout);
  const auto run = [&](auto& entry, auto... matrices) {
    return call.vendor(entry, side_flag(side, *layout), fill_flag(a), *operation(a.layout, a.conjugated, *layout),
                       diagonal_flag(a), size.m, size.n, alpha, a.data, ld(a), matrices...);
  };
  auto& trmm = pick<T>(api::cublasStrmm_v2_64, api::cublasDtrmm_v2_64, api::cublasCtrmm_v2_64, api::cublasZtrmm_v2_64);
  auto& trsm = pick<T>(api::cublasStrsm_v2_64, api::cublasDtrsm_v2_64, api::cublasCtrsm_v2_64, api::cublasZtrsm_v2_64);
  return apply == Apply::matrix ? run(trmm, b, ld(b, *layout), c, ld(c, *layout)) : run(trsm, c, ld(c, *layout));
}

template <Element T>
Result<void> apply_in_place(const char* routine, Context& context, Apply apply, Side side, Scalar<T> alpha,
                            const Structured<const T>& a, MatrixView<T> b) {
  const Call call = CUDAXX_TRY(Call::check(routine, context, {in("alpha", alpha), in("a", a), out("b", b)}));
  CUDAXX_TRY(require_product(routine, side, shape("a", a), {"b", b}, {"b", b}));
  return apply_to_matrix<T>(call, apply, side, alpha, a, b, b);
}

template <Element T, class Dense, class Band, class Packed>
Result<void> apply_to_vector(const char* routine, Context& context, Apply apply, const Structured<const T>& a,
                             VectorView<T> x, Dense& dense, Band& band, Packed& packed) {
  const Call call = CUDAXX_TRY(Call::check(routine, context, {in("a", a), out("x", x)}));
  CUDAXX_TRY(require_product(routine, shape("a", a), {"x", x}, {"x", x}));
  if (x.empty()) return {};
  const auto op = operation(a.layout, a.conjugated, Layout::column_major);
  if (!op) {
    CUDAXX_TRY(require_level3_can_serve(call, a.storage, x));
    return apply_to_matrix<T>(call.in_mode(PointerMode::host), apply, Side::left, 1, a, as_column(x), as_column(x));
  }
  const auto run = [&](auto& entry, auto... matrix) {
    return call.vendor(entry, fill_flag(a), *op, diagonal_flag(a), a.order, matrix..., x, inc(x));
  };
  if (a.storage == Storage::band) return run(band, a.bandwidth, a.data, ld(a));
  if (a.storage == Storage::packed) return run(packed, a.data);
  return run(dense, a.data, ld(a));
}

}  // namespace

template <class T>
Result<void> trmv(const char* routine, Context& context, const Structured<const T>& a, VectorView<T> x) {
  return apply_to_vector<T>(
      routine, context, Apply::matrix, a, x,
      pick<T>(api::cublasStrmv_v2_64, api::cublasDtrmv_v2_64, api::cublasCtrmv_v2_64, api::cublasZtrmv_v2_64),
      pick<T>(api::cublasStbmv_v2_64, api::cublasDtbmv_v2_64, api::cublasCtbmv_v2_64, api::cublasZtbmv_v2_64),
      pick<T>(api::cublasStpmv_v2_64, api::cublasDtpmv_v2_64, api::cublasCtpmv_v2_64, api::cublasZtpmv_v2_64));
}
CUDAXX_INSTANTIATE_SDCZ(trmv);

template <class T>
Result<void> trsv(const char* routine, Context& context, const Structured<const T>& a, VectorView<T> x) {
  return apply_to_vector<T>(
      routine, context, Apply::inverse, a, x,
      pick<T>(api::cublasStrsv_v2_64, api::cublasDtrsv_v2_64, api::cublasCtrsv_v2_64, api::cublasZtrsv_v2_64),
      pick<T>(api::cublasStbsv_v2_64, api::cublasDtbsv_v2_64, api::cublasCtbsv_v2_64, api::cublasZtbsv_v2_64),
      pick<T>(api::cublasStpsv_v2_64, api::cublasDtpsv_v2_64, api::cublasCtpsv_v2_64, api::cublasZtpsv_v2_64));
}
CUDAXX_INSTANTIATE_SDCZ(trsv);

template <class T>
Result<void> trmm(Context& context, Side side, Scalar<T> alpha, const Structured<const T>& a, MatrixView<const T> b,
                  MatrixView<T> c) {
  const Call call =
      CUDAXX_TRY(Call::check("trmm", context, {in("alpha", alpha), in("a", a), in("b", b), out_elementwise("c", c)}));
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
