// The state of a running launch: its grid, the clusters that are under way, and their blocks and warps.
#pragma once

#include <deque>
#include <memory>

#include "emulator/ptx/area.hpp"
#include "emulator/ptx/observer.hpp"
#include "emulator/ptx/shared_layout.hpp"
#include "emulator/ptx/sources.hpp"

namespace cudaxx::emulator::ptx {

/// Thrown to end a launch, for what would lose a GPU's context.
struct Fault {
  Report report;
  Outcome::End end = Outcome::End::faulted;
};

struct Grid {
  Grid(const Launch& what, DeviceMemory& where);

  /// Calls a hook of each observer.
  template <class Hook, class... Arguments>
  void tell(Hook hook, Arguments&&... arguments) const {
    for (const auto& observer : observers) (*observer.*hook)(arguments...);
  }

  /// Such as `block (1, 0, 0), thread (7, 0, 0)`.
  std::string name_of(ThreadId thread) const;
  /// The coordinates of a thread's cluster.
  Extent cluster_of(ThreadId thread) const;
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
  };

  const Launch& launch;
  const Program& program;
  DeviceMemory& memory;
  const Needs needs;
  const unsigned block_size;
  const Extent cluster_shape;
  /// The kernel is Thrust's or CUB's. It is checked for what the user gave it, and not for the liberties that it takes.
  const bool is_library;
  const Area parameters;
  SharedLayout shared;
  std::map<Address, GlobalMemory> allocations;  ///< Those that it has touched.
  std::size_t common_areas = 0;                 ///< How many it has made.
  Operation operations = 0;                     ///< How many have begun.
  std::vector<std::unique_ptr<Observer>> observers;
  std::vector<Finding> findings;
  std::string printed;
  std::map<Bits, Bits> conditions;
  std::uint64_t clock = 0;
};

/// A function's registers in one warp. Like a byte of memory, each value carries a mark of whether it was written.
struct Registers {
  std::unique_ptr<Row[]> rows;
  std::vector<Lanes> unwritten;  ///< For each row, the lanes whose value comes from memory that nothing wrote.
};

/// Operations that are committed in groups, and then waited for.
struct OperationGroups {
  struct Member {
    Operation operation;
    Effect effect;
    std::uint64_t group;
  };

  void add(Operation operation, Effect effect) { members.push_back({operation, effect, committed}); }

  std::vector<Member> members;
  std::uint64_t committed = 0;
};

struct Thread {
  /// A call that has not returned.
  struct Frame {
    const Instruction* call;
    std::uint32_t function;
    std::uint32_t base;
    std::size_t recursion_bytes;  ///< The least that a GPU's stack needs for the recursive calls up to this one.
    std::vector<std::pair<Bits, bool>> outer_registers;  ///< Those of the same function further out, in a recursion.
  };

  std::vector<Frame> frames;
  std::uint64_t committed_groups = 0;  ///< Of asynchronous copies.
  OperationGroups bulk_copies;
};

/// What the lanes of one asynchronous copy have read, until it lands.
struct AsyncCopy {
  struct Piece {
    unsigned lane;
    std::uint64_t group;
    Address destination;
    std::array<CarriedByte, 16> bytes;
  };

  const Instruction* instruction;
  std::vector<Piece> pieces;
};

struct Warp {
  Warp(Grid& of, Block& in, std::size_t nth)
      : grid(of), block(in), serial(nth), registers(of.program.functions.size()) {}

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
  /// Tells the observers that `operand` is about to decide `what`, such as "a branch".
  void decide(const Instruction& instruction, Operand operand, Lanes lanes, const char* what) {
    grid.tell(&Observer::deciding, *this, instruction, operand, lanes, what);
  }

  Origin origin(const Instruction& instruction, unsigned lane) const;
  /// The thread, and where it is.
  std::string describe(const Instruction& instruction, unsigned lane) const;
  /// Puts the kernel, the thread and where it is in front of `problem`. A race has an `other` side.
  Report report(Report::Kind kind, const Instruction& instruction, unsigned lane, const std::string& problem,
                const Instruction* other = nullptr) const;
  [[noreturn]] void fail(Report::Kind kind, const Instruction& instruction, unsigned lane,
                         const std::string& problem) const {
    throw Fault{report(kind, instruction, lane, problem)};
  }

  /// Adds a report that does not end the launch, unless it is no news.
  void note(Report::Kind kind, const Instruction& instruction, unsigned lane, const std::string& problem,
            const Instruction* other = nullptr) const;

  /// Tells the observers that the lanes have waited for all but the `latest` groups: for their reads, or for all of
  /// them.
  void await(OperationGroups& groups, Lanes lanes, Bits latest, bool only_reads);

  /// Where a lane goes on. The lowest runs first, which is the deepest call and in it the earliest instruction, so
  /// that lanes that have parted meet again.
  using Position = std::uint64_t;
  void jump(unsigned lane, std::uint32_t instruction) {
    positions[lane] = Position{~static_cast<std::uint32_t>(threads[lane].frames.size())} << 32U | instruction;
  }

  Grid& grid;
  Block& block;
  const std::size_t serial;  ///< Among the warps that the launch has made. Later blocks reuse them.
  unsigned number = 0;       ///< In its block.
  ThreadId first_thread = 0;
  std::vector<std::unique_ptr<Registers>> registers;
  Registers* current = nullptr;
  std::array<Position, lane_count> positions{};
  std::array<Thread, lane_count> threads;
  Stacks stacks;
  std::vector<AsyncCopy> copies;
  OperationGroups products;
  bool has_fenced_products = false;

  Lanes alive = 0;
  Lanes gathering = 0;           ///< They wait for other lanes, at `waits_at`.
  Lanes at_barrier = 0;          ///< They wait for other warps, at `waits_at`.
  Lanes at_cluster_barrier = 0;  ///< They wait for other blocks, at `waits_at`.
  Lanes yielding = 0;            ///< They seem to wait for memory to change, so others go first.
  std::array<const Instruction*, lane_count> waits_at{};
  std::array<Lanes, lane_count> waits_for{};
  Lanes carry = 0;
  Lanes arrived_in_cluster = 0;  ///< In its barrier's current phase.
  Lanes cleared_in_cluster = 0;  ///< Their phase is complete, and they have not yet waited for it.

  /// Its latest test of an `mbarrier`, if that failed.
  struct FailedTest {
    const Instruction* instruction;
    unsigned lane;
    Address barrier;
    const std::byte* state;
  };
  std::optional<FailedTest> failed_test;

  /// What it has done to memory that threads share, by which the scheduler guesses whether it waits.
  struct Activity {
    bool polled = false;  ///< Since the last backward branch, like the next.
    bool changed = false;
    unsigned busy_polls = 0;
    bool loaded_in_turn = false;
    bool changed_in_turn = false;
  } activity;
};

struct Barrier {
  std::vector<Warp*> waiting;
  unsigned arrived_warps = 0;
  unsigned expected_warps = 0;  ///< 0 for all that are alive.
};

/// Bytes that are on their way to a block, and count towards one of its `mbarrier`s.
struct Delivery {
  std::vector<Operation> operations;
  const Instruction* instruction;
  std::uint64_t bytes;
};

struct Block {
  static constexpr unsigned warps_a_group = 4;

  Block(Cluster& in, unsigned place, std::size_t nth) : cluster(in), rank(place), serial(nth) {}

  /// The generic address of a place in its shared memory.
  Address shared_at(Address offset) const { return layout::in_block(layout::window + offset, rank); }

  Cluster& cluster;
  const unsigned rank;
  const std::size_t serial;  ///< Among those that the launch has made.
  Extent index{};
  ThreadId first_thread = 0;
  std::deque<Warp> warps;
  unsigned live_warps = 0;
  std::array<Barrier, 16> barriers;
  /// For each warpgroup, the warps that wait at a `wgmma` for the others.
  std::array<std::vector<Warp*>, limits::threads_per_block / lane_count / warps_a_group> warpgroups;
  std::vector<std::unique_ptr<SharedMemory>> shared;    ///< As in the grid's layout. Null until first touched.
  std::map<Address, std::vector<Delivery>> deliveries;  ///< For the current phase of each `mbarrier`.
};

/// The blocks that run together. One that ends is reused, with its blocks and their warps.
struct Cluster {
  Extent index{};
  std::deque<Block> blocks;  ///< By rank.
  unsigned live_blocks = 0;
  std::uint64_t barrier_phase = 0;
  bool has_arrivals = false;  ///< In that phase.

  /// How often in this turn it has read what may be a flag in global memory, by which it may wait for another cluster.
  struct Polls {
    unsigned in_all = 0;
    unsigned since_change = 0;  ///< Since it last changed global memory.
  } polls;
};

/// For the observers, a barrier that is not in memory has an address that no variable has.
namespace barrier_places {
constexpr Address of_block = 0;  ///< Plus its number, like the next.
constexpr Address of_warpgroup = 16;
constexpr Address of_cluster = 32;  ///< In the first block, plus the parity of its phase.
}  // namespace barrier_places

inline Row in_every_lane(Bits value) {
  Row row;
  row.fill(value);
  return row;
}

}  // namespace cudaxx::emulator::ptx
