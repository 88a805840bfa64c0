// The PTX that tensor cores and the copy engine need, an instruction to each function.
#pragma once

#include <cuda.h>

#include <cstdint>

namespace isa {

__device__ inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

/// Each lane gives one row of 16 bytes, and gets its part of four matrices of 8 by 8.
__device__ inline void load_matrices(unsigned (&to)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(shared_address(row))
               : "memory");
}

/// 16 by 8 sums, from 16 halves each.
__device__ inline void mma(float (&sums)[4], const unsigned (&a)[4], unsigned b_low, unsigned b_high) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
}

/// An `mbarrier`, which must lie in shared memory.
struct Barrier {
  __device__ unsigned address() const { return shared_address(this); }

  __device__ void init(unsigned arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1; fence.mbarrier_init.release.cluster;" ::"r"(address()),
                 "r"(arrivals)
                 : "memory");
  }
  __device__ void arrive_and_expect(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }
  /// At its twin in the block of that rank.
  __device__ void arrive_in(unsigned rank) {
    asm volatile(
        "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;"
        " mbarrier.arrive.release.cluster.shared::cluster.b64 _, [twin]; }" ::"r"(address()),
        "r"(rank)
        : "memory");
  }
  /// Until that phase, counted from 0, is over.
  __device__ void wait(unsigned phase) {
    for (unsigned is_over = 0; is_over == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
          : "=r"(is_over)
          : "r"(address()), "r"(phase % 2)
          : "memory");
    }
  }

  std::uint64_t state;
};

__device__ inline void load_box(void* tile, const CUtensorMap& map, int x, int y, Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
          shared_address(tile)),
      "l"(&map), "r"(x), "r"(y), "r"(barrier.address())
      : "memory");
}

/// To the same tile and barrier in each block whose rank has a bit in `ranks`.
__device__ inline void multicast_box(void* tile, const CUtensorMap& map, int x, int y, Barrier& barrier,
                                     std::uint16_t ranks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(tile)),
      "l"(&map), "r"(x), "r"(y), "r"(barrier.address()), "h"(ranks)
      : "memory");
}

__device__ inline void store_box(const CUtensorMap& map, int x, int y, const void* tile) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;" ::"l"(
          &map),
      "r"(x), "r"(y), "r"(shared_address(tile))
      : "memory");
}

/// Until the thread's stores have read their tiles.
__device__ inline void wait_for_stores() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

/// Lets copies and `wgmma` see what the thread has written to shared memory.
__device__ inline void fence_proxies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// For rows of 128 bytes that are swizzled within them.
__device__ inline std::uint64_t descriptor_of(const void* tile) {
  constexpr std::uint64_t eight_rows = 8 * 128;
  return (shared_address(tile) & 0x3ffff) >> 4 | eight_rows >> 4 << 32 | std::uint64_t{1} << 62;
}

/// A warpgroup starts 64 by 32 sums, from 16 halves each.
__device__ inline void start_product(float (&s)[16], const void* a, const void* b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16"
      " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, %16, %17, 1, 1, 1, 0, 0;"
      : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3]), "+f"(s[4]), "+f"(s[5]), "+f"(s[6]), "+f"(s[7]), "+f"(s[8]),
        "+f"(s[9]), "+f"(s[10]), "+f"(s[11]), "+f"(s[12]), "+f"(s[13]), "+f"(s[14]), "+f"(s[15])
      : "l"(descriptor_of(a)), "l"(descriptor_of(b))
      : "memory");
}

__device__ inline void fence_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Until no more than that many groups are under way.
template <int latest>
__device__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(latest) : "memory");
}

/// Keeps the compiler from moving a use of the sums to before this point.
__device__ inline void pin(float (&sums)[16]) {
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

}  // namespace isa
