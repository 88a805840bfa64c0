#pragma once

#include "core/function_ref.hpp"
#include "core/message.hpp"
#include "cublas/call/arguments.hpp"
#include "cublas/call/shapes.hpp"
#include "cublas/state.hpp"
#include "driver/call.hpp"

#include <initializer_list>
#include <utility>

namespace cudaxx::cublas::detail {

using cudaxx::detail::FunctionRef;

/// Runs `steps` with the handle in `wanted` mode. A handle that other code has had goes back to the mode it was in.
Result<void> in_pointer_mode(State& state, PointerMode wanted, FunctionRef<Result<void>(cublasHandle_t)> steps);

/// One BLAS call whose operands have been checked. It deals with the current context, the pointer mode and the status.
class Call {
 public:
  /// Refuses a moved-from context; operands that are misaligned or on another device; scalars on different sides; and
  /// outputs that overlap other operands. The scalars' side becomes the call's pointer mode.
  template <std::size_t Count>
  [[gnu::always_inline]] static Result<Call> check(const char* routine, Context& context,
                                                   const Operand (&operands)[Count]) {
    return check(routine, context, operands, std::make_index_sequence<Count>());
  }

  /// Member by member: a wide copy of what narrow stores have just written would stall.
  Call(const Call& other) noexcept
      : routine_(other.routine_),
        state_(other.state_),
        mode_(other.mode_),
        has_mode_(other.has_mode_),
        waits_(other.waits_) {}
  Call& operator=(const Call&) = delete;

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
    if (size < state_->limits.index) return {};
    return unsupported({"a dimension of ", size, " cannot be cut into pieces, and cuBLAS is not reliable from ",
                        state_->limits.index, " on"});
  }

  /// Runs one cuBLAS function. Views and scalars pass as their addresses.
  template <class Entry, class... Args>
  Result<void> vendor(Entry& entry, const Args&... arguments) const {
    return vendor_steps([&](cublasHandle_t handle) { return invoke(entry, handle, arguments...); });
  }
  /// Runs several cuBLAS functions as one call.
  Result<void> vendor_steps(FunctionRef<Result<void>(cublasHandle_t)> steps) const;
  /// The same two, from call_inline.hpp, for a `[[gnu::flatten]]` routine whose calls can be tiny.
  template <class Entry, class... Args>
  Result<void> vendor_inline(Entry& entry, const Args&... arguments) const;
  template <class Steps>
  Result<void> vendor_steps_inline(const Steps& steps) const;
  /// Runs one of cudaxx's own kernels.
  Result<void> tuned(FunctionRef<Result<void>(TunedEngine&)> launch) const;

  /// `Errc::not_supported`, for what cuBLAS cannot express.
  [[nodiscard, gnu::cold]] unexpected<Error> unsupported(cudaxx::detail::Parts why) const;
  /// The flag with which cuBLAS reads operand `name` into a result of that layout.
  template <class T>
  Result<cublasOperation_t> operation_on(const char* name, const MatrixInput<T>& a, Layout result) const {
    if (const auto flag = operation(a, result)) return *flag;
    return unsupported({name,
                        " is the adjoint of a complex matrix in the other layout than the result's, and cuBLAS "
                        "cannot conjugate without transposing"});
  }

  [[nodiscard]] const char* routine() const noexcept { return routine_; }
  [[nodiscard]] State& state() const noexcept { return *state_; }
  /// For a call with no scalar operand, which would otherwise run in the resting mode.
  [[nodiscard]] Call in_mode(PointerMode mode) const noexcept {
    Call call = *this;
    call.mode_ = mode;
    call.has_mode_ = true;
    return call;
  }

 private:
  Call(const char* routine, State& state) noexcept : routine_(routine), state_(&state) {}

  /// Passes the usual call in a few comparisons, with no operand in memory, and leaves any other to `examine`.
  template <std::size_t... I>
  [[gnu::always_inline]] static Result<Call> check(const char* routine, Context& context, const Operand* operands,
                                                   std::index_sequence<I...>) {
    State* const state = Access::state(context).get();
    const bool on_host = ((operands[I].kind == Operand::Kind::host_scalar) || ...);
    const bool on_device = ((operands[I].kind == Operand::Kind::device_scalar) || ...);
    const auto is_apart = [&](std::size_t i) __attribute__((always_inline)) {
      return operands[i].use == Operand::Use::read ||
             ((I == i || !bounds_meet(operands[i].bytes, operands[I].bytes)) && ...);
    };
    if (state == nullptr || (on_host && on_device) || !(is_in_place(operands[I], state->device) && ...) ||
        !(is_apart(I) && ...)) [[unlikely]] {
      CUDAXX_TRY(examine(routine, context, {operands[I]...}));
    }
    cudaxx::detail::keep_if_capturing(Access::state(context));
    Call call(routine, *state);
    call.mode_ = on_host ? PointerMode::host : PointerMode::device;
    call.has_mode_ = on_host || on_device;
    return call;
  }
  static bool is_in_place(const Operand& operand, Device device) noexcept {
    return operand.kind == Operand::Kind::host_scalar ||
           (operand.device == device && (operand.bytes.start & (operand.alignment - 1)) == 0);
  }
  static Result<void> examine(const char* routine, Context& context, std::initializer_list<Operand> operands);
  template <class Body>
  Result<void> run(std::uint64_t& count, Body body) const;

  const char* routine_;
  State* state_;
  PointerMode mode_ = PointerMode::host;
  bool has_mode_ = false;
  bool waits_ = false;
};

}  // namespace cudaxx::cublas::detail
