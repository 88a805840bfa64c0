#pragma once

// The elementwise routines. Each block does one tile, and issues all of its loads before any store.

#include "cublas/kernels/level1/tiles.cuh"
#include "cublas/kernels/number.cuh"

#include <cstring>

namespace cudaxx::cublas::kernels {

/// Which of its two vectors an operation reads and writes. It always writes `y`.
struct Touches {
  bool reads_x;
  bool reads_y;
  bool writes_x;
};

/// Waits until every thread of the block has its loads. A store to a line that is still being fetched stalls, which
/// costs `swap` up to 15%: there, no store depends on the load of its own address.
template <class T, int Size, int Count>
__device__ void wait_for_loads(const Pack<T, Size> (&a)[Count], const Pack<T, Size> (&b)[Count]) {
  [[maybe_unused]] __shared__ volatile T landed[map_block];
  T all = a[0].element[0] + b[0].element[0];
#pragma unroll
  for (int i = 1; i < Count; ++i) all += a[i].element[0] + b[i].element[0];
  landed[threadIdx.x] = all;
  __syncthreads();
}

/// Applies `op` to this thread's `Count` packs: `first`, and those a block further on each, below `end`.
template <Touches Uses, int Size, int Count, class T, class Op>
__device__ void map_packs(T* x, T* y, std::int64_t first, std::int64_t end, Op op) {
  using P = Pack<T, Size>;
  P* const xs = reinterpret_cast<P*>(x) + first;
  P* const ys = reinterpret_cast<P*>(y) + first;
  const std::int64_t left = end - first;
  P a[Count]{};
  P b[Count]{};
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (i * map_block >= left) break;
    if constexpr (Uses.reads_x) a[i] = xs[i * map_block];
    if constexpr (Uses.reads_y) b[i] = ys[i * map_block];
  }
  if constexpr (Uses.writes_x) wait_for_loads(a, b);
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (i * map_block >= left) break;
#pragma unroll
    for (int j = 0; j < Size; ++j) op(a[i].element[j], b[i].element[j]);
    if constexpr (Uses.writes_x) xs[i * map_block] = a[i];
    ys[i * map_block] = b[i];
  }
}

template <Touches Uses, class T, class Op>
__device__ void map(const MapArguments& arguments, Op op) {
  constexpr int wide = widest<T>;
  T* const x = static_cast<T*>(const_cast<void*>(arguments.x));
  T* const y = static_cast<T*>(arguments.y);
  const Parts<T> parts(y, arguments.size);
  const std::int64_t tile = std::int64_t{blockIdx.x} * map_block;
  if (wide == 1 || !Uses.reads_x || in_step(y, x)) {
    map_packs<Uses, wide, 1>(x + parts.head, y + parts.head, tile + threadIdx.x, parts.body / wide, op);
  } else {
    map_packs<Uses, 1, wide>(x + parts.head, y + parts.head, tile * wide + threadIdx.x, parts.body, op);
  }
  if (blockIdx.x == 0 && parts.body < arguments.size) {
    const std::int64_t edge = threadIdx.x < parts.head ? threadIdx.x : threadIdx.x + parts.body;
    map_packs<Uses, 1, 1>(x, y, edge, arguments.size, op);
  }
}

template <class T>
__device__ T alpha_of(const MapArguments& arguments) {
  if (arguments.device_alpha != nullptr) return *static_cast<const T*>(arguments.device_alpha);
  T alpha;
  std::memcpy(&alpha, arguments.host_alpha, sizeof(T));
  return alpha;
}

template <class T>
__device__ void axpy(const MapArguments& arguments) {
  const T alpha = alpha_of<T>(arguments);
  if (is_zero(alpha)) return;
  map<Touches{true, true, false}, T>(arguments, [alpha](T& x, T& y) { y = multiply_add(alpha, x, y); });
}

template <class T>
__device__ void scal(const MapArguments& arguments) {
  const T alpha = alpha_of<T>(arguments);
  map<Touches{false, true, false}, T>(arguments, [alpha](T&, T& y) { y = alpha * y; });
}

template <class T>
__device__ void copy(const MapArguments& arguments) {
  map<Touches{true, false, false}, T>(arguments, [](T& x, T& y) { y = x; });
}

template <class T>
__device__ void swap(const MapArguments& arguments) {
  map<Touches{true, true, true}, T>(arguments, [](T& x, T& y) {
    const T old = x;
    x = y;
    y = old;
  });
}

}  // namespace cudaxx::cublas::kernels
