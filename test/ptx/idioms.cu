// Ways to share memory that lie close to the line between a race and none. Each is compiled twice: as NAME_bug with a
// mistake, and as NAME_fixed without. A kernel with a plain name has no mistake.
//
// `x` holds 512 zeros, and a correct kernel leaves the number that idioms.cpp expects in x[0].
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cuda/atomic>

namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name(int* x)
#define TWINS(name)                        \
  template <bool bug>                      \
  __device__ void name(int* x);            \
  KERNEL(name##_bug) { name<true>(x); }    \
  KERNEL(name##_fixed) { name<false>(x); } \
  template <bool bug>                      \
  __device__ void name(int* x)

TWINS(volatile_reduction) {
  __shared__ volatile int sums[128];
  sums[threadIdx.x] = 1;
  __syncthreads();
  for (unsigned half = 64; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    if (!bug) __syncthreads();
  }
  if (threadIdx.x == 0) x[0] = sums[0];
}

TWINS(volatile_counter) {
  volatile int* const count = x;
  if (bug) *count = *count + 1;
  if (!bug) atomicAdd(x, 1);
}

TWINS(volatile_message) {
  volatile int* const shared = x;
  if (blockIdx.x == 0) {
    shared[1] = 7;
    if (!bug) __threadfence();
    shared[2] = 1;
  } else {
    while (shared[2] == 0) continue;
    __threadfence();
    shared[0] = shared[1];
  }
}

// A volatile store frees the lock.
TWINS(volatile_data_under_a_lock) {
  volatile int* const shared = x;
  while (atomicCAS(&x[bug ? 1 + blockIdx.x : 1], 0, 1) != 0) continue;
  __threadfence();
  shared[100] = blockIdx.x + 1;
  atomicAdd(x, 1);
  __threadfence();
  shared[bug ? 1 + blockIdx.x : 1] = 0;
}

TWINS(volatile_store_among_atomics) {
  if (blockIdx.x == 0) static_cast<volatile int*>(x)[bug ? 0 : 1] = -1;
  if (blockIdx.x != 0) atomicAdd(x, 1);
}

// Many threads set the flag, each to its own value, before any looks at it.
KERNEL(first_to_find) {
  volatile int* const finder = &x[1];
  *finder = threadIdx.x + 1;
  if (*finder != 0) atomicAdd(x, 1);
}

// One thread polls for its block, and never branches on the value itself.
KERNEL(flag_passed_to_the_block) {
  __shared__ volatile int stop;
  volatile int* const flag = &x[1];
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *flag = 1;
  for (bool stops = false; !stops;) {
    if (threadIdx.x == 0) stop = *flag;
    __syncthreads();
    stops = stop != 0;
    __syncthreads();
  }
  atomicAdd(x, 1);
}

KERNEL(volatile_as_an_atomic_load) {
  atomicAdd(x, 1);
  x[1 + threadIdx.x] = *static_cast<volatile int*>(x);
}

// Each block moves its element to where the one before had its own, once that has set its flag. No fence is needed if
// a barrier has completed the load.
TWINS(compaction_in_place) {
  __shared__ int item;
  int* const items = x + 100 + blockIdx.x;
  const auto flag = [&](unsigned block) { return cuda::atomic_ref<int, cuda::thread_scope_device>(x[200 + block]); };
  if (!bug && threadIdx.x == 1) item = items[0];
  __syncthreads();
  if (threadIdx.x == 0) flag(blockIdx.x).store(1, cuda::memory_order_relaxed);
  if (bug && threadIdx.x == 1) item = items[0];
  if (threadIdx.x == 0 && blockIdx.x > 0) {
    while (flag(blockIdx.x - 1).load(cuda::memory_order_relaxed) == 0) continue;
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  items[-1] = item + 1;
  atomicAdd(x, 1);
}

KERNEL(reduction_of_two_warps) {
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  const int sum = cg::reduce(tile, static_cast<int>(threadIdx.x), cg::plus<int>());
  if (tile.thread_rank() == 0) atomicAdd(x, sum);
}

// A shuffle passes on what a lane has acquired, but does not publish what the lane itself wrote.
TWINS(news_by_shuffle) {
  if (blockIdx.x == 0) {
    if (threadIdx.x != 0) return;
    x[1] = 7;
    __threadfence();
    atomicExch(&x[2], 1);
    return;
  }
  int index = 0;
  while (threadIdx.x == 0 && (index = atomicAdd(&x[2], 0)) == 0) continue;
  if (bug && threadIdx.x == 0) x[1] = 8;
  index = __shfl_sync(~0U, index, 0);
  if (threadIdx.x == 31) x[0] = x[index];
}

__device__ void add_by_swapping(int* sum, int seen) {
  for (int expected = ~seen; seen != expected;) {
    expected = seen;
    seen = atomicCAS(sum, expected, expected + 1);
  }
}

KERNEL(two_guesses) {
  const int first = x[0];
  const int second = x[1];
  add_by_swapping(&x[0], first);
  add_by_swapping(&x[1], second);
}

KERNEL(test_before_a_maximum) {
  const int own = blockIdx.x * blockDim.x + threadIdx.x;
  if (own > x[0]) atomicMax(x, own);
}

TWINS(ticket) {
  const int before = bug ? x[0] : 0;
  const int taken = atomicAdd(x, 1);
  x[1 + threadIdx.x] = bug ? before : taken;
}

TWINS(ldg_of_own_store) {
  x[1 + threadIdx.x] = __ldg(&x[1 + threadIdx.x]) + 5;
  __syncthreads();
  if (threadIdx.x == 0) x[0] = bug ? __ldg(&x[2]) : x[2];
}

__constant__ int weights[2] = {3, 4};

TWINS(store_to_a_constant) {
  int* volatile weight = &weights[1];
  if (bug) *weight = 5;
  x[0] = *weight;
}

// It never stops changing shared memory while it waits for the other blocks.
KERNEL(busy_wait) {
  __shared__ volatile int is_ready[8];
  if (threadIdx.x == 0) atomicAdd(&x[1], 1);
  for (bool all_are_ready = false; !all_are_ready;) {
    if (threadIdx.x % 32 == 0) {
      is_ready[threadIdx.x / 32] = 1;
      if (*static_cast<volatile int*>(&x[1]) < gridDim.x) is_ready[threadIdx.x / 32] = 0;
    }
    __syncthreads();
    all_are_ready = __syncthreads_and(is_ready[threadIdx.x / 32]) != 0;
  }
  atomicAdd(x, 1);
}

KERNEL(barrier_of_all_blocks) {
  atomicAdd(x, 1);
  while (*static_cast<volatile int*>(x) != gridDim.x) continue;
}

KERNEL(barrier_that_some_skip) {
  if (threadIdx.x >= 40) return;
  x[1 + threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) x[0] = x[40];
}

namespace shapes {
template <class T, int n>
__global__ void fault_in_a_header(int* x) {
#line 1000
  cuda::atomic_ref<int>(x[n]).fetch_add(1);
}
template __global__ void fault_in_a_header<float, 512>(int*);
}  // namespace shapes
