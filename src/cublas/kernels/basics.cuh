#pragma once

// What every kernel uses. NVRTC compiles this file too, so it includes no standard header.

namespace cudaxx::cublas::kernels {

/// Neighbouring elements. If they are aligned as a whole, one instruction loads or stores them.
template <class T, int Size, bool Aligned = true>
struct alignas((Aligned ? Size : 1) * sizeof(T)) Pack {
  T element[Size];
};

/// Moves a pointer into global memory, in two instructions. Left to itself, the compiler makes each address of a walk
/// from a product of 64 bits, which takes longer than the memory does to deliver 4 bytes.
template <class T>
__device__ void move_by_bytes(T*& place, long long bytes) {
  auto address = __cvta_generic_to_global(place);
  asm("add.s64 %0, %0, %1;" : "+l"(address) : "l"(bytes));
  place = static_cast<T*>(__cvta_global_to_generic(address));
}

template <class T>
__device__ void move_by(T*& place, long long elements) {
  move_by_bytes(place, elements * static_cast<long long>(sizeof(T)));
}

/// Asks the L2 cache for the memory around an address. It is only a hint, so it cannot race or fault.
__device__ inline void prefetch(const void* place) { asm volatile("prefetch.global.L2 [%0];" ::"l"(place)); }

/// Lets the next kernel be set up while this one runs, and waits for the previous one's results.
__device__ inline void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Lets the next kernel start now. It can only prepare, since it must follow this one before it touches memory.
__device__ inline void start_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace cudaxx::cublas::kernels
