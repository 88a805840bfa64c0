// Correct kernels in the styles that real programs use. Each takes (in, out, n), with in[i] = i % 7 + 1 and out zeroed.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdio>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>

namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name([[maybe_unused]] const int* in, int* out, [[maybe_unused]] int n)

KERNEL(cub_reduce_part) {
  using Reduce = cub::BlockReduce<int, 128>;
  __shared__ Reduce::TempStorage storage;
  const int sum = Reduce(storage).Sum(in[threadIdx.x], 77);
  if (threadIdx.x == 0) out[0] = sum;
}

/// Each block reads what the next one wrote, twice over.
KERNEL(grid_sync) {
  const cg::grid_group grid = cg::this_grid();
  const unsigned own = blockIdx.x * blockDim.x + threadIdx.x;
  int value = static_cast<int>(own);
  for (int round = 0; round < 2; ++round) {
    out[own] = value;
    grid.sync();
    value = out[(own + blockDim.x) % (gridDim.x * blockDim.x)];
    grid.sync();
  }
  out[own] = value;
}

KERNEL(cub_scan) {
  using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, 128>;
  using Store = cub::BlockStore<int, 128, 4, cub::BLOCK_STORE_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } storage;
  int items[4];
  Load(storage.load).Load(in, items, n, 0);
  __syncthreads();
  Scan(storage.scan).InclusiveSum(items, items);
  __syncthreads();
  Store(storage.store).Store(out, items, n);
}

KERNEL(cub_sort) {
  using Sort = cub::BlockRadixSort<int, 128, 2>;
  __shared__ Sort::TempStorage storage;
  int items[2] = {in[2 * threadIdx.x], in[2 * threadIdx.x + 1]};
  Sort(storage).Sort(items, 0, 8);
  out[2 * threadIdx.x] = items[0];
  out[2 * threadIdx.x + 1] = items[1];
}

KERNEL(cub_histogram) {
  using Histogram = cub::BlockHistogram<int, 128, 1, 8>;
  __shared__ Histogram::TempStorage storage;
  __shared__ unsigned bins[8];
  int items[1] = {in[threadIdx.x]};
  Histogram(storage).Histogram(items, bins);
  __syncthreads();
  if (threadIdx.x < 8) out[threadIdx.x] = bins[threadIdx.x];
}

// Warps of 7 lanes go through shared memory.
KERNEL(cub_warps) {
  __shared__ cub::WarpReduce<int, 7>::TempStorage reduce;
  __shared__ cub::WarpScan<int>::TempStorage scan;
  __shared__ cub::WarpMergeSort<int, 1>::TempStorage sort;
  if (threadIdx.x < 7) {
    const int sum = cub::WarpReduce<int, 7>(reduce).Sum(in[threadIdx.x]);
    if (threadIdx.x == 0) out[0] = sum;
  }
  int items[1] = {in[threadIdx.x]};
  cub::WarpMergeSort<int, 1>(sort).Sort(items, [](int a, int b) { return a > b; });
  cub::WarpScan<int>(scan).InclusiveSum(items[0], items[0]);
  if (threadIdx.x == 3) out[1] = items[0];
}

KERNEL(groups) {
  __shared__ int tile[128];
  const auto block = cg::this_thread_block();
  cg::memcpy_async(block, tile, in, sizeof tile);
  cg::wait(block);
  const int value = tile[127 - threadIdx.x];
  const auto eight = cg::tiled_partition<8>(block);
  const auto two_warps = cg::tiled_partition<64>(block);
  const int of_eight = cg::reduce(eight, value, cg::plus<int>());
  const int of_two_warps = cg::reduce(two_warps, value, cg::plus<int>());
  const int running = cg::inclusive_scan(eight, value);
  if (eight.thread_rank() == 0) atomicAdd(&out[0], of_eight);
  if (two_warps.thread_rank() == 0) atomicAdd(&out[1], of_two_warps);
  if (eight.thread_rank() == 7) atomicAdd(&out[2], running);
  if (value % 2 == 0) {
    const auto active = cg::coalesced_threads();
    const int sum = cg::reduce(active, value, cg::plus<int>());
    if (active.thread_rank() == 0) atomicAdd(&out[3], sum);
  }
}

KERNEL(barrier_in_shared_memory) {
#if __CUDA_ARCH__ >= 800
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ int tile[128];
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], cuda::aligned_size_t<4>(4), barrier);
  barrier.arrive_and_wait();
  const int value = tile[127 - threadIdx.x];
  barrier.arrive_and_wait();
  tile[threadIdx.x] = 0;
  atomicAdd(out, value + tile[threadIdx.x]);
#endif
}

// One warp makes values and the other takes them, with a named barrier for each direction.
KERNEL(producer_and_consumer) {
  __shared__ int slot[32];
  for (int start = 0; start < 128; start += 32) {
    if (threadIdx.x < 32) {
      slot[threadIdx.x] = in[start + threadIdx.x];
      asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      atomicAdd(out, slot[63 - threadIdx.x]);
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}

// Each block waits for the one before it. Its flag is out[n / 2 + block].
KERNEL(chained_scan) {
  if (threadIdx.x != 0) return;
  int before = 0;
  if (blockIdx.x > 0) {
    cuda::atomic_ref<int, cuda::thread_scope_device> ready(out[n / 2 + blockIdx.x - 1]);
    while (ready.load(cuda::memory_order_acquire) == 0) continue;
    before = out[blockIdx.x - 1];
  }
  out[blockIdx.x] = before + in[blockIdx.x];
  cuda::atomic_ref<int, cuda::thread_scope_device>(out[n / 2 + blockIdx.x]).store(1, cuda::memory_order_release);
}

// All threads write and fence, and one speaks for the block. The last block resets the counter.
KERNEL(last_block_sums) {
  __shared__ bool is_last;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[2 + i] = in[i];
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(reinterpret_cast<unsigned*>(&out[1]), gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  for (unsigned j = threadIdx.x; j < gridDim.x * blockDim.x; j += blockDim.x) atomicAdd(out, out[2 + j]);
  if (threadIdx.x == 0) out[1] = 0;
}

KERNEL(barrier_of_the_grid) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[2 + i] = in[i];
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(&out[1], 1);
    while (*static_cast<volatile int*>(&out[1]) != gridDim.x) continue;
    __threadfence();
  }
  __syncthreads();
  atomicAdd(out, out[2 + (i + 100) % (gridDim.x * blockDim.x)]);
}

// The loop starts from a plain load. Many threads also set one flag.
KERNEL(compare_and_swap_loop) {
  const int value = in[blockIdx.x * blockDim.x + threadIdx.x];
  int seen = out[0];
  for (int expected = ~seen; seen != expected;) {
    expected = seen;
    seen = atomicCAS(out, expected, expected + value);
  }
  if (value == 7) out[1] = 1;
}

KERNEL(neighbouring_bytes) { reinterpret_cast<char*>(out)[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

struct Pair {
  char tag;  // Padding follows, which nothing writes.
  long long value;
};

__device__ __noinline__ Pair fibonacci(int k) {
  if (k < 2) return {'f', k};
  return {'f', fibonacci(k - 1).value + fibonacci(k - 2).value};
}

struct Shape {
  __device__ virtual int area(int size) const { return size; }
};
struct Square : Shape {
  __device__ int area(int size) const override { return size * size; }
};

__device__ int twice(int x) { return 2 * x; }
__device__ int negative(int x) { return -x; }
__device__ int (*operations[])(int) = {twice, negative};
__constant__ int offsets[2][2] = {{10, 20}, {30}};

KERNEL(calls) {
  const int value = in[threadIdx.x];
  const Shape shapes{};
  const Square square{};
  const Shape* volatile shape = value % 2 == 0 ? &shapes : &square;
  int* const own = out + 4 * threadIdx.x;
  own[0] = static_cast<int>(fibonacci(value).value);
  own[1] = shape->area(value);
  own[2] = operations[value % 2](value);
  switch (value) {
    case 1: own[3] = offsets[0][value]; break;
    case 2: own[3] = offsets[1][value - 2]; break;
    case 3: own[3] = offsets[1][value - 2] + 1; break;
    case 4: own[3] = atomicAdd(own + 3, 0) + 4; break;
    case 5: own[3] = __popc(value); break;
    default:
      own[3] = static_cast<int>(__half2float(__hmul(__int2half_rn(value), __float2half(0.5F))) +
                                __bfloat162float(__float2bfloat16(value)));
  }
}

template <class T>
__device__ void evaluate(T x, T* out) {
  const T results[] = {exp(x),  log(x),  sin(x), cos(x * 1000000), tan(x), pow(x, x), sqrt(x),  cbrt(x),
                       atan(x), tanh(x), erf(x), lgamma(x + 3),    1 / x,  sinh(x),   log1p(x), fmod(x * 100, T(3))};
  for (const T result : results) *out++ = result;
}

extern "C" __global__ void mathematics(const double* x, double* wide, float* narrow) {
  evaluate(x[threadIdx.x], wide + 16 * threadIdx.x);
  evaluate(static_cast<float>(x[threadIdx.x]), narrow + 16 * threadIdx.x);
}

extern "C" __global__ void greet(int n) {
  printf("%s %c|%5d|%-4u|%#x|%lld|%.2f|%g|%%\n", "thread", 'a' + threadIdx.x, -n, 7U, 255, 1LL << 40, 2.5F, 1e100);
}
