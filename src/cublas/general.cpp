// The products of general dense matrices: gemv and gemm.

#include <cudaxx/cublas/level2.hpp>
#include <cudaxx/cublas/level3.hpp>

#include "cublas/call.hpp"

namespace cudaxx::cublas::detail {
namespace {

template <Element T>
constexpr auto& gemm_entry =
    pick<T>(api::cublasSgemm_v2_64, api::cublasDgemm_v2_64, api::cublasCgemm_v2_64, api::cublasZgemm_v2_64);

}  // namespace

template <Element T>
Result<void> gemv(Context& context, Scalar<T> alpha, MatrixInput<T> a, VectorView<const T> x, Scalar<T> beta,
                  VectorView<T> y) {
  const Call call = CUDAXX_TRY(
      Call::check("gemv", context, {in("alpha", alpha), in("a", a), in("x", x), in("beta", beta), out("y", y)}));
  CUDAXX_TRY(require_product("gemv", {"a", a}, {"x", x}, {"y", y}));
  if (y.empty()) return {};
  // Where cuBLAS's gemv falls short, gemm serves, with the vectors as matrices of one row.
  if (x.empty()) {  // gemv would leave y unscaled
    return call.vendor(gemm_entry<T>, CUBLAS_OP_N, CUBLAS_OP_N, 1, y.size(), 0, alpha, x, 1, a, 1, beta, y,
                       inc(ascending(y)));
  }
  if (const auto flag = operation(a, Layout::column_major)) {
    const auto stored = as_stored(a.view);
    auto& entry =
        pick<T>(api::cublasSgemv_v2_64, api::cublasDgemv_v2_64, api::cublasCgemv_v2_64, api::cublasZgemv_v2_64);
    return call.vendor(entry, *flag, stored.rows(), stored.cols(), alpha, a, ld(a), x, inc(x), beta, y, inc(y));
  }
  if (inc(x) < 0 || inc(y) < 0)
    return call.unsupported({"cuBLAS cannot apply the adjoint of a row-major matrix to a reversed vector"});
  return call.vendor(gemm_entry<T>, CUBLAS_OP_N, CUBLAS_OP_C, 1, y.size(), x.size(), alpha, x, inc(x), a, ld(a), beta,
                     y, inc(y));
}
CUDAXX_INSTANTIATE_SDCZ(gemv);

template <Element T>
Result<void> gemm(Context& context, Scalar<T> alpha, MatrixInput<T> a, MatrixInput<T> b, Scalar<T> beta,
                  MatrixView<T> c) {
  const Call call = CUDAXX_TRY(
      Call::check("gemm", context, {in("alpha", alpha), in("a", a), in("b", b), in("beta", beta), out("c", c)}));
  CUDAXX_TRY(require_product("gemm", {"a", a}, {"b", b}, {"c", c}));
  if (c.empty()) return {};
  const auto op_a = CUDAXX_TRY(call.operation_on("a", a, c.layout()));
  const auto op_b = CUDAXX_TRY(call.operation_on("b", b, c.layout()));
  const std::int64_t inner = a.view.cols();
  if (c.layout() == Layout::column_major) {
    return call.vendor(gemm_entry<T>, op_a, op_b, c.rows(), c.cols(), inner, alpha, a, ld(a), b, ld(b), beta, c, ld(c));
  }
  // To cuBLAS a row-major c is its transpose, which is the product of the transposes in the other order.
  return call.vendor(gemm_entry<T>, op_b, op_a, c.cols(), c.rows(), inner, alpha, b, ld(b), a, ld(a), beta, c, ld(c));
}
CUDAXX_INSTANTIATE_SDCZ(gemm);

}  // namespace cudaxx::cublas::detail
