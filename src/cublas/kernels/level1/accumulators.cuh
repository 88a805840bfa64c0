#pragma once

// What each reduction keeps while it runs: `add` takes in one element, `merge` another accumulator.

#include "cublas/kernels/number.cuh"

#include <cstdint>

namespace cudaxx::cublas::kernels {

template <class T>
struct AbsoluteSum {
  static constexpr bool reads_y = false;

  __device__ void add(T x, T, std::int64_t) { sum += magnitude(x); }
  __device__ void merge(const AbsoluteSum& other) { sum += other.sum; }
  __device__ T result() const { return sum; }

  T sum{};
};

template <class T, bool ConjugateX>
struct ProductSum {
  static constexpr bool reads_y = true;

  __device__ void add(T x, T y, std::int64_t) { sum = multiply_add(ConjugateX ? conjugate(x) : x, y, sum); }
  __device__ void merge(const ProductSum& other) { sum = sum + other.sum; }
  __device__ T result() const { return sum; }

  T sum{};
};

/// Blue's method: small, ordinary and big elements are squared at three scales, so one pass neither overflows nor
/// underflows. The limits leave room for 2^47 terms.
template <class T>
struct Norm {
  static constexpr bool reads_y = false;
  static constexpr bool single = sizeof(T) == sizeof(float);
  static constexpr T big_above = static_cast<T>(single ? 0x1p40 : 0x1p480);
  static constexpr T small_below = static_cast<T>(single ? 0x1p-50 : 0x1p-480);
  static constexpr T shrink = static_cast<T>(single ? 0x1p-90 : 0x1p-590);
  static constexpr T grow = 1 / shrink;

  __device__ void add(T x, T, std::int64_t) {
    const T size = magnitude(x);
    const bool is_big = size > big_above;
    const bool is_small = size < small_below;
    const T scaled = size * (is_big ? shrink : is_small ? grow : T{1});
    const T square = scaled * scaled;
    big += is_big ? square : T{0};
    small += is_small ? square : T{0};
    ordinary += is_big || is_small ? T{0} : square;  // NaN lands here
  }
  /// The quick way with several elements: it serves if their plain sum of squares is of ordinary size.
  template <int Size>
  __device__ bool try_add(const T (&elements)[Size]) {
    T squares = 0;
#pragma unroll
    for (const T x : elements) squares = fma(x, x, squares);
    const bool is_ordinary = squares >= small_below * small_below && squares <= big_above * big_above;
    if (is_ordinary) ordinary += squares;
    return is_ordinary;
  }
  __device__ void merge(const Norm& other) {
    small += other.small;
    ordinary += other.ordinary;
    big += other.big;
  }
  /// `hypot` of an infinity and a NaN is infinite, which is the answer wanted.
  __device__ T result() const {
    if (big == 0 && small == 0) return sqrt(ordinary);
    if (isnan(ordinary) && !isinf(big)) return ordinary;
    return hypot(sqrt(big) * grow, hypot(sqrt(ordinary), sqrt(small) * shrink));
  }

  T small{};
  T ordinary{};
  T big{};
};

/// A thread meets its elements in rising order, so a strict comparison keeps the first of a tie, and skips NaN.
/// As in cuBLAS, the index is 0 unless some element is above 0.
template <class T>
struct Largest {
  static constexpr bool reads_y = false;

  __device__ void add(T x, T, std::int64_t at) {
    if (magnitude(x) > size) *this = {at, magnitude(x)};
  }
  __device__ void merge(const Largest& other) {
    if (other.size > size || (other.size == size && other.index < index)) *this = other;
  }
  __device__ std::int64_t result() const { return index; }

  std::int64_t index = 0;
  decltype(magnitude(T{})) size = 0;
};

}  // namespace cudaxx::cublas::kernels
