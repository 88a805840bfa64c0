// What nvcc compiles for these tests. The host sees a kernel as a plain function, whose address names it.
#pragma once

#include <cuda_runtime_api.h>

#ifdef __CUDACC__
#define KERNEL __global__
#else
#define KERNEL
#endif

/// Each thread does `x[i] = 10 * x[i] + digit`, so the result shows the order of launches.
KERNEL void append(int* x, int digit);
/// Adds `weights[0] + weights[1]` to `total` and to `tally`.
KERNEL void add_weights();
/// Each block writes its number, and then its neighbour's.
KERNEL void pass_around(int* numbers, int* taken);
/// Reverses `n` elements through dynamic shared memory, with one block.
KERNEL void reverse(int* x, int n);
/// Adds 1, and goes on while that is below `limit`.
KERNEL void count_up(int* x, int limit, cudaGraphConditionalHandle goes_on);

/// `append<<<1, threads, 0, stream>>>(x, digit)`
void launch_append(int* x, int digit, cudaStream_t stream = nullptr, unsigned threads = 1);
/// Launches `append` with a digit of 2, whose argument first launches it with 1.
void launch_within_launch(int* x);

const void* weights_symbol();  ///< `__constant__ int weights[2] = {3, 4}`
const void* total_symbol();    ///< `__device__ int total`
int& managed_tally();          ///< `__managed__ int tally = 100`

/// From a source that is compiled for per-thread default streams.
namespace per_thread {
/// Clears `x[0]` and then adds 5, on its default stream.
cudaError_t clear_and_add(int* x);
cudaError_t copy_to_host(int* to, const int* from);
cudaError_t default_stream_id(unsigned long long* id);
}  // namespace per_thread

/// With Thrust, and CUB's merge sort behind it. Gives the sum of the elements.
int sort_by_last_digit(int* x, int n);
