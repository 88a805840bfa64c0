#pragma once

// Lets one function serve a reduction whose result goes to the host or to the device.

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Where a reduction puts its result.
template <class R>
struct Outcome {
  Outcome(DeviceRef<R> on_device) noexcept : address(on_device.data()), operand(out("result", on_device)) {}
  explicit Outcome(R* on_host) noexcept : address(on_host), operand(in("result", Scalar<float>(0))) {}

  [[nodiscard]] bool is_on_host() const noexcept { return operand.kind == Operand::Kind::host_scalar; }
  [[nodiscard]] kernels::VectorWork work(Kernel kernel, const Strided& x, const Strided& y) const noexcept {
    return {kernel, x, y, {}, address, is_on_host()};
  }

  R* address;
  Operand operand;
};

/// Runs `reduce` with an output on the host, and gives the value.
template <class R, class Reduce>
Result<R> returned(Reduce reduce) {
  alignas(sizeof(R)) R value{};
  CUDAXX_TRY(reduce(Outcome<R>(&value)));
  return value;
}

template <class R, class... Inputs>
Result<Call> check_reduction(const char* routine, Context& context, const Outcome<R>& result, const Inputs&... inputs) {
  const Call call = CUDAXX_TRY(Call::check(routine, context, inputs..., result.operand));
  return result.is_on_host() ? call.waiting() : call;
}

}  // namespace cudaxx::cublas::detail
