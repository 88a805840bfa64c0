// The limits of the emulated device that its compute capability does not change.
#pragma once

#include <array>

namespace cudaxx::emulator::limits {

constexpr int multiprocessors = 8;
constexpr int warp_size = 32;
constexpr int threads_per_block = 1024;
constexpr int shared_per_block = 48 << 10;
constexpr int shared_reserved_per_block = 1 << 10;  ///< From 8.0, where cooperative groups use it.
constexpr int portable_cluster = 8;                 ///< In blocks, like the next.
constexpr int largest_cluster = 16;
constexpr std::array<int, 3> block{1024, 1024, 64};
constexpr std::array<int, 3> grid{2147483647, 65535, 65535};

}  // namespace cudaxx::emulator::limits
