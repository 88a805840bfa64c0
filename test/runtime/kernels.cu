#include "kernels.hpp"

#include <cooperative_groups.h>

__constant__ int weights[2] = {3, 4};
static __device__ int total;
__managed__ int tally = 100;

__global__ void append(int* x, int digit) { x[threadIdx.x] = 10 * x[threadIdx.x] + digit; }

__global__ void add_weights() {
  total += weights[0] + weights[1];
  tally += weights[0] + weights[1];
}

__global__ void pass_around(int* numbers, int* taken) {
  numbers[blockIdx.x] = static_cast<int>(blockIdx.x);
  cooperative_groups::this_grid().sync();
  taken[blockIdx.x] = numbers[(blockIdx.x + 1) % gridDim.x];
}

__global__ void __launch_bounds__(128) reverse(int* x, int n) {
  extern __shared__ int staged[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = staged[n - 1 - i];
}

__global__ void count_up(int* x, int limit, cudaGraphConditionalHandle goes_on) {
  cudaGraphSetConditional(goes_on, ++*x < limit);
}

void launch_append(int* x, int digit, cudaStream_t stream, unsigned threads) {
  append<<<1, threads, 0, stream>>>(x, digit);
}

void launch_within_launch(int* x) { append<<<1, 2>>>(x, (launch_append(x, 1), 2)); }

const void* weights_symbol() { return weights; }

const void* total_symbol() { return &total; }

int& managed_tally() { return tally; }
