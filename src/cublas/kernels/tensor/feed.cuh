#pragma once

// Brings operands into shared memory, an element at a time, so that any address and any pitch will do.

#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/products/tensor_arguments.hpp"

namespace cudaxx::cublas::kernels {

extern __shared__ __align__(16) unsigned char tensor_memory[];

__device__ inline int shared_start() { return static_cast<int>(__cvta_generic_to_shared(tensor_memory)); }
__device__ inline int own_lane() { return threadIdx.x % warp_size; }
/// With the shuffle, the compiler knows that the lanes agree.
__device__ inline int own_warp() { return __shfl_sync(~0U, threadIdx.x / warp_size, 0); }

template <class T>
__device__ const T* element_at(const FedMatrix& a, int row, int term, unsigned member = 0) {
  return reinterpret_cast<const T*>(a.data +
                                    (member * a.member_step + Index{row} * a.row_step + Index{term} * a.col_step));
}

/// A lane's elements of a piece of a matrix, whose lines have `Length` elements. It keeps to one place along them.
template <int Length>
struct LaneOfLines {
  static constexpr int spacing = warp_size / Length;

  __device__ static int along() { return own_lane() % Length; }
  __device__ static int line(int n = 0) { return own_lane() / Length + n * spacing; }
  /// A bit for each of them that comes before that line.
  __device__ static unsigned before(int end) {
    return bits_below((end - line() + spacing - 1) >> std::countr_zero(unsigned{spacing}));
  }
};

/// What counts of a slab of an operand.
struct SlabShape {
  int rows;
  int terms;
  Written triangle = Written::all;
  Entry diagonal = Entry::plain;
  int below = 0;  ///< How far its corner is below the triangle's diagonal.
};

/// A warp's fetch of a slab, into rows that are `Pitch` bytes apart, whatever the operand's layout.
template <class T, int Pitch, bool by_columns>
class SlabFetch {
 public:
  __device__ SlabFetch(const T* corner, int pitch, int place)
      : source_(corner + Lane::along()), step_(Index{Lane::spacing} * pitch) {
    if (Lane::spacing > 1) move_by_bytes(source_, Index{Lane::line()} * pitch);
    place_ = place + (by_columns ? Lane::along() * Pitch : Lane::line() * Pitch + Lane::along() * int{sizeof(T)});
  }

  __device__ void start(const SlabShape& shape, bool fills_all) {
    const int lines = by_columns ? shape.terms : shape.rows;
    stored_ = Lane::along() < (by_columns ? shape.rows : shape.terms) ? Lane::before(lines) : 0;
    if constexpr (sizeof(T) > 2) {
      if (shape.triangle != Written::all) {
        const int on_diagonal = by_columns ? Lane::along() + shape.below : Lane::along() - shape.below;
        const unsigned before = Lane::before(on_diagonal);
        const unsigned through = Lane::before(on_diagonal + 1);
        const unsigned diagonal = shape.diagonal == Entry::absent ? 0 : stored_ & through & ~before;
        stored_ &= by_columns == (shape.triangle == Written::lower) ? before : ~through;
        if (shape.diagonal != Entry::plain && __any_sync(~0U, diagonal != 0))
          return change_diagonal(diagonal, shape.diagonal);
        stored_ |= diagonal;
      }
    }
    copy(fills_all ? warp_size : lines);
  }

 private:
  static constexpr int count = slab_terms(sizeof(T));
  using Lane = LaneOfLines<by_columns ? cell_rows : count>;
  static constexpr int shared_step = by_columns ? sizeof(T) : Lane::spacing * Pitch;

  /// It leaves out those batches that are beyond the last line.
  __device__ void copy(int lines) {
    constexpr int batch = sizeof(T) == 2 ? 16 : 8;
#pragma unroll
    for (int first = 0; first < count; first += batch) {
      if (first > 0 && first * Lane::spacing >= lines) break;
      if constexpr (sizeof(T) == 2) {  // These are too small to be copied in the background.
        unsigned short held[batch];
#pragma unroll
        for (int i = 0; i < batch; ++i, move_by_bytes(source_, step_))
          held[i] = stored_ & 1U << (first + i) ? source_->bits : 0;
#pragma unroll
        for (int i = 0; i < batch; ++i) shared_at<unsigned short>(place_ + (first + i) * shared_step) = held[i];
      } else {
#pragma unroll
        for (int n = first; n < first + batch; ++n, move_by_bytes(source_, step_)) copy_or_zero(n);
      }
    }
  }

  /// Makes it ones, or keeps only its real parts.
  __device__ void change_diagonal(unsigned diagonal, Entry entry) {
#pragma unroll 1
    for (int n = 0; n < count; ++n, move_by_bytes(source_, step_)) {
      T& place = shared_at<T>(place_ + n * shared_step);
      if ((diagonal & 1U << n) == 0) {
        copy_or_zero(n);
      } else if (RealNumber<T> || entry == Entry::one) {
        place = from_real<T>(1);
      } else {
        __pipeline_memcpy_async(&place, source_, sizeof(T), sizeof(T) / 2);
      }
    }
  }

  __device__ void copy_or_zero(int n) const { stage_or_zero(place_ + n * shared_step, source_, stored_ & 1U << n); }

  const T* source_;
  const Index step_;
  int place_;
  unsigned stored_;  ///< A bit for each of the lane's elements.
};

/// The warp starts to fetch a slab of an operand, and `wait_for_staged` ends it. Zeros stand for the other triangle,
/// and fill the last step of the terms. Unless it `fills_all`, the rest may stay unwritten.
template <int Pitch, bool fills_all = false, class T>
__device__ void fetch_slab(bool by_columns, int pitch, const T* corner, int place, const SlabShape& shape) {
  if (by_columns) return SlabFetch<T, Pitch, true>(corner, pitch, place).start(shape, fills_all);
  SlabFetch<T, Pitch, false>(corner, pitch, place).start(shape, fills_all);
}

}  // namespace cudaxx::cublas::kernels
