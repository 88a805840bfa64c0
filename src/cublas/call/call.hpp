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

#include <array>
#include <span>

namespace cudaxx::cublas::detail {

using cudaxx::detail::FunctionRef;

/// One BLAS call whose operands have been checked. It deals with the current context, the pointer mode and the status.
class Call {
 public:
  /// Refuses a moved-from context, and what `check_operands` does. The scalars' side becomes the call's pointer mode.
  /// With no scalars that is the host, since cuBLAS may pass itself some from there.
  template <std::same_as<Operand>... Operands>
  [[gnu::always_inline]] static Result<Call> check(const char* routine, Context& context, const Operands&... operands) {
    return plain_or([&] { return check_all(routine, context, std::array{operands...}); }, routine, context,
                    operands...);
  }
  /// Gives the call at once if it is not recorded and its operands `are_plain`, and otherwise leaves it to
  /// `check_fully`.
  template <class CheckFully, std::same_as<Operand>... Operands>
  [[gnu::always_inline]] static Result<Call> plain_or(const CheckFully& check_fully, const char* routine,
                                                      Context& context, const Operands&... operands) {
    State* const state = Access::state(context).get();
    if (state == nullptr || !are_plain(state->device, state->queue.home, operands...) ||
        CUDAXX_TRY(is_recorded(routine, *state))) [[unlikely]]
      return check_fully();
    const bool is_on_device = ((operands.kind == Operand::Kind::device_scalar) || ...);
    return Call(routine, *state, is_on_device ? PointerMode::device : PointerMode::host,
                cudaxx::detail::Visit(state->queue));
  }
  /// As `check`, for any number of operands.
  [[gnu::noinline]] static Result<Call> check_all(const char* routine, Context& context,
                                                  std::span<const Operand> operands);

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
    return vendor_steps([&](cublasHandle_t handle) { return invoke(entry, handle, arguments...); });
  }
  /// Runs several cuBLAS functions as one call.
  template <class Body>
  Result<void> vendor_steps(const Body& steps) const {
    return run(state_->counts.vendor, [&]() -> Result<void> {
      const Result<void> done = recording() != nullptr ? record_steps(*state_, *recording(), mode_, steps)
                                                       : state_->handle.in_mode(mode_, steps);
      return done ? Result<void>() : cudaxx::detail::diagnose(state_->queue, done.error());
    });
  }
  /// Runs cudaxx's own kernels.
  template <class Body>
  Result<void> tuned(const Body& enqueue) const {
    return run(state_->counts.tuned, enqueue);
  }
  /// Runs work that cuBLAS has no routine for, and that so belongs to neither engine.
  Result<void> beside_engines(FunctionRef<Result<void>()> enqueue) const;

  Result<CallMemory> allocate(std::size_t bytes) const {
    auto memory = state_->scratch.allocate(recording(), bytes);
    if (!memory) return cudaxx::detail::prefixed({routine_}, memory.error());
    return memory;
  }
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

  static Result<bool> is_recorded(const char* routine, const State& state) {
    const auto recording = cudaxx::detail::recording_of(state.queue);
    if (!recording) return cudaxx::detail::prefixed({routine}, recording.error());
    return *recording != nullptr;
  }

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

  const char* routine_;
  State* state_;
  cudaxx::detail::Visit visit_;
  PointerMode mode_;
  bool waits_ = false;
};

}  // namespace cudaxx::cublas::detail
