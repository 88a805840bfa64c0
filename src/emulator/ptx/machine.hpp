// The state of a running launch: its grid, the blocks that are under way, and their warps.
#pragma once

#include <set>

#include "emulator/ptx/area.hpp"

namespace cudaxx::emulator::ptx {

/// Thrown to end a launch, for what would lose a GPU's context.
struct Fault {
  Report report;
  Outcome::End end = Outcome::End::faulted;
};

struct Grid {
  Grid(const Launch& what, DeviceMemory& where)
      : launch(what), program(what.program), memory(where), block_size(what.block[0] * what.block[1] * what.block[2]) {}

  /// Such as `block (1, 0, 0), thread (7, 0, 0)`.
  std::string name_of(ThreadId thread) const;
  std::uint32_t number_of(const Instruction& instruction) const {
    return static_cast<std::uint32_t>(&instruction - program.code.data());
  }
  /// Whether a report about these two instructions would be the first, and there is room for it.
  bool is_news(Report::Kind kind, std::uint32_t first, std::uint32_t second) const;

  /// A report that does not end the launch.
  struct Finding {
    Report report;
    std::uint32_t first;
    std::uint32_t second;
    std::optional<std::uint32_t> unless_peek{};  ///< It is dropped if this load turns out to be among `peeks`.
  };

  const Launch& launch;
  const Program& program;
  DeviceMemory& memory;
  const unsigned block_size;
  Ordering ordering{block_size};
  std::map<Address, Area> areas;
  std::vector<Finding> findings;
  /// Plain loads that only guess a value for an atomic on the same address, as a compare-and-swap loop begins.
  std::set<std::uint32_t> peeks;
  std::string printed;
  std::map<Bits, Bits> conditions;
  std::uint64_t thread_instructions = 0;
  std::uint64_t steps_since_progress = 0;
  std::uint64_t clock = 0;
};

/// A function's registers in one warp.
struct Registers {
  std::unique_ptr<Row[]> rows;
  std::vector<Lanes> unwritten;  ///< For each row, the lanes whose value comes from memory that nothing wrote.
};

/// A byte on its way from one place to another.
struct CarriedByte {
  std::byte value;
  bool is_written;
};

struct Thread {
  /// A call that has not returned.
  struct Frame {
    const Instruction* call;
    std::uint32_t function;
    std::uint32_t base;
    std::vector<std::pair<Bits, bool>> outer_registers;  ///< Those of the same function further out, in a recursion.
  };
  struct AsyncCopy {
    const Instruction* instruction;
    Address destination;
    std::vector<CarriedByte> bytes;
    std::uint64_t group;
  };

  std::vector<Frame> frames;
  std::vector<std::byte> stack;  ///< It grows when it is touched.
  std::vector<std::uint64_t> stack_written;
  std::vector<AsyncCopy> copies;
  std::uint64_t committed_groups = 0;
};

struct Block;

struct Warp {
  Warp(Grid& of, Block& in) : grid(of), block(in), registers(of.program.functions.size()) {}

  /// Makes `function`'s registers the ones that operands name.
  void enter(std::uint32_t function) {
    current = registers[function] ? registers[function].get() : make_registers(function);
  }
  Registers* make_registers(std::uint32_t function);

  const Row& in(Operand operand) const {
    return operand.is_constant ? grid.program.constants[operand.row] : current->rows[operand.row];
  }
  Row& out(Operand operand) const { return current->rows[operand.row]; }
  Lanes unwritten(Operand operand) const { return operand.is_constant ? 0 : current->unwritten[operand.row]; }
  Lanes unwritten_inputs(const Instruction& instruction) const {
    Lanes lanes = 0;
    for (const Operand input : instruction.inputs) lanes |= unwritten(input);
    return lanes;
  }
  /// Notes which of the lanes that have just set `operand` got an unwritten value.
  void mark(Operand operand, Lanes lanes, Lanes unwritten_lanes) const {
    Lanes& marks = current->unwritten[operand.row];
    marks = (marks & ~lanes) | (unwritten_lanes & lanes);
  }
  /// Reports it if `operand` is unwritten in any of the lanes. `what` is what it decides.
  void require_written(const Instruction& instruction, Operand operand, Lanes lanes, const char* what) {
    if ((unwritten(operand) & lanes) != 0) report_unwritten(instruction, first_of(unwritten(operand) & lanes), what);
  }
  void report_unwritten(const Instruction& instruction, unsigned lane, const char* what);

  /// The thread, and where it is.
  std::string describe(const Instruction& instruction, unsigned lane) const;
  /// Puts the kernel and `describe` in front of `problem`.
  Report report(Report::Kind kind, const Instruction& instruction, unsigned lane, const std::string& problem) const;
  [[noreturn]] void fail(Report::Kind kind, const Instruction& instruction, unsigned lane,
                         const std::string& problem) const {
    throw Fault{report(kind, instruction, lane, problem)};
  }

  /// Where a lane goes on. The lowest runs first, which is the deepest call and in it the earliest instruction, so
  /// that lanes that have parted meet again.
  using Position = std::uint64_t;
  void jump(unsigned lane, std::uint32_t instruction) {
    positions[lane] = Position{~static_cast<std::uint32_t>(threads[lane].frames.size())} << 32U | instruction;
  }

  Grid& grid;
  Block& block;
  unsigned number = 0;  ///< In its block.
  WarpOrder order;
  std::vector<std::unique_ptr<Registers>> registers;
  Registers* current = nullptr;
  std::array<Position, lane_count> positions{};
  std::array<Thread, lane_count> threads;

  Lanes alive = 0;
  Lanes gathering = 0;   ///< They wait for other lanes, at `waits_at`.
  Lanes at_barrier = 0;  ///< They wait for other warps, at `waits_at`.
  Lanes yielding = 0;    ///< They seem to wait for memory to change, so others go first.
  std::array<const Instruction*, lane_count> waits_at{};
  std::array<Lanes, lane_count> waits_for{};
  Lanes carry = 0;
  Lanes awaited_previous_kernel = 0;

  /// What it has done to memory that threads share.
  struct Activity {
    bool polled = false;  ///< Since the last backward branch, like the next.
    bool changed = false;
    unsigned busy_polls = 0;
    bool loaded_in_turn = false;
    bool changed_in_turn = false;
  } activity;

  /// Where its accesses went lately. A loop often takes turns between two arrays.
  std::array<Area*, 2> recent_areas{};
  std::array<std::pair<Address, const Instruction*>, lane_count> last_plain_load{};
  const Instruction* last_unwritten_load = nullptr;
};

struct Barrier {
  std::vector<Warp*> waiting;
  unsigned arrived_warps = 0;
  unsigned expected_warps = 0;  ///< 0 for all that are alive.
};

struct Block {
  struct SharedMemory {
    SharedMemory(Address address, std::size_t size)
        : data(size), written(size / 64 + 1), area({address, size, data.data(), written.data()}, nullptr) {}

    std::vector<std::byte> data;
    std::vector<std::uint64_t> written;
    Area area;
    bool is_in_use = false;  ///< By this block, and not just by an earlier one.
  };

  Extent index{};
  BlockOrder order;
  std::deque<Warp> warps;
  unsigned live_warps = 0;
  std::array<Barrier, 16> barriers;
  std::map<Address, SharedMemory> shared;
};

}  // namespace cudaxx::emulator::ptx
