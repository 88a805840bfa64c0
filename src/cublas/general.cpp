// The products of general matrices: gemv, gbmv, ger, gerc and gemm.

#include <cudaxx/cublas/level2.hpp>
#include <cudaxx/cublas/level3.hpp>

#include "cublas/call_inline.hpp"
#include "cublas/scale_only.hpp"
#include "cublas/structured.hpp"

namespace cudaxx::cublas::detail {
namespace {

template <Element T>
Result<void> outer_product(const char* routine, Context& context, bool conjugates, Scalar<T> alpha,
                           VectorView<const T> x, VectorView<const T> y, MatrixView<T> a) {
  const Call call =
      CUDAXX_TRY(Call::check(routine, context, {in("alpha", alpha), in("x", x), in("y", y), out("a", a)}));
  CUDAXX_TRY(require_product(routine, {"a", a}, {"y", y}, {"x", x}));
  if (a.empty()) return {};
  if (a.layout() == Layout::row_major) std::swap(x, y);
  if (a.layout() == Layout::row_major && conjugates) {  // Now x is the conjugated one, which only gemm can do.
    CUDAXX_TRY(require_level3_can_serve(call, Storage::dense, x, y));
    const auto one = CUDAXX_TRY(one_beside<T>(call, alpha));
    return call.vendor(gemm_entry<T>, CUBLAS_OP_C, CUBLAS_OP_N, x.size(), y.size(), 1, alpha, x, inc(x), y, inc(y), one,
                       a, ld(a));
  }
  auto& entry =
      conjugates
          ? pick<T>(api::cublasSger_v2_64, api::cublasDger_v2_64, api::cublasCgerc_v2_64, api::cublasZgerc_v2_64)
          : pick<T>(api::cublasSger_v2_64, api::cublasDger_v2_64, api::cublasCgeru_v2_64, api::cublasZgeru_v2_64);
  return call.vendor(entry, x.size(), y.size(), alpha, x, inc(x), y, inc(y), a, ld(a));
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
  if (const auto flag = operation(a, Layout::column_major)) {
    const auto stored = as_stored(a.view);
    auto& entry =
        pick<T>(api::cublasSgemv_v2_64, api::cublasDgemv_v2_64, api::cublasCgemv_v2_64, api::cublasZgemv_v2_64);
    return call.vendor(entry, *flag, stored.rows(), stored.cols(), alpha, a, ld(a), x, inc(x), beta, y, inc(y));
  }
  // Where cuBLAS's gemv falls short, gemm serves, with the vectors as matrices of one row.
  if (inc(x) < 0 || inc(y) < 0)
    return call.unsupported({"cuBLAS cannot apply the adjoint of a row-major matrix to a reversed vector"});
  return call.vendor(gemm_entry<T>, CUBLAS_OP_N, CUBLAS_OP_C, 1, y.size(), x.size(), alpha, x, inc(x), a, ld(a), beta,
                     y, inc(y));
}
CUDAXX_INSTANTIATE_SDCZ(gemv);

template <class T>
Result<void> gbmv(Context& context, Scalar<T> alpha, BandInput<T> a, VectorView<const T> x, Scalar<T> beta,
                  VectorView<T> y) {
  const auto stored = a.view.layout() == Layout::column_major ? a.view : a.view.transposed();
  const auto [lower, upper] = stored.bandwidth();
  const auto lines =
      Access::make<MatrixView<const T>>(stored.data(), lower + upper + 1, stored.empty() ? 0 : stored.cols(),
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
  return call.vendor(entry, *flag, stored.rows(), stored.cols(), lower, upper, alpha, lines, ld(lines), x, inc(x), beta,
                     y, inc(y));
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
[[gnu::flatten]] Result<void> gemm(Context& context, Scalar<T> alpha, MatrixInput<T> a, MatrixInput<T> b,
                                   Scalar<T> beta, MatrixView<T> c) {
  const Call call = CUDAXX_TRY(
      Call::check("gemm", context, {in("alpha", alpha), in("a", a), in("b", b), in("beta", beta), out("c", c)}));
  CUDAXX_TRY(require_product("gemm", {"a", a}, {"b", b}, {"c", c}));
  if (c.empty()) return {};
  const auto op_a = CUDAXX_TRY(call.operation_on("a", a, c.layout()));
  const auto op_b = CUDAXX_TRY(call.operation_on("b", b, c.layout()));
  // To cuBLAS a row-major c is its transpose, which is the product of the transposes in the other order.
  const bool swapped = c.layout() == Layout::row_major;
  const MatrixInput<T>& left = swapped ? b : a;
  const MatrixInput<T>& right = swapped ? a : b;
  return call.vendor_steps_inline([&](cublasHandle_t handle) {
    return invoke(gemm_entry<T>, handle, swapped ? op_b : op_a, swapped ? op_a : op_b, as_stored(c).rows(),
                  as_stored(c).cols(), a.view.cols(), alpha, left, ld(left), right, ld(right), beta, c, ld(c));
  });
}
CUDAXX_INSTANTIATE_SDCZ(gemm);

}  // namespace cudaxx::cublas::detail
