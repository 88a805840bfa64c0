#include "emulator/ptx/instructions/special.hpp"

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// The details of every special register: its `.x`, `.y` or `.z`.
struct Axis {
  unsigned index = 0;
};

/// The handler that sets each lane to `Read(warp, lane, axis)`.
template <class Read>
constexpr Handler reads(Read /*stateless*/) {
  return [](Warp& warp, const Instruction& instruction, Lanes lanes) {
    const unsigned axis = instruction.details_as<Axis>().index;
    Row& result = warp.out(instruction.out(0));
    for_each_lane(lanes, [&](unsigned lane) { result[lane] = Bits{Read{}(warp, lane, axis)}; });
    warp.mark(instruction.out(0), lanes, 0);
  };
}

unsigned thread_index(const Warp& warp, unsigned lane, unsigned axis) {
  const Extent& block = warp.grid.launch.block;
  const unsigned thread = warp.number * lane_count + lane;
  if (axis == 0) return thread < block[0] ? thread : thread % block[0];
  return axis == 1 ? thread / block[0] % block[1] : thread / (block[0] * block[1]);
}

/// Time is made up, so that a run repeats. It leaps at each reading, so that a loop that waits for it soon ends.
template <unsigned shift>
void read_clock(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr std::uint64_t leap = 1000;
  warp.grid.clock += leap;
  for_each_lane(lanes, [&](unsigned lane) { warp.out(instruction.out(0))[lane] = warp.grid.clock >> shift; });
  warp.mark(instruction.out(0), lanes, 0);
}

Handler special_register(std::string_view name) {
  const Handler zero = reads([](const Warp&, unsigned, unsigned) { return 0U; });
  static const std::map<std::string_view, Handler> known{
      {"%tid", reads([](const Warp& warp, unsigned lane, unsigned axis) { return thread_index(warp, lane, axis); })},
      {"%ntid", reads([](const Warp& warp, unsigned, unsigned axis) { return warp.grid.launch.block[axis]; })},
      {"%ctaid", reads([](const Warp& warp, unsigned, unsigned axis) { return warp.block.index[axis]; })},
      {"%nctaid", reads([](const Warp& warp, unsigned, unsigned axis) { return warp.grid.launch.grid[axis]; })},
      {"%laneid", reads([](const Warp&, unsigned lane, unsigned) { return lane; })},
      {"%warpid", reads([](const Warp& warp, unsigned, unsigned) { return warp.number; })},
      {"%nwarpid",
       reads([](const Warp& warp, unsigned, unsigned) { return warp.grid.launch.warps_per_multiprocessor; })},
      {"%smid",
       reads([](const Warp& warp, unsigned, unsigned) { return warp.block.index[0] % limits::multiprocessors; })},
      {"%nsmid", reads([](const Warp&, unsigned, unsigned) { return unsigned{limits::multiprocessors}; })},
      {"%gridid", reads([](const Warp&, unsigned, unsigned) { return 1U; })},
      {"%lanemask_eq", reads([](const Warp&, unsigned lane, unsigned) { return only(lane); })},
      {"%lanemask_lt", reads([](const Warp&, unsigned lane, unsigned) { return low_mask(lane); })},
      {"%lanemask_le", reads([](const Warp&, unsigned lane, unsigned) { return low_mask(lane + 1); })},
      {"%lanemask_gt", reads([](const Warp&, unsigned lane, unsigned) { return ~low_mask(lane + 1); })},
      {"%lanemask_ge", reads([](const Warp&, unsigned lane, unsigned) { return ~low_mask(lane); })},
      {"%dynamic_smem_size",
       reads([](const Warp& warp, unsigned, unsigned) { return warp.grid.launch.dynamic_shared_bytes; })},
      {"%reserved_smem_offset_1", reads([](const Warp& warp, unsigned, unsigned) {
         return layout::in_block(warp.grid.shared.address_of(SharedVariable::reserved), warp.block.rank);
       })},
      {"%envreg1", reads([](const Warp& warp, unsigned, unsigned) { return warp.grid.launch.grid_barrier >> 32U; })},
      {"%envreg2",
       reads([](const Warp& warp, unsigned, unsigned) { return warp.grid.launch.grid_barrier & low_mask(32); })},
      {"%is_explicit_cluster",
       reads([](const Warp& warp, unsigned, unsigned) { return warp.grid.launch.cluster.has_value(); })},
      {"%clusterid", reads([](const Warp& warp, unsigned, unsigned axis) { return warp.block.cluster.index[axis]; })},
      {"%nclusterid", reads([](const Warp& warp, unsigned, unsigned axis) {
         return warp.grid.launch.grid[axis] / warp.grid.cluster_shape[axis];
       })},
      {"%cluster_ctaid", reads([](const Warp& warp, unsigned, unsigned axis) {
         return warp.block.index[axis] % warp.grid.cluster_shape[axis];
       })},
      {"%cluster_nctaid",
       reads([](const Warp& warp, unsigned, unsigned axis) { return warp.grid.cluster_shape[axis]; })},
      {"%cluster_ctarank", reads([](const Warp& warp, unsigned, unsigned) { return warp.block.rank; })},
      {"%cluster_nctarank",
       reads([](const Warp& warp, unsigned, unsigned) { return count_of(warp.grid.cluster_shape); })},
  };
  if (name.starts_with("%clock") || name.starts_with("%globaltimer"))
    return name.ends_with("_hi") ? read_clock<32> : read_clock<0>;
  if (const auto found = known.find(name); found != known.end()) return found->second;
  return name.starts_with("%envreg") ? zero : nullptr;
}

}  // namespace

bool read_special_register(std::string_view name, Instruction& instruction) {
  Axis axis;
  if (name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z")) {
    axis.index = static_cast<unsigned>(name.back() - 'x');
    name.remove_suffix(2);
  }
  instruction.details = axis;
  instruction.run = special_register(name);
  return instruction.run != nullptr;
}

}  // namespace cudaxx::emulator::ptx
