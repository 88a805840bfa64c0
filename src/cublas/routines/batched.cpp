// Strided-batched gemv and gemm. They map layouts to flags as their unbatched forms do.
//
// A piece is the same part of every member.

#include <cudaxx/cublas/batched.hpp>

#include "cublas/call/batches.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/routines/scale_only.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// Checks `product[i] = alpha * a[i] * right[i] + beta * product[i]`.
template <class T, class Right, class Product>
Result<Call> check_batches(const char* routine, Context& context, Scalar<T>& alpha, const BatchInput<MatrixInput<T>>& a,
                           const char* right_name, const BatchInput<Right>& right, Scalar<T>& beta, const char* name,
                           const Batch<Product>& product) {
  const Product first = Access::state(product);
  const Operand output = batch_out(name, product);
  bring_to_one_side(context, alpha, beta);
  Call call = CUDAXX_TRY(Call::check(
      routine, context, {in("alpha", alpha), batch_in("a", a), batch_in(right_name, right), in("beta", beta), output}));
  CUDAXX_TRY(require_product(routine, {"a", a.first}, {right_name, right.first}, {name, first}));
  CUDAXX_TRY(require_count(routine, "a", a, name, product.count()));
  CUDAXX_TRY(require_count(routine, right_name, right, name, product.count()));
  CUDAXX_TRY(require_members_apart(routine, output));
  if (!first.empty()) CUDAXX_TRY(call.require_int_size(product.count()));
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
  const auto flag = operation(a, Layout::column_major);
  if (!flag && !x.empty() && (inc(x) < 0 || inc(y) < 0)) {
    return call.unsupported({"cuBLAS cannot apply the adjoint of a row-major matrix to a reversed vector"});
  }
  if (const std::int64_t terms = inner_size(alpha, x.size()); tries_own_products(call) && terms > 0) {
    const kernels::DenseProduct product{strided(a, as.batch_stride),
                                        strided(x, xs.batch_stride),
                                        output_for<T>(alpha, beta, strided(y, ys.batch_stride())),
                                        y.size(),
                                        1,
                                        terms,
                                        ys.count()};
    if (CUDAXX_TRY(try_dense_product(call, type_of<T>, product))) return {};
  }
  auto& entry = pick<T>(api::cublasSgemvStridedBatched_64, api::cublasDgemvStridedBatched_64,
                        api::cublasCgemvStridedBatched_64, api::cublasZgemvStridedBatched_64);
  const auto multiply = [&](const Piece& piece, auto part, auto u, auto v) -> Result<void> {
    const auto keep = piece.factor(beta);
    const auto stored = as_stored(part);
    if (flag && !u.empty()) {
      return piece.run(entry, *flag, stored.rows(), stored.cols(), alpha, part, ld(part), as.batch_stride, u, inc(u),
                       xs.batch_stride, keep, v, inc(v), ys.batch_stride(), ys.count());
    }
    // Where cuBLAS's gemv falls short, gemm serves, with the vectors as matrices of one row.
    if (u.empty()) {
      return piece.run(gemm_batched_entry<T>, CUBLAS_OP_N, CUBLAS_OP_N, 1, v.size(), 0, alpha, u, 1, 0, part, 1, 0,
                       keep, v, inc(ascending(v)), ys.batch_stride(), ys.count());
    }
    return piece.run(gemm_batched_entry<T>, CUBLAS_OP_N, CUBLAS_OP_C, 1, v.size(), u.size(), alpha, u, inc(u),
                     xs.batch_stride, part, ld(part), as.batch_stride, keep, v, inc(v), ys.batch_stride(), ys.count());
  };
  return in_pieces(call, Reach::members, multiply, reads(a.view, Axis::m, Axis::k), reads(x, Axis::k),
                   writes(y, Axis::m));
}
CUDAXX_INSTANTIATE_SDCZ(gemv_batched);

template <class T>
Result<void> gemm_batched(Context& context, Scalar<T> alpha, BatchInput<MatrixInput<T>> as,
                          BatchInput<MatrixInput<T>> bs, Scalar<T> beta, MatrixBatch<T> cs) {
  const Call call = CUDAXX_TRY(check_batches("gemm_batched", context, alpha, as, "b", bs, beta, "c", cs));
  const MatrixView<T> c = Access::state(cs);
  if (c.empty() || cs.count() == 0) return {};
  auto op_a = CUDAXX_TRY(call.operation_on("a", as.first, c.layout()));
  auto op_b = CUDAXX_TRY(call.operation_on("b", bs.first, c.layout()));
  if (const std::int64_t terms = inner_size(alpha, as.first.view.cols()); tries_dense_product(call) && terms > 0) {
    const kernels::DenseProduct product{strided(as.first, as.batch_stride),
                                        strided(bs.first, bs.batch_stride),
                                        output_for<T>(alpha, beta, strided(c, cs.batch_stride())),
                                        c.rows(),
                                        c.cols(),
                                        terms,
                                        cs.count()};
    if (CUDAXX_TRY(try_dense_product(call, type_of<T>, product))) return {};
  }
  if (c.layout() == Layout::row_major) {
    std::swap(as.batch_stride, bs.batch_stride);
    std::swap(op_a, op_b);
  }
  const auto multiply = [&](const Piece& piece, auto left, auto right, auto part) -> Result<void> {
    const std::int64_t inner = left.cols();
    if (c.layout() == Layout::row_major) std::swap(left, right);
    return piece.run(gemm_batched_entry<T>, op_a, op_b, as_stored(part).rows(), as_stored(part).cols(), inner, alpha,
                     left, ld(left), as.batch_stride, right, ld(right), bs.batch_stride, piece.factor(beta), part,
                     ld(part), cs.batch_stride(), cs.count());
  };
  return in_pieces(call, Reach::members, multiply, reads(as.first.view, Axis::m, Axis::k),
                   reads(bs.first.view, Axis::k, Axis::n), writes(c, Axis::m, Axis::n));
}
CUDAXX_INSTANTIATE_SDCZ(gemm_batched);

}  // namespace cudaxx::cublas::detail
