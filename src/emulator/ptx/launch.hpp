// What a launch is given, and what it leaves.
#pragma once

#include <cstddef>
#include <span>

#include "emulator/ptx/line_map.hpp"

namespace cudaxx::emulator::ptx {

/// One allocation, as a kernel sees it.
struct Segment {
  Address address = 0;
  std::size_t size = 0;
  std::byte* data = nullptr;
  std::uint64_t* written = nullptr;  ///< One bit for each byte; null if all count as written.
  bool is_read_only = false;
};

struct Range {
  Address begin;
  Address end;
};

/// Global memory.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  /// The allocation that holds `address`, if the kernel can reach it.
  virtual std::optional<Segment> find(Address address) = 0;
  /// Why `find` gave nothing, to follow the address in a sentence.
  virtual std::string explain(Address address) = 0;
  /// Makes that part of a segment's data ready for its first use.
  virtual void prepare(const Segment& segment, std::size_t offset, std::size_t size) = 0;
  /// Whether that access to a segment would race with the kernel before this one, if the two overlapped.
  virtual bool conflicts_with_previous(const Segment& /*segment*/, Range /*offsets*/, Effect /*effect*/) {
    return false;
  }
};

struct Launch {
  const Program& program;
  std::uint32_t kernel;
  Extent grid;
  Extent block;
  std::size_t dynamic_shared_bytes;
  std::span<std::byte> parameters;
  bool overlaps_previous;
  std::uint64_t seed;
  std::uint64_t step_budget;  ///< How many instructions may pass with no thread ending.
  Address grid_barrier = 0;   ///< For a cooperative launch, 8 zero bytes that `this_grid().sync()` counts in.
  unsigned warps_per_multiprocessor = 64;
  std::size_t resident_blocks = 256;  ///< How many of its blocks the device holds at once.
  std::size_t stack_limit = 1024;     ///< In bytes, for what a thread's recursion takes.
  std::optional<Extent> cluster{};    ///< It divides the grid. With none, each block is a cluster of its own.
  const LineMap* line_map = nullptr;  ///< Given if coverage is wanted.
};

struct Report {
  enum class Kind { out_of_bounds, misaligned, race, uninitialized, deadlock, trap } kind;
  std::string description;
  std::string key;  ///< The kernel and the source lines: the same wherever and whenever the mistake shows.
  std::string kernel;
  std::string file;  ///< With `line`, the user's own, if it is known.
  unsigned line = 0;

  bool is_same_mistake(const Report& other) const { return kind == other.kind && key == other.key; }
};

/// The bytes of one segment that a launch touched: ascending ranges for each `Effect`.
struct Footprint {
  Address segment;
  std::array<std::vector<Range>, 3> ranges;
};

struct Outcome {
  enum class End { finished, faulted, failed_assertion } end = End::finished;
  std::vector<Report> reports;  ///< Unless it finished, the last one ended it.
  std::vector<Footprint> footprints;
  std::string printed;
  std::uint64_t thread_instructions = 0;
  std::map<Bits, Bits> conditions{};  ///< The values that it gave to graphs' conditions, by handle.
  LineCounts lines{};                 ///< Those that ran, if the launch had a `line_map`.
};

}  // namespace cudaxx::emulator::ptx
