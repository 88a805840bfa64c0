#pragma once

// Element types as run-time values, for the routines that mix them.

#include <cstdint>
#include <type_traits>

// The toolkit's low-precision types. Whoever uses one includes cuda_fp16.h, cuda_bf16.h or cuda_fp8.h.
/// @cond
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
/// @endcond

namespace cudaxx::detail {

/// The values are those of `cudaDataType`, but for the last two, which it lacks.
enum class DataType : unsigned char {
  // clang-format off
  f32 = 0, f64 = 1, c32 = 4, c64 = 5,
  f16 = 2, bf16 = 14, e4m3 = 28, e5m2 = 29,
  i8 = 3, i16 = 20, i32 = 10, i64 = 24,
  u8 = 8, u16 = 22, u32 = 12, u64 = 26,
  boolean = 30,
  opaque = 31,  ///< Any other type, which can only be copied.
  // clang-format on
};

template <class T, class... Candidates>
concept OneOf = (std::is_same_v<std::remove_const_t<T>, Candidates> || ...);

template <class T>
constexpr DataType find_data_type() noexcept {
  using enum DataType;
  if constexpr (requires(T number) {
                  { number.imag() } -> OneOf<float, double>;
                }) {
    return sizeof(T) == 8 ? c32 : c64;
  } else if constexpr (std::is_integral_v<T> && !OneOf<T, bool> && sizeof(T) <= 8) {
    constexpr DataType integers[2][4]{{u8, u16, u32, u64}, {i8, i16, i32, i64}};
    return integers[std::is_signed_v<T> ? 1 : 0][sizeof(T) == 8 ? 3 : sizeof(T) / 2];
  } else {
    return OneOf<T, float>           ? f32
           : OneOf<T, double>        ? f64
           : OneOf<T, __half>        ? f16
           : OneOf<T, __nv_bfloat16> ? bf16
           : OneOf<T, __nv_fp8_e4m3> ? e4m3
           : OneOf<T, __nv_fp8_e5m2> ? e5m2
           : OneOf<T, bool>          ? boolean
                                     : opaque;
  }
}

template <class T>
inline constexpr DataType data_type_of = find_data_type<T>();

}  // namespace cudaxx::detail
