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

/// The values are those of `cudaDataType`.
enum class DataType { f32 = 0, f64 = 1, f16 = 2, i8 = 3, i32 = 10, bf16 = 14, e4m3 = 28, e5m2 = 29 };

template <class T, class... Candidates>
concept OneOf = (std::is_same_v<std::remove_const_t<T>, Candidates> || ...);

template <OneOf<float, double, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2, std::int8_t, std::int32_t> T>
inline constexpr DataType data_type_of = OneOf<T, float>           ? DataType::f32
                                         : OneOf<T, double>        ? DataType::f64
                                         : OneOf<T, __half>        ? DataType::f16
                                         : OneOf<T, __nv_bfloat16> ? DataType::bf16
                                         : OneOf<T, __nv_fp8_e4m3> ? DataType::e4m3
                                         : OneOf<T, __nv_fp8_e5m2> ? DataType::e5m2
                                         : OneOf<T, std::int8_t>   ? DataType::i8
                                                                   : DataType::i32;

}  // namespace cudaxx::detail
