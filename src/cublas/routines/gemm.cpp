// gemm in the four types of BLAS.

#include <cudaxx/cublas/level3.hpp>

#include "cublas/kernels/products/launch.hpp"
#include "cublas/routines/scale_only.hpp"

namespace cudaxx::cublas::detail {

template <class T>
Result<void> gemm(Context& context, Scalar<T> alpha, MatrixInput<T> a, MatrixInput<T> b, Scalar<T> beta,
                  MatrixView<T> c) {
  bring_to_one_side(context, alpha, beta);
  const Call call = CUDAXX_TRY(
      Call::check("gemm", context, {in("alpha", alpha), in("a", a), in("b", b), in("beta", beta), out("c", c)}));
  CUDAXX_TRY(require_product("gemm", {"a", a}, {"b", b}, {"c", c}));
  if (c.empty()) return {};
  auto op_a = CUDAXX_TRY(call.operation_on("a", a, c.layout()));
  auto op_b = CUDAXX_TRY(call.operation_on("b", b, c.layout()));
  if (const std::int64_t terms = inner_size(alpha, a.view.cols()); tries_dense_product(call) && terms > 0) {
    const kernels::DenseProduct product{strided(a), strided(b), output_for<T>(alpha, beta, strided(c)),
                                        c.rows(),   c.cols(),   terms};
    if (CUDAXX_TRY(try_dense_product(call, type_of<T>, product))) return {};
  }
  // To cuBLAS a row-major c is its transpose, which is the product of the transposes in the other order.
  if (c.layout() == Layout::row_major) std::swap(op_a, op_b);
  const auto multiply = [&](const Piece& piece, auto left, auto right, auto part) -> Result<void> {
    const std::int64_t inner = left.cols();
    if (c.layout() == Layout::row_major) std::swap(left, right);
    return piece.run(gemm_entry<T>, op_a, op_b, as_stored(part).rows(), as_stored(part).cols(), inner, alpha, left,
                     ld(left), right, ld(right), piece.factor(beta), part, ld(part));
  };
  return in_pieces(call, Reach::lines, multiply, reads(a.view, Axis::m, Axis::k), reads(b.view, Axis::k, Axis::n),
                   writes(c, Axis::m, Axis::n));
}
CUDAXX_INSTANTIATE_SDCZ(gemm);

}  // namespace cudaxx::cublas::detail
