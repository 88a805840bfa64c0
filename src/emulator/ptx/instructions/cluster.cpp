#include "emulator/ptx/instructions/cluster.hpp"

#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// Threads may arrive in one phase while others have yet to wait for the one before, so the two have an address each.
Row address_of_phase(const Cluster& cluster, std::uint64_t phase) {
  return in_every_lane(cluster.blocks.front().shared_at(barrier_places::of_cluster + phase % 2));
}

/// Lets those lanes go that wait for a phase which is complete.
void release_cleared(Warp& warp) {
  const Cluster& cluster = warp.block.cluster;
  const Lanes lanes = warp.at_cluster_barrier & warp.cleared_in_cluster;
  warp.at_cluster_barrier &= ~lanes;
  warp.cleared_in_cluster &= ~lanes;
  warp.grid.tell(&Observer::passed, warp, lanes, address_of_phase(cluster, cluster.barrier_phase - 1));
}

void arrive_in_cluster(Warp& warp, const Instruction& instruction, Lanes lanes) {
  Cluster& cluster = warp.block.cluster;
  if (const Lanes again = lanes & (warp.arrived_in_cluster | warp.cleared_in_cluster))
    warp.fail(Report::Kind::trap, instruction, first_of(again),
              "arrives at its cluster's barrier twice, with no wait between");
  warp.arrived_in_cluster |= lanes;
  cluster.has_arrivals = true;
  warp.grid.tell(&Observer::arrived, warp, lanes, address_of_phase(cluster, cluster.barrier_phase),
                 instruction.details_as<Arrival>());
  open_if_complete(warp.grid, cluster);
}

void wait_in_cluster(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_each_lane(lanes, [&](unsigned lane) { warp.waits_at[lane] = &instruction; });
  warp.at_cluster_barrier |= lanes;
  release_cleared(warp);
}

/// The result is not checked until something is reached through it.
Bits map_address(Form /*form*/, Bits address, Bits rank) {
  return layout::in_block(address, static_cast<unsigned>(std::min<Bits>(u32.truncate(rank), limits::largest_cluster)));
}

}  // namespace

void open_if_complete(const Grid& grid, Cluster& cluster) {
  if (!cluster.has_arrivals) return;
  const auto has_come = [](const Warp& warp) { return (warp.alive & ~warp.arrived_in_cluster) == 0; };
  if (!std::ranges::all_of(cluster.blocks,
                           [&](const Block& block) { return std::ranges::all_of(block.warps, has_come); }))
    return;
  ++cluster.barrier_phase;
  cluster.has_arrivals = false;
  grid.tell(&Observer::cluster_met, cluster);
  for (Block& block : cluster.blocks) {
    for (Warp& warp : block.warps) {
      warp.cleared_in_cluster = std::exchange(warp.arrived_in_cluster, 0);
      release_cleared(warp);
    }
  }
}

Handler decode_cluster(Decoder& d) {
  if (d.is({"mapa", "getctarank"})) {
    d.take("shared::cluster");
    d.take_only_type();
    if (d.name == "mapa") return computes(d, inlined<map_address>);
    return computes(d, [](Form, Bits address) { return layout::rank_at(address); });
  }
  if (d.name != "barrier" || !d.take("cluster")) return nullptr;
  d.take("aligned");
  d.instruction.transfers_control = true;
  d.instruction.details = d.take_any({"relaxed", "release", "acquire"}) == 0 ? Arrival::relaxed : Arrival::releases;
  return d.choose({"arrive", "wait"}) == 0 ? arrive_in_cluster : wait_in_cluster;
}

}  // namespace cudaxx::emulator::ptx
