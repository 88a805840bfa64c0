// The products of general matrices: gemv, gbmv, ger, gerc and gemm.

#include <cudaxx/cublas/level2.hpp>
#include <cudaxx/cublas/level3.hpp>

#include "cublas/call/structured.hpp"
#include "cublas/routines/scale_only.hpp"

namespace cudaxx::cublas::detail {
namespace {

template <Element T>
Result<void> outer_product(const char* routine, Context& context, bool conjugates, Scalar<T> alpha,
                           VectorView<const T> x, VectorView<const T> y, MatrixView<T> a) {
  const Call call =
      CUDAXX_TRY(Call::check(routine, context, {in("alpha", alpha), in("x", x), in("y", y), out("a", a)}));
  CUDAXX_TRY(require_product(routine, {"a", a}, {"y", y}, {"x", x}));
  if (a.empty()) return {};
  const bool conjugates_x = conjugates && a.layout() == Layout::row_major;  // which only gemm can do
  if (a.layout() == Layout::row_major) std::swap(x, y);
  if (conjugates_x) CUDAXX_TRY(require_level3_can_serve(call, Storage::dense, x, y));
  auto& entry =
      conjugates
          ? pick<T>(api::cublasSger_v2_64, api::cublasDger_v2_64, api::cublasCgerc_v2_64, api::cublasZgerc_v2_64)
          : pick<T>(api::cublasSger_v2_64, api::cublasDger_v2_64, api::cublasCgeru_v2_64, api::cublasZgeru_v2_64);
  const auto update = [&](const Piece& piece, auto u, auto v, auto part) -> Result<void> {
    if (!conjugates_x) return piece.run(entry, u.size(), v.size(), alpha, u, inc(u), v, inc(v), part, ld(part));
    const auto one = CUDAXX_TRY(piece.one<T>(alpha.mode()));
    return piece.run(gemm_entry<T>, CUBLAS_OP_C, CUBLAS_OP_N, u.size(), v.size(), 1, alpha, u, inc(u), v, inc(v), one,
                     part, ld(part));
  };
  return in_pieces(call, Reach::lines, update, reads(x, Axis::m), reads(y, Axis::n),
                   writes(as_stored(a), Axis::m, Axis::n));
}

}  // namespace

template <class T>
Result<void> gemv(Context& context, Scalar<T> alpha, MatrixInput<T> a, VectorView<const T> x, Scalar<T> beta,
                  VectorView<T> y) {
  const Call call = CUDAXX_TRY(
      Call::check("gemv", context, {in("alpha", alpha), in("a", a), in("x", x), in("beta", beta), out("y", y)}));
  CUDAXX_TRY(require_product("gemv", {"a", a}, {"x", x}, {"y", y}));
  if (y.empty()) return {};
  if (x.empty()) return scale_only(call, alpha, beta, y);
  const auto flag = operation(a, Layout::column_major);
  if (!flag && (inc(x) < 0 || inc(y) < 0)) {
    return call.unsupported({"cuBLAS cannot apply the adjoint of a row-major matrix to a reversed vector"});
  }
  auto& entry = pick<T>(api::cublasSgemv_v2_64, api::cublasDgemv_v2_64, api::cublasCgemv_v2_64, api::cublasZgemv_v2_64);
  const auto multiply = [&](const Piece& piece, auto part, auto u, auto v) -> Result<void> {
    const auto keep = CUDAXX_TRY(piece.factor(beta));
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
                                        Layout::column_major, stored.leading_dimension(), stored.device());
  const Call call = CUDAXX_TRY(
      Call::check("gbmv", context, {in("alpha", alpha), in("a", lines), in("x", x), in("beta", beta), out("y", y)}));
  CUDAXX_TRY(require_product("gbmv", {"a", a.view.rows(), a.view.cols()}, {"x", x}, {"y", y}));
  if (y.empty()) return {};
  if (x.empty()) return scale_only(call, alpha, beta, y);
  const auto flag = operation(a.view.layout(), a.conjugated, Layout::column_major);
  if (!flag) return cannot_conjugate(call, Storage::band);
  if (is_zero(alpha)) return scale_only(call, alpha, beta, y);
  auto& entry = pick<T>(api::cublasSgbmv_v2_64, api::cublasDgbmv_v2_64, api::cublasCgbmv_v2_64, api::cublasZgbmv_v2_64);
  const auto multiply = [&](const Piece& piece, auto part, auto u, auto v) {
    return piece.run(entry, *flag, stored.rows(), stored.cols(), band.lower, band.upper, alpha, part, ld(part), u,
                     inc(u), beta, v, inc(v));
  };
  return in_pieces(call, Reach::lines, multiply, reads(lines, Axis::whole, Axis::whole), reads(x, Axis::whole),
                   writes(y, Axis::whole));
}
CUDAXX_INSTANTIATE_SDCZ(gbmv);

template <class T>
Result<void> ger(Context& context, Scalar<T> alpha, VectorView<const T> x, VectorView<const T> y, MatrixView<T> a) {
  return outer_product("ger", context, false, alpha, x, y, a);
}
CUDAXX_INSTANTIATE_SDCZ(ger);

template <class T>
Result<void> gerc(Context& context, Scalar<T> alpha, VectorView<const T> x, VectorView<const T> y, MatrixView<T> a) {
  return outer_product("gerc", context, ComplexElement<T>, alpha, x, y, a);
}
CUDAXX_INSTANTIATE_SDCZ(gerc);

template <class T>
Result<void> gemm(Context& context, Scalar<T> alpha, MatrixInput<T> a, MatrixInput<T> b, Scalar<T> beta,
                  MatrixView<T> c) {
  const Call call = CUDAXX_TRY(
      Call::check("gemm", context, {in("alpha", alpha), in("a", a), in("b", b), in("beta", beta), out("c", c)}));
  CUDAXX_TRY(require_product("gemm", {"a", a}, {"b", b}, {"c", c}));
  if (c.empty()) return {};
  auto op_a = CUDAXX_TRY(call.operation_on("a", a, c.layout()));
  auto op_b = CUDAXX_TRY(call.operation_on("b", b, c.layout()));
  // To cuBLAS a row-major c is its transpose, which is the product of the transposes in the other order.
  if (c.layout() == Layout::row_major) std::swap(op_a, op_b);
  const auto multiply = [&](const Piece& piece, auto left, auto right, auto part) -> Result<void> {
    const std::int64_t inner = left.cols();
    if (c.layout() == Layout::row_major) std::swap(left, right);
    return piece.run(gemm_entry<T>, op_a, op_b, as_stored(part).rows(), as_stored(part).cols(), inner, alpha, left,
                     ld(left), right, ld(right), CUDAXX_TRY(piece.factor(beta)), part, ld(part));
  };
  return in_pieces(call, Reach::lines, multiply, reads(a.view, Axis::m, Axis::k), reads(b.view, Axis::k, Axis::n),
                   writes(c, Axis::m, Axis::n));
}
CUDAXX_INSTANTIATE_SDCZ(gemm);

}  // namespace cudaxx::cublas::detail
