#include <cudaxx/cublas/context.hpp>

#include "cublas/kernels/find.hpp"
#include "cublas/kernels/level1/launch.hpp"
#include "cublas/state/recorded_call.hpp"
#include "loader/open.hpp"

#include <ostream>

namespace cudaxx::cublas {

using cudaxx::detail::Access;
using cudaxx::detail::in_context;
using detail::State;

static_assert(static_cast<int>(PointerMode::host) == CUBLAS_POINTER_MODE_HOST);
static_assert(static_cast<int>(PointerMode::device) == CUBLAS_POINTER_MODE_DEVICE);

namespace {

Result<State*> state_of(const char* routine, const Context& context) {
  return cudaxx::detail::state_of(routine, "the cuBLAS context", context);
}

/// Runs `body(handle)` in the handle's context.
template <class Body>
Result<void> with_handle(const char* routine, const Context& context, Body body) {
  const State* state = CUDAXX_TRY(state_of(routine, context));
  return in_context({routine}, *state->queue.context, [&] { return body(state->handle.get()); });
}

Result<std::shared_ptr<State>> make_state(const Stream& stream) {
  auto scratch = CUDAXX_TRY(DeviceBuffer<kernels::Scratch>::allocate(stream, 1));
  auto state = cudaxx::detail::make_shared_state<State>(stream, std::move(scratch));
  CUDAXX_TRY(cudaxx::detail::with_current(state->queue.context->handle, [&] { return state->scratch.prepare(); }));
  detail::Table& table = state->planner.table = detail::Table::of(CUDAXX_TRY(state->device.compute_capability()));
  if (detail::tensor_kernels().empty()) table.has_tensor_sums = false;
  if (CUDAXX_TRY(loader::hooks())->favours_cublas) table.least_win.reset();
  state->table_file = CUDAXX_TRY(detail::TableFile::of(*state->queue.context));
  if (const auto& measured = state->table_file->wins) {
    table.wins = &*measured;
    table.least_win = detail::Win::some;
  }
  if (table.least_win != detail::Win::some) return state;
  // Level 1 is about to need its kernels, and to load one may wait for the device.
  const Result<void> loaded = detail::load_level1(*state);
  if (!loaded && loaded.error().code() != Errc::not_supported) return unexpected(loaded.error());
  if (!loaded) table.least_win.reset();
  return state;
}

Result<std::shared_ptr<State>> create_state(const Stream& stream) {
  auto state = CUDAXX_TRY(make_state(stream));
  const auto workspace = CUDAXX_TRY(state->scratch.workspace(nullptr));
  CUDAXX_TRY(cudaxx::detail::with_current(state->queue.context->handle, [&]() -> Result<void> {
    auto taken = state->handle.take(workspace);
    return taken ? taken : cudaxx::detail::diagnose(state->queue, taken.error());
  }));
  return state;
}

Result<std::shared_ptr<State>> borrow_state(cublasHandle_t handle) {
  CUstream stream = nullptr;
  CUDAXX_TRY(api::cublasGetStream_v2(handle, &stream));
  auto state = CUDAXX_TRY(Stream::borrow(stream).and_then(make_state));
  state->handle.borrow(handle);
  return state;
}

Result<Context> wrap(const char* routine, Result<std::shared_ptr<State>> state) {
  if (!state) return cudaxx::detail::prefixed({routine}, state.error());
  return Access::make<Context>(*std::move(state));
}

}  // namespace

Result<Context> Context::create(const Stream& stream) {
  constexpr const char* routine = "cublas::Context::create";
  CUDAXX_TRY(cudaxx::detail::state_of(routine, stream));
  return wrap(routine, create_state(stream));
}

Result<Context> Context::borrow(cublasHandle_t handle) {
  constexpr const char* routine = "cublas::Context::borrow";
  if (handle == nullptr) return cudaxx::detail::refusal(routine, {"the handle is null"});
  return wrap(routine, borrow_state(handle));
}

Context::~Context() = default;

Result<void> Context::destroy() && {
  const Context last(std::move(*this));
  const auto detached = CUDAXX_TRY(state_of("destroy", last))->handle.release();
  return detached ? detached : cudaxx::detail::prefixed({"destroy"}, detached.error());
}

Result<Version> Context::version() const {
  CUDAXX_TRY(state_of("version", *this));
  return library_version(Library::cublas);
}

Result<PointerMode> Context::pointer_mode() const {
  const State* state = CUDAXX_TRY(state_of("pointer_mode", *this));
  return in_context({"pointer_mode"}, *state->queue.context, [&] { return state->handle.resting_mode(); });
}

Result<void> Context::set_pointer_mode(PointerMode mode) {
  return with_handle("set_pointer_mode", *this, [&](auto) { return state_->handle.set_resting_mode(mode); });
}

Result<MathMode> Context::math_mode() const {
  cublasMath_t mode{};
  CUDAXX_TRY(with_handle("math_mode", *this, [&](auto handle) { return api::cublasGetMathMode(handle, &mode); }));
  switch (const int base = mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) {
    case CUBLAS_DEFAULT_MATH:
      return state_->planner.math == MathMode::split ? MathMode::split : MathMode::full_precision;
    case CUBLAS_PEDANTIC_MATH: return MathMode::pedantic;
    case CUBLAS_TF32_TENSOR_OP_MATH: return MathMode::tf32;
    default: return cudaxx::detail::failure(Errc::not_supported, "math_mode", {"a raw call has set mode ", base});
  }
}

Result<void> Context::set_math_mode(MathMode mode) {
  const cublasMath_t native = mode == MathMode::pedantic ? CUBLAS_PEDANTIC_MATH
                              : mode == MathMode::tf32   ? CUBLAS_TF32_TENSOR_OP_MATH
                                                         : CUBLAS_DEFAULT_MATH;
  CUDAXX_TRY(with_handle("set_math_mode", *this, [&](auto handle) { return api::cublasSetMathMode(handle, native); }));
  state_->planner.math = mode;
  return {};
}

Engine Context::engine() const noexcept { return state_ ? state_->planner.engine : Engine::automatic; }

Result<void> Context::set_engine(Engine engine) {
  State* state = CUDAXX_TRY(state_of("set_engine", *this));
  if (const auto loaded = engine == Engine::tuned ? detail::load_level1(*state) : Result<void>(); !loaded)
    return cudaxx::detail::prefixed({"set_engine"}, loaded.error());
  state->planner.engine = engine;
  return {};
}

EngineCounts Context::engine_counts() const noexcept { return state_ ? state_->counts : EngineCounts{}; }

Stream Context::stream() const noexcept { return state_ ? state_->stream : Access::make<Stream>(nullptr); }

cublasHandle_t Context::native_handle() const {
  if (!state_) return nullptr;
  state_->queue.may_be_captured = true;
  cudaxx::detail::keep_if_capturing(state_);
  if (state_->handle.is_owned())
    cudaxx::detail::report_release("the workspace of a graph", detail::prepare_for_raw_calls(state_));
  return state_->handle.lend();
}

std::ostream& operator<<(std::ostream& out, PointerMode mode) {
  return out << (mode == PointerMode::host ? "host" : "device");
}

std::ostream& operator<<(std::ostream& out, MathMode mode) {
  if (mode == MathMode::split) return out << "split";
  return out << (mode == MathMode::pedantic ? "pedantic" : mode == MathMode::tf32 ? "tf32" : "full_precision");
}

std::ostream& operator<<(std::ostream& out, Engine engine) {
  return out << (engine == Engine::vendor ? "vendor" : engine == Engine::tuned ? "tuned" : "automatic");
}

std::ostream& operator<<(std::ostream& out, const EngineCounts& counts) {
  return out << counts.vendor << " vendor, " << counts.tuned << " tuned";
}

}  // namespace cudaxx::cublas
