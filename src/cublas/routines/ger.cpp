// ger and gerc.

#include <cudaxx/cublas/level2.hpp>

#include "cublas/call/layouts.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/run/run.hpp"

namespace cudaxx::cublas::detail {
namespace {

template <Element T>
Result<void> outer_product(const char* routine, Context& context, bool conjugates, Scalar<T> alpha,
                           VectorView<const T> x, VectorView<const T> y, MatrixView<T> a) {
  const Call call = CUDAXX_TRY(Call::check(routine, context, in("alpha", alpha), in("x", x), in("y", y), out("a", a)));
  CUDAXX_TRY(require_product(routine, {"a", a}, {"y", y}, {"x", x}));
  if (a.empty()) return {};
  const bool conjugates_x = conjugates && a.layout() == Layout::row_major;  // which only gemm can do
  if (conjugates_x) CUDAXX_TRY(require_level3_can_serve(call, Storage::dense, x, y));
  const Strided stored = a.layout() == Layout::column_major ? a : a.transposed();
  const auto problem = rank_one_update(banded(a.data(), stored.rows, stored.cols, {stored.rows, stored.cols}, ld(a)),
                                       a.layout(), factor_for(data_type_of<T>, alpha), x, conjugated_if(conjugates, y));
  auto& entry =
      conjugates
          ? pick<T>(api::cublasSger_v2_64, api::cublasDger_v2_64, api::cublasCgerc_v2_64, api::cublasZgerc_v2_64)
          : pick<T>(api::cublasSger_v2_64, api::cublasDger_v2_64, api::cublasCgeru_v2_64, api::cublasZgeru_v2_64);
  const auto update = [&](const Piece& piece, const Strided& u, const Strided& v, const Strided& part) {
    if (!conjugates_x) return piece.run(entry, u.rows, v.rows, alpha, u, inc(u), v, inc(v), part, ld(part));
    auto& gemm =
        pick<T>(api::cublasSgemm_v2_64, api::cublasDgemm_v2_64, api::cublasCgemm_v2_64, api::cublasZgemm_v2_64);
    return piece.run(gemm, CUBLAS_OP_C, CUBLAS_OP_N, u.rows, v.rows, 1, alpha, u, inc(u), v, inc(v),
                     piece.one(part.type), part, ld(part));
  };
  return run(call, problem, [&] {
    return in_pieces(call, Reach::lines, update, reads(problem.x, Axis::m), reads(problem.y, Axis::n),
                     writes(stored, Axis::m, Axis::n));
  });
}

}  // namespace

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

}  // namespace cudaxx::cublas::detail
