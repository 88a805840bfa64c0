// Keeps a launch's `Ordering` up to date, for the checks that ask what happens before what.
#pragma once

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/observers/notes.hpp"
#include "emulator/ptx/observers/ordering.hpp"

namespace cudaxx::emulator::ptx {

class OrderObserver : public Observer {
 public:
  explicit OrderObserver(Grid& grid) : grid_(grid), ordering_(grid.block_size, count_of(grid.cluster_shape) > 1) {}

  void started(const Block& block) override;
  void fenced(Warp& warp, Lanes lanes, Scope scope) override;
  void fenced_proxies(Warp& warp, Lanes lanes) override;
  void arrived(Warp& warp, Lanes lanes, const Row& barriers, Arrival arrival) override;
  void passed(Warp& warp, Lanes lanes, const Row& barriers) override;
  void lanes_exchanged(Warp& warp, Lanes lanes) override;
  void lanes_met(Warp& warp, Lanes lanes) override;
  void warps_met(const Block& block, std::span<Warp* const> warps) override;
  void began(Warp& warp, const Instruction& instruction, unsigned lane, Operation operation) override;
  void delivered(const Block& block, Address barrier, Operation operation) override;
  void awaited(Warp& warp, Lanes lanes, Operation operation) override;

  Ordering& ordering() { return ordering_; }
  WarpOrder& order_of(const Warp& warp) { return warps_.of(warp); }

  /// What the access would leave in a history for the warp's first lane.
  Touch touch_of(const Access& access, Time time) const {
    const Manner& manner = access.manner;
    return Touch{manner.operation != 0 ? Ordering::thread_of(manner.operation) : access.warp.first_thread,
                 time,
                 (grid_.number_of(access.instruction) + 1) & 0xffffffU,
                 manner.effect,
                 manner.scope,
                 manner.is_volatile ? 1U : 0U};
  }
  const Instruction& instruction_of(const Touch& touch) const { return grid_.program.code[touch.instruction - 1U]; }
  /// Who made it, or started its operation, and where.
  std::string describe(const Touch& touch) const;

 protected:
  Grid& grid_;
  Ordering ordering_;

 private:
  Notes<Block, BlockOrder> blocks_;
  Notes<Warp, WarpOrder> warps_;
};

}  // namespace cudaxx::emulator::ptx
