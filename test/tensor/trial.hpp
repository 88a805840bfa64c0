#pragma once

// Runs a few instructions on seeded registers, shared memory and global memory, and gives all three back.

#include "ptx/differential.hpp"

#include <cuda.h>

#include <optional>

namespace ptx_test {

/// What a run of registers or of memory holds at first. Each block draws from another range of magnitudes.
struct Values {
  std::string type = "b32";
  unsigned count = 0;   ///< Of registers in each thread, or of bytes.
  bool is_sum = false;  ///< Its magnitudes are those of a product of two others.
};

/// A tensor map of the first block's global memory.
struct Tiling {
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_UINT8;
  std::vector<cuuint64_t> sides{16};
  std::vector<cuuint64_t> strides{};
  std::vector<cuuint32_t> box{16};
  std::vector<cuuint32_t> steps{1};
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  CUtensorMapInterleave interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
};

struct Trial {
  std::string name;
  /// It may use the seeded registers from `%r0`, and the free `%w<8>`, `%x<8>` and `%p<4>`. `thread` is the thread's
  /// number, and `leader` holds for thread 0. `tile`, `global` and `map` are addresses. So is `barrier`, of an mbarrier
  /// that expects one arrival, and `WAIT` waits for its first phase.
  std::string body;
  std::vector<Values> registers{};  ///< They have 64 bits if the first are `f64`.
  Values shared{};
  Values global{};
  unsigned threads = 32;
  unsigned blocks = 8;
  unsigned cluster = 1;
  Tiling tiling{};
};

/// Each block's part is its registers, in rows of one for each thread; its shared memory; and its global memory.
struct TrialMemory {
  std::vector<Bits> before;
  std::vector<Bits> after;
};

std::string module_of(const std::vector<Trial>& trials);
std::vector<TrialMemory> run(const Gpu& gpu, const std::vector<Trial>& trials);

/// Such as `{%r4, %r5}`.
std::string registers(unsigned first, unsigned count);
unsigned bytes_of(const std::string& type);

/// Trials by the name of their family.
using Families = std::map<std::string, std::vector<Trial>>;

Families warp_trials();
Families warpgroup_trials();
Families copy_trials();
Families cluster_trials();

}  // namespace ptx_test
