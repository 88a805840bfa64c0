#pragma once

// How the kernels of levels 2 and 3 read their operands, sum their terms and store their results.

#include "cublas/tuned/kernels/merge.cuh"
#include "cublas/tuned/kernels/number.cuh"
#include "cublas/tuned/kernels/product_arguments.hpp"

namespace cudaxx::cublas::kernels {

using Index = std::int64_t;

__device__ inline unsigned thread_number() { return blockIdx.x * product_block + threadIdx.x; }

template <class T>
__device__ T value_of(const Factor& factor) {
  T value;
  memcpy(&value, factor.on_host, sizeof(T));
  if (factor.on_device == nullptr) return value;
  if (factor.is_real) return T{*static_cast<const decltype(magnitude(value))*>(factor.on_device)};
  return *static_cast<const T*>(factor.on_device);
}

template <class T>
__device__ T conjugate_if(bool conjugates, T value) {
  return conjugates ? conjugate(value) : value;
}

template <class T>
__device__ T* address(const Strided& a, Index row, Index col = 0, Index member = 0) {
  return static_cast<T*>(const_cast<void*>(a.data)) + (row * a.row_step + col * a.col_step + member * a.member_step);
}

template <class T>
__device__ T read(const Strided& a, Index row, Index col = 0, Index member = 0) {
  return conjugate_if(a.conjugated, *address<T>(a, row, col, member));
}

template <class T>
__device__ T* address(const Banded& a, Index row, Index col) {
  return static_cast<T*>(const_cast<void*>(a.data)) + (row + col * a.pitch + a.curve * (col * (col + 1) >> 1));
}

/// Walks along a row, one column at a time. In packed storage each step differs from the last.
template <class T>
class RowWalk {
 public:
  __device__ RowWalk(const Banded& a, Index row, Index col)
      : place_(address<T>(a, row, col)), step_(a.pitch + a.curve * (col + 1)), curve_(a.curve) {}

  __device__ T* next() {
    T* const place = place_;
    place_ += step_;
    step_ += curve_;
    return place;
  }

 private:
  T* place_;
  Index step_;
  int curve_;
};

/// A part of a tile or strip. Testing it takes one instruction, where a `Range` takes four.
struct Window {
  __device__ bool has(unsigned offset) const { return offset - first < count; }

  unsigned first;
  unsigned count;
};

/// The indices from `first` up to, but not including, `end`.
struct Range {
  /// Its part among the `size` indices from `origin`.
  __device__ Window within(Index origin, Index size) const {
    const Index from = max(first - origin, Index{0});
    return {static_cast<unsigned>(from), static_cast<unsigned>(max(min(end - origin, size) - from, Index{0}))};
  }

  Index first;
  Index end;
};

__device__ inline Range stored_rows(const Banded& a, Index col) {
  return {max(col - a.upper, Index{0}), col < a.cols ? min(col + a.lower + 1, a.rows) : 0};
}

__device__ inline Range stored_cols(const Banded& a, Index row) {
  return {max(row - a.lower, Index{0}), row < a.rows ? min(row + a.upper + 1, a.cols) : 0};
}

/// The two numbers of one term of a sum.
template <class T>
struct Term {
  T left;
  T right;
};

/// Calls `use(load(i))` for every `step`th index of the range. It loads `Unroll` before it uses any, to keep the memory
/// busy. Past the end it uses zeros.
template <int Unroll, class Load, class Use>
__device__ void in_batches(Range range, Index step, Load load, Use use) {
  using Loaded = decltype(load(step));
#pragma unroll 1
  for (Index first = range.first; first < range.end; first += Unroll * step) {
    Loaded batch[Unroll];
#pragma unroll
    for (int i = 0; i < Unroll; ++i) batch[i] = first + i * step < range.end ? load(first + i * step) : Loaded{};
#pragma unroll
    for (const Loaded& loaded : batch) use(loaded);
  }
}

/// The sum of the products of the terms that `load` gives for every `step`th index of the range.
template <class T, int Unroll, class Load>
__device__ T sum_of_products(Range range, Index step, Load load) {
  T sum{};
  in_batches<Unroll>(range, step, load, [&](Term<T> term) { sum = multiply_add(term.left, term.right, sum); });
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

/// Stores sums in an `Output`. It reads the factors once.
template <class T>
class Store {
 public:
  __device__ explicit Store(const Output& c) : c_(c), alpha_(value_of<T>(c.alpha)), beta_(value_of<T>(c.beta)) {}

  __device__ void operator()(T sum, Index row, Index col = 0) const {
    if ((c_.part == Written::lower && row < col) || (c_.part == Written::upper && row > col)) return;
    at(*address<T>(c_.place, row, col), sum, c_.has_real_diagonal && row == col);
  }
  __device__ void at(T& place, T sum, bool is_real = false) const {
    const auto settle = [&](T value) { return is_real ? real_part(value) : value; };
    place = settle(is_zero(beta_) ? alpha_ * sum : multiply_add(beta_, settle(place), alpha_ * sum));
  }

 private:
  const Output& c_;
  T alpha_;
  T beta_;
};

}  // namespace cudaxx::cublas::kernels
