#pragma once

#include "core/function_ref.hpp"
#include "core/message.hpp"
#include "cublas/call/arguments.hpp"
#include "cublas/call/constants.hpp"
#include "cublas/call/operand_checks.hpp"
#include "cublas/call/shapes.hpp"
#include "cublas/state/recorded_call.hpp"
#include "driver/call.hpp"
#include "driver/memory/visit.hpp"

#include <optional>
#include <span>

namespace cudaxx::cublas::detail {

using cudaxx::detail::FunctionRef;

/// One BLAS call whose operands have been checked. It deals with the current context, the pointer mode and the status.
class Call {
 public:
  /// Refuses a moved-from context, and what `check_operands` does. The scalars' side becomes the call's pointer mode.
  /// With no scalars that is the host, since cuBLAS may pass itself some from there.
  template <std::size_t count>
  [[gnu::always_inline]] static Result<Call> check(const char* routine, Context& context,
                                                   const Operand (&operands)[count]) {
    return check_all(routine, context, operands);
  }
  [[gnu::always_inline]] static Result<Call> check_all(const char* routine, Context& context,
                                                       std::span<const Operand> operands) {
    State* const state = CUDAXX_TRY(cudaxx::detail::state_of(routine, "the cuBLAS context", context));
    const auto side = CUDAXX_TRY(check_operands(routine, state->device, operands));
    auto visit = CUDAXX_TRY(cudaxx::detail::Visit::begin(routine, state->queue));
#pragma GCC unroll 6
    for (const Operand& operand : operands) {
      const auto* const address = reinterpret_cast<const void*>(operand.bytes.start);
      if (!operand.bytes.empty()) CUDAXX_TRY(visit.add(routine, address, operand.device.home));
    }
    if (visit.recording() != nullptr) [[unlikely]]
      note_recorded_call(Access::state(context), *visit.recording());
    return Call(routine, *state, side.value_or(PointerMode::host), std::move(visit));
  }

  /// Marks the call as one that waits for the stream, which a capture forbids.
  [[nodiscard]] Call waiting() const noexcept {
    Call call = *this;
    call.waits_ = true;
    return call;
  }

  /// Refuses a call that waits during a capture, for one that has work to enqueue before it runs.
  Result<void> require_may_wait() const;

  /// `Errc::not_supported` for a dimension of 2^31 or more.
  Result<void> require_int_size(std::int64_t size) const {
    if (size < limits().index) return {};
    return unsupported({"a dimension of ", size, " cannot be cut into pieces, and cuBLAS is not reliable from ",
                        limits().index, " on"});
  }

  /// Runs one cuBLAS function. Views and scalars pass as their addresses.
  template <class Entry, class... Args>
  Result<void> vendor(Entry& entry, const Args&... arguments) const {
    return run_vendor([&](cublasHandle_t handle) { return invoke(entry, handle, arguments...); });
  }
  /// Runs several cuBLAS functions as one call.
  Result<void> vendor_steps(Steps steps) const { return run_vendor(steps); }
  /// Runs cudaxx's own kernels.
  Result<void> tuned(FunctionRef<Result<void>()> enqueue) const;
  /// Runs work that cuBLAS has no routine for, and that so belongs to neither engine.
  Result<void> beside_engines(FunctionRef<Result<void>()> enqueue) const;

  Result<CallMemory> allocate(std::size_t bytes) const { return state_->scratch.allocate(recording(), bytes); }
  Result<kernels::Scratch*> small_scratch() const { return state_->scratch.small(recording()); }

  /// `Errc::not_supported`, for what cuBLAS cannot express.
  [[nodiscard, gnu::cold]] unexpected<Error> unsupported(cudaxx::detail::Parts why) const;
  /// The flag with which cuBLAS reads operand `name` into a result of that layout.
  Result<cublasOperation_t> operation_on(const char* name, const Strided& a, Layout result) const {
    if (const auto flag = operation(a, result)) return *flag;
    return unsupported({name,
                        " is the adjoint of a complex matrix in the other layout than the result's, and cuBLAS "
                        "cannot conjugate without transposing"});
  }

  [[nodiscard]] const char* routine() const noexcept { return routine_; }
  [[nodiscard]] State& state() const noexcept { return *state_; }
  [[nodiscard]] const IndexLimits& limits() const noexcept { return state_->planner.table.limits; }
  [[nodiscard]] PointerMode mode() const noexcept { return mode_; }
  /// The graph's work that the call becomes part of, or null.
  [[nodiscard]] RecordedWork* recording() const noexcept { return visit_.recording(); }
  /// For steps that pass scalars of their own.
  [[nodiscard]] Call in_mode(PointerMode mode) const noexcept {
    Call call = *this;
    call.mode_ = mode;
    return call;
  }

 private:
  Call(const char* routine, State& state, PointerMode mode, cudaxx::detail::Visit&& visit) noexcept
      : routine_(routine), state_(&state), visit_(std::move(visit)), mode_(mode) {}

  /// Runs `body` in the device context, and adds 1 to `count` if it succeeds.
  template <class Body>
  Result<void> run(std::uint64_t& count, const Body& body) const {
    const auto counted = [&]() -> Result<void> {
      CUDAXX_TRY(state_->handle.require_own_stream());
      CUDAXX_TRY(body());
      ++count;
      return {};
    };
    if (waits_) return cudaxx::detail::wait_on({routine_}, state_->queue, counted);
    return cudaxx::detail::enqueue_on({routine_}, state_->queue, counted);
  }

  template <class Body>
  Result<void> run_vendor(const Body& steps) const {
    return run(state_->counts.vendor, [&]() -> Result<void> {
      const Result<void> done = recording() != nullptr ? record_steps(*state_, *recording(), mode_, steps)
                                                       : state_->handle.in_mode(mode_, steps);
      return done ? Result<void>() : cudaxx::detail::diagnose(state_->queue, done.error());
    });
  }

  const char* routine_;
  State* state_;
  cudaxx::detail::Visit visit_;
  PointerMode mode_;
  bool waits_ = false;
};

}  // namespace cudaxx::cublas::detail
