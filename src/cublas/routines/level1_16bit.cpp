// Level 1 in half and bfloat16. cuBLAS would round a sum to 16 bits, so these are cudaxx's own kernels on every engine.

#include <cudaxx/cublas/detail/half.hpp>

#include "cublas/call/describe.hpp"
#include "cublas/call/reduction.hpp"
#include "cublas/kernels/level1/launch.hpp"

namespace cudaxx::cublas::detail {
namespace {

Result<void> run_on_pair(const Call& call, const kernels::VectorWork& work) {
  CUDAXX_TRY(require_same_shape(call.routine(), {"x", work.x}, {"y", work.y}));
  return run_16_bit(call, work);
}

Result<void> half_inner_product(Context& context, const Strided& x, const Strided& y, Outcome<float> result) {
  return run_on_pair(CUDAXX_TRY(check_reduction("dot", context, result, in("x", x), in("y", y))),
                     result.work(Kernel::dot, x, y));
}

Result<void> half_norm(Context& context, const Strided& x, Outcome<float> result) {
  return run_16_bit(CUDAXX_TRY(check_reduction("nrm2", context, result, in("x", x))), result.work(Kernel::nrm2, x, x));
}

}  // namespace

Result<void> half_axpy(Context& context, Scalar<float> alpha, const Strided& x, const Strided& y) {
  const Call call = CUDAXX_TRY(Call::check("axpy", context, in("alpha", alpha), in("x", x), out_elementwise("y", y)));
  return run_on_pair(call, {Kernel::axpy, x, y, factor_for(DataType::f32, alpha)});
}

Result<void> half_scal(Context& context, Scalar<float> alpha, const Strided& x) {
  const Call call = CUDAXX_TRY(Call::check("scal", context, in("alpha", alpha), out("x", x)));
  return run_16_bit(call, {Kernel::scal, x, x, factor_for(DataType::f32, alpha)});
}

Result<void> half_copy(Context& context, const Strided& x, const Strided& y) {
  return run_on_pair(CUDAXX_TRY(Call::check("copy", context, in("x", x), out_elementwise("y", y))),
                     {Kernel::copy, x, y});
}

Result<void> half_swap(Context& context, const Strided& x, const Strided& y) {
  const Call call = CUDAXX_TRY(Call::check("swap", context, out_elementwise("x", x), out_elementwise("y", y)));
  return run_on_pair(call, {Kernel::swap, x, y});
}

Result<void> half_dot_into(Context& context, const Strided& x, const Strided& y, DeviceRef<float> result) {
  return half_inner_product(context, x, y, result);
}

Result<void> half_nrm2_into(Context& context, const Strided& x, DeviceRef<float> result) {
  return half_norm(context, x, result);
}

Result<float> half_dot(Context& context, const Strided& x, const Strided& y) {
  return returned<float>([&](auto result) { return half_inner_product(context, x, y, result); });
}

Result<float> half_nrm2(Context& context, const Strided& x) {
  return returned<float>([&](auto result) { return half_norm(context, x, result); });
}

}  // namespace cudaxx::cublas::detail
