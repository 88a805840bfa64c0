// Two matrix products on tensor cores, for compute capability 9.0a. gemms.hpp says how to launch them.

#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include "gemms.hpp"
#include "instructions.cuh"

/// All threads copy the stages ahead, while each of four warps multiplies its quarter of the tile.
extern "C" __global__ void __launch_bounds__(MmaGemm::threads)
    mma_gemm(const __half* a, const __half* b, float* c, int n, int k) {
  using Plan = MmaGemm;
  // The padding spreads the rows of one `ldmatrix` over the banks.
  __shared__ __align__(16) __half tiles[Plan::stages][2][Plan::tile][Plan::depth + 8];
  const __half* const factors[2]{a + blockIdx.x * Plan::tile * k, b + blockIdx.y * Plan::tile * k};
  const int steps = k / Plan::depth;
  const auto start_copies = [&](int step) {
    for (int factor = 0; factor < 2 && step < steps; ++factor) {
      for (unsigned piece = threadIdx.x; piece < Plan::tile * Plan::depth / 8; piece += Plan::threads) {
        const unsigned row = piece * 8 / Plan::depth;
        const unsigned column = piece * 8 % Plan::depth;
        __pipeline_memcpy_async(&tiles[step % Plan::stages][factor][row][column],
                                factors[factor] + row * k + step * Plan::depth + column, 16);
      }
    }
    __pipeline_commit();
  };

  const unsigned lane = threadIdx.x % 32;
  const unsigned top = threadIdx.x / 64 * 32;
  const unsigned left = threadIdx.x / 32 % 2 * 32;
  float sums[2][4][4]{};
  for (int step = 0; step < int{Plan::stages} - 1; ++step) start_copies(step);
  for (int step = 0; step < steps; ++step) {
    __pipeline_wait_prior(Plan::stages - 2);
    __syncthreads();
    start_copies(step + Plan::stages - 1);
    const auto& stage = tiles[step % Plan::stages];
    for (unsigned depth = 0; depth < Plan::depth; depth += 16) {
      unsigned of_a[2][4];
      unsigned of_b[2][4];
      for (int i = 0; i < 2; ++i) {
        isa::load_matrices(of_a[i], &stage[0][top + 16 * i + lane % 16][depth + lane / 16 * 8]);
        isa::load_matrices(of_b[i], &stage[1][left + 16 * i + lane % 16][depth + lane / 16 * 8]);
      }
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; j < 4; ++j) isa::mma(sums[i][j], of_a[i], of_b[j / 2][j % 2], of_b[j / 2][j % 2 + 2]);
      }
    }
  }

  float* const corner =
      c + (blockIdx.x * Plan::tile + top + lane / 4) * n + blockIdx.y * Plan::tile + left + lane % 4 * 2;
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 4; ++j) {
      for (int at = 0; at < 4; ++at) corner[(16 * i + at / 2 * 8) * n + 8 * j + at % 2] = sums[i][j][at];
    }
  }
}

namespace {

using Plan = WgmmaGemm;
constexpr unsigned consumers = Plan::tile / Plan::box_rows;

struct Pipeline {
  struct Stage {
    __half a[Plan::tile][Plan::depth];
    __half b[Plan::tile][Plan::depth];
  };

  Stage stages[Plan::stages];
  float results[consumers][Plan::box_rows][Plan::tile];
  isa::Barrier full[Plan::stages];
  isa::Barrier empty[Plan::stages];
};
static_assert(sizeof(Pipeline) <= Plan::shared_bytes && Plan::cluster * Plan::box_rows == Plan::tile);

/// The blocks of a cluster share their tile of b, so each loads a part of it for all.
__device__ void produce(Pipeline& pipeline, const CUtensorMap& a, const CUtensorMap& b, unsigned steps) {
  const unsigned own_rows = cooperative_groups::this_cluster().block_rank() * Plan::box_rows;
  for (unsigned step = 0; step < steps; ++step) {
    const unsigned slot = step % Plan::stages;
    Pipeline::Stage& stage = pipeline.stages[slot];
    isa::Barrier& full = pipeline.full[slot];
    if (step >= Plan::stages) pipeline.empty[slot].wait(step / Plan::stages - 1);
    full.arrive_and_expect(sizeof stage);
    for (unsigned row = 0; row < Plan::tile; row += Plan::box_rows)
      isa::load_box(stage.a[row], a, step * Plan::depth, blockIdx.x * Plan::tile + row, full);
    isa::multicast_box(stage.b[own_rows], b, step * Plan::depth, blockIdx.y * Plan::tile + own_rows, full,
                       (1 << Plan::cluster) - 1);
  }
}

/// One step's products are under way while the warpgroup frees the stage of the step before.
__device__ void consume(Pipeline& pipeline, const CUtensorMap& c, unsigned steps, unsigned group) {
  const unsigned thread = threadIdx.x % 128;
  float sums[Plan::tile / 32][16]{};
  for (unsigned step = 0; step < steps; ++step) {
    const Pipeline::Stage& stage = pipeline.stages[step % Plan::stages];
    pipeline.full[step % Plan::stages].wait(step / Plan::stages);
    isa::fence_products();
#pragma unroll
    for (unsigned depth = 0; depth < Plan::depth; depth += 16) {
#pragma unroll
      for (unsigned part = 0; part < Plan::tile / 32; ++part)
        isa::start_product(sums[part], &stage.a[group * Plan::box_rows][depth], &stage.b[part * 32][depth]);
    }
    isa::commit_products();
    isa::wait_for_products<1>();
    if (step > 0 && thread < Plan::cluster) pipeline.empty[(step - 1) % Plan::stages].arrive_in(thread);
  }
  isa::wait_for_products<0>();

  auto& results = pipeline.results[group];
#pragma unroll
  for (unsigned part = 0; part < Plan::tile / 32; ++part) {
    isa::pin(sums[part]);
#pragma unroll
    for (unsigned at = 0; at < 16; ++at)
      results[thread / 32 * 16 + thread % 32 / 4 + at / 2 % 2 * 8][part * 32 + at / 4 * 8 + thread % 4 * 2 + at % 2] =
          sums[part][at];
  }
  isa::fence_proxies();
  asm volatile("bar.sync %0, 128;" ::"r"(group + 1) : "memory");
  if (thread != 0) return;
  isa::store_box(c, blockIdx.y * Plan::tile, blockIdx.x * Plan::tile + group * Plan::box_rows, results);
  isa::wait_for_stores();
}

}  // namespace

/// The first warpgroup's first thread loads stages, and each of the other two multiplies half of the tile.
extern "C" __global__ void __cluster_dims__(Plan::cluster) __launch_bounds__(Plan::threads, 1)
    wgmma_gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
               const __grid_constant__ CUtensorMap c, int k) {
  extern __shared__ __align__(1024) char memory[];
  auto& pipeline = *reinterpret_cast<Pipeline*>(memory);
  if (threadIdx.x < Plan::stages) {
    pipeline.full[threadIdx.x].init(1);
    pipeline.empty[threadIdx.x].init(consumers * Plan::cluster);
  }
  cooperative_groups::this_cluster().sync();
  const unsigned steps = (k + Plan::depth - 1) / Plan::depth;
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == 0) produce(pipeline, a, b, steps);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(pipeline, c, steps, threadIdx.x / 128 - 1);
  }
  // The other block may still arrive at this one's barriers.
  cooperative_groups::this_cluster().sync();
}
