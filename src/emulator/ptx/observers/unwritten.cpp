// Reports a value that nothing wrote when it decides something. Such a value bears a mark, which this moves between
// memory and registers. Instructions pass it on from their inputs to their results.
#include "emulator/ptx/access.hpp"
#include "emulator/ptx/observers/notes.hpp"
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class UnwrittenObserver : public Observer {
 public:
  void started(const Block& block) override {
    for (const Warp& warp : block.warps) last_load_.of(warp) = nullptr;
  }

  void accessed(const Access& access) override {
    if (access.manner.purpose != Purpose::registers) return;
    switch (access.manner.effect) {
      case Effect::reads: return loaded(access);
      case Effect::writes: return stored(access);
      case Effect::updates: return updated(access);
    }
  }

  void deciding(Warp& warp, const Instruction& instruction, Operand operand, Lanes lanes, const char* what) override {
    const Lanes unwritten = warp.unwritten(operand) & lanes;
    if (unwritten == 0) return;
    Grid& grid = warp.grid;
    const std::uint32_t at = grid.number_of(instruction);
    if (!grid.is_news(Report::Kind::uninitialized, at, at)) return;
    std::string problem = std::string("decides ") + what + " by a value from memory that was never written";
    if (const Instruction* const load = last_load_.of(warp))
      problem += "; its warp last loaded such a value at " + origin_of(grid.program, *load).text;
    warp.note(Report::Kind::uninitialized, instruction, first_of(unwritten), problem);
  }

 private:
  void loaded(const Access& access) {
    const auto& outputs = access.instruction.outputs;
    const auto size = access.manner.size / static_cast<unsigned>(outputs.size());
    // Lanes mostly read close together, and then it is quicker to test all the bytes among them.
    constexpr std::size_t close = 2048;
    const bool all_are_written =
        access.bounds.end - access.bounds.begin <= close && access.area->is_surely_written(access.bounds);
    for (Place element = access.area->start(); const Operand output : outputs) {
      const auto is_unwritten = [&](unsigned lane) { return !element.after(access.offsets[lane]).is_written(size); };
      mark_result(access, output, all_are_written ? 0 : lanes_where(access.lanes, is_unwritten));
      element = element.after(size);
    }
  }

  static void stored(const Access& access) {
    const auto& inputs = access.instruction.inputs;
    const auto size = access.manner.size / static_cast<unsigned>(inputs.size());
    for (Place element = access.area->start(); const Operand input : inputs) {
      const Lanes unwritten = access.warp.unwritten(input);
      for_each_lane(access.lanes, [&](unsigned lane) {
        element.after(access.offsets[lane]).set_written(size, !has(unwritten, lane));
      });
      element = element.after(size);
    }
  }

  void updated(const Access& access) {
    const Manner& manner = access.manner;
    const Lanes unwritten_operands = access.warp.unwritten_inputs(access.instruction);
    Lanes unwritten = 0;
    for_each_lane(access.lanes, [&](unsigned lane) {
      const Place place = access.place(lane);
      const bool was_written = place.is_written(manner.size);
      if (!was_written) unwritten |= only(lane);
      place.set_written(manner.size,
                        !has(unwritten_operands, lane) && (was_written || manner.update == Update::exchange));
    });
    for (const Operand output : access.instruction.outputs) mark_result(access, output, unwritten);
  }

  void mark_result(const Access& access, Operand result, Lanes unwritten) {
    access.warp.mark(result, access.lanes, unwritten);
    if (unwritten != 0) last_load_.of(access.warp) = &access.instruction;
  }

  Notes<Warp, const Instruction*> last_load_;  ///< Of an unwritten value.
};

}  // namespace

std::unique_ptr<Observer> observe_unwritten(Grid& /*grid*/) { return std::make_unique<UnwrittenObserver>(); }

}  // namespace cudaxx::emulator::ptx
