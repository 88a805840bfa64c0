// What one multiprocessor holds at each compute capability.
#pragma once

namespace cudaxx::emulator {

struct Multiprocessor {
  int architecture;  ///< 80 for compute capability 8.0.
  int threads;
  int blocks;
  int shared_kib;
  int shared_kib_per_block;  ///< With the kernel's opt-in.
  int registers_per_block = 64 << 10;

  int shared_bytes() const { return shared_kib << 10; }
  int shared_bytes_per_block() const { return shared_kib_per_block << 10; }
  /// What the driver adds to each block's shared memory.
  int reserved_bytes_per_block() const;

  /// How many blocks fit, each with `shared` bytes of its own. `carveout` is the percentage of the shared memory that
  /// the kernel prefers to keep from the cache, or -1.
  int blocks_that_fit(int block_threads, int shared, int carveout) const;
};

/// That of the emulated devices. A capability that NVIDIA has not published has the nearest lower one's.
const Multiprocessor& multiprocessor();

}  // namespace cudaxx::emulator
