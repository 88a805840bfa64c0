#pragma once

// What every kernel uses. NVRTC compiles this file too, so it includes no standard header.

namespace cudaxx::cublas::kernels {

/// Neighbouring elements. If they are aligned as a whole, one instruction loads or stores them.
template <class T, int Size, bool Aligned = true>
struct alignas((Aligned ? Size : 1) * sizeof(T)) Pack {
  T element[Size];
};

/// Lets the next kernel be set up while this one runs, and waits for the previous one's results.
__device__ inline void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace cudaxx::cublas::kernels
