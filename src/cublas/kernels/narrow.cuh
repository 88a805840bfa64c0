#pragma once

// The floating-point types of 8 and 16 bits as they are stored, and as the floats that kernels see. NVRTC compiles this
// file too, so it includes no standard header.

namespace cudaxx::cublas::kernels {

struct Half {
  unsigned short bits;
};
struct Bfloat16 {
  unsigned short bits;
};

/// E4M3 or E5M2.
template <int Mantissa>
struct Fp8 {
  unsigned char bits;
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
__device__ inline float widen(Fp8<2> stored) { return widen(Half{static_cast<unsigned short>(stored.bits << 8)}); }
__device__ inline float widen(Fp8<3> stored) {
  const unsigned magnitude = stored.bits & 0x7fU;
  const unsigned as_half = (stored.bits & 0x80U) << 8 | (magnitude == 0x7f ? 0x7fff : magnitude << 7);
  return 256 * widen(Half{static_cast<unsigned short>(as_half)});
}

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
/// Rounds likewise. As in CUDA's own conversion, what is too large becomes the largest finite number.
template <int Mantissa>
__device__ void narrow(Fp8<Mantissa>& stored, float value) {
  constexpr unsigned least_exponent = Mantissa == 3 ? 127 - 6 : 127 - 14;
  const float magnitude = fminf(fabsf(value), Mantissa == 3 ? 448 : 57344);
  const unsigned exponent = max(__float_as_uint(magnitude) >> 23, least_exponent);
  // The last bit of this number is worth as much as the result's, so adding it rounds.
  const float rounder = __uint_as_float((exponent + 23 - Mantissa) << 23);
  const unsigned steps = __float_as_uint(magnitude + rounder) - __float_as_uint(rounder);
  const unsigned sign = __float_as_uint(value) >> 24 & 0x80;
  stored.bits =
      static_cast<unsigned char>(value != value ? 0x7f : sign | (((exponent - least_exponent) << Mantissa) + steps));
}

template <class T>
using Wide = decltype(widen(T{}));

}  // namespace cudaxx::cublas::kernels
