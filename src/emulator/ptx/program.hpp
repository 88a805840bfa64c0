// A PTX module, decoded for a register machine that runs a whole warp at a time.
#pragma once

#include <any>
#include <map>
#include <string>
#include <vector>

#include "emulator/ptx/types.hpp"

namespace cudaxx::emulator::ptx {

/// Shared, local and parameter addresses fit in 32 bits. Adding `window` makes them generic.
namespace layout {
constexpr Address window = 0x00c0'0000'0000'0000;
constexpr Address shared_per_block = 1U << 24U;  ///< Above that, a shared address has its block's rank in the cluster.
constexpr Address local = 0x8000'0000;
constexpr Address parameters = 0xc000'0000;
constexpr Address functions = 0x00b0'0000'0000'0000;  ///< Plus a function's number, it is its address.
constexpr std::uint32_t stack_bytes = 512U << 10U;

constexpr bool in_window(Address address) { return address >> 32U == window >> 32U; }
constexpr unsigned rank_at(Address shared) { return static_cast<std::uint32_t>(shared) / shared_per_block; }
/// The same place in the block of that rank.
constexpr Address in_block(Address shared, unsigned rank) {
  return (shared & ~low_mask(32)) | u32.truncate(rank * shared_per_block) | shared % shared_per_block;
}
}  // namespace layout

using Extent = std::array<unsigned, 3>;

constexpr std::uint64_t count_of(const Extent& extent) { return std::uint64_t{extent[0]} * extent[1] * extent[2]; }
/// The coordinates of the one with that number, where x counts fastest.
constexpr Extent coordinates_of(std::uint64_t number, const Extent& extent) {
  return {static_cast<unsigned>(number % extent[0]), static_cast<unsigned>(number / extent[0] % extent[1]),
          static_cast<unsigned>(number / extent[0] / extent[1])};
}

/// One register, or one constant, in every lane.
using Row = std::array<Bits, lane_count>;

struct Operand {
  std::uint32_t row = 0;
  bool is_constant = true;  ///< Constant 0 is zero.
  std::uint8_t width = 64;  ///< Of the register, in bits.
};

/// The registers that every function has.
constexpr Operand frame_register{0, false};  ///< The local address of its frame.
constexpr Operand sink_register{1, false};   ///< For results that nothing wants.

enum class Rounding : std::uint8_t { nearest, toward_zero, down, up, away };

/// The suffixes that many families of instructions have.
struct Form {
  Type type;
  Type source;  ///< Of the operands, where that differs from the result's.
  Rounding rounding = Rounding::nearest;
  bool flushes = false;    ///< `.ftz`
  bool saturates = false;  ///< `.sat`
  bool rectifies = false;  ///< `.relu`
};

/// The threads with which an access may coincide without racing.
enum class Scope : std::uint8_t { none, block, cluster, device };
enum class Effect : std::uint8_t { reads, writes, updates };
/// The state space that an instruction names. Shared, local and parameter addresses are `low`. Only a generic or a
/// `cluster` one may reach the shared memory of another block.
enum class Space : std::uint8_t { generic, global, constant, low, cluster };

/// As in `[base + offset]`. An instruction keeps as many as it has among its details.
struct AddressOperand {
  Operand base;
  Address offset = 0;
  Space space = Space::generic;
};

struct Warp;
struct Instruction;

/// Runs an instruction in those lanes.
using Handler = void (*)(Warp&, const Instruction&, Lanes);

struct Instruction {
  /// An input that was left out is zero, and an output that was left out goes to the sink.
  Operand in(std::size_t index) const { return index < inputs.size() ? inputs[index] : Operand{}; }
  Operand out(std::size_t index) const { return index < outputs.size() ? outputs[index] : sink_register; }

  template <class Details>
  const Details& details_as() const {
    return std::any_cast<const Details&>(details);
  }

  Handler run = nullptr;
  Handler complete = nullptr;  ///< For one at which lanes wait for each other, what runs once all have come.
  Form form;
  bool transfers_control = false;  ///< Whether its lanes may go anywhere but on to the next one.
  bool guard_is_negated = false;
  bool steers = false;            ///< For a load or an atomic, whether the value that it reads may decide a branch.
  bool is_move = false;           ///< It only gives a value another name.
  bool is_copy = false;           ///< A `cp.async` that is not in bulk.
  bool is_group_product = false;  ///< A `wgmma`, whose outputs are its accumulators.
  std::optional<Operand> guard;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  /// Whatever else `run` needs, such as addresses or which comparison to make, in a type of its family's own.
  std::any details;
  std::uint32_t function = 0;
  std::uint32_t location = 0;  ///< In `Program::locations`; 0 for none.
  std::uint32_t ptx_line = 0;
};

/// A parameter or an argument: a register, a constant, or bytes of a frame.
struct Slot {
  std::optional<Operand> operand;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t alignment = 1;
  Type::Kind kind = Type::Kind::bits;  ///< As a parameter is declared.
};

struct Signature {
  std::vector<Slot> results;
  std::vector<Slot> arguments;
};

/// What a kernel's directives or attributes say of its clusters.
struct ClusterRule {
  bool is_needed = false;
  Extent shape{};  ///< Zeros for any.
  unsigned most_blocks = ~0U;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  bool is_defined = false;
  Signature signature;  ///< A kernel's offsets are from `layout::parameters`.
  std::uint32_t entry = 0;
  std::uint32_t end = 0;        ///< After its last instruction, which is a `ret`.
  std::size_t local_bytes = 0;  ///< Of its `.local` variables.
  std::uint32_t register_count = 0;
  std::vector<bool> frame;  ///< For each byte, whether it is a variable's, and not a gap between two.
  int max_threads = limits::threads_per_block;
  ClusterRule clusters;

  std::vector<std::uint32_t> callees;  ///< The functions that it calls or takes the address of.
  /// Each that it names, and the register that holds its address, since that depends on the launch and the block.
  std::map<std::uint32_t, Operand> shared_variables;
  bool uses_tiles = false;  ///< It gives shared memory to a bulk copy or a `wgmma`.
  std::string unsupported;  ///< The first thing in it that cannot run, with its line of the PTX.
  std::optional<std::uint32_t> unsupported_instruction;
};

struct SharedVariable {
  static constexpr std::uint32_t dynamic = 0;
  static constexpr std::uint32_t reserved = 1;  ///< For cooperative groups. It starts as zeros.

  std::string name;
  std::size_t size = 0;
  std::size_t alignment = 16;
};

struct GlobalVariable {
  struct Initial {
    std::size_t offset;
    Bits value;
    unsigned size;
  };

  std::string name;
  Address address = 0;
  std::size_t size = 0;
  bool is_constant = false;
  std::vector<Initial> initial{};  ///< The rest is zero.
};

/// A line of the source.
struct Location {
  std::uint64_t file = 0;
  std::uint64_t line = 0;
  std::uint64_t column = 0;
  std::uint32_t inlined_at = 0;
  bool is_guess = false;  ///< The compiler gave no line, so this is the one before.
};

struct SourceFile {
  std::string path;
  bool is_library = false;  ///< A header of the toolkit or the system.
};

struct Program {
  static constexpr std::size_t most_instructions = std::size_t{1} << 21U;

  int target = 0;         ///< 80 for `sm_80`.
  bool is_debug = false;  ///< Compiled with `-G`.
  std::vector<Instruction> code;
  std::vector<Row> constants{Row{}};
  std::vector<Function> functions;
  std::vector<std::vector<std::uint32_t>> jump_tables;
  std::vector<GlobalVariable> globals;
  std::vector<SharedVariable> shared{{"dynamic shared memory"},
                                     {"reserved shared memory", limits::shared_reserved_per_block}};
  std::vector<Location> locations{{}};
  std::map<std::uint64_t, SourceFile> files;
  std::map<std::string, std::uint32_t, std::less<>> kernels;

  const SourceFile& file_of(const Location& location) const;
  /// The constant variable at that address, or null.
  const GlobalVariable* constant_at(Address address) const;
};

/// Whether the interpreter itself provides that function.
inline bool is_built_in(const Function& function) {
  const std::string& name = function.name;
  return !function.is_defined && (name == "vprintf" || name == "__assertfail" || name == "cudaGraphSetConditional");
}

}  // namespace cudaxx::emulator::ptx
