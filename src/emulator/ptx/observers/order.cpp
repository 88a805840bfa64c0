#include "emulator/ptx/observers/order.hpp"

namespace cudaxx::emulator::ptx {

void OrderObserver::started(const Block& block) {
  BlockOrder& order = blocks_.of(block);
  order = {{}, block.first_thread, block.cluster.blocks.front().first_thread};
  for (const Warp& warp : block.warps) order_of(warp).reset(order, warp.first_thread);
}

void OrderObserver::fenced(Warp& warp, Lanes lanes, Scope scope) { ordering_.fence(order_of(warp), lanes, scope); }

void OrderObserver::fenced_proxies(Warp& warp, Lanes lanes) { ordering_.fence_proxies(order_of(warp), lanes); }

// Whatever scope a barrier's instructions name, it orders all who use it: working code often names too small a one.
void OrderObserver::arrived(Warp& warp, Lanes lanes, const Row& barriers, Arrival arrival) {
  WarpOrder& order = order_of(warp);
  for_each_lane(lanes, [&](unsigned lane) {
    ordering_.publish(order, lane, {barriers[lane], Scope::cluster}, arrival == Arrival::releases);
  });
}

void OrderObserver::passed(Warp& warp, Lanes lanes, const Row& barriers) {
  WarpOrder& order = order_of(warp);
  for_each_lane(lanes, [&](unsigned lane) { ordering_.acquire(order, lane, {barriers[lane], Scope::cluster}); });
}

void OrderObserver::lanes_exchanged(Warp& warp, Lanes lanes) { ordering_.share_with_warp(order_of(warp), lanes); }

void OrderObserver::lanes_met(Warp& warp, Lanes lanes) {
  ordering_.synchronize(order_of(warp), lanes, lanes == warp.alive);
}

void OrderObserver::warps_met(const Block& block, std::span<Warp* const> warps) {
  if (warps.size() != block.live_warps) return;
  for (const Warp* warp : warps) ordering_.share_with_block(order_of(*warp));
  ordering_.synchronize(blocks_.of(block));
}

void OrderObserver::began(Warp& warp, const Instruction& /*instruction*/, unsigned lane, Operation operation) {
  ordering_.begin(operation, warp.first_thread + lane);
}

void OrderObserver::delivered(const Block& block, Address barrier, Operation operation) {
  ordering_.complete(operation, blocks_.of(block), barrier);
}

void OrderObserver::awaited(Warp& warp, Lanes lanes, Operation operation) {
  ordering_.complete(operation, order_of(warp), lanes);
}

std::string OrderObserver::describe(const Touch& touch) const {
  return grid_.name_of(ordering_.author_of(touch)) + " at " + origin_of(grid_.program, instruction_of(touch)).text;
}

}  // namespace cudaxx::emulator::ptx
