#pragma once

// What the planner knows of a GPU and its cuBLAS.

#include <cudaxx/device.hpp>

#include "cublas/plan/wins.hpp"

namespace cudaxx::cublas::detail {

/// What is safe to hand cuBLAS; see call/pieces.hpp.
struct IndexLimits {
  std::int64_t index = std::int64_t{1} << 31U;
  std::int64_t dimension = std::int64_t{1} << 28U;   ///< The longest piece of a dimension that can be cut.
  std::int64_t tile = 256;                           ///< The most lines that a kernel works on at once.
  std::size_t copy_bytes = std::size_t{256} << 20U;  ///< The largest packed copy of a matrix.
};

/// The sizes of `MathMode::split`; see kernels/split/launch.cpp.
struct SplitLimits {
  std::int64_t least_side = 2048;  ///< A product with a shorter dimension is left to plain gemm.
  std::int64_t panel = 4096;       ///< The longest side of the part that is split at once.
  std::int64_t run = 1024;         ///< The most leading terms that the tensor cores sum at once.
};

struct Table {
  /// With the built-in wins, which were measured at compute capability 9.0.
  static Table of(ComputeCapability capability) {
    const auto [major, minor] = capability;
    return {.wins = &Wins::of_h100(),
            .least_win = major == 9 && minor == 0 ? Win::some : Win::fivefold,
            .has_fast_tensor_cores = (major == 8 && minor == 0) || major == 9 || major == 10,
            .has_tensor_sums = major == 9,
            .strips_of_cluster = major == 9 ? 8 : 1,
            .light_systems_bytes = major == 9 ? 10496U : 0U};
  }

  [[nodiscard]] bool has_win(Contest contest, const Traits& traits) const noexcept {
    return least_win && wins->has(contest, traits, *least_win);
  }

  const Wins* wins = nullptr;
  /// The least win for which the automatic engine takes a call from cuBLAS. Nothing if it takes none.
  std::optional<Win> least_win;
  /// If not, they are at most a few times as fast as the float units, so a split product would lose.
  bool has_fast_tensor_cores = false;
  /// That kernel and `tensor_solve` need an H100's tensor cores for double, and a build for it.
  bool has_tensor_sums = false;
  /// How many blocks of `strip_solve` may share their shared memory.
  int strips_of_cluster = 1;
  /// With fewer multiplications, the launch sets the time, and `tensor_sums` is the dearest to set up.
  double least_tensor_work = 0x1p23;
  /// A batch of small systems gets more lanes to a member until it has that many, which fill the device.
  std::int64_t enough_lanes = 1 << 15;
  IndexLimits limits{};
  SplitLimits split{};
  /// The least shared memory of a block of small systems that only the memory holds back. An H100's memory is
  /// about 1.5% faster if each multiprocessor has 20 of those than if it has 32.
  std::size_t light_systems_bytes = 0;
};

}  // namespace cudaxx::cublas::detail
