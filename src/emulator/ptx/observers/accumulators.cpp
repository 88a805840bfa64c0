// Reports an instruction that touches the sums of a `wgmma` before the warp has waited for it.
#include "emulator/ptx/observers/notes.hpp"
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class AccumulatorObserver : public Observer {
 public:
  void started(const Block& block) override {
    for (const Warp& warp : block.warps) claims_.of(warp) = {};
  }

  void began(Warp& warp, const Instruction& instruction, unsigned /*lane*/, Operation operation) override {
    if (!instruction.is_group_product) return;
    Claims& claims = claims_.of(warp);
    if (claims.function != instruction.function) claims = {.function = instruction.function};
    claims.of_row.resize(warp.grid.program.functions[instruction.function].register_count);
    claims.latest = operation;
    for (const Operand output : instruction.outputs) claims.of_row[output.row] = {operation, &instruction};
  }

  /// A warp's products complete in order.
  void awaited(Warp& warp, Lanes /*lanes*/, Operation operation) override {
    const auto& products = warp.products.members;
    if (std::ranges::count(products, operation, &OperationGroups::Member::operation) > 0)
      claims_.of(warp).awaited = operation;
  }

  void advanced(Warp& warp, std::span<const Instruction> code, Lanes lanes) override {
    Claims& claims = claims_.of(warp);
    if (claims.latest <= claims.awaited || claims.function != code.front().function) return;
    for (const Instruction& instruction : code) {
      if (instruction.guard && !was_run(warp, instruction, lanes)) continue;
      const Claim read = claims.on_any(instruction.inputs);
      // The compiler renames registers freely, and its assembler folds those moves away.
      if (instruction.is_move) {
        for (const Operand output : instruction.outputs) claims.of_row[output.row] = read;
        continue;
      }
      const Claim claim =
          read.product != nullptr || instruction.is_group_product ? read : claims.on_any(instruction.outputs);
      if (claim.product == nullptr) continue;
      warp.note(Report::Kind::race, instruction, first_of(lanes),
                std::string(read.product != nullptr ? "reads" : "writes") + " an accumulator of the wgmma at " +
                    origin_of(warp.grid.program, *claim.product).text +
                    ", before wgmma.wait_group has waited for its group",
                claim.product);
    }
  }

 private:
  static bool was_run(const Warp& warp, const Instruction& guarded, Lanes lanes) {
    const Row& guard = warp.in(*guarded.guard);
    return lanes_where(lanes, [&](unsigned lane) { return (guard[lane] % 2 == 1) != guarded.guard_is_negated; }) != 0;
  }

  struct Claim {
    Operation operation = 0;
    const Instruction* product = nullptr;
  };

  /// A warp's, on the registers of the function that started its latest product.
  struct Claims {
    Claim on_any(std::span<const Operand> operands) const {
      for (const Operand operand : operands) {
        if (!operand.is_constant && operand.row != sink_register.row && of_row[operand.row].operation > awaited)
          return of_row[operand.row];
      }
      return {};
    }

    std::uint32_t function = 0;
    std::vector<Claim> of_row{};
    Operation latest = 0;
    Operation awaited = 0;
  };

  Notes<Warp, Claims> claims_;
};

}  // namespace

// With -G, the compiler keeps accumulators in memory, and the assembler waits for each product at once.
std::unique_ptr<Observer> observe_accumulators(Grid& grid) {
  return grid.needs.uses_tiles && !grid.program.is_debug ? std::make_unique<AccumulatorObserver>() : nullptr;
}

}  // namespace cudaxx::emulator::ptx
