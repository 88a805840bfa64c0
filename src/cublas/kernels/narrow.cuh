#pragma once

// The 16-bit types as they are stored, and as the floats that kernels see. NVRTC compiles this file too, so it includes
// no standard header.

namespace cudaxx::cublas::kernels {

struct Half {
  unsigned short bits;
};
struct Bfloat16 {
  unsigned short bits;
};

using f16 = Half;
using bf16 = Bfloat16;

template <class T>
__device__ T widen(T stored) {
  return stored;
}
__device__ inline float widen(Half stored) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored.bits));
  return value;
}
__device__ inline float widen(Bfloat16 stored) { return __uint_as_float(unsigned{stored.bits} << 16); }

template <class T>
__device__ void narrow(T& stored, T value) {
  stored = value;
}
__device__ inline void narrow(Half& stored, float value) {
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored.bits) : "f"(value));
}
/// Rounds to the nearest, and a tie to even. The instruction for that exists only from compute capability 8.0.
__device__ inline void narrow(Bfloat16& stored, float value) {
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(stored.bits) : "f"(value));
#else
  const unsigned bits = __float_as_uint(value);
  stored.bits = static_cast<unsigned short>(value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
}

template <class T>
using Wide = decltype(widen(T{}));

}  // namespace cudaxx::cublas::kernels
