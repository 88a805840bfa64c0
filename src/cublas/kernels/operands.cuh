#pragma once

// How the kernels of levels 2 and 3 read their operands, sum their terms and store their results.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/merge.cuh"
#include "cublas/kernels/narrow.cuh"
#include "cublas/kernels/number.cuh"
#include "cublas/kernels/quick_divisor.hpp"
#include "cublas/plan/problem.hpp"

#include <cuda_pipeline_primitives.h>

namespace cudaxx::cublas::kernels {

using Index = std::int64_t;

__device__ inline unsigned thread_number() { return blockIdx.x * product_block + threadIdx.x; }

struct Division {
  unsigned quotient;
  unsigned remainder;
};

/// A division takes 20 instructions, so it skips the many that need none.
__device__ inline Division divide(unsigned number, unsigned divisor) {
  if (divisor == 1) return {number, 0};
  if (number < divisor) return {0, number};
  return {number / divisor, number % divisor};
}

__device__ inline Division divide(unsigned number, const QuickDivisor& divisor) {
  const unsigned quotient = divisor.into(number);
  return {quotient, number - quotient * divisor.value};
}

template <class T>
__device__ T value_of(const Factor& factor) {
  T value;
  memcpy(&value, factor.on_host, sizeof(T));
  if (factor.on_device == nullptr) return value;
  if (factor.is_real) return from_real<T>(*static_cast<const RealOf<T>*>(factor.on_device));
  return *static_cast<const T*>(factor.on_device);
}

template <class T>
__device__ T conjugate_if(bool conjugates, T value) {
  return conjugates ? conjugate(value) : value;
}

template <class T>
__device__ T* address(const Strided& a, Index row, Index col = 0, Index member = 0) {
  return static_cast<T*>(a.data) + (row * a.row_step + col * a.col_step + member * a.member_step);
}

template <class T>
__device__ T read(const Strided& a, Index row, Index col = 0, Index member = 0) {
  return conjugate_if(a.conjugated, *address<T>(a, row, col, member));
}

template <class T>
__device__ T* address(const Banded& a, int row, int col) {
  return static_cast<T*>(const_cast<void*>(a.data)) + (row + col * a.pitch + a.curve * (Index{col} * (col + 1) >> 1));
}

/// Walks along a row, `spacing` columns at a time. In packed storage each step differs from the last.
template <class T>
class RowWalk {
 public:
  __device__ RowWalk(const Banded& a, int row, int col, int spacing = 1)
      : place_(address<T>(a, row, col)),
        step_(spacing * (a.pitch + a.curve * col) + a.curve * spacing * (spacing + 1) / 2),
        curve_(a.curve * spacing * spacing) {}

  __device__ T* next() {
    T* const place = place_;
    move_by(place_, step_);
    step_ += curve_;
    return place;
  }

 private:
  T* place_;
  Index step_;
  int curve_;
};

/// The indices from `first` up to, but not including, `end`.
struct Range {
  __device__ bool has(int index) const { return index >= first && index < end; }

  int first;
  int end;
};

/// That many low bits, or none or all.
__device__ inline unsigned bits_below(int count) { return __funnelshift_lc(~0U, 0, max(count, 0)); }

__device__ inline Range stored_rows(const Banded& a, int col) {
  return {max(col - a.upper, 0), col < a.cols ? min(col + a.lower + 1, a.rows) : 0};
}

__device__ inline Range stored_cols(const Banded& a, int row) {
  return {max(row - a.lower, 0), row < a.rows ? min(row + a.upper + 1, a.cols) : 0};
}

/// Walks along evenly spaced elements.
template <class T>
struct Line {
  /// The next element, or a zero that is not loaded.
  __device__ Wide<T> next(bool exists) {
    const T element = exists ? *place : T{};
    move_by(place, step);
    return conjugate_if(conjugated, widen(element));
  }

  const T* place;
  Index step;
  bool conjugated;
};

/// Every `spacing`th element of a row of `a`, from that column on.
template <class T>
__device__ Line<T> along_row(const Strided& a, Index row, Index col, Index member = 0, unsigned spacing = 1) {
  return {address<T>(a, row, col, member), a.col_step * spacing, a.conjugated};
}

/// Starts to copy an element into shared memory. It takes no register, so any number can be under way.
template <class T>
__device__ void stage(T& place, const T* source) {
  __pipeline_memcpy_async(&place, source, sizeof(T));
}

/// A 16-bit element is too small for that.
template <class Narrow>
  requires(sizeof(Narrow) == 2)
__device__ void stage(float& place, const Narrow* source) {
  place = widen(*source);
}

/// For a place in shared memory that is kept as a number. With a pointer, the compiler finds the memory's start afresh
/// for each access.
template <class T>
__device__ T& shared_at(unsigned place) {
  return *static_cast<T*>(__cvta_shared_to_generic(place));
}

/// As `stage`, to a place that is kept as a number. An element that is not stored is not read, and becomes 0.
template <class T>
__device__ void stage_or_zero(unsigned place, const T* source, unsigned is_stored) {
#if __CUDA_ARCH__ >= 800
  asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0; cp.async.ca.shared.global [%0], [%1], %3, absent; }"
               :
               : "r"(place), "l"(__cvta_generic_to_global(source)), "r"(is_stored), "n"(sizeof(T))
               : "memory");
#else
  shared_at<T>(place) = is_stored ? *source : T{};
#endif
}

/// Waits until all that the block has staged is there.
__device__ inline void wait_for_staged() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

/// How many of the terms from `first` up to `end` a lane gets, if it takes `first` and every `lanes`th after it.
__device__ inline int terms_of_lane(int first, int end, int lanes) {
  return (end - first + lanes - 1) >> (__ffs(lanes) - 1);
}

/// The sum of `count` products. It loads `Batch` of them before it uses any, to keep the memory busy.
template <int Batch, class T>
__device__ Wide<T> sum_of_products(Line<T> left, Line<T> right, int count) {
  Wide<T> sum{};
#pragma unroll 1
  for (; count > 0; count -= Batch) {
    Wide<T> loaded[Batch][2];
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      loaded[i][0] = left.next(i < count);
      loaded[i][1] = right.next(i < count);
    }
#pragma unroll
    for (const auto& [one, other] : loaded) sum = multiply_add(one, other, sum);
  }
  return sum;
}

/// The first of each `lanes` neighbouring threads gets their sum. The whole warp must call it.
template <class T>
__device__ T sum_over_lanes(T own, unsigned lanes) {
  for (unsigned distance = lanes / 2; distance > 0; distance /= 2) {
    Words<T> other(own);
#pragma unroll
    for (unsigned& word : other.word) word = __shfl_down_sync(~0U, word, distance);
    own = own + other.value();
  }
  return own;
}

/// The value of that one of each `lanes` neighbouring threads. The whole warp must call it.
template <class T>
__device__ T from_lane(T own, int lane, int lanes) {
  Words<T> other(own);
#pragma unroll
  for (unsigned& word : other.word) word = __shfl_sync(~0U, word, lane, lanes);
  return other.value();
}

__device__ inline bool is_in(Written part, Index row, Index col) {
  return part == Written::all || (part == Written::lower ? row >= col : row <= col);
}

/// Has the whole grid share the elements of `a` in their order, and calls `visit(row, col, member)` for each.
template <class Visit>
__device__ void for_each_element(const Strided& a, Visit visit) {
#pragma unroll 1
  for (Index i = thread_number(); i < a.rows * a.cols * a.members; i += Index{gridDim.x} * product_block) {
    const Index along = i % a.width();
    const Index line = i / a.width() % a.lines();
    visit(a.by_columns() ? along : line, a.by_columns() ? line : along, i / (a.rows * a.cols));
  }
}

/// Stores sums in an `Output`. It reads the factors once. A factor of 0 hides what it multiplies, even a NaN. The
/// results of 16-bit inputs are of that type, or floats.
template <class Input>
class Store {
 public:
  using T = Wide<Input>;

  __device__ explicit Store(const Output& c) : c_(c), alpha_(value_of<T>(c.alpha)), beta_(value_of<T>(c.beta)) {}

  __device__ void operator()(T sum, Index row, Index col = 0, Index member = 0) const {
    at(place_of(row, col, member), sum, c_.has_real_diagonal && row == col);
  }

  __device__ bool reads_old() const { return !is_zero(beta_); }
  __device__ bool only_scales() const { return is_zero(beta_) && !is_zero(alpha_); }
  __device__ int element_size() const { return sizeof(Input) == 2 ? c_.place.element_size : sizeof(T); }
  __device__ void* place_of(Index row, Index col, Index member) const {
    if (element_size() == sizeof(T)) return address<T>(c_.place, row, col, member);
    return address<Input>(c_.place, row, col, member);
  }
  __device__ void at(void* place, T sum, bool is_real = false) const {
    if (element_size() == sizeof(T)) return at(*static_cast<T*>(place), sum, is_real);
    T value = is_zero(beta_) ? T{} : widen(*static_cast<Input*>(place));
    at(value, sum);
    narrow(*static_cast<Input*>(place), value);
  }
  __device__ void at(T& place, T sum, bool is_real = false) const { add(place, scaled(sum), is_real); }

  __device__ T times_alpha(T sum) const { return alpha_ * sum; }
  __device__ T scaled(T sum) const { return is_zero(alpha_) ? T{} : times_alpha(sum); }
  /// For a term that is `scaled` already.
  __device__ void add(T& place, T term, bool is_real) const {
    const auto settle = [&](T value) { return is_real ? real_part(value) : value; };
    // As a complex number, a Hermitian update's real beta, or a 1, would spread an infinity to the other part, as NaN.
    const auto with_old = [&](T old) {
      if (RealNumber<T> || !c_.has_real_diagonal) return multiply_add(beta_, old, term);
      return kernels::scaled(old, as_real(beta_)) + term;
    };
    const T result = settle(is_zero(beta_) ? term : with_old(settle(place)));
    if (RealNumber<T> || !is_zero(alpha_) || !is_zero(beta_ + -T{1})) place = result;
  }

 private:
  const Output& c_;
  T alpha_;
  T beta_;
};

}  // namespace cudaxx::cublas::kernels
