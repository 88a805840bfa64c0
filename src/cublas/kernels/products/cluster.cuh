#pragma once

// Blocks that can write to each other's shared memory. Before compute capability 9.0, each block is alone.

namespace cudaxx::cublas::kernels {

struct Cluster {
#if __CUDA_ARCH__ >= 900
  __device__ static int size() { return __clusterSizeInBlocks(); }
  __device__ static int rank() { return __clusterRelativeBlockRank(); }
  __device__ static void synchronize() {
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
  }
  /// The same place in the shared memory of that block.
  template <class T>
  __device__ static T* in_block(int rank, T* own) {
    return static_cast<T*>(__cluster_map_shared_rank(own, rank));
  }
#else
  __device__ static int size() { return 1; }
  __device__ static int rank() { return 0; }
  __device__ static void synchronize() { __syncthreads(); }
  template <class T>
  __device__ static T* in_block(int /*rank*/, T* own) {
    return own;
  }
#endif
};

}  // namespace cudaxx::cublas::kernels
