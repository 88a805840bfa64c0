// gemm, gemv and their batched forms, with narrow inputs and wide sums.

#include <cudaxx/cublas/half.hpp>

#include "core/finally.hpp"
#include "core/rounding.hpp"
#include "cublas/call/batches.hpp"
#include "cublas/call/pieces.hpp"

namespace cudaxx::cublas::detail {
namespace {

constexpr std::int64_t int8_alignment = 4;

/// The leading dimension of an input. That of a single line is free, so it is made to suit `int8_t`.
std::int64_t input_ld(const AnyMatrix& a) {
  if (a.type != DataType::i8 || (line_count(a) > 1 && !is_empty(a))) return ld(a);
  return cudaxx::detail::round_up(ld(a), int8_alignment);
}

Result<void> require_int8_alignment(const Call& call, const char* name, const AnyMatrix& a) {
  if (a.type != DataType::i8 || is_empty(a)) return {};
  if (reinterpret_cast<std::intptr_t>(a.data) % int8_alignment != 0) {
    return call.unsupported({"cuBLAS needs int8 matrices aligned to 4 bytes, but ", name, " starts at ", a.data});
  }
  if (input_ld(a) % int8_alignment == 0) return {};
  return call.unsupported(
      {"cuBLAS needs int8 leading dimensions to be multiples of 4, but that of ", name, " is ", ld(a)});
}

unexpected<Error> explain_int8(const Error& error) {
  return cudaxx::detail::with_advice(
      error, {"cuBLAS takes int8 in only some shapes, which depend on the GPU, unless a is row-major, b is "
              "column-major, and the inner size, c's leading dimension and c's contiguous extent are multiples of 4"});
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

Operand whole_batch(Operand first, const AnyBatch& batch) {
  return repeated(first, batch.count, batch.batch_stride * element_size(batch.first.type));
}

Shape member_shape(const char* name, const AnyBatch& batch) {
  Shape shape = shape_of(name, batch.first);
  shape.is_vector = batch.is_vector;
  return shape;
}

Result<Call> check_product(const char* routine, Context& context, AnyScalar alpha, const AnyBatch& a, const AnyBatch& b,
                           AnyScalar beta, const AnyBatch& c) {
  if (b.first.leading_dimension < 0 || c.first.leading_dimension < 0) {
    return cudaxx::detail::failure(Errc::not_supported, routine,
                                   {"cuBLAS takes no reversed vector in 16 bits; copy it forwards first"});
  }
  const auto [right, result] = c.is_vector ? std::pair{"x", "y"} : std::pair{"b", "c"};
  const Operand output = whole_batch(out(result, c.first), c);
  Call call = CUDAXX_TRY(Call::check(routine, context,
                                     {in("alpha", alpha), whole_batch(in("a", a.first), a),
                                      whole_batch(in(right, b.first), b), in("beta", beta), output}));
  CUDAXX_TRY(require_product(routine, member_shape("a", a), member_shape(right, b), member_shape(result, c)));
  CUDAXX_TRY(require_count(routine, "a", a, result, c.count));
  CUDAXX_TRY(require_count(routine, right, b, result, c.count));
  CUDAXX_TRY(require_members_apart(routine, output));
  if (!is_empty(c.first)) CUDAXX_TRY(call.require_int_size(c.count));
  return call;
}

}  // namespace

Result<void> mixed_product(const char* routine, Context& context, AnyScalar alpha, const AnyBatch& as,
                           const AnyBatch& bs, AnyScalar beta, const AnyBatch& cs) {
  bring_to_one_side(context, alpha, beta);
  const Call call = CUDAXX_TRY(check_product(routine, context, alpha, as, bs, beta, cs));
  const AnyMatrix& a = as.first;
  const AnyMatrix& b = bs.first;
  const AnyMatrix& c = cs.first;
  if (is_empty(c) || cs.count == 0) return {};
  CUDAXX_TRY(require_int8_alignment(call, "a", a));
  CUDAXX_TRY(require_int8_alignment(call, "b", b));

  const auto flag = [&](const AnyMatrix& input) { return input.layout == c.layout ? CUBLAS_OP_N : CUBLAS_OP_T; };
  const auto address = [&](const AnyMatrix& input) { return is_empty(input) ? nullptr : input.data; };
  // Unlike the plain gemm, this one would let the inputs' NaNs through an alpha of 0.
  const std::int64_t inner = is_host_zero(alpha) ? 0 : a.cols;
  const cublasComputeType_t compute = c.type == DataType::i32 ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F;
  const auto multiply = [&](const Piece& piece, AnyMatrix left, AnyMatrix right, const AnyMatrix& part) {
    // To cuBLAS a row-major c is its transpose, which is the product of the transposes in the other order.
    std::pair strides{as.batch_stride, bs.batch_stride};
    if (c.layout == Layout::row_major) {
      std::swap(left, right);
      std::swap(strides.first, strides.second);
    }
    const auto enqueue = [&] {
      if (cs.count == 1) {
        return api::cublasGemmEx_64(piece.handle, flag(left), flag(right), line_length(part), line_count(part), inner,
                                    alpha.address, address(left), to_c(left.type), input_ld(left), address(right),
                                    to_c(right.type), input_ld(right), beta.address, part.data, to_c(c.type), ld(part),
                                    compute, CUBLAS_GEMM_DEFAULT);
      }
      return api::cublasGemmStridedBatchedEx_64(piece.handle, flag(left), flag(right), line_length(part),
                                                line_count(part), inner, alpha.address, address(left), to_c(left.type),
                                                input_ld(left), strides.first, address(right), to_c(right.type),
                                                input_ld(right), strides.second, beta.address, part.data, to_c(c.type),
                                                ld(part), cs.batch_stride, cs.count, compute, CUBLAS_GEMM_DEFAULT);
    };
    return c.type == alpha.type ? enqueue() : with_wide_sums(piece.handle, enqueue);
  };
  // The sums stay whole, so that each is rounded once.
  Result<void> done =
      in_pieces(call, cs.count == 1 ? Reach::lines : Reach::members, multiply, reads(a, Axis::m, Axis::whole),
                reads(b, Axis::whole, Axis::n), writes(c, Axis::m, Axis::n));
  if (!done && a.type == DataType::i8 && done.error().code() == Errc::not_supported) done = explain_int8(done.error());
  return done;
}

Result<void> mixed_gemm(Context& context, AnyScalar alpha, const AnyMatrix& a, const AnyMatrix& b, AnyScalar beta,
                        const AnyMatrix& c) {
  return mixed_product("gemm", context, alpha, a, b, beta, c);
}

}  // namespace cudaxx::cublas::detail
