// asum, nrm2, dot, iamax and iamin, each with its result on the host or on the device.

#include <cudaxx/cublas/level1.hpp>

#include "cublas/call/reduction.hpp"
#include "cublas/kernels/level1/launch.hpp"
#include "cublas/kernels/level1/mend_norm.hpp"
#include "cublas/kernels/run/run.hpp"

namespace cudaxx::cublas::detail {
namespace {

template <Element T>
Result<void> absolute_sum(Context& context, VectorView<const T> x, Outcome<Real<T>> result) {
  const Call call = CUDAXX_TRY(check_reduction("asum", context, result, in("x", x)));
  auto& entry =
      pick<T>(api::cublasSasum_v2_64, api::cublasDasum_v2_64, api::cublasScasum_v2_64, api::cublasDzasum_v2_64);
  // A negative increment would give 0.
  return run(call, result.work(Kernel::asum, x, x),
             [&] { return call.vendor(entry, x.size(), x, inc(ascending(x)), result.address); });
}

template <Element T>
Result<void> norm_on_cublas(const Call& call, const Strided& x, Outcome<Real<T>> result) {
  using R = Real<T>;
  State& state = call.state();
  auto& entry =
      pick<T>(api::cublasSnrm2_v2_64, api::cublasDnrm2_v2_64, api::cublasScnrm2_v2_64, api::cublasDznrm2_v2_64);
  if (!result.is_on_host() && !x.empty()) {
    return call.vendor_steps([&](cublasHandle_t handle) -> Result<void> {
      const OwnKernel* const mender = CUDAXX_TRY(find_norm_mender(state));
      CUDAXX_TRY(invoke(entry, handle, x.rows, x, inc(x), result.address));
      return mend_norm(call, *mender, x, result.address);
    });
  }
  CUDAXX_TRY(call.vendor(entry, x.rows, x, inc(x), result.address));
  if (x.empty() || *result.address >= least_sure_norm<R>) return {};
  const auto copy = Access::make<DeviceRef<R>>(reinterpret_cast<R*>(&state.scratch.small()->temporary), state.device);
  return call.beside_engines([&]() -> Result<void> {
    CUDAXX_TRY(copy.write(state.stream, *result.address));
    CUDAXX_TRY(mend_norm(call, *CUDAXX_TRY(find_norm_mender(state)), x, copy.data()));
    return copy.span().copy_to(state.stream, {result.address, 1});
  });
}

template <Element T>
Result<void> norm(Context& context, VectorView<const T> x, Outcome<Real<T>> result) {
  const Call call = CUDAXX_TRY(check_reduction("nrm2", context, result, in("x", x)));
  return run(call, result.work(Kernel::nrm2, x, x), [&] { return norm_on_cublas<T>(call, ascending(x), result); });
}

template <Element T>
Result<void> inner_product(Context& context, Conjugate conjugate, VectorView<const T> x, VectorView<const T> y,
                           Outcome<T> result) {
  const bool plain = conjugate == Conjugate::no;
  const Call call = CUDAXX_TRY(check_reduction(plain ? "dot" : "dotc", context, result, in("x", x), in("y", y)));
  CUDAXX_TRY(require_same_shape(call.routine(), {"x", x}, {"y", y}));
  auto& entry =
      plain ? pick<T>(api::cublasSdot_v2_64, api::cublasDdot_v2_64, api::cublasCdotu_v2_64, api::cublasZdotu_v2_64)
            : pick<T>(api::cublasSdot_v2_64, api::cublasDdot_v2_64, api::cublasCdotc_v2_64, api::cublasZdotc_v2_64);
  return run(call, result.work(plain || RealElement<T> ? Kernel::dot : Kernel::dotc, x, y),
             [&] { return call.vendor(entry, x.size(), x, inc(x), y, inc(y), result.address); });
}

/// Turns cuBLAS's 1-based index into a 0-based one.
///
/// On the device that takes no kernel of ours: read as doubles, small integers are subnormal numbers, which add
/// exactly.
Result<void> subtract_one(const Call& call, cublasHandle_t handle, const Outcome<std::int64_t>& index) {
  if (index.is_on_host()) {
    --*index.address;
    return {};
  }
  const kernels::Constants* constants = &call.state().scratch.small()->constants;
  return api::cublasDaxpy_v2_64(handle, 1, &constants->minus_one,
                                reinterpret_cast<const double*>(&constants->integer_one), 1,
                                reinterpret_cast<double*>(index.address), 1);
}

template <Element T>
Result<void> search(Context& context, Extreme extreme, VectorView<const T> x, Outcome<std::int64_t> index) {
  const bool largest = extreme == Extreme::largest;
  const Call call = CUDAXX_TRY(check_reduction(largest ? "iamax" : "iamin", context, index, in("x", x)));
  if (x.empty()) return cudaxx::detail::refusal(call.routine(), {"x is empty"});
  if (inc(x) < 0) {
    // A tie goes to the first in the view's order, which neither engine can walk backwards.
    CUDAXX_TRY(call.require_may_wait());
    auto forward = CUDAXX_TRY(DeviceBuffer<T>::allocate(call.state().stream, static_cast<std::size_t>(x.size())));
    CUDAXX_TRY(cublas::copy(context, x, forward));
    return search<T>(context, extreme, forward, index);
  }
  auto& entry =
      largest
          ? pick<T>(api::cublasIsamax_v2_64, api::cublasIdamax_v2_64, api::cublasIcamax_v2_64, api::cublasIzamax_v2_64)
          : pick<T>(api::cublasIsamin_v2_64, api::cublasIdamin_v2_64, api::cublasIcamin_v2_64, api::cublasIzamin_v2_64);
  const auto find_index = [&](cublasHandle_t handle) -> Result<void> {
    CUDAXX_TRY(invoke(entry, handle, x.size(), x, inc(x), index.address));
    return subtract_one(call, handle, index);
  };
  return run(call, index.work(largest ? Kernel::iamax : Kernel::iamin, x, x),
             [&] { return call.vendor_steps(find_index); });
}

}  // namespace

template <class T>
Result<Real<T>> asum(Context& context, VectorView<const T> x) {
  return returned<Real<T>>([&](auto result) { return absolute_sum(context, x, result); });
}
CUDAXX_INSTANTIATE_SDCZ(asum);

template <class T>
Result<void> asum_into(Context& context, VectorView<const T> x, DeviceRef<Real<T>> result) {
  return absolute_sum(context, x, result);
}
CUDAXX_INSTANTIATE_SDCZ(asum_into);

template <class T>
Result<Real<T>> nrm2(Context& context, VectorView<const T> x) {
  return returned<Real<T>>([&](auto result) { return norm(context, x, result); });
}
CUDAXX_INSTANTIATE_SDCZ(nrm2);

template <class T>
Result<void> nrm2_into(Context& context, VectorView<const T> x, DeviceRef<Real<T>> result) {
  return norm(context, x, result);
}
CUDAXX_INSTANTIATE_SDCZ(nrm2_into);

template <class T>
Result<T> dot(Context& context, Conjugate conjugate, VectorView<const T> x, VectorView<const T> y) {
  return returned<T>([&](auto result) { return inner_product<T>(context, conjugate, x, y, result); });
}
CUDAXX_INSTANTIATE_SDCZ(dot);

template <class T>
Result<void> dot_into(Context& context, Conjugate conjugate, VectorView<const T> x, VectorView<const T> y,
                      DeviceRef<T> result) {
  return inner_product<T>(context, conjugate, x, y, result);
}
CUDAXX_INSTANTIATE_SDCZ(dot_into);

template <class T>
Result<std::int64_t> find(Context& context, Extreme extreme, VectorView<const T> x) {
  return returned<std::int64_t>([&](auto index) { return search(context, extreme, x, index); });
}
CUDAXX_INSTANTIATE_SDCZ(find);

template <class T>
Result<void> find_into(Context& context, Extreme extreme, VectorView<const T> x, DeviceRef<std::int64_t> index) {
  return search(context, extreme, x, index);
}
CUDAXX_INSTANTIATE_SDCZ(find_into);

}  // namespace cudaxx::cublas::detail
