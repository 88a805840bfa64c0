#pragma once

#include <cudaxx/testing/emulator.hpp>

#include <catch2/catch_test_macros.hpp>

#include "build_options.hpp"

/// Whether cudaxx's own kernels must run on device 0. It goes by the build's options, and not by trying them, so that a
/// build that has lost its kernels fails its tests.
inline bool own_kernels_must_run() {
  if (CUDAXX_OLDEST_ARCHITECTURE == 0) return false;
  if (cudaxx::testing::emulator::active()) return true;
  const auto [major, minor] = cudaxx::Device().compute_capability().value();
  return major * 10 + minor >= CUDAXX_OLDEST_ARCHITECTURE;
}

inline void skip_without_own_kernels() {
  if (!own_kernels_must_run()) SKIP("needs cudaxx's own kernels");
}
