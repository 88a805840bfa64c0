// The emulated device. These are the limits of compute capability 8.0, whichever one it reports.
#pragma once

#include <array>

namespace cudaxx::emulator::limits {

constexpr int multiprocessors = 8;
constexpr int warp_size = 32;
constexpr int threads_per_block = 1024;
constexpr int threads_per_multiprocessor = 2048;
constexpr int blocks_per_multiprocessor = 32;
constexpr int shared_per_block = 48 << 10;
constexpr int shared_per_block_opt_in = 163 << 10;
constexpr int shared_per_multiprocessor = 164 << 10;
constexpr int shared_reserved_per_block = 1 << 10;
constexpr std::array<int, 3> block{1024, 1024, 64};
constexpr std::array<int, 3> grid{2147483647, 65535, 65535};

}  // namespace cudaxx::emulator::limits
