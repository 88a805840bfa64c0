// Strided-batched gemv and gemm. They map layouts to flags as their unbatched forms do.

#include <cudaxx/cublas/batched.hpp>

#include "cublas/call.hpp"

namespace cudaxx::cublas::detail {
namespace {

template <Element T>
constexpr auto& gemm_batched_entry = pick<T>(api::cublasSgemmStridedBatched_64, api::cublasDgemmStridedBatched_64,
                                             api::cublasCgemmStridedBatched_64, api::cublasZgemmStridedBatched_64);

/// Widens the operand of a batch's first member to the whole batch.
template <class T>
Operand repeated(Operand first, std::int64_t count, std::int64_t batch_stride) {
  if (count == 0) first.bytes = {};
  if (first.bytes.empty() || batch_stride == 0) return first;
  const Pieces members{first.bytes, count, batch_stride * static_cast<std::int64_t>(sizeof(T))};
  const std::int64_t width = members[count - 1].end() - first.bytes.start;
  first.bytes = {first.bytes.start, width, width, 1};
  first.pieces = members;
  return first;
}

template <class Member>
Operand batch_in(const char* name, const BatchInput<Member>& batch) {
  return repeated<element_t<Member>>(in(name, batch.first), batch.count, batch.batch_stride);
}

template <class Member>
Result<void> require_count(const char* routine, const char* name, const BatchInput<Member>& input, const char* output,
                           std::int64_t count) {
  if (input.is_shared || input.count == count) return {};
  return cudaxx::detail::refusal(routine,
                                 {name, " is a batch of ", input.count, " but ", output, " is a batch of ", count});
}

/// Checks `product[i] = alpha * a[i] * right[i] + beta * product[i]`.
template <class T, class Right, class Product>
Result<Call> check_batches(const char* routine, Context& context, const Scalar<T>& alpha,
                           const BatchInput<MatrixInput<T>>& a, const char* right_name, const BatchInput<Right>& right,
                           const Scalar<T>& beta, const char* name, const Batch<Product>& product) {
  const Product first = Access::state(product);
  const Operand output = repeated<T>(out(name, first), product.count(), product.batch_stride());
  Call call = CUDAXX_TRY(Call::check(
      routine, context, {in("alpha", alpha), batch_in("a", a), batch_in(right_name, right), in("beta", beta), output}));
  CUDAXX_TRY(require_product(routine, {"a", a.first}, {right_name, right.first}, {name, first}));
  CUDAXX_TRY(require_count(routine, "a", a, name, product.count()));
  CUDAXX_TRY(require_count(routine, right_name, right, name, product.count()));
  if (output.pieces && overlap_each_other(*output.pieces)) {
    return cudaxx::detail::refusal(routine, {name, "'s members overlap each other"});
  }
  return call;
}

}  // namespace

template <class T>
Result<void> gemv_batched(Context& context, Scalar<T> alpha, BatchInput<MatrixInput<T>> as,
                          BatchInput<VectorView<const T>> xs, Scalar<T> beta, VectorBatch<T> ys) {
  const Call call = CUDAXX_TRY(check_batches("gemv_batched", context, alpha, as, "x", xs, beta, "y", ys));
  const MatrixInput<T> a = as.first;
  const VectorView<const T> x = xs.first;
  const VectorView<T> y = Access::state(ys);
  if (y.empty() || ys.count() == 0) return {};
  // Where cuBLAS's gemv falls short, gemm serves, with the vectors as matrices of one row.
  if (x.empty()) {
    return call.vendor(gemm_batched_entry<T>, CUBLAS_OP_N, CUBLAS_OP_N, 1, y.size(), 0, alpha, x, 1, 0, a, 1, 0, beta,
                       y, inc(ascending(y)), ys.batch_stride(), ys.count());
  }
  if (const auto flag = operation(a, Layout::column_major)) {
    const auto stored = as_stored(a.view);
    auto& entry = pick<T>(api::cublasSgemvStridedBatched_64, api::cublasDgemvStridedBatched_64,
                          api::cublasCgemvStridedBatched_64, api::cublasZgemvStridedBatched_64);
    return call.vendor(entry, *flag, stored.rows(), stored.cols(), alpha, a, ld(a), as.batch_stride, x, inc(x),
                       xs.batch_stride, beta, y, inc(y), ys.batch_stride(), ys.count());
  }
  if (inc(x) < 0 || inc(y) < 0) {
    return call.unsupported({"cuBLAS cannot apply the adjoint of a row-major matrix to a reversed vector"});
  }
  return call.vendor(gemm_batched_entry<T>, CUBLAS_OP_N, CUBLAS_OP_C, 1, y.size(), x.size(), alpha, x, inc(x),
                     xs.batch_stride, a, ld(a), as.batch_stride, beta, y, inc(y), ys.batch_stride(), ys.count());
}
CUDAXX_INSTANTIATE_SDCZ(gemv_batched);

template <class T>
Result<void> gemm_batched(Context& context, Scalar<T> alpha, BatchInput<MatrixInput<T>> as,
                          BatchInput<MatrixInput<T>> bs, Scalar<T> beta, MatrixBatch<T> cs) {
  const Call call = CUDAXX_TRY(check_batches("gemm_batched", context, alpha, as, "b", bs, beta, "c", cs));
  const MatrixView<T> c = Access::state(cs);
  if (c.empty() || cs.count() == 0) return {};
  const std::int64_t inner = as.first.view.cols();
  auto op_a = CUDAXX_TRY(call.operation_on("a", as.first, c.layout()));
  auto op_b = CUDAXX_TRY(call.operation_on("b", bs.first, c.layout()));
  if (c.layout() == Layout::row_major) {
    std::swap(as, bs);
    std::swap(op_a, op_b);
  }
  const auto stored = as_stored(c);
  return call.vendor(gemm_batched_entry<T>, op_a, op_b, stored.rows(), stored.cols(), inner, alpha, as.first,
                     ld(as.first), as.batch_stride, bs.first, ld(bs.first), bs.batch_stride, beta, c, ld(c),
                     cs.batch_stride(), cs.count());
}
CUDAXX_INSTANTIATE_SDCZ(gemm_batched);

}  // namespace cudaxx::cublas::detail
