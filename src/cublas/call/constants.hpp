#pragma once

// cuBLAS wants all of a call's scalars on one side. A context keeps 0 and 1 on the device, to stand in for the host's.

#include <cudaxx/cublas/mixed.hpp>

#include "cublas/state/state.hpp"

namespace cudaxx::cublas::detail {

template <class T>
DeviceRef<const T> device_zero(const State& state) noexcept {
  return Access::make<DeviceRef<const T>>(reinterpret_cast<const T*>(&state.scratch.data()->constants.zero),
                                          state.device);
}

template <class T>
DeviceRef<const T> device_one(const State& state) noexcept {
  const kernels::Constants* constants = &state.scratch.data()->constants;
  const void* address = &constants->integer_one;
  if (std::is_same_v<Real<T>, float>) address = &constants->float_one;
  if (std::is_same_v<Real<T>, double>) address = &constants->double_one;
  return Access::make<DeviceRef<const T>>(static_cast<const T*>(address), state.device);
}

/// Puts a host 0 or 1 on the device, and leaves any other scalar as it is.
template <class T>
void move_to_device(const State& state, Scalar<T>& scalar) noexcept {
  if (scalar.mode() == PointerMode::device) return;
  const T value = *scalar.address();
  if (value == T{0}) scalar = device_zero<T>(state);
  if (value == T{1}) scalar = device_one<T>(state);
}

inline void move_to_device(const State& state, AnyScalar& scalar) noexcept {
  if (scalar.mode == PointerMode::device) return;
  const auto move = [&]<class T>(const T* value) {
    Scalar<T> typed = *value;
    move_to_device(state, typed);
    if (typed.mode() == PointerMode::device) scalar = typed;
  };
  if (scalar.type == DataType::f64) return move(static_cast<const double*>(scalar.address));
  if (scalar.type == DataType::f32) return move(static_cast<const float*>(scalar.address));
  move(static_cast<const std::int32_t*>(scalar.address));
}

template <class T>
PointerMode side_of(const Scalar<T>& scalar) noexcept {
  return scalar.mode();
}
inline PointerMode side_of(const AnyScalar& scalar) noexcept { return scalar.mode; }

/// Comes before `Call::check`, which refuses whatever this cannot mend.
template <class First, class Second>
void bring_to_one_side(const Context& context, First& first, Second& second) noexcept {
  if (side_of(first) == side_of(second) || !Access::state(context)) return;
  move_to_device(*Access::state(context), first);
  move_to_device(*Access::state(context), second);
}

}  // namespace cudaxx::cublas::detail
