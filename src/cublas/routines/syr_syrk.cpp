// Updates of a symmetric or Hermitian matrix, of rank 1, 2, k and 2k.

#include <cudaxx/cublas/level2.hpp>

#include "cublas/call/layouts.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/run/run.hpp"

namespace cudaxx::cublas::detail {
namespace {

template <Element T>
constexpr auto& herk_entry =
    pick<T>(api::cublasSsyrk_v2_64, api::cublasDsyrk_v2_64, api::cublasCherk_v2_64, api::cublasZherk_v2_64);
template <Element T>
constexpr auto& her2k_entry =
    pick<T>(api::cublasSsyr2k_v2_64, api::cublasDsyr2k_v2_64, api::cublasCher2k_v2_64, api::cublasZher2k_v2_64);

/// The inner size with which cuBLAS reads nothing if `alpha` is 0.
std::int64_t inner_size(AnyScalar alpha, std::int64_t size) { return is_zero(alpha) ? 0 : size; }

/// Whether cuBLAS can read `a` in `layout` for an update of `c`. For a Hermitian one, to transpose is to conjugate.
template <class T>
bool can_update(const Structured<T>& c, const MatrixInput<T>& a, Layout layout) {
  return fits(a.view, layout) && (!is_complex_hermitian(c) || (layout == c.layout) != a.conjugated);
}

template <class T>
cublasOperation_t update_flag(const Structured<T>& c, Layout layout) {
  if (layout == Layout::column_major) return CUBLAS_OP_N;
  return is_complex_hermitian(c) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

template <Element T>
Result<void> run_rank_1(const Piece& piece, Scalar<Real<T>> alpha, const Strided& x, const Structured<T>& a,
                        const Strided& lines) {
  if (is_seen_conjugated(a)) {  // With x as a row, the conjugate of the update is adjoint(x) * x.
    const auto one = piece.one(lines.type);
    return piece.run(herk_entry<T>, fill_flag(a), CUBLAS_OP_C, a.order, inner_size(alpha, 1), alpha, x, inc(x), one,
                     lines, ld(lines));
  }
  if (a.storage == Storage::packed) {
    auto& entry = pick<T>(api::cublasSspr_v2_64, api::cublasDspr_v2_64, api::cublasChpr_v2_64, api::cublasZhpr_v2_64);
    return piece.run(entry, fill_flag(a), a.order, alpha, x, inc(x), lines);
  }
  auto& entry = pick<T>(api::cublasSsyr_v2_64, api::cublasDsyr_v2_64, api::cublasCher_v2_64, api::cublasZher_v2_64);
  return piece.run(entry, fill_flag(a), a.order, alpha, x, inc(x), lines, ld(lines));
}

template <Element T>
Result<void> run_rank_2(const Piece& piece, Scalar<T> alpha, const Strided& x, const Strided& y, const Structured<T>& a,
                        const Strided& lines) {
  if (is_seen_conjugated(a)) {  // As for rank 1; the conjugate also exchanges x and y.
    const auto one = piece.one(lines.type);
    return piece.run(her2k_entry<T>, fill_flag(a), CUBLAS_OP_C, a.order, inner_size(alpha, 1), alpha, y, inc(y), x,
                     inc(x), one, lines, ld(lines));
  }
  if (a.storage == Storage::packed) {
    auto& entry =
        pick<T>(api::cublasSspr2_v2_64, api::cublasDspr2_v2_64, api::cublasChpr2_v2_64, api::cublasZhpr2_v2_64);
    return piece.run(entry, fill_flag(a), a.order, alpha, x, inc(x), y, inc(y), lines);
  }
  auto& entry =
      a.structure == Structure::hermitian
          ? pick<T>(api::cublasSsyr2_v2_64, api::cublasDsyr2_v2_64, api::cublasCher2_v2_64, api::cublasZher2_v2_64)
          : pick<T>(api::cublasSsyr2_v2_64, api::cublasDsyr2_v2_64, api::cublasCsyr2_v2_64, api::cublasZsyr2_v2_64);
  return piece.run(entry, fill_flag(a), a.order, alpha, x, inc(x), y, inc(y), lines, ld(lines));
}

template <Element T>
kernels::RankOne rank_1_problem(AnyScalar alpha, const Strided& x, const Strided& y, const Structured<T>& a) {
  const bool is_hermitian = is_complex_hermitian(a);
  return rank_one_update(banded(a), a.layout, factor_for(x.type, alpha), x, conjugated_if(is_hermitian, y),
                         is_hermitian);
}

/// `layout` is one in which cuBLAS can read `a` and `b`, as some of the own ways need.
template <Element T>
kernels::DenseProduct rank_k_problem(AnyScalar alpha, const Strided& a, const Strided& b, Layout layout, AnyScalar beta,
                                     const Structured<T>& c) {
  kernels::Output output = output_for(alpha, beta, square_of(c));
  output.part = c.triangle == Triangle::lower ? kernels::Written::lower : kernels::Written::upper;
  output.has_real_diagonal = is_complex_hermitian(c);
  return {in_layout(a, layout), conjugated_if(is_complex_hermitian(c), in_layout(b, layout).transposed()), output};
}

template <class T, class Factor, class Entry>
Result<void> rank_k(const char* routine, Context& context, Entry& entry, Scalar<Factor> alpha, MatrixInput<T> a,
                    Scalar<Factor> beta, const Structured<T>& c) {
  bring_to_one_side(context, alpha, beta);
  const Call call =
      CUDAXX_TRY(Call::check(routine, context, in("alpha", alpha), in("a", a), in("beta", beta), out("c", c)));
  if (a.view.rows() != c.order) return mismatch(routine, {"a", a}, shape("c", c));
  if (c.order == 0) return {};
  const auto layout = find_layout(a.view.layout(), [&](Layout l) { return can_update(c, a, l); });
  if (!layout) return call.unsupported({"cuBLAS needs a to be a matrix in c's layout, or the adjoint of one"});
  const auto update = [&](const Piece& piece, const Strided& terms, const Strided& sum) -> Result<void> {
    return piece.run(entry, fill_flag(c), update_flag(c, *layout), c.order, inner_size(alpha, terms.cols), alpha, terms,
                     ld(terms, *layout), piece.factor(beta.address(), AnyScalar(beta).type), sum, ld(sum));
  };
  return run(call, rank_k_problem(alpha, a, a, *layout, beta, c), [&] {
    return in_pieces(call, Reach::lines, update, reads(a.view, Axis::whole, Axis::k), writes(storage_of(c)));
  });
}

template <class T, class Beta, class Entry>
Result<void> rank_2k(const char* routine, Context& context, Entry& entry, Scalar<T> alpha, MatrixInput<T> a,
                     MatrixInput<T> b, Scalar<Beta> beta, const Structured<T>& c) {
  bring_to_one_side(context, alpha, beta);
  const Call call = CUDAXX_TRY(
      Call::check(routine, context, in("alpha", alpha), in("a", a), in("b", b), in("beta", beta), out("c", c)));
  CUDAXX_TRY(require_same_shape(routine, {"a", a}, {"b", b}));
  if (a.view.rows() != c.order) return mismatch(routine, {"a", a}, shape("c", c));
  if (c.order == 0) return {};
  const auto layout =
      find_layout(a.view.layout(), [&](Layout l) { return can_update(c, a, l) && can_update(c, b, l); });
  if (!layout) {
    return call.unsupported({"cuBLAS needs a and b ", is_complex_hermitian(c)
                                                          ? "to be matrices in c's layout, or both the adjoints of such"
                                                          : "in one layout"});
  }
  const kernels::MirroredProduct problem{rank_k_problem(alpha, a, b, *layout, beta, c)};
  if (is_seen_conjugated(c)) std::swap(a, b);  // Conjugating the sum moves alpha to the other term.
  const auto update = [&](const Piece& piece, const Strided& left, const Strided& right,
                          const Strided& sum) -> Result<void> {
    return piece.run(entry, fill_flag(c), update_flag(c, *layout), c.order, inner_size(alpha, left.cols), alpha, left,
                     ld(left, *layout), right, ld(right, *layout), piece.factor(beta.address(), AnyScalar(beta).type),
                     sum, ld(sum));
  };
  return run(call, problem, [&] {
    return in_pieces(call, Reach::padded_lines, update, reads(a.view, Axis::whole, Axis::k),
                     reads(b.view, Axis::whole, Axis::k), writes(storage_of(c)));
  });
}

}  // namespace

template <class T>
Result<void> syr(Context& context, Scalar<T> alpha, VectorView<const T> x, const Structured<T>& a) {
  const Call call = CUDAXX_TRY(Call::check("syr", context, in("alpha", alpha), in("x", x), out("a", a)));
  CUDAXX_TRY(require_product("syr", shape("a", a), {"x", x}, {"x", x}));
  if (x.empty()) return {};
  auto& entry = pick<T>(api::cublasSsyr_v2_64, api::cublasDsyr_v2_64, api::cublasCsyr_v2_64, api::cublasZsyr_v2_64);
  const auto update = [&](const Piece& piece, const Strided& u, const Strided& sum) {
    return piece.run(entry, fill_flag(a), a.order, alpha, u, inc(u), sum, ld(sum));
  };
  return run(call, rank_1_problem(alpha, x, x, a),
             [&] { return in_pieces(call, Reach::lines, update, reads(x), writes(storage_of(a))); });
}
CUDAXX_INSTANTIATE_SDCZ(syr);

template <class T>
Result<void> add_rank_1(const char* routine, Context& context, Scalar<Real<T>> alpha, VectorView<const T> x,
                        const Structured<T>& a) {
  const Call call = CUDAXX_TRY(Call::check(routine, context, in("alpha", alpha), in("x", x), out("a", a)));
  CUDAXX_TRY(require_product(routine, shape("a", a), {"x", x}, {"x", x}));
  if (x.empty()) return {};
  if (is_seen_conjugated(a)) CUDAXX_TRY(require_level3_can_serve(call, a.storage, x));
  const auto update = [&](const Piece& piece, const Strided& u, const Strided& sum) {
    return run_rank_1<T>(piece, alpha, u, a, sum);
  };
  return run(call, rank_1_problem(alpha, x, x, a),
             [&] { return in_pieces(call, Reach::lines, update, reads(x), writes(storage_of(a))); });
}
CUDAXX_INSTANTIATE_SDCZ(add_rank_1);

template <class T>
Result<void> add_rank_2(const char* routine, Context& context, Scalar<T> alpha, VectorView<const T> x,
                        VectorView<const T> y, const Structured<T>& a) {
  const Call call = CUDAXX_TRY(Call::check(routine, context, in("alpha", alpha), in("x", x), in("y", y), out("a", a)));
  CUDAXX_TRY(require_product(routine, shape("a", a), {"x", x}, {"y", y}));
  if (x.empty()) return {};
  if (is_seen_conjugated(a)) CUDAXX_TRY(require_level3_can_serve(call, a.storage, x, y));
  const auto update = [&](const Piece& piece, const Strided& u, const Strided& v, const Strided& sum) {
    return run_rank_2(piece, alpha, u, v, a, sum);
  };
  kernels::RankOne problem = rank_1_problem(alpha, x, y, a);
  problem.is_mirrored = true;
  return run(call, problem,
             [&] { return in_pieces(call, Reach::padded_lines, update, reads(x), reads(y), writes(storage_of(a))); });
}
CUDAXX_INSTANTIATE_SDCZ(add_rank_2);

template <class T>
Result<void> syrk(Context& context, Scalar<T> alpha, MatrixView<const T> a, Scalar<T> beta, const Structured<T>& c) {
  auto& entry = pick<T>(api::cublasSsyrk_v2_64, api::cublasDsyrk_v2_64, api::cublasCsyrk_v2_64, api::cublasZsyrk_v2_64);
  return rank_k<T>("syrk", context, entry, alpha, a, beta, c);
}
CUDAXX_INSTANTIATE_SDCZ(syrk);

template <class T>
Result<void> herk(Context& context, Scalar<Real<T>> alpha, MatrixInput<T> a, Scalar<Real<T>> beta,
                  const Structured<T>& c) {
  return rank_k<T>("herk", context, herk_entry<T>, alpha, a, beta, c);
}
CUDAXX_INSTANTIATE_SDCZ(herk);

template <class T>
Result<void> syr2k(Context& context, Scalar<T> alpha, MatrixView<const T> a, MatrixView<const T> b, Scalar<T> beta,
                   const Structured<T>& c) {
  auto& entry =
      pick<T>(api::cublasSsyr2k_v2_64, api::cublasDsyr2k_v2_64, api::cublasCsyr2k_v2_64, api::cublasZsyr2k_v2_64);
  return rank_2k<T>("syr2k", context, entry, alpha, a, b, beta, c);
}
CUDAXX_INSTANTIATE_SDCZ(syr2k);

template <class T>
Result<void> her2k(Context& context, Scalar<T> alpha, MatrixInput<T> a, MatrixInput<T> b, Scalar<Real<T>> beta,
                   const Structured<T>& c) {
  return rank_2k<T>("her2k", context, her2k_entry<T>, alpha, a, b, beta, c);
}
CUDAXX_INSTANTIATE_SDCZ(her2k);

}  // namespace cudaxx::cublas::detail
