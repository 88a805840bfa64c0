// `mbarrier`: a barrier in shared memory, whose phase completes once its arrivals and its expected bytes have come.
//
// An operation moves its bytes at once, and the checks treat them as under way until it is waited for. They are counted
// on the barrier as late as can be, when a thread tests that phase, so that all the bytes of a phase are seen together.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// The lane's operations have sent bytes that count on the barrier at that generic address. The last one wrote them.
void deliver(Warp& warp, unsigned lane, Address barrier, Delivery delivery);

/// For a deadlock's report, sentences on what the barriers lack that the cluster's warps have last tested in vain.
std::string describe_failed_tests(const Cluster& cluster);

}  // namespace cudaxx::emulator::ptx
