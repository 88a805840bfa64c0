// Classic bugs. Each kernel is compiled twice: as NAME_bug with its mistake, and as NAME_fixed without.
//
// `in` holds n ones. `out` holds n zeros, and a fixed kernel leaves the number that gallery.cpp expects in out[0].
#include <cuda_pipeline.h>

#include <cassert>

#define KERNEL(name)                                                                             \
  template <bool bug>                                                                            \
  __device__ void name(int* in, int* out, int n);                                                \
  extern "C" __global__ void name##_bug(int* in, int* out, int n) { name<true>(in, out, n); }    \
  extern "C" __global__ void name##_fixed(int* in, int* out, int n) { name<false>(in, out, n); } \
  template <bool bug>                                                                            \
  __device__ void name([[maybe_unused]] int* in, [[maybe_unused]] int* out, [[maybe_unused]] int n)

__device__ int index_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(no_bounds_check) {
  if (bug || index_in_grid() < n) out[index_in_grid()] = 1;
}

KERNEL(stencil_reads_before_the_start) {
  const int i = index_in_grid();
  out[i] = in[i] + (bug || i > 0 ? in[i - 1] : 0);
}

KERNEL(shared_array_too_short) {
  __shared__ int tile[bug ? 63 : 64], other[64];
  tile[threadIdx.x] = in[threadIdx.x];
  other[threadIdx.x] = 2;
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x] + other[63 - threadIdx.x];
}

KERNEL(dynamic_shared_counted_in_elements) {
  extern __shared__ int dynamic[];  // The launch gives it 64 bytes.
  if (bug || threadIdx.x < 16) dynamic[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = dynamic[threadIdx.x % 16];
}

KERNEL(local_array_overflow) {
  int counts[8] = {};
  for (int i = 0; i < n; ++i) counts[bug ? i * in[i] % 9 : i * in[i] % 8] += 1;
  out[threadIdx.x] = counts[in[0]];
}

KERNEL(misaligned_vector_load) {
  const int4 four = *reinterpret_cast<const int4*>(in + (bug ? 1 : 4));
  out[threadIdx.x] = four.x + four.y + four.z + four.w;
}

KERNEL(reduction_without_a_barrier) {
  __shared__ int sums[128];
  sums[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  for (unsigned half = 64; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    if (!bug) __syncthreads();
  }
  if (threadIdx.x == 0) out[0] = sums[0];
}

KERNEL(tile_overwritten_too_early) {
  __shared__ int tile[64];
  int sum = 0;
  for (int start = 0; start < n; start += 64) {
    tile[threadIdx.x] = in[start + threadIdx.x];
    __syncthreads();
    for (const int value : tile) sum += value;
    if (!bug) __syncthreads();
  }
  out[threadIdx.x] = sum;
}

KERNEL(warp_assumed_in_step) {
  __shared__ int sums[32];
  sums[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  for (unsigned half = 16; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    if (!bug) __syncwarp();
  }
  if (threadIdx.x == 0) out[0] = sums[0];
}

KERNEL(histogram_without_atomics) {
  int* const bin = &out[in[index_in_grid()] - 1];
  if (bug) *bin += 1;
  if (!bug) atomicAdd(bin, 1);
}

KERNEL(stencil_in_place) {
  const int i = index_in_grid();
  const int sum = in[i] + in[(i + 1) % n];
  (bug ? in : out)[i] = sum;
}

KERNEL(barrier_taken_for_the_whole_grid) {
  in[index_in_grid()] = 2;
  __syncthreads();
  if (index_in_grid() == 0) out[0] = in[bug ? n - 1 : blockDim.x - 1];
}

/// The last block to finish adds up what all have left in `in`.
template <class Fence>
__device__ void add_in_last_block(int* in, int* out, Fence fence) {
  if (threadIdx.x != 0) return;
  in[blockIdx.x] = 2;
  fence();
  if (atomicAdd(&out[1], 1) != gridDim.x - 1) return;
  fence();
  for (unsigned block = 0; block < gridDim.x; ++block) out[0] += in[block];
}

KERNEL(flag_without_a_fence) {
  add_in_last_block(in, out, [] {
    if (!bug) __threadfence();
  });
}

KERNEL(fence_of_too_small_a_scope) {
  add_in_last_block(in, out, [] { bug ? __threadfence_block() : __threadfence(); });
}

KERNEL(lock_released_without_a_fence) {
  while (atomicCAS(&out[1], 0, 1) != 0) continue;
  __threadfence();
  out[0] += 1;
  if (!bug) __threadfence();
  atomicExch(&out[1], 0);
}

KERNEL(copy_not_awaited) {
  __shared__ int tile[32];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(bug ? 1 : 0);
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}

KERNEL(shared_counter_not_cleared) {
  __shared__ int count;
  if (!bug && threadIdx.x == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);
  __syncthreads();
  for (int i = 0; i < min(count, 32); ++i) atomicAdd(out, 1);
}

KERNEL(shuffle_from_a_lane_that_left) {
  if (bug && threadIdx.x >= 20) return;
  int sum = threadIdx.x < 20 ? in[threadIdx.x] : 0;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x == 0 && sum > 0) out[0] = sum;
}

KERNEL(barriers_in_two_branches) {
  __shared__ int value;
  if (threadIdx.x < 16) {
    if (threadIdx.x == 0) value = in[0];
    if (bug) __syncthreads();
    atomicAdd(&out[1], 1);
  } else {
    atomicMax(&out[2], threadIdx.x);
    if (bug) __syncthreads();
    atomicOr(&out[3], 1);
  }
  if (!bug) __syncthreads();
  if (threadIdx.x == 31) out[0] = value;
}

KERNEL(shuffle_in_one_branch) {
  int value = in[threadIdx.x];
  if (threadIdx.x < 16) value += __shfl_xor_sync(bug ? ~0U : 0xffffU, value, 1);
  __syncthreads();
  out[threadIdx.x] = value;
}

KERNEL(flag_that_nobody_sets) {
  volatile int* const flag = &out[1];
  if (index_in_grid() == (bug ? n : n - 1)) *flag = 1;
  if (index_in_grid() != 0) return;
  while (*flag == 0) continue;
  out[0] = 1;
}

KERNEL(loop_that_steps_over_its_end) {
  for (unsigned i = 0; bug ? i != n + 1 : i < n + 1; i += 2 * in[0]) atomicAdd(out, 1);
}

KERNEL(broken_assertion) {
  assert(in[threadIdx.x] == (bug ? 0 : 1));
  out[threadIdx.x] = 1;
}
