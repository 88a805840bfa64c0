// gemv and gbmv.

#include <cudaxx/cublas/level2.hpp>

#include "cublas/call/structured.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/routines/scale_only.hpp"

namespace cudaxx::cublas::detail {

template <class T>
Result<void> gemv(Context& context, Scalar<T> alpha, MatrixInput<T> a, VectorView<const T> x, Scalar<T> beta,
                  VectorView<T> y) {
  bring_to_one_side(context, alpha, beta);
  const Call call = CUDAXX_TRY(
      Call::check("gemv", context, {in("alpha", alpha), in("a", a), in("x", x), in("beta", beta), out("y", y)}));
  CUDAXX_TRY(require_product("gemv", {"a", a}, {"x", x}, {"y", y}));
  if (y.empty()) return {};
  if (x.empty()) return scale_only(call, alpha, beta, y);
  const auto flag = operation(a, Layout::column_major);
  if (!flag && (inc(x) < 0 || inc(y) < 0)) {
    return call.unsupported({"cuBLAS cannot apply the adjoint of a row-major matrix to a reversed vector"});
  }
  if (tries_own_products(call) && !is_zero(alpha)) {
    const kernels::DenseProduct product{strided(a), strided(x), output_for<T>(alpha, beta, strided(y)),
                                        y.size(),   1,          x.size()};
    if (CUDAXX_TRY(try_dense_product(call, type_of<T>, product))) return {};
  }
  auto& entry = pick<T>(api::cublasSgemv_v2_64, api::cublasDgemv_v2_64, api::cublasCgemv_v2_64, api::cublasZgemv_v2_64);
  const auto multiply = [&](const Piece& piece, auto part, auto u, auto v) -> Result<void> {
    const auto keep = piece.factor(beta);
    const auto stored = as_stored(part);
    if (flag)
      return piece.run(entry, *flag, stored.rows(), stored.cols(), alpha, part, ld(part), u, inc(u), keep, v, inc(v));
    // Where cuBLAS's gemv falls short, gemm serves, with the vectors as matrices of one row.
    return piece.run(gemm_entry<T>, CUBLAS_OP_N, CUBLAS_OP_C, 1, v.size(), u.size(), alpha, u, inc(u), part, ld(part),
                     keep, v, inc(v));
  };
  return in_pieces(call, Reach::lines, multiply, reads(a.view, Axis::m, Axis::k), reads(x, Axis::k),
                   writes(y, Axis::m));
}
CUDAXX_INSTANTIATE_SDCZ(gemv);

template <class T>
Result<void> gbmv(Context& context, Scalar<T> alpha, BandInput<T> a, VectorView<const T> x, Scalar<T> beta,
                  VectorView<T> y) {
  const auto stored = a.view.layout() == Layout::column_major ? a.view : a.view.transposed();
  const Bandwidth band = stored.bandwidth();
  const auto lines =
      Access::make<MatrixView<const T>>(stored.data(), band.lower + band.upper + 1, stored.empty() ? 0 : stored.cols(),
                                        Layout::column_major, stored.leading_dimension(), Access::residence(stored));
  bring_to_one_side(context, alpha, beta);
  const Call call = CUDAXX_TRY(
      Call::check("gbmv", context, {in("alpha", alpha), in("a", lines), in("x", x), in("beta", beta), out("y", y)}));
  CUDAXX_TRY(require_product("gbmv", {"a", a.view.rows(), a.view.cols()}, {"x", x}, {"y", y}));
  if (y.empty()) return {};
  if (x.empty()) return scale_only(call, alpha, beta, y);
  const auto flag = operation(a.view.layout(), a.conjugated, Layout::column_major);
  if (!flag) return cannot_conjugate(call, Storage::band);
  if (is_zero(alpha)) return scale_only(call, alpha, beta, y);
  if (tries_own_products(call)) {
    const auto matrix = banded(stored.data() + band.upper, stored.rows(), stored.cols(), band, ld(lines) - 1);
    const auto product =
        one_way_product(matrix, a.view.layout(), a.conjugated, strided(x), output_for<T>(alpha, beta, strided(y)));
    if (CUDAXX_TRY(try_band_product(call, type_of<T>, product))) return {};
  }
  auto& entry = pick<T>(api::cublasSgbmv_v2_64, api::cublasDgbmv_v2_64, api::cublasCgbmv_v2_64, api::cublasZgbmv_v2_64);
  const auto multiply = [&](const Piece& piece, auto part, auto u, auto v) {
    return piece.run(entry, *flag, stored.rows(), stored.cols(), band.lower, band.upper, alpha, part, ld(part), u,
                     inc(u), beta, v, inc(v));
  };
  return in_pieces(call, Reach::lines, multiply, reads(lines, Axis::whole, Axis::whole), reads(x, Axis::whole),
                   writes(y, Axis::whole));
}
CUDAXX_INSTANTIATE_SDCZ(gbmv);

}  // namespace cudaxx::cublas::detail
