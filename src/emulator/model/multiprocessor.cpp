#include "emulator/model/multiprocessor.hpp"

#include <algorithm>

#include "emulator/model/state.hpp"
#include "emulator/ptx/limits.hpp"

namespace cudaxx::emulator {
namespace {

// From "Technical Specifications per Compute Capability" in NVIDIA's programming guide, and cuda_occupancy.h.
// clang-format off
constexpr auto published = std::to_array<Multiprocessor>({
    //    threads blocks  KiB  KiB a block
    { 50, 2048,   32,      64,  48},
    { 52, 2048,   32,      96,  48},
    { 53, 2048,   32,      64,  48, 32 << 10},
    { 60, 2048,   32,      64,  48},
    { 61, 2048,   32,      96,  48},
    { 62, 2048,   32,      64,  48, 32 << 10},
    { 70, 2048,   32,      96,  96},
    { 75, 1024,   16,      64,  64},
    { 80, 2048,   32,     164, 163},
    { 86, 1536,   16,     100,  99},
    { 87, 1536,   16,     164, 163},
    { 88, 1536,   16,     100,  99},
    { 89, 1536,   24,     100,  99},
    { 90, 2048,   32,     228, 227},
    {100, 2048,   32,     228, 227},
    {101, 1536,   24,     228, 227},
    {103, 2048,   32,     228, 227},
    {110, 1536,   24,     228, 227},
    {120, 1536,   24,     100,  99},
});
// clang-format on

/// From 7.0, shared memory is carved out of the cache in steps. This is the first that holds `bytes`.
int carved_out(const Multiprocessor& unit, int bytes) {
  if (unit.architecture < 70) return unit.shared_bytes();
  const int least = std::max(bytes, unit.architecture == 75 ? 32 << 10 : 0);
  for (const int kib : {8, 16, 32, 64, 100, 132, 164, 196}) {
    if (kib << 10 >= least) return std::min(kib << 10, unit.shared_bytes());
  }
  return unit.shared_bytes();
}

}  // namespace

int Multiprocessor::reserved_bytes_per_block() const {
  return architecture >= 80 ? limits::shared_reserved_per_block : 0;
}

int Multiprocessor::blocks_that_fit(int block_threads, int shared, int carveout) const {
  const int warps = (block_threads + limits::warp_size - 1) / limits::warp_size;
  const int most = std::min(blocks, threads / limits::warp_size / warps);
  const int granule = architecture >= 80 ? 128 : 256;
  const int taken = (shared + reserved_bytes_per_block() + granule - 1) / granule * granule;
  if (taken == 0) return most;
  const int preferred = carveout < 0 ? shared_bytes() : shared_bytes() * carveout / 100;
  return std::min(most, carved_out(*this, std::max(preferred, taken)) / taken);
}

const Multiprocessor& multiprocessor() {
  return *(std::ranges::upper_bound(published, state().settings.architecture, {}, &Multiprocessor::architecture) - 1);
}

}  // namespace cudaxx::emulator
