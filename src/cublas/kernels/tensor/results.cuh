#pragma once

// A cell's sums go through shared memory, so that neighbouring lanes store neighbouring results.

#include "cublas/kernels/tensor/fragments.cuh"

namespace cudaxx::cublas::kernels {

/// A part of the result.
struct Area {
  int top;
  int left;
  int rows;
  int cols;
};

/// A warp's sums in shared memory, by lines as in the result.
template <class Input, bool by_columns>
class CellResults {
 public:
  using T = Wide<Input>;

  /// The whole warp must call it.
  __device__ CellResults(const Fragments<Input>& sums, Area cell, Written part, int place)
      : cell_(cell), place_(place + place_of(row_of(0), col_of(0))) {
    sums.each_pair([&](T sum, T beside, int row, int col) {
      if constexpr (by_columns || sizeof(T) == 16) {
        shared_at<T>(place + place_of(row, col)) = sum;
        shared_at<T>(place + place_of(row, col + 1)) = beside;
      } else {
        shared_at<Pack<T, 2>>(place + place_of(row, col)) = {sum, beside};
      }
    });
    __syncwarp();
    written_ =
        Lane::along() < (by_columns ? cell.rows : cell.cols) ? Lane::before(by_columns ? cell.cols : cell.rows) : 0;
    const int below = cell.top - cell.left;
    if (part != Written::all)
      written_ &= by_columns ? Lane::before(Lane::along() + below + 1) : ~Lane::before(Lane::along() - below);
  }

  __device__ bool has_nan() const {
    RealOf<T> total = 0;
#pragma unroll
    for (int n = 0; n < count; ++n) {
      const RealOf<T> own = magnitude(sum(n));
      if (written_ & 1U << n) total += own;
    }
    return isnan(total);
  }

  /// Calls `change(sum, row, col)` for each of the lane's.
  template <class Change>
  __device__ void each(Change change) const {
#pragma unroll 1
    for (int n = 0; n < count; ++n) {
      if (written_ >> n & 1) change(sum(n), cell_.top + row_of(n), cell_.left + col_of(n));
    }
  }

  /// Adds the sums of another warp, which lie that many bytes later.
  __device__ void add(int distance) const {
#pragma unroll 8
    for (int n = 0; n < count; ++n) sum(n) = sum(n) + shared_at<T>(place_ + distance + n * step);
  }

  template <class Stored>
  __device__ void store(const Store<Input>& output, int pitch_in_memory, unsigned member,
                        bool has_real_diagonal) const {
    constexpr int batch = sizeof(T) == 16 ? 4 : 8;
    auto* result = static_cast<Stored*>(output.place_of(cell_.top + row_of(0), cell_.left + col_of(0), member));
    const auto each_of_batch = [&](Stored*& place, auto visit) {
#pragma unroll
      for (int i = 0; i < batch; ++i, move_by_bytes(place, Index{Lane::spacing} * pitch_in_memory)) visit(i, *place);
    };
    int n = 0;
    if (output.only_scales() && !has_real_diagonal) {  // Nearly all results take this shorter way.
      constexpr unsigned all = (1U << batch) - 1;
#pragma unroll 1
      for (; n < count && __all_sync(~0U, written_ == 0 || (~written_ >> n & all) == 0); n += batch) {
        if (written_ != 0)
          each_of_batch(result, [&](int i, Stored& place) { narrow(place, output.times_alpha(sum(n + i))); });
      }
    }
#pragma unroll 1
    for (; n * Lane::spacing < (by_columns ? cell_.cols : cell_.rows); n += batch) {
      const unsigned written = written_ >> n;
      T values[batch]{};
      if (Stored* old = result; output.reads_old()) {
        each_of_batch(old, [&](int i, const Stored& place) {
          if (written & 1U << i) values[i] = widen(place);
        });
      }
#pragma unroll
      for (int i = 0; i < batch; ++i)
        output.at(values[i], sum(n + i), has_real_diagonal && cell_.top + row_of(n + i) == cell_.left + col_of(n + i));
      each_of_batch(result, [&](int i, Stored& place) {
        Stored value;
        narrow(value, values[i]);
        if (written & 1U << i) place = value;
      });
    }
  }

  /// As `store`, but for two 16-bit results at a time. It declines unless they all pair up in whole words.
  __device__ bool store_pairs(const Store<Input>& output, int pitch_in_memory, unsigned member) const {
    if constexpr (sizeof(Input) == 2) {
      using Pairs = LaneOfLines<length / 2>;
      const int along = by_columns ? cell_.rows : cell_.cols;
      auto* result = static_cast<unsigned*>(output.place_of(cell_.top, cell_.left, member));
      if (!output.only_scales() || along % 2 != 0 || (reinterpret_cast<Index>(result) | pitch_in_memory) % 4 != 0)
        return false;
      move_by_bytes(result, Index{Pairs::line()} * pitch_in_memory + Pairs::along() * 4);
      int place = place_ + Pairs::line() * pitch + (2 * Pairs::along() - Lane::along()) * int{sizeof(T)};
      constexpr int batch = 4;
#pragma unroll 1
      for (int lines = 2 * Pairs::along() < along ? (by_columns ? cell_.cols : cell_.rows) - Pairs::line() : 0;
           lines > 0; lines -= batch * Pairs::spacing) {
#pragma unroll
        for (int i = 0; i < batch; ++i) {
          const Pack<T, 2> sums = shared_at<Pack<T, 2>>(place);
          Input first;
          Input second;
          narrow(first, output.times_alpha(sums.element[0]));
          narrow(second, output.times_alpha(sums.element[1]));
          if (i * Pairs::spacing < lines) *result = first.bits | unsigned{second.bits} << 16U;
          place += Pairs::spacing * pitch;
          move_by_bytes(result, Index{Pairs::spacing} * pitch_in_memory);
        }
      }
    }
    return sizeof(Input) == 2;
  }

 private:
  static constexpr int width = Fragments<Input>::across * fragment_cols;
  static constexpr int length = by_columns ? cell_rows : width;
  using Lane = LaneOfLines<length>;
  static constexpr int count = cell_rows * width / warp_size;
  static constexpr int pitch = length * sizeof(T) + cell_gap(sizeof(Input), by_columns);
  static constexpr int step = Lane::spacing * pitch;
  static_assert(count * step <= cell_bytes(sizeof(Input), !RealNumber<T>));

  __device__ static int row_of(int n) { return by_columns ? Lane::along() : Lane::line(n); }
  __device__ static int col_of(int n) { return by_columns ? Lane::line(n) : Lane::along(); }
  __device__ static int place_of(int row, int col) {
    return (by_columns ? col : row) * pitch + (by_columns ? row : col) * int{sizeof(T)};
  }
  __device__ T& sum(int n) const { return shared_at<T>(place_ + n * step); }

  const Area cell_;
  const int place_;   ///< Of the lane's first sum.
  unsigned written_;  ///< A bit for each of its sums.
};

}  // namespace cudaxx::cublas::kernels
