#pragma once

// What nrm2, iamax and iamin keep while they run; see `PlainSum` in fused.cuh.

#include "cublas/kernels/number.cuh"

#include <cstdint>

namespace cudaxx::cublas::kernels {

/// Blue's method: small, ordinary and big elements are squared at three scales, so one pass neither overflows nor
/// underflows. The limits leave room for 2^47 terms.
template <class Number>
struct Norm {
  using Term = Number;
  using T = decltype(magnitude(Number{}));
  static constexpr bool single = sizeof(T) == sizeof(float);
  static constexpr T big_above = static_cast<T>(single ? 0x1p40 : 0x1p480);
  static constexpr T small_below = static_cast<T>(single ? 0x1p-50 : 0x1p-480);
  static constexpr T shrink = static_cast<T>(single ? 0x1p-90 : 0x1p-590);
  static constexpr T grow = 1 / shrink;

  template <int Count, class S>
  __device__ void add(const Term (&terms)[Count], const S&) {
    T parts[sizeof(terms) / sizeof(T)];
    memcpy(parts, terms, sizeof(terms));
    T squares = 0;
#pragma unroll
    for (const T x : parts) squares = fma(x, x, squares);
    // Nearly always, the plain sum of squares is of ordinary size.
    if (squares >= small_below * small_below && squares <= big_above * big_above) {
      ordinary += squares;
      return;
    }
#pragma unroll
    for (const T x : parts) add_scaled(magnitude(x));
  }
  __device__ void add_scaled(T size) {
    const bool is_big = size > big_above;
    const bool is_small = size < small_below;
    const T scaled = size * (is_big ? shrink : is_small ? grow : T{1});
    const T square = scaled * scaled;
    big += is_big ? square : T{0};
    small += is_small ? square : T{0};
    ordinary += is_big || is_small ? T{0} : square;  // NaN lands here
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
  using Term = T;

  template <int Count, class S>
  __device__ void add(const T (&sizes)[Count], const S& share) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (sizes[i] > size) *this = {share.index(i), sizes[i]};
    }
  }
  __device__ void merge(const Largest& other) {
    if (other.size > size || (other.size == size && other.index < index)) *this = other;
  }
  __device__ std::int64_t result() const { return index; }

  std::int64_t index = 0;
  T size = 0;
};

/// Likewise. An infinity counts, so the index is 0 only if every element is NaN.
template <class T>
struct Smallest {
  using Term = T;

  template <int Count, class S>
  __device__ void add(const T (&sizes)[Count], const S& share) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (share.has(i) && is_beaten_by(sizes[i])) *this = {share.index(i), sizes[i]};
    }
  }
  __device__ void merge(const Smallest& other) {
    if (is_beaten_by(other.size) || (other.size == size && other.index < index)) *this = other;
  }
  __device__ bool is_beaten_by(T other) const { return !(other >= size) && !isnan(other); }
  __device__ std::int64_t result() const { return index; }

  std::int64_t index = 0;
  T size = NAN;
};

}  // namespace cudaxx::cublas::kernels
