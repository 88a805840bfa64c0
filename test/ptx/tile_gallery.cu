// Bugs with tensor cores, the copy engine and clusters, for compute capability 9.0a. As in gallery.cu, each kernel is
// compiled with its mistake and without.
//
// `in` holds 1024 ones, and `out` 1024 zeros. Their maps have 32 columns, and boxes of 8 rows.
#include <cooperative_groups.h>

#include "../../examples/tensor_cores/instructions.cuh"

#define PARAMETERS(qualifier, reference) \
  int *in, int *out, int n, const qualifier CUtensorMap reference from, const qualifier CUtensorMap reference to

#define KERNEL(name)                                                                                              \
  template <bool bug>                                                                                             \
  __device__ void name(PARAMETERS(, &));                                                                          \
  extern "C" __global__ void name##_bug(PARAMETERS(__grid_constant__, )) { name<true>(in, out, n, from, to); }    \
  extern "C" __global__ void name##_fixed(PARAMETERS(__grid_constant__, )) { name<false>(in, out, n, from, to); } \
  template <bool bug>                                                                                             \
  __device__ void name(PARAMETERS(, &))

struct alignas(128) Box {
  int values[8][32];
};

__device__ void prepare(isa::Barrier& barrier, unsigned arrivals = 1) {
  if (threadIdx.x == 0) barrier.init(arrivals);
  isa::fence_proxies();
  __syncthreads();
}

__device__ void load(void* box, const CUtensorMap& map, isa::Barrier& barrier, unsigned bytes = sizeof(Box),
                     int x = 0) {
  if (threadIdx.x != 0) return;
  barrier.arrive_and_expect(bytes);
  isa::load_box(box, map, x, 0, barrier);
}

KERNEL(tile_read_before_its_barrier) {
  __shared__ Box box;
  __shared__ isa::Barrier full;
  prepare(full);
  load(&box, from, full);
  if (bug) __syncthreads();
  if (!bug) full.wait(0);
  out[threadIdx.x] = box.values[0][threadIdx.x];
  full.wait(0);
}

KERNEL(parity_that_does_not_flip) {
  __shared__ Box box;
  __shared__ isa::Barrier full;
  prepare(full);
  for (int step = 0; step < 2; ++step) {
    load(&box, from, full);
    full.wait(bug ? 0 : step);
    out[threadIdx.x] += box.values[0][threadIdx.x];
    __syncthreads();
  }
}

KERNEL(stage_freed_before_it_is_read) {
  __shared__ Box box;
  __shared__ isa::Barrier full, empty;
  prepare(full);
  prepare(empty, 32);
  for (int step = 0; step < 2; ++step) {
    if (threadIdx.x < 32) {
      if (step > 0) empty.wait(step - 1);
      load(&box, from, full);
      continue;
    }
    full.wait(step);
    if (bug) empty.arrive_in(0);
    out[threadIdx.x - 32] += box.values[0][threadIdx.x - 32];
    if (!bug) empty.arrive_in(0);
  }
  __syncthreads();
}

KERNEL(too_many_bytes_expected) {
  __shared__ Box boxes[2];
  __shared__ isa::Barrier full;
  prepare(full);
  load(&boxes[0], from, full, bug ? sizeof boxes : sizeof boxes[0]);
  full.wait(0);
  out[threadIdx.x] = boxes[0].values[0][threadIdx.x];
}

KERNEL(bytes_counted_in_elements) {
  __shared__ Box box;
  __shared__ isa::Barrier full;
  prepare(full);
  load(&box, from, full, bug ? 8 * 32 : sizeof box);
  full.wait(0);
  out[threadIdx.x] = box.values[0][threadIdx.x];
}

KERNEL(tile_without_alignas) {
  __shared__ isa::Barrier full;
  __shared__ __align__(bug ? 4 : 128) int values[8][32];
  prepare(full);
  load(values, from, full);
  full.wait(0);
  out[threadIdx.x] = values[0][threadIdx.x];
}

KERNEL(box_at_an_odd_column) {
  __shared__ Box box;
  __shared__ isa::Barrier full;
  prepare(full);
  load(&box, from, full, sizeof box, bug ? 1 : 4);
  full.wait(0);
  out[threadIdx.x] = box.values[0][threadIdx.x];
}

KERNEL(box_larger_than_its_tile) {
  __shared__ isa::Barrier full;
  __shared__ __align__(128) int values[bug ? 4 : 8][32];
  prepare(full);
  load(values, from, full);
  full.wait(0);
  out[threadIdx.x] = values[0][threadIdx.x];
}

__device__ void fill(Box& box, int value) {
  for (auto& row : box.values) row[threadIdx.x] = value;
}

__device__ void store(const Box& box, const CUtensorMap& map, int row) {
  __syncthreads();
  if (threadIdx.x == 0) isa::store_box(map, 0, row, &box);
}

KERNEL(box_stored_above_its_tensor) {
  __shared__ Box box;
  fill(box, 1);
  isa::fence_proxies();
  store(box, to, bug ? -1 : 0);
  isa::wait_for_stores();
}

KERNEL(store_without_a_proxy_fence) {
  __shared__ Box box;
  fill(box, 1);
  if (!bug) isa::fence_proxies();
  store(box, to, 0);
  isa::wait_for_stores();
}

KERNEL(tile_refilled_during_its_store) {
  __shared__ Box box;
  for (int step = 0; step < 2; ++step) {
    if (!bug) isa::wait_for_stores();
    __syncthreads();
    fill(box, step + 1);
    isa::fence_proxies();
    store(box, to, 8 * step);
  }
  isa::wait_for_stores();
}

/// Both factors of a `wgmma`, as pairs of halves.
struct alignas(1024) Factors {
  static constexpr unsigned ones = 0x3c003c00;

  __device__ void fill(unsigned pair) {
    for (unsigned at = threadIdx.x; at < 64 * 32; at += blockDim.x) pairs[at] = pair;
  }

  __device__ void start_product(float (&sums)[16]) const {
    isa::fence_products();
    isa::start_product(sums, pairs, pairs);
    isa::commit_products();
  }

  unsigned pairs[64 * 32];
};

__device__ void prepare(Factors& factors, bool fences = true) {
  factors.fill(Factors::ones);
  if (fences) isa::fence_proxies();
  __syncthreads();
}

__device__ int finish_product(float (&sums)[16]) {
  isa::wait_for_products<0>();
  isa::pin(sums);
  return static_cast<int>(sums[0]);
}

KERNEL(accumulators_read_before_their_wait) {
  __shared__ Factors factors;
  float sums[16]{};
  prepare(factors);
  factors.start_product(sums);
  isa::wait_for_products<bug ? 1 : 0>();
  isa::pin(sums);
  out[threadIdx.x] = static_cast<int>(sums[0]);
  isa::wait_for_products<0>();
}

KERNEL(tile_refilled_during_its_wgmma) {
  __shared__ Factors factors;
  float sums[16]{};
  prepare(factors);
  factors.start_product(sums);
  if (!bug) isa::wait_for_products<0>();
  __syncthreads();
  factors.fill(0);
  out[threadIdx.x] = finish_product(sums);
}

KERNEL(wgmma_without_a_proxy_fence) {
  __shared__ Factors factors;
  float sums[16]{};
  prepare(factors, !bug);
  factors.start_product(sums);
  out[threadIdx.x] = finish_product(sums);
}

KERNEL(warpgroup_that_starts_at_warp_one) {
  __shared__ Factors factors;
  float sums[16]{};
  prepare(factors);
  const unsigned thread = threadIdx.x - (bug ? 32 : 128);
  if (thread >= 128) return;
  factors.start_product(sums);
  out[thread] = finish_product(sums);
}

KERNEL(mma_behind_a_bounds_check) {
  const bool is_inside = threadIdx.x < 20 * in[0];
  if (bug && !is_inside) return;
  float sums[4]{};
  isa::mma(sums, {Factors::ones, Factors::ones, Factors::ones, Factors::ones}, Factors::ones, Factors::ones);
  if (is_inside) out[threadIdx.x] = static_cast<int>(sums[0]);
}

KERNEL(ldmatrix_rows_padded_by_one) {
  __shared__ __align__(16) int rows[32][bug ? 5 : 12];
  for (int& value : rows[threadIdx.x]) value = 1;
  __syncwarp();
  unsigned held[4];
  isa::load_matrices(held, rows[threadIdx.x]);
  out[threadIdx.x] = static_cast<int>(held[0] + held[3]);
}

/// In a cluster of two.
__device__ int* of_neighbour(int* values) {
  const auto cluster = cooperative_groups::this_cluster();
  return cluster.map_shared_rank(values, cluster.block_rank() ^ 1);
}

__device__ void meet_cluster() { cooperative_groups::this_cluster().sync(); }

KERNEL(neighbour_written_before_it_starts) {
  __shared__ int values[32];
  if (!bug) meet_cluster();
  of_neighbour(values)[threadIdx.x] = 1;
  meet_cluster();
  out[blockIdx.x * 32 + threadIdx.x] = values[threadIdx.x];
}

KERNEL(block_barrier_taken_for_the_cluster) {
  __shared__ int values[32];
  meet_cluster();
  values[threadIdx.x] = 1;
  bug ? __syncthreads() : meet_cluster();
  out[blockIdx.x * 32 + threadIdx.x] = of_neighbour(values)[threadIdx.x];
  meet_cluster();
}

KERNEL(neighbour_read_after_it_exits) {
  __shared__ int values[32];
  values[threadIdx.x] = 1;
  meet_cluster();
  out[blockIdx.x * 32 + threadIdx.x] = of_neighbour(values)[threadIdx.x];
  if (!bug) meet_cluster();
}
