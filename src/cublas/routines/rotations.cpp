// Givens rotations, plain and modified: making them and applying them.

#include <cudaxx/cublas/rotations.hpp>

#include "cublas/call/call.hpp"

#include <ostream>

namespace cudaxx::cublas::detail {
namespace {

static_assert(sizeof(ModifiedRotation<float>) == 5 * sizeof(float));
static_assert(sizeof(ModifiedRotation<double>) == 5 * sizeof(double));

template <Element T>
constexpr auto& rotg_entry =
    pick<T>(api::cublasSrotg_v2, api::cublasDrotg_v2, api::cublasCrotg_v2, api::cublasZrotg_v2);
template <RealElement T>
constexpr auto& rotmg_entry = pick<T>(api::cublasSrotmg_v2, api::cublasDrotmg_v2);

template <class T, class Sine, class Entry>
Result<void> rotate(Context& context, Entry& entry, VectorView<T> x, VectorView<T> y, Scalar<Real<T>> c,
                    Scalar<Sine> s) {
  bring_to_one_side(context, c, s);
  const Call call = CUDAXX_TRY(Call::check("rot", context, out("x", x), out("y", y), in("c", c), in("s", s)));
  CUDAXX_TRY(require_same_shape("rot", {"x", x}, {"y", y}));
  return call.vendor(entry, x.size(), x, inc(x), y, inc(y), c, s);
}

template <class T>
Result<void> transform_pairs(Context& context, VectorView<T> x, VectorView<T> y, const Operand& h, const T* param) {
  const Call call = CUDAXX_TRY(Call::check("rotm", context, out("x", x), out("y", y), h));
  CUDAXX_TRY(require_same_shape("rotm", {"x", x}, {"y", y}));
  return call.vendor(pick<T>(api::cublasSrotm_v2_64, api::cublasDrotm_v2_64), x.size(), x, inc(x), y, inc(y), param);
}

/// A transformation on the device, which cuBLAS takes as five scalars.
template <class T>
Operand param_operand(DeviceRef<const ModifiedRotation<T>> h, Operand::Use use) {
  return {"h", footprint(h.data(), 1, 1, 1), Access::residence(h), sizeof(T), Operand::Kind::device_scalar, false, use};
}

/// A call whose scalars and results are all on the host.
Result<Call> host_call(const char* routine, Context& context) {
  return CUDAXX_TRY(Call::check(routine, context, in("result", Scalar<float>(0)))).waiting();
}

}  // namespace

template <class T>
Result<void> rot(Context& context, VectorView<T> x, VectorView<T> y, Scalar<Real<T>> c, Scalar<T> s) {
  auto& entry = pick<T>(api::cublasSrot_v2_64, api::cublasDrot_v2_64, api::cublasCrot_v2_64, api::cublasZrot_v2_64);
  return rotate(context, entry, x, y, c, s);
}
CUDAXX_INSTANTIATE_SDCZ(rot);

template <class T>
Result<void> real_rot(Context& context, VectorView<T> x, VectorView<T> y, Scalar<Real<T>> c, Scalar<Real<T>> s) {
  return rotate(context, pick<T>(api::cublasCsrot_v2_64, api::cublasZdrot_v2_64), x, y, c, s);
}
CUDAXX_INSTANTIATE_CZ(real_rot);

template <class T>
Result<Rotation<T>> rotg(Context& context, T a, T b) {
  const Call call = CUDAXX_TRY(host_call("rotg", context));
  alignas(sizeof(T)) T r = a;
  alignas(sizeof(T)) T z = b;
  alignas(sizeof(T)) T s{};
  Real<T> c{};
  CUDAXX_TRY(call.vendor(rotg_entry<T>, &r, &z, &c, &s));
  return Rotation<T>{c, s, r, RealElement<T> ? z : T{}};
}
CUDAXX_INSTANTIATE_SDCZ(rotg);

template <class T>
Result<void> rotg_into(Context& context, DeviceRef<T> a, DeviceRef<T> b, DeviceRef<Real<T>> c, DeviceRef<T> s) {
  const Call call = CUDAXX_TRY(Call::check("rotg", context, out("a", a), out("b", b), out("c", c), out("s", s)));
  return call.vendor(rotg_entry<T>, a, b, c, s);
}
CUDAXX_INSTANTIATE_SDCZ(rotg_into);

template <class T>
Result<void> rotm(Context& context, VectorView<T> x, VectorView<T> y, const ModifiedRotation<T>& h) {
  if (h.flag != -2 && h.flag != -1 && h.flag != 0 && h.flag != 1) {
    return cudaxx::detail::refusal("rotm", {"h's flag is ", h.flag, ", but must be -2, -1, 0 or 1"});
  }
  return transform_pairs(context, x, y, in("h", Scalar<T>(h.flag)), reinterpret_cast<const T*>(&h));
}
CUDAXX_INSTANTIATE_SD(rotm);

template <class T>
Result<void> device_rotm(Context& context, VectorView<T> x, VectorView<T> y, DeviceRef<const ModifiedRotation<T>> h) {
  return transform_pairs(context, x, y, param_operand<T>(h, Operand::Use::read), reinterpret_cast<const T*>(h.data()));
}
CUDAXX_INSTANTIATE_SD(device_rotm);

template <class T>
Result<ModifiedRotation<T>> rotmg(Context& context, T& d1, T& d2, T& x1, T y1) {
  const Call call = CUDAXX_TRY(host_call("rotmg", context));
  if (&d1 == &d2 || &d1 == &x1 || &d2 == &x1) {
    return cudaxx::detail::refusal("rotmg", {"d1, d2 and x1 must be three variables"});
  }
  ModifiedRotation<T> h;
  T new_d1 = d1;
  T new_d2 = d2;
  T new_x1 = x1;
  CUDAXX_TRY(call.vendor(rotmg_entry<T>, &new_d1, &new_d2, &new_x1, &y1, reinterpret_cast<T*>(&h)));
  d1 = new_d1;
  d2 = new_d2;
  x1 = new_x1;
  return h;
}
CUDAXX_INSTANTIATE_SD(rotmg);

template <class T>
Result<void> rotmg_into(Context& context, DeviceRef<T> d1, DeviceRef<T> d2, DeviceRef<T> x1, DeviceRef<const T> y1,
                        DeviceRef<ModifiedRotation<T>> h) {
  const Call call = CUDAXX_TRY(Call::check("rotmg", context, out("d1", d1), out("d2", d2), out("x1", x1), in("y1", y1),
                                           param_operand<T>(h, Operand::Use::write)));
  return call.vendor(rotmg_entry<T>, d1, d2, x1, y1, reinterpret_cast<T*>(h.data()));
}
CUDAXX_INSTANTIATE_SD(rotmg_into);

}  // namespace cudaxx::cublas::detail
