// ger and gerc.

#include <cudaxx/cublas/level2.hpp>

#include "cublas/call/structured.hpp"
#include "cublas/kernels/products/launch.hpp"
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
  if (conjugates_x) CUDAXX_TRY(require_level3_can_serve(call, Storage::dense, x, y));
  if (const auto stored = as_stored(a); tries_own_products(call)) {
    const auto matrix = banded(a.data(), stored.rows(), stored.cols(), {stored.rows(), stored.cols()}, ld(a));
    const auto update =
        rank_one_update(matrix, a.layout(), factor_for<T>(alpha), strided(x), conjugated_if(conjugates, strided(y)));
    if (CUDAXX_TRY(try_rank_one(call, type_of<T>, update))) return {};
  }
  if (a.layout() == Layout::row_major) std::swap(x, y);
  auto& entry =
      conjugates
          ? pick<T>(api::cublasSger_v2_64, api::cublasDger_v2_64, api::cublasCgerc_v2_64, api::cublasZgerc_v2_64)
          : pick<T>(api::cublasSger_v2_64, api::cublasDger_v2_64, api::cublasCgeru_v2_64, api::cublasZgeru_v2_64);
  const auto update = [&](const Piece& piece, auto u, auto v, auto part) -> Result<void> {
    if (!conjugates_x) return piece.run(entry, u.size(), v.size(), alpha, u, inc(u), v, inc(v), part, ld(part));
    const auto one = piece.one<T>(alpha.mode());
    return piece.run(gemm_entry<T>, CUBLAS_OP_C, CUBLAS_OP_N, u.size(), v.size(), 1, alpha, u, inc(u), v, inc(v), one,
                     part, ld(part));
  };
  return in_pieces(call, Reach::lines, update, reads(x, Axis::m), reads(y, Axis::n),
                   writes(as_stored(a), Axis::m, Axis::n));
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
