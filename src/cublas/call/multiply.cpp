#include "cublas/call/multiply.hpp"

#include "core/rounding.hpp"
#include "cublas/call/device_factors.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// One piece of a product, with the addresses of its factors.
struct Terms {
  const Strided& a;
  const Strided& b;
  const Strided& c;
  const void* alpha;
  const void* beta;
};

/// To cuBLAS a row-major c is its transpose, which is the product of the transposes in the other order.
Terms as_cublas_sees(const Terms& terms) {
  return terms.c.by_columns() ? terms : Terms{terms.b, terms.a, terms.c, terms.alpha, terms.beta};
}

template <Element T>
Result<void> run_gemm(const Piece& piece, const Terms& terms) {
  const auto [a, b, c, alpha, beta] = as_cublas_sees(terms);
  const cublasOperation_t op_a = *operation(a, c.layout);
  const cublasOperation_t op_b = *operation(b, c.layout);
  if (c.members == 1) {
    auto& entry =
        pick<T>(api::cublasSgemm_v2_64, api::cublasDgemm_v2_64, api::cublasCgemm_v2_64, api::cublasZgemm_v2_64);
    return piece.run(entry, op_a, op_b, c.width(), c.lines(), terms.a.cols, alpha, a, ld(a), b, ld(b), beta, c, ld(c));
  }
  auto& entry = pick<T>(api::cublasSgemmStridedBatched_64, api::cublasDgemmStridedBatched_64,
                        api::cublasCgemmStridedBatched_64, api::cublasZgemmStridedBatched_64);
  return piece.run(entry, op_a, op_b, c.width(), c.lines(), terms.a.cols, alpha, a, ld(a), a.member_step, b, ld(b),
                   b.member_step, beta, c, ld(c), c.member_step, c.members);
}

template <Element T>
Result<void> run_gemv(const Piece& piece, const Terms& terms, cublasOperation_t op) {
  const auto& [a, x, y, alpha, beta] = terms;
  if (y.members == 1) {
    auto& entry =
        pick<T>(api::cublasSgemv_v2_64, api::cublasDgemv_v2_64, api::cublasCgemv_v2_64, api::cublasZgemv_v2_64);
    return piece.run(entry, op, a.width(), a.lines(), alpha, a, ld(a), x, inc(x), beta, y, inc(y));
  }
  auto& entry = pick<T>(api::cublasSgemvStridedBatched_64, api::cublasDgemvStridedBatched_64,
                        api::cublasCgemvStridedBatched_64, api::cublasZgemvStridedBatched_64);
  return piece.run(entry, op, a.width(), a.lines(), alpha, a, ld(a), a.member_step, x, inc(x), x.member_step, beta, y,
                   inc(y), y.member_step, y.members);
}

/// Narrow inputs, and wide sums.
Result<void> run_mixed(const Piece& piece, const Terms& terms, std::int64_t inner) {
  const Terms seen = as_cublas_sees(terms);
  const auto& [a, b, c, alpha, beta] = seen;
  const auto address = [](const Strided& input) { return input.empty() ? nullptr : input.data; };
  // The leading dimension of a single line is free, so it is made to suit `int8_t`.
  const std::int64_t unit = a.type == DataType::i8 ? int8_alignment : 1;
  const std::int64_t lda = cudaxx::detail::round_up(ld(a), unit);
  const std::int64_t ldb = cudaxx::detail::round_up(ld(b), unit);
  const cublasComputeType_t compute = c.type == DataType::i32 ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F;
  if (c.members == 1) {
    return api::cublasGemmEx_64(piece.handle, *operation(a, c.layout), *operation(b, c.layout), c.width(), c.lines(),
                                inner, alpha, address(a), c_type(a.type), lda, address(b), c_type(b.type), ldb, beta,
                                c.data, c_type(c.type), ld(c), compute, CUBLAS_GEMM_DEFAULT);
  }
  return api::cublasGemmStridedBatchedEx_64(
      piece.handle, *operation(a, c.layout), *operation(b, c.layout), c.width(), c.lines(), inner, alpha, address(a),
      c_type(a.type), lda, a.member_step, address(b), c_type(b.type), ldb, b.member_step, beta, c.data, c_type(c.type),
      ld(c), c.member_step, c.members, compute, CUBLAS_GEMM_DEFAULT);
}

/// Left to itself, cuBLAS may split a long sum and add the parts in a 16-bit result's own type.
template <class Body>
Result<void> with_wide_sums(cublasHandle_t handle, const Body& body) {
  cublasMath_t resting{};
  CUDAXX_TRY(api::cublasGetMathMode(handle, &resting));
  CUDAXX_TRY(api::cublasSetMathMode(
      handle, static_cast<cublasMath_t>(resting | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)));
  return cudaxx::detail::finally(body, [&] { return api::cublasSetMathMode(handle, resting); });
}

/// A contiguous vector as a column-major matrix, for which cuBLAS has faster kernels.
Strided as_matrix_operand(Strided x) {
  if (!x.is_vector || inc(x) != 1) return x;
  x.layout = Layout::column_major;
  x.set_pitch(x.rows);
  return x;
}

Reach reach_of(const kernels::DenseProduct& product) { return product.members() == 1 ? Reach::lines : Reach::members; }

[[gnu::noinline, gnu::flatten]] Result<void> multiply_mixed(const Call& call, const kernels::DenseProduct& product) {
  // Unlike the plain gemm, this one would let the inputs' NaNs through an alpha of 0.
  const std::int64_t inner = product.c.alpha.is_host_zero ? 0 : product.terms();
  const kernels::Output& output = product.c;
  const bool moves_factors =
      inner > 0 && rounds_before_adding(output.place.element_size, call.mode(), output.beta.address());
  const auto multiply = [&](const Piece& piece, const Strided& a, const Strided& b, const Strided& c) {
    const auto enqueue = [&]() -> Result<void> {
      if (!moves_factors) return run_mixed(piece, {a, b, c, output.alpha.address(), output.beta.address()}, inner);
      const void* const alpha = CUDAXX_TRY(factor_on_device(call, output.alpha.address()));
      return run_mixed(piece, {a, b, c, alpha, piece.one(DataType::f32)}, inner);
    };
    return c.element_size == 2 ? with_wide_sums(piece.handle, enqueue) : enqueue();
  };
  // The sums stay whole, so that each is rounded once.
  return in_pieces(moves_factors ? call.in_mode(PointerMode::device) : call, reach_of(product), multiply,
                   reads(product.a, Axis::m, Axis::whole), reads(as_matrix_operand(product.b), Axis::whole, Axis::n),
                   writes(as_matrix_operand(product.c.place), Axis::m, Axis::n));
}

}  // namespace

[[gnu::flatten]] Result<void> multiply_on_cublas(const Call& call, const kernels::DenseProduct& product) {
  const kernels::Output& output = product.c;
  if (!is_blas_type(product.a.type)) return multiply_mixed(call, product);
  if (output.place.is_vector && product.terms() == 0) return scale_only(call, output);
  const auto multiply = [&](const Piece& piece, const Strided& a, const Strided& b, const Strided& c) {
    const Terms terms{a, b, c, output.alpha.address(), piece.factor(output.beta.address(), c.type)};
    // Where gemv cannot conjugate, gemm serves, and sees the vectors as matrices of one row.
    const auto op = c.is_vector ? operation(a, Layout::column_major) : std::nullopt;
    return with_blas_type(c.type,
                          [&]<class T>(T) { return op ? run_gemv<T>(piece, terms, *op) : run_gemm<T>(piece, terms); });
  };
  return in_pieces(call, reach_of(product), multiply, reads(product.a, Axis::m, Axis::k),
                   reads(product.b, Axis::k, Axis::n), writes(output.place, Axis::m, Axis::n));
}

[[gnu::noinline]] Result<void> scale_only(const Call& call, const kernels::Output& c) {
  kernels::DenseProduct product{{}, {}, c};
  Strided& place = product.c.place = ascending(c.place);
  place.is_vector = false;
  product.a.rows = place.rows;
  product.b.cols = place.cols;
  for (Strided* input : {&product.a, &product.b}) {
    input->type = place.type;
    input->layout = place.layout;
    input->set_pitch(0);
  }
  return multiply_on_cublas(call, product);
}

}  // namespace cudaxx::cublas::detail
