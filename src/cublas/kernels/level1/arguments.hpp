#pragma once

// What the tuned kernels and the code that launches them agree on.

#include "cublas/state/scratch.hpp"

#include <cstddef>
#include <cstdint>

namespace cudaxx::cublas::kernels {

/// The widest load, in bytes.
constexpr int pack_bytes = 16;
/// In an elementwise routine, each thread takes one pack of each vector.
constexpr int map_block = 256;
constexpr int reduce_block = 512;
/// The packs that a reduction's thread has in flight, over all its vectors.
constexpr int reduce_unroll = 4;

/// Pinned host memory that a reduction writes its result to, so that no copy has to follow it.
///
/// Each word holds the call's ticket above 32 bits of the result. A word arrives whole, so no fence is needed.
struct alignas(64) Mailbox {
  std::uint64_t words[4];
};

struct MapArguments {
  alignas(16) std::byte host_alpha[16];
  const void* device_alpha;  ///< Null to use `host_alpha`.
  const void* x;             ///< Null for `scal`, which works on `y`.
  void* y;
  std::int64_t size;
};

struct ReduceArguments {
  const void* x;
  const void* y;  ///< Null except for `dot`.
  std::int64_t size;
  Scratch* scratch;
  void* result;  ///< On the device if `ticket` is 0, and otherwise a `Mailbox`.
  std::uint32_t ticket;
  std::int64_t stride;  ///< Only for `strided_nrm2`.
};

struct ScalarArguments {
  const void* a;
  const void* b;
  void* result;
};

}  // namespace cudaxx::cublas::kernels

/// Every kernel: X(routine, element type). What has no complex kernel runs on the parts as twice as many reals.
#define CUDAXX_COMMON_KERNELS(X, T) \
  X(axpy, T) X(scal, T) X(strided_nrm2, T) X(dot, T) X(iamax, T) X(divide, T) X(negate, T)
#define CUDAXX_REAL_KERNELS(X, T) CUDAXX_COMMON_KERNELS(X, T) X(copy, T) X(swap, T) X(asum, T) X(nrm2, T)
#define CUDAXX_COMPLEX_KERNELS(X, T) CUDAXX_COMMON_KERNELS(X, T) X(dotc, T)
#define CUDAXX_KERNELS(X) \
  CUDAXX_REAL_KERNELS(X, f32) CUDAXX_REAL_KERNELS(X, f64) CUDAXX_COMPLEX_KERNELS(X, c32) CUDAXX_COMPLEX_KERNELS(X, c64)
