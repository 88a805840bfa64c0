#pragma once

// The everyday constants of <cmath>, <cfloat>, <climits> and <cstdint>. They are not macros, so that a formula's text
// may declare its own. Some of CUDA's headers make them macros, so this must come first.

#include "formula/text/math.cuh"

namespace math {

constexpr int CHAR_BIT = 8;
constexpr int SCHAR_MAX = 0x7f, SCHAR_MIN = -SCHAR_MAX - 1, UCHAR_MAX = 0xff;
constexpr int CHAR_MAX = char(-1) < 0 ? SCHAR_MAX : UCHAR_MAX, CHAR_MIN = char(-1) < 0 ? SCHAR_MIN : 0;
constexpr int SHRT_MAX = 0x7fff, SHRT_MIN = -SHRT_MAX - 1, USHRT_MAX = 0xffff;
constexpr int INT_MAX = 0x7fffffff, INT_MIN = -INT_MAX - 1;
constexpr long LONG_MAX = 0x7fffffffffffffff, LONG_MIN = -LONG_MAX - 1;
constexpr long long LLONG_MAX = LONG_MAX, LLONG_MIN = LONG_MIN;
constexpr unsigned UINT_MAX = ~0U;
constexpr unsigned long ULONG_MAX = ~0UL;
constexpr unsigned long long ULLONG_MAX = ~0ULL;

constexpr int INT8_MAX = SCHAR_MAX, INT8_MIN = SCHAR_MIN, UINT8_MAX = UCHAR_MAX;
constexpr int INT16_MAX = SHRT_MAX, INT16_MIN = SHRT_MIN, UINT16_MAX = USHRT_MAX;
constexpr int32_t INT32_MAX = INT_MAX, INT32_MIN = INT_MIN;
constexpr int64_t INT64_MAX = LLONG_MAX, INT64_MIN = LLONG_MIN;
constexpr uint32_t UINT32_MAX = UINT_MAX;
constexpr uint64_t UINT64_MAX = ULLONG_MAX;
constexpr size_t SIZE_MAX = ULONG_MAX;

constexpr float FLT_MAX = 0x1.fffffep127F, FLT_MIN = 0x1p-126F, FLT_TRUE_MIN = 0x1p-149F, FLT_EPSILON = 0x1p-23F;
constexpr double DBL_MAX = 0x1.fffffffffffffp1023, DBL_MIN = 0x1p-1022, DBL_TRUE_MIN = 0x1p-1074, DBL_EPSILON = 0x1p-52;
constexpr int FLT_RADIX = 2;
constexpr int FLT_MANT_DIG = 24, FLT_DIG = 6, FLT_MIN_EXP = -125, FLT_MAX_EXP = 128;
constexpr int DBL_MANT_DIG = 53, DBL_DIG = 15, DBL_MIN_EXP = -1021, DBL_MAX_EXP = 1024;

constexpr double M_E = 2.718281828459045, M_LOG2E = 1.4426950408889634, M_LOG10E = 0.4342944819032518;
constexpr double M_LN2 = 0.6931471805599453, M_LN10 = 2.302585092994046;
constexpr double M_PI = 3.141592653589793, M_PI_2 = M_PI / 2, M_PI_4 = M_PI / 4;
constexpr double M_1_PI = 0.3183098861837907, M_2_PI = 2 * M_1_PI, M_2_SQRTPI = 1.1283791670955126;
constexpr double M_SQRT2 = 1.4142135623730951, M_SQRT1_2 = M_SQRT2 / 2;

}  // namespace math
