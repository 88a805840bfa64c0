#pragma once

// cuBLAS wants all of a call's scalars on one side. A context keeps 0 and 1 on the device, to stand in for the host's.

#include "cublas/call/operand.hpp"
#include "cublas/state/state.hpp"

namespace cudaxx::cublas::detail {

/// Whether `scalar` is on the host, and is that number.
inline bool is_host_number(AnyScalar scalar, int number) noexcept {
  if (scalar.mode != PointerMode::host) return false;
  const auto equals = [&]<class T>(T) {
    return *static_cast<const T*>(scalar.address) == static_cast<Real<T>>(number);
  };
  return scalar.type == DataType::i32 ? equals(std::int32_t{}) : with_blas_type(scalar.type, equals);
}

/// Whether `alpha` is known to be 0, which one on the device never is.
inline bool is_zero(AnyScalar alpha) noexcept { return is_host_number(alpha, 0); }

/// Whether the caller gave a plain 0, which may since have been moved to the device.
inline bool is_plain_zero(State& state, AnyScalar scalar) noexcept {
  return is_zero(scalar) || scalar.address == &state.scratch.small()->constants.zero;
}

/// The address of the number 1, of any type that a scalar can have, on that side.
inline const void* one_on(PointerMode side, State& state, DataType type) noexcept {
  static constexpr kernels::Constants on_host{{}, {1}, {1}, 1, -1};
  const kernels::Constants* constants = side == PointerMode::host ? &on_host : &state.scratch.small()->constants;
  if (type == DataType::i32) return &constants->integer_one;
  return real_type(type) == DataType::f32 ? static_cast<const void*>(constants->float_one) : constants->double_one;
}

/// Puts a host 0 or 1 on the device, and leaves any other scalar as it is.
inline void move_to_device(State& state, AnyScalar& scalar) noexcept {
  const bool is_one = is_host_number(scalar, 1);
  if (!is_one && !is_zero(scalar)) return;
  scalar.address = is_one ? one_on(PointerMode::device, state, scalar.type) : &state.scratch.small()->constants.zero;
  scalar.mode = PointerMode::device;
  scalar.device = state.device;
}

template <class T>
void move_to_device(State& state, Scalar<T>& scalar) noexcept {
  AnyScalar any = scalar;
  move_to_device(state, any);
  if (any.mode != scalar.mode())
    scalar = Access::make<DeviceRef<const T>>(static_cast<const T*>(any.address), any.device);
}

/// Comes before `Call::check`, which refuses whatever this cannot mend.
template <class First, class Second>
void bring_to_one_side(const Context& context, First& first, Second& second) noexcept {
  if (AnyScalar(first).mode == AnyScalar(second).mode || !Access::state(context)) [[likely]]
    return;
  move_to_device(*Access::state(context), first);
  move_to_device(*Access::state(context), second);
}

}  // namespace cudaxx::cublas::detail
