#pragma once

// How a grid walks one or two vectors at any alignment and length.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/level1/arguments.hpp"

namespace cudaxx::cublas::kernels {

template <class T>
constexpr int widest = pack_bytes / sizeof(T);

/// A vector cut in three: a head up to a boundary that suits the memory, a body of whole packs, and a tail. Head and
/// tail together are shorter than a block.
template <class T>
struct Parts {
  __device__ Parts(const void* leader, std::int64_t size) {
    constexpr std::uintptr_t boundary = 512;
    head = min(size, static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(leader) % boundary / sizeof(T)));
    body = (size - head) & -std::int64_t{widest<T>};
    tail = size - head - body;
  }

  std::int64_t head;
  std::int64_t body;
  std::int64_t tail;
};

/// Whether wide loads suit `other` wherever they suit `leader`.
__device__ inline bool in_step(const void* leader, const void* other) {
  return other == nullptr ||
         (reinterpret_cast<std::uintptr_t>(leader) ^ reinterpret_cast<std::uintptr_t>(other)) % pack_bytes == 0;
}

}  // namespace cudaxx::cublas::kernels
