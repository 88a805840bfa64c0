// cuBLAS's two elementwise matrix routines: geam and dgmm.

#include "cublas/layouts.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// How cuBLAS reads one term of a sum.
struct Term {
  cublasOperation_t op;
  std::int64_t leading_dimension;
};

template <class T>
Result<Term> term_of(const Call& call, const char* name, const MatrixInput<T>& a, MatrixView<T> c) {
  if (!a.conjugated && fits(a.view, c.layout())) return Term{CUBLAS_OP_N, ld(a.view, c.layout())};
  // The same single line, conjugated, passes for the same view; but cuBLAS works in place only without a flag.
  if (a.view.data() == c.data()) return cudaxx::detail::refusal(call.routine(), {"c overlaps ", name});
  return Term{CUDAXX_TRY(call.operation_on(name, a, c.layout())), ld(a)};
}

}  // namespace

template <class T>
Result<void> geam(Context& context, Scalar<T> alpha, MatrixInput<T> a, Scalar<T> beta, MatrixInput<T> b,
                  MatrixView<T> c) {
  const Call call = CUDAXX_TRY(Call::check(
      "geam", context, {in("alpha", alpha), in("a", a), in("beta", beta), in("b", b), out_elementwise("c", c)}));
  CUDAXX_TRY(require_same_shape("geam", {"a", a}, {"c", c}));
  CUDAXX_TRY(require_same_shape("geam", {"b", b}, {"c", c}));
  if (c.empty()) return {};
  const auto [op_a, lda] = CUDAXX_TRY(term_of(call, "a", a, c));
  const auto [op_b, ldb] = CUDAXX_TRY(term_of(call, "b", b, c));
  const auto [m, n] = Extents(c, c.layout());
  auto& entry = pick<T>(api::cublasSgeam_64, api::cublasDgeam_64, api::cublasCgeam_64, api::cublasZgeam_64);
  return call.vendor(entry, op_a, op_b, m, n, alpha, a, lda, beta, b, ldb, c, ld(c));
}
CUDAXX_INSTANTIATE_SDCZ(geam);

template <class T>
Result<void> dgmm(Context& context, Side side, VectorView<const T> d, MatrixView<const T> a, MatrixView<T> c) {
  CUDAXX_TRY(Call::check("dgmm", context, {in("d", d), out("c", c)}));  // Only a may be c itself.
  const Call call = CUDAXX_TRY(Call::check("dgmm", context, {in("a", a), out_elementwise("c", c)}));
  if (d.size() != (side == Side::left ? a.rows() : a.cols())) return mismatch("dgmm", {"d", d}, {"a", a});
  CUDAXX_TRY(require_same_shape("dgmm", {"a", a}, {"c", c}));
  if (c.empty()) return {};
  const auto layout = find_layout(c.layout(), [&](Layout l) { return fits(a, l) && fits(c, l); });
  if (!layout) return call.unsupported({"cuBLAS needs a and c in one layout"});
  const auto [m, n] = Extents(c, *layout);
  auto& entry = pick<T>(api::cublasSdgmm_64, api::cublasDdgmm_64, api::cublasCdgmm_64, api::cublasZdgmm_64);
  return call.vendor(entry, side_flag(side, *layout), m, n, a, ld(a, *layout), d, inc(d), c, ld(c, *layout));
}
CUDAXX_INSTANTIATE_SDCZ(dgmm);

}  // namespace cudaxx::cublas::detail
