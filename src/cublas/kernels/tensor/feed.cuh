#pragma once

// Brings a tile's operands into shared memory, an element at a time, so that any address and any steps will do.

#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/tensor/arguments.hpp"

namespace cudaxx::cublas::kernels {

extern __shared__ __align__(16) unsigned char tensor_memory[];

// Places in shared memory are numbers here. With pointers, the compiler finds the memory's start afresh for each
// access.
__device__ inline int shared_start() { return static_cast<int>(__cvta_generic_to_shared(tensor_memory)); }
template <class T>
__device__ T& shared_at(int place) {
  return *static_cast<T*>(__cvta_shared_to_generic(static_cast<unsigned>(place)));
}

__device__ inline Index offset_of(const StagedMatrix& a, int row, int col, unsigned member = 0) {
  return Index{row} * a.row_step + Index{col} * a.col_step + member * a.member_step;
}

/// A thread's elements of a tile's part of a matrix.
struct OwnElements {
  __device__ explicit OwnElements(const StagedMatrix& matrix) : a(matrix) {
    const int line = a.length.into(threadIdx.x);
    // A thread that is left over lies beyond every line's end.
    const int along = line < a.spacing.value ? threadIdx.x - line * a.length.value : 32 * most_tensor_warps;
    row = a.by_columns ? along : line;
    col = a.by_columns ? line : along;
  }

  __device__ int row_of(int n) const { return row + (a.by_columns ? 0 : n * a.spacing.value); }
  __device__ int col_of(int n) const { return col + (a.by_columns ? n * a.spacing.value : 0); }
  __device__ int offset() const { return a.shared.start + row * a.shared.row_step + col * a.shared.col_step; }

  /// How many lie in that many rows and columns.
  __device__ int count(int rows, int cols) const {
    if (row >= rows || col >= cols) return 0;
    return a.spacing.into((a.by_columns ? cols - col : rows - row) - 1) + 1;
  }
  /// Those of them that are in a triangle, whose diagonal lies that many columns to the right of the corner.
  __device__ Range within(int rows, int cols, Written part, int shift) const {
    const int all = count(rows, cols);
    if (part == Written::all) return {0, all};
    const int ends_with_diagonal = (part == Written::lower) == a.by_columns;
    const int before = a.by_columns ? count(rows, min(row + shift + ends_with_diagonal, cols))
                                    : count(min(col - shift + ends_with_diagonal, rows), cols);
    return ends_with_diagonal ? Range{0, before} : Range{before, all};
  }

  const StagedMatrix& a;
  // Of the first.
  int row;
  int col;
};

/// Calls `visit(place, shared_place)` for some of a thread's elements, given the places of its first.
template <class T, class Visit>
__device__ void each_own(const StagedMatrix& a, T* place, int shared_place, Range some, Visit visit) {
  constexpr int group = 4;
  if (some.first > 0) move_by_bytes(place, some.first * a.own_step);
  shared_place += some.first * a.shared.own_step;
  const auto next = [&] {
    visit(place, shared_place);
    move_by_bytes(place, a.own_step);
    shared_place += a.shared.own_step;
  };
  int count = some.end - some.first;
#pragma unroll 1
  for (; count >= group; count -= group) {
#pragma unroll
    for (int n = 0; n < group; ++n) next();
  }
#pragma unroll 1
  for (; count > 0; --count) next();
}

/// The part of a triangular operand that a stage holds.
struct StageOfTriangle {
  Written part = Written::all;  ///< All, unless the diagonal crosses the stage.
  int shift = 0;                ///< Of the diagonal.
  bool has_unit_diagonal = false;
};

/// Some rows of one operand, a stage of terms at a time. What is beyond the last row stays unwritten, and enters only
/// results that do not exist.
template <class T, int Held>
class Feed {
 public:
  __device__ Feed(const StagedMatrix& a, const T* corner, int rows, int stage_terms) : a_(a), rows_(rows) {
    const OwnElements own(a);
    source_ = corner + (Index{own.row} * a.row_step + Index{own.col} * a.col_step);
    offset_ = own.offset();
    count_ = own.count(rows, stage_terms);
  }

  /// Starts to fetch the next terms, which fill a stage.
  __device__ void start(int stage_place, int terms) { fetch(stage_place, {0, count_}, terms); }

  /// The same for any stage. Zeros stand for what is not stored, up to the end of a fragment.
  __device__ void start_edge(int stage_place, int terms, StageOfTriangle triangle = {}) {
    const OwnElements own(a_);
    const int strictly = !triangle.has_unit_diagonal ? 0 : triangle.part == Written::lower ? -1 : 1;
    const Range stored = own.within(rows_, terms, triangle.part, triangle.shift + strictly);
    fetch(stage_place, stored, terms);
    const int padded = own.count(rows_, (terms + fragment_terms(sizeof(T)) - 1) & -fragment_terms(sizeof(T)));
    const auto fill = [&](Range absent) {
#pragma unroll 1
      for (int n = absent.first; n < absent.end; ++n) element(stage_place, n) = T{};
    };
    fill({0, stored.first});
    fill({stored.end, padded});
    if constexpr (sizeof(T) == 2) {
      count_ = stored.end;
    } else if (triangle.has_unit_diagonal) {
      const int n = stored.first > 0 ? stored.first - 1 : stored.end;
      if (n < padded && own.row_of(n) + triangle.shift == own.col_of(n)) element(stage_place, n) = from_real<T>(1);
    }
  }

  /// Stores what is left in registers.
  __device__ void finish(int stage_place) {
    if constexpr (sizeof(T) == 2) {
      each_held(count_, [&](unsigned held, int n) {
        if (n < count_) element(stage_place, n).bits = static_cast<unsigned short>(held);
      });
    }
  }

 private:
  __device__ T& element(int stage_place, int n) const {
    return shared_at<T>(stage_place + offset_ + n * a_.shared.own_step);
  }

  __device__ void fetch(int stage_place, Range some, int terms) {
    if constexpr (sizeof(T) == 2) {
      const T* source = source_;
      each_held(some.end, [&](unsigned& held, int n) {
        if (n < some.end) held = source->bits;
        move_by_bytes(source, a_.own_step);
      });
    } else {
      each_own(a_, source_, stage_place + offset_, some,
               [](const T* source, int place) { stage(shared_at<T>(place), source); });
    }
    move_by(source_, Index{terms} * a_.col_step);
  }

  /// Leaves out those groups of registers that no lane needs.
  template <class Visit>
  __device__ void each_held(int count, Visit visit) {
    constexpr int group = 8;
#pragma unroll
    for (int n = 0; n < Held; ++n) {
      if (n % group == 0 && !__any_sync(~0U, n < count)) break;
      visit(held_[n], n);
    }
  }

  const StagedMatrix& a_;
  const int rows_;
  const T* source_;
  int offset_;
  int count_;  ///< Of the thread's elements in a stage.
  unsigned held_[Held];
};

}  // namespace cudaxx::cublas::kernels
