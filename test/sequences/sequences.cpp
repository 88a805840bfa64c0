// Runs random sequences of calls, graphs, changes of mode and drops, and holds every buffer to a host model.
//
// The model of a call is worked out when the call is drawn, as what it needs in each buffer and what it leaves there.
// Before work runs, or a graph runs again, the ledger gives the buffers what it needs. Results are compared only now
// and then, so that much work is pending when something is dropped.

#include "sequences/composer.hpp"
#include "support/common.hpp"
#include "support/contests.hpp"
#include "support/destructor_errors.hpp"
#include "support/own_kernels.hpp"

#include <cublas_v2.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <iostream>
#include <set>
#include <thread>

namespace sequences {
namespace {

namespace emulator = cudaxx::testing::emulator;
using Reached = std::set<std::string>;

/// Each sequence calls this many routines directly and in a body. Consecutive seeds deal out the whole table.
constexpr std::size_t routines_dealt = 8;
/// The random steps after each of those calls.
constexpr int steps_between = 2;

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

/// A handle that cudaxx did not make, with no workspace.
class RawHandle {
 public:
  explicit RawHandle(Stream stream) : stream_(std::move(stream)) {
    const auto current = stream_.context().make_current().value();
    require(RAW(cublas, cublasCreate_v2)(&handle) == CUBLAS_STATUS_SUCCESS, "cublasCreate failed");
    require(RAW(cublas, cublasSetStream_v2)(handle, stream_.native_handle()) == CUBLAS_STATUS_SUCCESS,
            "cublasSetStream failed");
  }
  RawHandle(const RawHandle&) = delete;
  RawHandle& operator=(const RawHandle&) = delete;
  ~RawHandle() {
    const auto current = stream_.context().make_current();
    RAW(cublas, cublasDestroy_v2)(handle);
  }

  cublasHandle_t handle = nullptr;

 private:
  Stream stream_;
};

class Sequence {
 public:
  Sequence(const cudaxx::DeviceContext& context, const Features& features, const Routines& routines, std::uint64_t seed,
           Reached& reached)
      : seed_(seed), draw_(seed), reached_(reached), world_{features, routines, draw_, {context, draw_}} {}

  /// Fails the test, with the steps so far, at the first thing that is wrong.
  void run() {
    log("To replay: CUDAXX_SEQUENCE_SEED=" + std::to_string(seed_) + "\nA buffer is #number@lane.");
    try {
      for (lane_ = 0; lane_ < lane_count; ++lane_) new_context();
      for (std::size_t i = 0; i < routines_dealt; ++i) {
        // Routines are dealt from far apart in the table, so that those of a sequence are unlike.
        const std::size_t hands = count_hands(world_.routines);
        const Routine& routine = world_.routines[(seed_ % hands + i * hands) % world_.routines.size()];
        take("a call", [&] { call(routine); });
        take_random_steps();
        if (!routine.waits) take("a body", [&] { call_in_body(routine); });
        take_random_steps();
      }
      take("a check", [&] { check(); });
    } catch (const std::exception& error) {
      FAIL(error.what());
    }
  }

  static std::size_t count_hands(const Routines& routines) {
    return (routines.size() + routines_dealt - 1) / routines_dealt;
  }

  struct Step {
    const char* name;
    void (Sequence::*take)();
    int weight;
  };
  static std::span<const Step> steps() {
    static constexpr Step all[]{
        {"any call", &Sequence::any_call, 4},
        {"a capture", &Sequence::capture, 5},
        {"a launch", &Sequence::launch_any, 5},
        {"an update", &Sequence::update, 2},
        {"graphs side by side", &Sequence::side_by_side, 1},
        {"bad pivots", &Sequence::bad_pivots, 1},
        {"an engine", &Sequence::change_engine, 3},
        {"a pointer mode", &Sequence::change_pointer_mode, 1},
        {"a math mode", &Sequence::change_math_mode, 1},
        {"the native handle", &Sequence::use_native_handle, 1},
        {"a borrowed handle", &Sequence::borrow_handle, 1},
        {"a new context", &Sequence::new_context, 1},
        {"a new stream", &Sequence::new_stream, 1},
        {"a move of pages", &Sequence::move_pages, 1},
        {"a drop of operands", &Sequence::drop_operands, 4},
        {"a drop of any buffer", &Sequence::drop_any_buffer, 1},
        {"a drop of a graph", &Sequence::drop_graph, 1},
        {"a check", &Sequence::check, 2},
    };
    return all;
  }

 private:
  /// Catch2 prints these with any failure, and if the process crashes or is told to end.
  void log(const std::string& line) {
    log_.emplace_back(Catch::MessageBuilder("INFO", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info) << line);
  }

  void take(const char* name, const std::function<void()>& step) {
    lane_ = ledger().any_lane();
    log("-- " + std::string(name) + ", on lane " + std::to_string(lane_));
    step();
    reached_.insert(name);
    for (const auto& race : emulator::take_races()) require(false, race.description);
    for (const auto& fault : emulator::take_kernel_faults()) require(false, fault.description);
    for (Lane lane = 0; lane < lane_count; ++lane) {
      require(world_.contexts[lane]->pointer_mode().value() == resting_modes_[lane], "a pointer mode has changed");
    }
  }

  void take_random_steps() {
    std::vector<const Step*> weighted;
    for (const Step& step : steps()) weighted.insert(weighted.end(), static_cast<std::size_t>(step.weight), &step);
    for (int i = 0; i < steps_between; ++i) {
      const Step& step = *draw_.among(weighted);
      take(step.name, [&] { (this->*step.take)(); });
    }
  }

  Ledger& ledger() { return world_.ledger; }
  cublas::Context& blas() { return *world_.contexts[lane_]; }
  Composer composer() { return {world_, lane_, draw_.seed()}; }

  /// A GPU would finish small work before the next step could meet it. The emulator runs nothing until it must.
  void hold_back(Lane lane) {
    const std::chrono::microseconds pause(world_.features.real_gpu ? 1000 : 0);
    ledger().stream(lane).call_on_host([pause] { std::this_thread::sleep_for(pause); }).value();
  }

  void run(Lane lane, const Work& work, const std::function<Result<void>()>& enqueue) {
    ledger().prepare(work.uses);
    ledger().submit(lane, work.uses, enqueue);
    reached_.insert(work.reaches.begin(), work.reaches.end());
    latest_uses_ = work.uses;
  }
  void run_directly(const Work& work) {
    log(work.text);
    run(lane_, work, [&] { return work.enqueue(blas()); });
  }

  void call(const Routine& routine) {
    const Work work = composer().call(routine);
    if (draw_.one_in(3)) hold_back(lane_);
    run_directly(work);
  }
  void any_call() { call(draw_.among(world_.routines)); }

  /// Records the work as a new graph, or as an update of `old`. It may drop a buffer during the capture.
  std::shared_ptr<Recorded> record(Work work, std::uint64_t form, std::shared_ptr<Recorded> old = {}) {
    log(work.text);
    ledger().prepare(work.uses);
    latest_uses_ = work.uses;
    const auto enqueue = [&]() -> Result<void> {
      CUDAXX_TRY(std::exchange(work.enqueue, {})(blas()));
      if (const Use& use = draw_.among(work.uses); !use.writes() && use.buffer->memory && draw_.one_in(4)) {
        log("drop " + use.buffer->name + " during the capture");
        ledger().drop(use.buffer);
      }
      return {};
    };
    const Stream& stream = ledger().stream(lane_);
    if (old) old->graph.update(stream, enqueue).value();
    cudaxx::Graph graph = old ? std::move(old->graph) : cudaxx::Graph::capture(stream, enqueue).value();
    std::erase(world_.graphs, old);
    return world_.graphs.emplace_back(new Recorded{std::move(graph), std::move(work), lane_, form});
  }

  void launch(const Recorded& recorded, Lane lane) {
    log("launch on lane " + std::to_string(lane) + " the graph that uses " + recorded.work.uses.back().buffer->name);
    run(lane, recorded.work, [&] { return recorded.graph.launch(ledger().stream(lane)); });
  }
  void launch(const Recorded& recorded) {
    const Lane lane = draw_.coin() ? recorded.lane : ledger().any_lane();
    if (draw_.one_in(3)) hold_back(lane);
    launch(recorded, lane);
  }

  void call_in_body(const Routine& routine) {
    Composer drawn = composer();
    Work body = drawn.call(routine);
    const auto recorded = record(drawn.conditional(std::move(body), draw_.between(1, 2)), draw_.seed());
    launch(*recorded);
    if (draw_.coin()) std::erase(world_.graphs, recorded);
  }

  void capture_as(std::uint64_t form, const std::shared_ptr<Recorded>& old) {
    const auto recorded = record(Composer(world_, lane_, form).recording(), form, old);
    if (draw_.one_in(3)) drop_operands();
    if (draw_.coin()) launch(*recorded);
  }
  void capture() { capture_as(draw_.seed(), {}); }

  void update() {
    if (world_.graphs.empty()) capture();
    const auto old = draw_.among(world_.graphs);
    if (draw_.coin()) lane_ = old->lane;
    log("update on lane " + std::to_string(lane_) + " the graph that uses " + old->work.uses.back().buffer->name);
    capture_as(draw_.one_in(3) ? draw_.seed() : old->form, old);
  }

  void launch_any() {
    std::erase_if(world_.graphs, [](const auto& recorded) { return !Ledger::can_prepare(recorded->work.uses); });
    if (world_.graphs.empty()) return capture();
    launch(*draw_.among(world_.graphs));
  }

  /// Two graphs of one context and a direct call, each on its own stream, which all start at once.
  void side_by_side() {
    const auto long_sum = [&] {
      std::vector<const Routine*> choices;
      for (const Routine& routine : world_.routines) {
        for (const char* name : {"dot_into", "nrm2_into", "gemv in", "gemm in", "syrk", "matmul", "a formula with"}) {
          if (routine.name.starts_with(name)) choices.push_back(&routine);
        }
      }
      Composer drawn = composer();
      drawn.keep_apart();
      return drawn.call(draw_.one_in(4) ? drawn.any_routine(Waits::no) : *draw_.among(choices), Scale::long_sums);
    };
    const std::array graphs{record(long_sum(), draw_.seed()), record(long_sum(), draw_.seed())};
    const Work direct = long_sum();
    ledger().prepare(direct.uses);
    hold_back(lane_);
    const std::array others{(lane_ + 1) % lane_count, (lane_ + 2) % lane_count};
    for (const Lane other : others) ledger().stream(other).wait(ledger().stream(lane_)).value();
    launch(*graphs[0], others[0]);
    launch(*graphs[1], others[1]);
    run_directly(direct);
  }

  void bad_pivots() {
    static const Routines routines = solvers_with_bad_pivots();
    Work work = composer().call(draw_.among(routines));
    work.reaches.clear();
    const auto recorded = draw_.coin() ? record(work, 0) : nullptr;
    recorded ? launch(*recorded, lane_) : run_directly(work);
    require(is_refused("_batched").match(ledger().stream(lane_).synchronize()), "the next wait was not refused");
    ledger().stream(lane_).synchronize().value();
    std::erase(world_.graphs, recorded);
  }

  template <class Mode>
  Mode pick_mode(std::initializer_list<Mode> modes) {
    const Mode mode = draw_.pick(modes);
    log(Catch::Detail::stringify(mode));
    return mode;
  }
  void change_engine() {
    using enum cublas::Engine;
    blas().set_engine(pick_mode({automatic, vendor, world_.features.own_kernels ? tuned : vendor})).value();
    if (blas().engine() != tuned || draw_.coin()) return;
    // The tuned engine takes the first way that applies, but some table may choose any other.
    const std::uint64_t ways = draw_.seed();
    log("only the ways in the mask " + std::to_string(ways));
    blas().set_engine(automatic).value();
    auto& planner = cudaxx::detail::Access::state(blas())->planner;
    planner.table.least_tensor_work = 0;
    planner.referee = [ways](Contest way, const auto& /*traits*/) {
      return (ways >> static_cast<unsigned>(way) & 1U) != 0;
    };
  }
  void change_pointer_mode() {
    resting_modes_[lane_] = pick_mode({cublas::PointerMode::host, cublas::PointerMode::device});
    blas().set_pointer_mode(resting_modes_[lane_]).value();
  }
  void change_math_mode() {
    using enum cublas::MathMode;
    blas().set_math_mode(pick_mode({full_precision, pedantic, tf32, split})).value();
  }

  /// Raw calls see the resting pointer mode, and may change it.
  void use_native_handle() {
    cublasContext* const handle = blas().native_handle();
    cublasPointerMode_t mode{};
    require(RAW(cublas, cublasGetPointerMode_v2)(handle, &mode) == CUBLAS_STATUS_SUCCESS &&
                mode == static_cast<cublasPointerMode_t>(resting_modes_[lane_]),
            "a raw call does not see the resting pointer mode");
    resting_modes_[lane_] = pick_mode({cublas::PointerMode::host, cublas::PointerMode::device});
    mode = static_cast<cublasPointerMode_t>(resting_modes_[lane_]);
    require(RAW(cublas, cublasSetPointerMode_v2)(handle, mode) == CUBLAS_STATUS_SUCCESS, "cublasSetPointerMode failed");
  }

  void replace_context(const std::function<Result<cublas::Context>()>& make) {
    world_.contexts[lane_].reset();
    world_.contexts[lane_] = make().value();
    resting_modes_[lane_] = cublas::PointerMode::host;
    if (draw_.coin()) change_engine();
  }
  void new_context() {
    replace_context([&] { return cublas::Context::create(ledger().stream(lane_)); });
  }
  void borrow_handle() {
    replace_context([&] { return cublas::Context::borrow(raw_handles_.emplace_back(ledger().stream(lane_)).handle); });
  }
  void new_stream() {
    ledger().replace_stream(lane_);
    new_context();
  }

  void move_pages() {
    for (const BufferPtr& buffer : ledger().buffers()) {
      if ((buffer->kind != Kind::managed && buffer->kind != Kind::growable) || draw_.coin()) continue;
      log("move the pages of " + buffer->name);
      buffer->memory->move_pages(ledger().stream(lane_)).value();
    }
  }

  void drop(BufferPtr buffer) {
    log("drop " + buffer->name);
    ledger().drop_and_reuse(buffer);
  }
  /// Those of the latest work, which is likely to be pending or not yet launched.
  void drop_operands() {
    for (const Use& use : latest_uses_) {
      if (use.buffer->memory && draw_.coin()) drop(use.buffer);
    }
  }
  void drop_any_buffer() {
    if (!ledger().buffers().empty()) drop(draw_.among(ledger().buffers()));
  }
  void drop_graph() {
    if (!world_.graphs.empty()) world_.graphs.erase(world_.graphs.begin() + draw_.below(std::ssize(world_.graphs)));
  }

  /// Afterwards it drops most of the buffers that no graph uses.
  void check() {
    ledger().check();
    std::set<BufferPtr> in_graphs;
    for (const auto& recorded : world_.graphs) {
      for (const Use& use : recorded->work.uses) in_graphs.insert(use.buffer);
    }
    for (const BufferPtr& buffer : std::vector(ledger().buffers())) {
      if (!in_graphs.contains(buffer) && (buffer->size > most_dense || !draw_.one_in(4))) ledger().drop(buffer);
    }
  }

  std::deque<Catch::ScopedMessage> log_;  // First, so that it outlasts the drops at the end.
  std::uint64_t seed_;
  Draw draw_;
  Reached& reached_;
  std::deque<RawHandle> raw_handles_;  // These must outlive the contexts and graphs that use them.
  World world_;
  std::array<cublas::PointerMode, lane_count> resting_modes_{};
  Lane lane_ = 0;  ///< Of the current step.
  Uses latest_uses_;
};

std::optional<std::uint64_t> number_from_environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return {};
  const std::string_view digits = text;
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) {
    FAIL(name << " must be a whole number, not \"" << text << '"');
  }
  return std::stoull(text);
}

/// Runs the seeds that the environment asks for, or else enough to reach every routine and step.
void run_sequences(bool has_own_kernels) {
  const Gpu gpu;
  DestructorErrors destructor_errors;
  const Features features{has_own_kernels, CUDAXX_HAS_NVRTC != 0, !emulator::active(),
                          gpu.device.compute_capability().value() >= cudaxx::ComputeCapability{8, 9}};
  Routines routines;
  add_vector_routines(routines, features);
  add_matrix_routines(routines, features);
  add_solvers(routines, features);

  Reached reached;
  const auto run = [&](std::uint64_t seed) {
    INFO("seed " << seed);
    Sequence(gpu.stream.context(), features, routines, seed, reached).run();
    // What the drops at its end did.
    REQUIRE_OK(gpu.stream.context().synchronize());
    for (const emulator::Race& race : emulator::take_races()) FAIL(race);
    for (const cudaxx::Error& error : destructor_errors.take()) FAIL(error);
  };

  const auto first = number_from_environment("CUDAXX_SEQUENCE_SEED");
  const auto seconds = number_from_environment("CUDAXX_SEQUENCE_SECONDS");
  if (first || seconds) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(seconds.value_or(0));
    std::uint64_t seed = first.value_or(0);
    do run(seed++);
    while (std::chrono::steady_clock::now() < end);
    std::cout << "ran the seeds from " << first.value_or(0) << " to " << seed - 1 << '\n';
    return;
  }

  for (std::uint64_t seed = 0; seed < Sequence::count_hands(routines); ++seed) run(seed);
  std::vector<std::string> missed = Composer::features();
  for (const Sequence::Step& step : Sequence::steps()) missed.emplace_back(step.name);
  for (const Routine& routine : routines) {
    missed.push_back(routine.name);
    if (!routine.waits) missed.push_back(routine.name + ", in a body");
  }
  std::erase_if(missed, [&](const std::string& name) { return reached.contains(name); });
  CAPTURE(missed);
  CHECK(missed.empty());
}

TEST_CASE("random sequences over the whole API agree with a host model", "[sequences][loop]") {
  skip_without_gpu();
  if (emulator::active()) REQUIRE_OK(emulator::set_compute_capability({8, 9}));
  run_sequences(own_kernels_must_run());
}

TEST_CASE("random sequences agree with the model on the most modest device", "[sequences][loop]") {
  skip_unless_emulator("plays such a device");
  REQUIRE_OK(emulator::set_compute_capability({7, 5}));
  REQUIRE_OK(emulator::set_memory_pools(false));
  REQUIRE_OK(emulator::set_concurrent_managed_access(false));
  REQUIRE_OK(emulator::set_host_pointer_for_registered_memory(false));
  run_sequences(false);
}

}  // namespace
}  // namespace sequences
