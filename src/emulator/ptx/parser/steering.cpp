#include "emulator/ptx/parser/steering.hpp"

#include <ranges>

#include "emulator/ptx/instructions/memory.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// A bit for each `Space`: a value that was loaded from there steers if it gets into this register.
using Spaces = unsigned;
constexpr Spaces any_space = ~0U;
constexpr Spaces bit_of(Space space) { return 1U << static_cast<unsigned>(space); }

/// Whatever goes to shared or local memory may come back and decide a branch. But data that goes from volatile memory
/// back to the same kind is being worked on in place.
Spaces steered_by_storing(const Transfer& store) {
  if (store.manner.update == Update::compare_and_swap) return any_space;
  if (store.address.space == Space::global) return 0;
  return store.manner.is_volatile ? ~bit_of(store.address.space) : any_space;
}

/// Follows values backwards from where they steer. It ignores the order of instructions, since a compiler seldom sets a
/// register twice.
class Steering {
 public:
  explicit Steering(const Function& function) : registers_(function.register_count) {
    add_slots(function.signature.results);
  }

  /// Gives whether it learnt anything.
  bool pass_over(std::span<const Instruction> code) {
    has_grown_ = false;
    for (const Instruction& instruction : std::views::reverse(code)) {
      if (instruction.guard) add(*instruction.guard, any_space);
      if (const auto* const call = std::any_cast<Signature>(&instruction.details)) add_slots(call->arguments);
      const Spaces spaces = of_inputs(instruction);
      for (const Operand input : instruction.inputs) add(input, spaces);
    }
    return has_grown_;
  }

  Spaces of_outputs(const Instruction& instruction) const {
    Spaces spaces = 0;
    for (const Operand output : instruction.outputs) spaces |= registers_[output.row];
    return spaces;
  }

 private:
  Spaces of_inputs(const Instruction& instruction) const {
    if (const auto* const store = std::any_cast<Transfer>(&instruction.details)) return steered_by_storing(*store);
    return instruction.outputs.empty() ? any_space : of_outputs(instruction);
  }

  void add(Operand operand, Spaces spaces) {
    if (operand.is_constant || (spaces & ~registers_[operand.row]) == 0) return;
    registers_[operand.row] |= spaces;
    has_grown_ = true;
  }

  void add_slots(std::span<const Slot> slots) {
    for (const Slot& slot : slots) add(slot.operand.value_or(Operand{}), any_space);
  }

  std::vector<Spaces> registers_;
  bool has_grown_ = false;
};

}  // namespace

void find_steering_loads(const Function& function, std::span<Instruction> code) {
  constexpr int most_passes = 16;
  Steering steering(function);
  int passes = 0;
  while (passes < most_passes && steering.pass_over(code)) ++passes;
  for (Instruction& instruction : code) {
    const auto* const load = std::any_cast<Transfer>(&instruction.details);
    if (load == nullptr || instruction.outputs.empty()) continue;
    instruction.steers = passes == most_passes || (steering.of_outputs(instruction) & bit_of(load->address.space)) != 0;
  }
}

}  // namespace cudaxx::emulator::ptx
