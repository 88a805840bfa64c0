// Level 1 in half and bfloat16. cuBLAS would round a sum to 16 bits, so these are cudaxx's own kernels on every engine.

#include <cudaxx/cublas/half.hpp>

#include "cublas/call/call.hpp"
#include "cublas/kernels/fused/launch.hpp"
#include "cublas/kernels/images.hpp"

#include <string>

namespace cudaxx::cublas::detail {
namespace {

using Bits = std::uint16_t;

constexpr kernels::FusedShape map_shape = kernels::fused_shape(sizeof(Bits), 2, false);
constexpr kernels::FusedShape sum_shape = kernels::fused_shape(sizeof(Bits), 2, true);

VectorView<Bits> as_bits(const AnyVector& x) {
  return Access::make<VectorView<Bits>>(static_cast<Bits*>(x.data), x.size, x.stride, x.device);
}

const char* suffix_of(const AnyVector& x) { return x.type == DataType::f16 ? "_f16" : "_bf16"; }

/// Runs the kernel that has the routine's name and that suffix.
Result<void> run_kernel(const Call& call, const char* suffix, FusedLaunch& launch) {
  return call.beside_engines([&]() -> Result<void> {
    const auto cache = cudaxx::detail::kernel_cache(call.state().queue);
    const std::string name = std::string(call.routine()) + suffix;
    return launch.enqueue(call.state(), *CUDAXX_TRY(cache->find(level1_16bit_kernels(), name)));
  });
}

Result<void> add_vectors(const Call& call, FusedLaunch& launch, const AnyVector& x, const AnyVector& y) {
  launch.add_vector(x.data, x.stride, sizeof(Bits), false);
  launch.add_vector(y.data, y.stride, sizeof(Bits), true);
  return require_same_shape(call.routine(), {"x", as_bits(x)}, {"y", as_bits(y)});
}

Result<void> move_bits(const Call& call, const AnyVector& x, const AnyVector& y) {
  FusedLaunch launch(map_shape, x.size);
  CUDAXX_TRY(add_vectors(call, launch, x, y));
  return run_kernel(call, "_bits", launch);
}

/// Runs `reduce(result)` on a scalar of the context's, and waits for its value.
template <class Reduce>
Result<float> read_back(const char* routine, Context& context, const Reduce& reduce) {
  const Call call = CUDAXX_TRY(Call::check_all(routine, context, {})).waiting();
  CUDAXX_TRY(call.require_may_wait());
  State& state = call.state();
  const auto result =
      Access::make<DeviceRef<float>>(reinterpret_cast<float*>(&state.scratch.data()->temporary), state.device);
  CUDAXX_TRY(reduce(result));
  return result.read(state.stream);
}

}  // namespace

Result<void> half_axpy(Context& context, Scalar<float> alpha, AnyVector x, AnyVector y) {
  const Call call = CUDAXX_TRY(
      Call::check("axpy", context, {in("alpha", alpha), in("x", as_bits(x)), out_elementwise("y", as_bits(y))}));
  FusedLaunch launch(map_shape, x.size);
  launch.add_scalar(alpha.address(), alpha.mode(), sizeof(float));
  CUDAXX_TRY(add_vectors(call, launch, x, y));
  return run_kernel(call, suffix_of(x), launch);
}

Result<void> half_scal(Context& context, Scalar<float> alpha, AnyVector x) {
  const Call call = CUDAXX_TRY(Call::check("scal", context, {in("alpha", alpha), out("x", as_bits(x))}));
  FusedLaunch launch(map_shape, x.size);
  launch.add_scalar(alpha.address(), alpha.mode(), sizeof(float));
  launch.add_vector(x.data, x.stride, sizeof(Bits), false);
  return run_kernel(call, suffix_of(x), launch);
}

Result<void> half_copy(Context& context, AnyVector x, AnyVector y) {
  return move_bits(CUDAXX_TRY(Call::check("copy", context, {in("x", as_bits(x)), out_elementwise("y", as_bits(y))})), x,
                   y);
}

Result<void> half_swap(Context& context, AnyVector x, AnyVector y) {
  const Call call =
      CUDAXX_TRY(Call::check("swap", context, {out_elementwise("x", as_bits(x)), out_elementwise("y", as_bits(y))}));
  return move_bits(call, x, y);
}

Result<void> half_dot_into(Context& context, AnyVector x, AnyVector y, DeviceRef<float> result) {
  const Call call =
      CUDAXX_TRY(Call::check("dot", context, {in("x", as_bits(x)), in("y", as_bits(y)), out("result", result)}));
  FusedLaunch launch(sum_shape, x.size);
  CUDAXX_TRY(add_vectors(call, launch, x, y));
  launch.add_sum(result.data(), sizeof(float));
  return run_kernel(call, suffix_of(x), launch);
}

Result<void> half_nrm2_into(Context& context, AnyVector x, DeviceRef<float> result) {
  const Call call = CUDAXX_TRY(Call::check("nrm2", context, {in("x", as_bits(x)), out("result", result)}));
  FusedLaunch launch(sum_shape, x.size);
  launch.add_vector(x.data, x.stride, sizeof(Bits), false);
  launch.add_sum(result.data(), 3 * sizeof(float));  // It sums at three scales.
  return run_kernel(call, suffix_of(x), launch);
}

Result<float> half_dot(Context& context, AnyVector x, AnyVector y) {
  return read_back("dot", context, [&](DeviceRef<float> result) { return half_dot_into(context, x, y, result); });
}

Result<float> half_nrm2(Context& context, AnyVector x) {
  return read_back("nrm2", context, [&](DeviceRef<float> result) { return half_nrm2_into(context, x, result); });
}

}  // namespace cudaxx::cublas::detail
