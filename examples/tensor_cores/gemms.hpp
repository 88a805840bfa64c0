// What the kernels of gemms.cu expect of a launch, and a problem to try them on.
//
// Both compute c = a * b', where a is m by k and b is n by k, in half, and c is in float. All three are row-major.
#pragma once

#include <cuda_fp16.h>

#include <cstddef>
#include <random>
#include <vector>

/// `mma_gemm(a, b, c, n, k)` has a block for each tile of c, with x along its rows. Tiles must divide the matrices.
struct MmaGemm {
  static constexpr unsigned tile = 64;
  static constexpr unsigned depth = 32;
  static constexpr unsigned stages = 3;
  static constexpr unsigned threads = 128;
};

/// `wgmma_gemm(a, b, c, k)` takes tensor maps, so the sizes are free. Its grid is as above, but must be whole clusters.
struct WgmmaGemm {
  static constexpr unsigned tile = 128;
  static constexpr unsigned depth = 64;
  static constexpr unsigned stages = 3;
  static constexpr unsigned threads = 384;
  static constexpr unsigned cluster = 2;
  /// A box of a or b has this many rows of `depth`, swizzled within 128 bytes. One of c has as many of `tile`.
  static constexpr unsigned box_rows = 64;
  static constexpr std::size_t shared_bytes = 161 << 10;

  static constexpr unsigned blocks_along(unsigned size) { return (size + tile - 1) / tile; }
  static constexpr unsigned whole_clusters(unsigned blocks) { return (blocks + cluster - 1) / cluster * cluster; }
};

/// Small whole numbers, whose product is exact in any order.
struct GemmProblem {
  GemmProblem(std::size_t m, std::size_t n, std::size_t k) : c(m * n) {
    std::minstd_rand engine(1);
    std::vector<float> values((m + n) * k);
    for (float& value : values) value = static_cast<float>(engine() % 9) - 4;
    const float* const left = values.data();
    const float* const right = left + m * k;
    a.assign(left, right);
    b.assign(right, right + n * k);
    for (std::size_t at = 0; at < c.size(); ++at) {
      const float* const row = left + at / n * k;
      const float* const column = right + at % n * k;
      float sum = 0;
      for (std::size_t i = 0; i < k; ++i) sum += row[i] * column[i];
      c[at] = sum;
    }
  }

  std::vector<__half> a;
  std::vector<__half> b;
  std::vector<float> c;
};
