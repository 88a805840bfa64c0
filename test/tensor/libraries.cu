// Correct kernels that reach tensor cores, the copy engine and clusters through the toolkit's own headers.
//
// `in` holds 0, 1, 2, 3 over and over, and `out` zeros. Each has 4096 elements.
#include <cooperative_groups.h>
#include <mma.h>

#include <cuda/barrier>
#include <cuda/ptx>

namespace cg = cooperative_groups;
namespace wmma = nvcuda::wmma;

/// One warp squares the first 16 by 16, and reads the result back with no barrier of its own.
extern "C" __global__ void square_by_wmma(const int* in, int* out) {
  __shared__ __align__(32) __half factor[256];
  __shared__ __align__(32) float result[256];
  for (unsigned i = threadIdx.x; i < 256; i += 32) factor[i] = in[i];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 0);
  wmma::load_matrix_sync(a, factor, 16);
  wmma::load_matrix_sync(b, factor, 16);
  wmma::mma_sync(sums, a, b, sums);
  wmma::store_matrix_sync(result, sums, 16, wmma::mem_row_major);
  for (unsigned i = threadIdx.x; i < 256; i += 32) out[i] = static_cast<int>(result[i]);
}

/// Doubles its block's half of the elements, 256 at a time. `cuda::memcpy_async` copies in bulk here.
extern "C" __global__ void double_through_a_barrier(const int* in, int* out) {
  __shared__ __align__(16) int tile[256];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  for (unsigned start = blockIdx.x * 2048; start < (blockIdx.x + 1) * 2048; start += 256) {
    cuda::memcpy_async(cg::this_thread_block(), tile, in + start, cuda::aligned_size_t<16>(sizeof tile), barrier);
    barrier.arrive_and_wait();
    for (unsigned i = threadIdx.x; i < 256; i += blockDim.x) tile[i] *= 2;
    __syncthreads();
    if (threadIdx.x == 0) {
      // The fence may also stand on this side of the barrier.
      cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
      cuda::ptx::cp_async_bulk(cuda::ptx::space_global, cuda::ptx::space_shared, out + start, tile, sizeof tile);
      cuda::ptx::cp_async_bulk_commit_group();
      cuda::ptx::cp_async_bulk_wait_group_read(cuda::ptx::n32_t<0>());
    }
    __syncthreads();
  }
}

/// Each block of a cluster of 2 by 2 holds one bin.
extern "C" __global__ void __cluster_dims__(2, 2) count_in_a_cluster(const int* in, int* out) {
  __shared__ int bin;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) bin = 0;
  cluster.sync();
  const cg::grid_group grid = cg::this_grid();
  for (auto i = grid.thread_rank(); i < 4096; i += grid.size()) atomicAdd(cluster.map_shared_rank(&bin, in[i]), in[i]);
  cluster.barrier_wait(cluster.barrier_arrive());
  if (threadIdx.x == 0) atomicAdd(&out[blockIdx.x % 2 + blockIdx.y % 2 * 2], bin);
}
