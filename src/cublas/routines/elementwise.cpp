// axpy, scal, copy and swap, and the two routines on device scalars.
//
// The first four are flattened. cuBLAS drives our code out of the cache in each call, so every jump costs a miss.

#include <cudaxx/cublas/level1.hpp>

#include "cublas/call/describe.hpp"
#include "cublas/kernels/level1/launch.hpp"
#include "cublas/kernels/run/run.hpp"

namespace cudaxx::cublas::detail {
namespace {

using kernels::VectorWork;

template <Element T>
constexpr auto& scal_entry =
    pick<T>(api::cublasSscal_v2_64, api::cublasDscal_v2_64, api::cublasCscal_v2_64, api::cublasZscal_v2_64);

/// Scales real and imaginary parts as reals. cuBLAS's own routine for that turns an infinity into two NaNs.
template <Element T>
Result<void> scale_parts(cublasHandle_t handle, const Scalar<Real<T>>& alpha, VectorView<T> x) {
  constexpr std::int64_t parts = ComplexElement<T> ? 2 : 1;
  auto* const first = static_cast<Real<T>*>(ascending(x).data);
  const std::int64_t step = inc(ascending(x));
  if (step == 1) return invoke(scal_entry<Real<T>>, handle, x.size() * parts, alpha, first, 1);
  for (std::int64_t part = 0; part < parts; ++part) {
    CUDAXX_TRY(invoke(scal_entry<Real<T>>, handle, x.size(), alpha, first + part, step * parts));
  }
  return {};
}

template <class Factor, class T>
[[gnu::flatten]] Result<void> scale(Context& context, Scalar<Factor> alpha, VectorView<T> x) {
  const Call call = CUDAXX_TRY(Call::check("scal", context, in("alpha", alpha), out("x", x)));
  return run(call, VectorWork{Kernel::scal, x, x, factor_for(data_type_of<T>, alpha)}, [&] {
    if constexpr (std::is_same_v<Factor, T>) {
      // cuBLAS ignores a negative increment.
      return call.vendor(scal_entry<T>, x.size(), alpha, x, inc(ascending(x)));
    } else {
      return call.vendor_steps([&](cublasHandle_t handle) { return scale_parts(handle, alpha, x); });
    }
  });
}

template <Element T>
constexpr auto& copy_entry =
    pick<T>(api::cublasScopy_v2_64, api::cublasDcopy_v2_64, api::cublasCcopy_v2_64, api::cublasZcopy_v2_64);

template <Element T>
Result<void> copy_one(cublasHandle_t handle, const T* from, T* to) {
  return from == to ? Result<void>() : invoke(copy_entry<T>, handle, 1, from, 1, to, 1);
}

}  // namespace

template <class T>
[[gnu::flatten]] Result<void> axpy(Context& context, Scalar<T> alpha, VectorView<const T> x, VectorView<T> y) {
  const Call call = CUDAXX_TRY(Call::check("axpy", context, in("alpha", alpha), in("x", x), out_elementwise("y", y)));
  CUDAXX_TRY(require_same_shape("axpy", {"x", x}, {"y", y}));
  auto& entry = pick<T>(api::cublasSaxpy_v2_64, api::cublasDaxpy_v2_64, api::cublasCaxpy_v2_64, api::cublasZaxpy_v2_64);
  return run(call, VectorWork{Kernel::axpy, x, y, factor_for(data_type_of<T>, alpha)},
             [&] { return call.vendor(entry, x.size(), alpha, x, inc(x), y, inc(y)); });
}
CUDAXX_INSTANTIATE_SDCZ(axpy);

template <class T>
Result<void> scal(Context& context, Scalar<T> alpha, VectorView<T> x) {
  return scale(context, alpha, x);
}
CUDAXX_INSTANTIATE_SDCZ(scal);

template <class T>
Result<void> real_scal(Context& context, Scalar<Real<T>> alpha, VectorView<T> x) {
  return scale(context, alpha, x);
}
CUDAXX_INSTANTIATE_CZ(real_scal);

template <class T>
[[gnu::flatten]] Result<void> copy(Context& context, VectorView<const T> x, VectorView<T> y) {
  const Call call = CUDAXX_TRY(Call::check("copy", context, in("x", x), out_elementwise("y", y)));
  CUDAXX_TRY(require_same_shape("copy", {"x", x}, {"y", y}));
  return run(call, VectorWork{Kernel::copy, x, y},
             [&] { return call.vendor(copy_entry<T>, x.size(), x, inc(x), y, inc(y)); });
}
CUDAXX_INSTANTIATE_SDCZ(copy);

template <class T>
[[gnu::flatten]] Result<void> swap(Context& context, VectorView<T> x, VectorView<T> y) {
  const Call call = CUDAXX_TRY(Call::check("swap", context, out_elementwise("x", x), out_elementwise("y", y)));
  CUDAXX_TRY(require_same_shape("swap", {"x", x}, {"y", y}));
  auto& entry = pick<T>(api::cublasSswap_v2_64, api::cublasDswap_v2_64, api::cublasCswap_v2_64, api::cublasZswap_v2_64);
  return run(call, VectorWork{Kernel::swap, x, y}, [&] { return call.vendor(entry, x.size(), x, inc(x), y, inc(y)); });
}
CUDAXX_INSTANTIATE_SDCZ(swap);

template <class T>
Result<void> divide(Context& context, DeviceRef<const T> a, DeviceRef<const T> b, DeviceRef<T> quotient) {
  const Call call =
      CUDAXX_TRY(Call::check("divide", context, in("a", a), in("b", b), out_elementwise("quotient", quotient)));
  // A 1 x 1 triangular solve divides in place, so it needs room if the divisor is there.
  auto& trsv = pick<T>(api::cublasStrsv_v2_64, api::cublasDtrsv_v2_64, api::cublasCtrsv_v2_64, api::cublasZtrsv_v2_64);
  const auto solve = [&](cublasHandle_t handle) -> Result<void> {
    T* place = quotient.data();
    if (place == b.data()) place = reinterpret_cast<T*>(CUDAXX_TRY(call.small_scratch())->temporary);
    CUDAXX_TRY(copy_one(handle, a.data(), place));
    CUDAXX_TRY(invoke(trsv, handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, 1, b, 1, place, 1));
    return copy_one(handle, place, quotient.data());
  };
  return run(call, VectorWork{Kernel::divide, a, b, {}, quotient.data()}, [&] { return call.vendor_steps(solve); });
}
CUDAXX_INSTANTIATE_SDCZ(divide);

template <class T>
Result<void> negate(Context& context, DeviceRef<const T> a, DeviceRef<T> result) {
  const Call call = CUDAXX_TRY(Call::check("negate", context, in("a", a), out_elementwise("result", result)));
  const auto change_sign = [&](cublasHandle_t handle) -> Result<void> {
    CUDAXX_TRY(copy_one(handle, a.data(), result.data()));
    return scale_parts<T>(handle, Scalar<Real<T>>(-1), result.span());
  };
  return run(call, VectorWork{Kernel::negate, a, a, {}, result.data()},
             [&] { return call.in_mode(PointerMode::host).vendor_steps(change_sign); });
}
CUDAXX_INSTANTIATE_SDCZ(negate);

}  // namespace cudaxx::cublas::detail
