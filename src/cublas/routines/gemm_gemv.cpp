// gemm, gemv and their batched forms, in BLAS's types and with narrow inputs.

#include "cublas/call/batches.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/run/run.hpp"

namespace cudaxx::cublas::detail {
namespace {

Result<void> require_int8_alignment(const Call& call, const char* name, const Strided& a) {
  if (a.type != DataType::i8 || a.empty()) return {};
  if (reinterpret_cast<std::intptr_t>(a.data) % int8_alignment != 0) {
    return call.unsupported({"cuBLAS needs int8 matrices aligned to 4 bytes, but ", name, " starts at ", a.data});
  }
  if (a.lines() == 1 || ld(a) % int8_alignment == 0) return {};
  return call.unsupported(
      {"cuBLAS needs int8 leading dimensions to be multiples of 4, but that of ", name, " is ", ld(a)});
}

[[gnu::cold]] unexpected<Error> explain_int8(const Error& error) {
  return cudaxx::detail::with_advice(
      error, {"cuBLAS takes int8 in only some shapes, which depend on the GPU, unless a is row-major, b is "
              "column-major, and the inner size, c's leading dimension and c's contiguous extent are multiples of 4"});
}

[[gnu::noinline]] Result<Call> check_product(const char* routine, Context& context, AnyScalar alpha, const Strided& a,
                                             const Strided& b, AnyScalar beta, const Strided& c) {
  const auto [right, result] = c.is_vector ? std::pair{"x", "y"} : std::pair{"b", "c"};
  const Operand output = out(result, c);
  Call call =
      CUDAXX_TRY(Call::check(routine, context, in("alpha", alpha), in("a", a), in(right, b), in("beta", beta), output));
  CUDAXX_TRY(require_product(routine, {"a", a}, {right, b}, {result, c}));
  CUDAXX_TRY(require_count(routine, "a", a, result, c.members));
  CUDAXX_TRY(require_count(routine, right, b, result, c.members));
  CUDAXX_TRY(require_members_apart(routine, output));
  if (!c.empty()) CUDAXX_TRY(call.require_int_size(c.members));
  return call;
}

/// Refuses what cuBLAS cannot express, so that both engines take the same calls.
[[gnu::noinline]] Result<void> require_expressible(const Call& call, const Strided& a, const Strided& b,
                                                   const Strided& c) {
  if (c.is_vector) {
    if (b.empty() || operation(a, Layout::column_major) || (inc(b) > 0 && inc(c) > 0)) return {};
    return call.unsupported({"cuBLAS cannot apply the adjoint of a row-major matrix to a reversed vector"});
  }
  CUDAXX_TRY(call.operation_on("a", a, c.layout));
  CUDAXX_TRY(call.operation_on("b", b, c.layout));
  CUDAXX_TRY(require_int8_alignment(call, "a", a));
  return require_int8_alignment(call, "b", b);
}

}  // namespace

// cuBLAS drives our code out of the cache in each call, so every jump costs a miss.
[[gnu::flatten]] Result<void> product(const char* routine, Context& context, AnyScalar alpha, const Strided& a,
                                      const Strided& b, AnyScalar beta, const Strided& c) {
  if (!is_blas_type(a.type) && (inc(b) < 0 || inc(c) < 0)) {
    return cudaxx::detail::failure(Errc::not_supported, routine,
                                   {"cuBLAS takes no reversed vector in 16 bits; copy it forwards first"});
  }
  bring_to_one_side(context, alpha, beta);
  const auto check_fully = [&] { return check_product(routine, context, alpha, a, b, beta, c); };
  const bool is_one_product = !c.is_batch && a.cols == b.rows && a.rows == c.rows && b.cols == c.cols;
  const Call call = CUDAXX_TRY(
      !is_one_product ? check_fully()
                      : Call::plain_or(check_fully, routine, context, in("alpha", alpha), one_member("a", a),
                                       one_member("b", b), in("beta", beta), one_member("c", c, Operand::Use::write)));
  if (c.empty() || c.members == 0) return {};
  if (a.conjugated || b.conjugated || a.type == DataType::i8) CUDAXX_TRY(require_expressible(call, a, b, c));

  const kernels::DenseProduct problem{a, b, output_for(alpha, beta, c)};
  Result<void> done = run(call, problem, [&] { return multiply_on_cublas(call, problem); });
  if (!done && a.type == DataType::i8 && done.error().code() == Errc::not_supported) done = explain_int8(done.error());
  return done;
}

}  // namespace cudaxx::cublas::detail
