// What a launch tells its checks. The interpreter only executes; each check is an observer, in `observers/`.
#pragma once

#include "emulator/ptx/launch.hpp"

namespace cudaxx::emulator::ptx {

struct Access;
struct Block;
struct Cluster;

enum class Arrival : std::uint8_t { releases, relaxed };

/// It lives for one launch. Each hook is called once for all the lanes of a warp that took part, and may report a
/// finding or end the launch.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A block is about to run. It and its warps may have served an earlier block.
  virtual void started(const Block& /*block*/) {}
  /// The lanes have passed through these instructions, whatever their guards. If the last transfers control, it runs
  /// next.
  virtual void advanced(Warp& /*warp*/, std::span<const Instruction> /*code*/, Lanes /*lanes*/) {}
  /// In place of `advanced`, when the last of the instructions ends the launch.
  virtual void interrupted(Warp& /*warp*/, std::span<const Instruction> /*code*/, Lanes /*lanes*/) {}
  /// An operand is about to decide `what`, such as "a branch".
  virtual void deciding(Warp& /*warp*/, const Instruction& /*instruction*/, Operand /*operand*/, Lanes /*lanes*/,
                        const char* /*what*/) {}
  virtual void accessed(const Access& /*access*/) {}

  virtual void fenced(Warp& /*warp*/, Lanes /*lanes*/, Scope /*scope*/) {}
  /// The lanes have put their writes before those of asynchronous operations, as by `fence.proxy.async`.
  virtual void fenced_proxies(Warp& /*warp*/, Lanes /*lanes*/) {}
  /// The lanes have come to, or got through, a barrier that only counts arrivals. `barriers` has each one's address.
  virtual void arrived(Warp& /*warp*/, Lanes /*lanes*/, const Row& /*barriers*/, Arrival /*arrival*/) {}
  virtual void passed(Warp& /*warp*/, Lanes /*lanes*/, const Row& /*barriers*/) {}
  /// The lanes have passed values to each other, as by a shuffle or a vote.
  virtual void lanes_exchanged(Warp& /*warp*/, Lanes /*lanes*/) {}
  /// The lanes have waited for each other.
  virtual void lanes_met(Warp& /*warp*/, Lanes /*lanes*/) {}
  /// The warps have waited for each other at one of their block's barriers.
  virtual void warps_met(const Block& /*block*/, std::span<Warp* const> /*warps*/) {}
  /// All the cluster's threads have arrived at its barrier.
  virtual void cluster_met(const Cluster& /*cluster*/) {}
  virtual void awaited_previous_kernel(Warp& /*warp*/, Lanes /*lanes*/) {}

  /// The lane has started an operation, whose accesses follow. Each warp of a warpgroup starts the same `wgmma`.
  virtual void began(Warp& /*warp*/, const Instruction& /*instruction*/, unsigned /*lane*/, Operation /*operation*/) {}
  /// An operation is over for whoever gets through the phase of that `mbarrier` of `block` which has just completed.
  virtual void delivered(const Block& /*block*/, Address /*barrier*/, Operation /*operation*/) {}
  /// An operation is over for the lanes, which have waited for its group.
  virtual void awaited(Warp& /*warp*/, Lanes /*lanes*/, Operation /*operation*/) {}

  virtual void ended(Warp& /*warp*/, const Instruction& /*instruction*/, Lanes /*lanes*/) {}
  /// The launch is over, however it ended. The grid's findings are not yet in `outcome`.
  virtual void finished(Outcome& /*outcome*/) {}
};

}  // namespace cudaxx::emulator::ptx
