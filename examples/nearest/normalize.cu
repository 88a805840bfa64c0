#include "normalize.hpp"

#include <cub/block/block_reduce.cuh>

namespace {

constexpr int block = 64;

__global__ void normalize(float* matrix, int cols) {
  using Reduce = cub::BlockReduce<float, block>;
  __shared__ Reduce::TempStorage storage;
  __shared__ float length;
  float* const row = matrix + std::size_t{blockIdx.x} * cols;

  float squares = 0;
  for (int i = threadIdx.x; i < cols; i += block) squares += row[i] * row[i];
  squares = Reduce(storage).Sum(squares);
  if (threadIdx.x == 0) length = sqrtf(squares);
  __syncthreads();
  if (length == 0) return;
  for (int i = threadIdx.x; i < cols; i += block) row[i] /= length;
}

}  // namespace

void normalize_rows(float* matrix, int rows, int cols) { normalize<<<rows, block>>>(matrix, cols); }
