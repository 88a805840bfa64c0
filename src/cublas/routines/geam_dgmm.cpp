// cuBLAS's two elementwise matrix routines: geam and dgmm.

#include "cublas/call/describe.hpp"
#include "cublas/call/layouts.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/run/run.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// The flag with which cuBLAS reads one term of the sum.
template <class T>
Result<cublasOperation_t> term_flag(const Call& call, const char* name, const MatrixInput<T>& a, MatrixView<T> c) {
  if (!a.conjugated && fits(a.view, c.layout())) return CUBLAS_OP_N;
  // The same single line, conjugated, passes for the same view; but cuBLAS works in place only without a flag.
  if (a.view.data() == c.data()) return cudaxx::detail::refusal(call.routine(), {"c overlaps ", name});
  return call.operation_on(name, a, c.layout());
}

}  // namespace

template <class T>
Result<void> geam(Context& context, Scalar<T> alpha, MatrixInput<T> a, Scalar<T> beta, MatrixInput<T> b,
                  MatrixView<T> c) {
  bring_to_one_side(context, alpha, beta);
  const Call call = CUDAXX_TRY(Call::check("geam", context, in("alpha", alpha), in("a", a), in("beta", beta),
                                           in("b", b), out_elementwise("c", c)));
  CUDAXX_TRY(require_same_shape("geam", {"a", a}, {"c", c}));
  CUDAXX_TRY(require_same_shape("geam", {"b", b}, {"c", c}));
  if (c.empty()) return {};
  const auto op_a = CUDAXX_TRY(term_flag(call, "a", a, c));
  const auto op_b = CUDAXX_TRY(term_flag(call, "b", b, c));
  auto& entry = pick<T>(api::cublasSgeam_64, api::cublasDgeam_64, api::cublasCgeam_64, api::cublasZgeam_64);
  const auto add = [&](const Piece& piece, const Strided& first, const Strided& second, const Strided& sum) {
    const auto ld_of = [&](const Strided& term, auto op) {
      return op == CUBLAS_OP_N ? ld(term, c.layout()) : ld(term);
    };
    const auto [m, n] = Extents(sum, c.layout());
    return piece.run(entry, op_a, op_b, m, n, alpha, first, ld_of(first, op_a), beta, second, ld_of(second, op_b), sum,
                     ld(sum));
  };
  return run(call, kernels::Combination{a, b, output_for(alpha, beta, c)}, [&] {
    return in_pieces(call, Reach::lines, add, reads(a.view, Axis::m, Axis::n), reads(b.view, Axis::m, Axis::n),
                     writes(c, Axis::m, Axis::n));
  });
}
CUDAXX_INSTANTIATE_SDCZ(geam);

template <class T>
Result<void> dgmm(Context& context, Side side, VectorView<const T> d, MatrixView<const T> a, MatrixView<T> c) {
  const Call call = CUDAXX_TRY(Call::check("dgmm", context, in("d", d), in("a", a), out_elementwise("c", c)));
  CUDAXX_TRY(require_apart("dgmm", out("c", c), in("d", d)));  // Only a may be c itself.
  if (d.size() != (side == Side::left ? a.rows() : a.cols())) return mismatch("dgmm", {"d", d}, {"a", a});
  CUDAXX_TRY(require_same_shape("dgmm", {"a", a}, {"c", c}));
  if (c.empty()) return {};
  const auto layout = find_layout(c.layout(), [&](Layout l) { return fits(a, l) && fits(c, l); });
  if (!layout) return call.unsupported({"cuBLAS needs a and c in one layout"});
  auto& entry = pick<T>(api::cublasSdgmm_64, api::cublasDdgmm_64, api::cublasCdgmm_64, api::cublasZdgmm_64);
  const auto scale = [&](const Piece& piece, const Strided& factors, const Strided& from, const Strided& to) {
    const auto [m, n] = Extents(to, *layout);
    return piece.run(entry, side_flag(side, *layout), m, n, from, ld(from, *layout), factors, inc(factors), to,
                     ld(to, *layout));
  };
  Strided spread = d;
  spread.col_step = 0;
  return run(call, kernels::Combination{a, side == Side::left ? spread : spread.transposed(), plain_output(c), true},
             [&] {
               return in_pieces(call, Reach::lines, scale, reads(d, side == Side::left ? Axis::m : Axis::n),
                                reads(a, Axis::m, Axis::n), writes(c, Axis::m, Axis::n));
             });
}
CUDAXX_INSTANTIATE_SDCZ(dgmm);

}  // namespace cudaxx::cublas::detail
