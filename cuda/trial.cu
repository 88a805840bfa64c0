// Compiled at set-up, to see whether nvcc works with a host compiler and has the headers that the kernels use.

#include <cub/warp/warp_scan.cuh>

#include <array>
#include <concepts>

extern "C" __global__ void trial(int* x) { *x = std::integral<int> ? 1 : 0; }
