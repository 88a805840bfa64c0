// Counts instructions, and ends a launch in which no thread has ended for too long.
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class StepObserver : public Observer {
 public:
  explicit StepObserver(std::uint64_t budget) : budget_(budget) {}

  void advanced(Warp& warp, std::span<const Instruction> code, Lanes lanes) override {
    const auto lane_total = static_cast<unsigned>(std::popcount(lanes));
    thread_instructions_ += code.size() * lane_total;
    steps_ += code.size() * (lane_total + steps_a_warp);
    if (steps_ <= budget_) return;
    const Instruction& next = code.back().transfers_control ? code.back() : *(code.data() + code.size());
    warp.fail(Report::Kind::deadlock, next, first_of(lanes),
              "seems to loop for ever, or to wait for what never comes: no thread has ended in " +
                  std::to_string(budget_) + " steps. If the kernel is only long, raise that with set_step_budget");
  }

  void accessed(const Access& access) override {
    if (access.manner.purpose == Purpose::operation)
      steps_ += steps_a_chunk * static_cast<unsigned>(std::popcount(access.lanes));
  }

  void ended(Warp& /*warp*/, const Instruction& /*instruction*/, Lanes /*lanes*/) override { steps_ = 0; }
  void finished(Outcome& outcome) override { outcome.thread_instructions = thread_instructions_; }

 private:
  /// An instruction costs the budget one step for each lane, and this many for the warp.
  static constexpr unsigned steps_a_warp = 8;

  /// For each 16 bytes that a bulk copy or a `wgmma` touches.
  static constexpr std::uint64_t steps_a_chunk = 8;

  std::uint64_t budget_;
  std::uint64_t steps_ = 0;
  std::uint64_t thread_instructions_ = 0;
};

}  // namespace

std::unique_ptr<Observer> observe_steps(Grid& grid) { return std::make_unique<StepObserver>(grid.launch.step_budget); }

}  // namespace cudaxx::emulator::ptx
