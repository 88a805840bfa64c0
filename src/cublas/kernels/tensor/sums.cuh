#pragma once

// Products of any shape and alignment.

#include "cublas/kernels/tensor/results.cuh"

#include <utility>

namespace cudaxx::cublas::kernels {

/// A block's tile of the result, and the steps that make it. If it `has_triangle`, only such a part of `a` counts in
/// each round.
template <class T, bool has_triangle>
class TileSums {
 public:
  __device__ explicit TileSums(const TensorProduct& given) : given_(given) {
    const auto [rest, near] = divide(blockIdx.x, given.tiles[0]);
    const auto [number, far] = divide(rest, given.tiles[1]);
    int down = given.goes_down ? near : far;
    int across = given.goes_down ? far : near;
    if (writes_triangle()) {  // A short row of tiles and a long one make one row of blocks.
      const int of_short = far + given.last_down % 2U;
      down = across < of_short ? of_short - 1 : given.last_down - far;
      if (across >= of_short) across -= of_short;
    } else if (has_triangle && given.rounds[0].triangle == Written::lower) {
      down = given.last_down - down;  // The longest sums start first.
    }
    tile_ = {down * given.height, across * given.width, 0, 0};
    tile_.rows = min(given.rows - tile_.top, given.height);
    tile_.cols = min(given.cols - tile_.left, given.width);
    result_ = number;
  }

  /// Each warp keeps one cell, while the terms pass through shared memory.
  __device__ void run() const {
    const auto [layer, own] = divide(own_warp(), given_.warps_of_layer);
    auto [down, across] = divide(own, given_.cells_across);
    if (writes_triangle() && tile_.top == tile_.left) {  // No cell above the diagonal has a warp.
      across = own;
#pragma unroll 1
      for (down = 0; across * full_width >= (down + 1) * cell_rows;) across -= ++down * (cell_rows / full_width);
    }
    const Area cell = cell_at(down, across);
    Fragments<T> sums = fragments_of(cell);
    follow_previous_kernel();
    stream_round(given_.rounds[0], layer, own, cell, sums);
    if (has_two_rounds()) stream_round(given_.rounds[1], layer, own, cell, sums);
    given_.has_results_by_columns ? finish<true>(sums, cell, layer) : finish<false>(sums, cell, layer);
  }

 private:
  static constexpr int full_width = Fragments<T>::across * fragment_cols;
  static constexpr int pitch = Fragments<T>::pitch;
  static constexpr int full_stage = stage_terms(sizeof(T));
  static constexpr int of_step = Fragment<T>::terms_of_step;

  // 16-bit products are all plain ones.
  __device__ bool writes_triangle() const { return sizeof(T) > 2 && !has_triangle && given_.c.part != Written::all; }
  __device__ bool has_two_rounds() const { return sizeof(T) > 2 && given_.round_count > 1; }
  __device__ bool shares_rows() const { return writes_triangle() && given_.shares_rows && tile_.top == tile_.left; }
  __device__ bool is_cut() const { return given_.shares.value > given_.layers; }
  __device__ unsigned member() const { return has_triangle || is_cut() ? 0 : result_; }

  __device__ Area cell_at(int down, int across) const {
    const int top = down * cell_rows;
    const int left = across * given_.cell_width;
    return {tile_.top + top, tile_.left + left, min(tile_.rows - top, cell_rows),
            min(tile_.cols - left, given_.cell_width)};
  }
  __device__ Fragments<T> fragments_of(Area cell) const {
    return {cell.rows, cell.cols, writes_triangle() ? cell.top - cell.left : cell_rows};
  }

  __device__ Range terms_of(const TensorRound& round) const {
    if (!has_triangle) return {0, given_.terms};
    return round.triangle == Written::lower ? Range{0, tile_.top + tile_.rows} : Range{tile_.top, given_.terms};
  }
  /// A layer's terms of a round. Each has as long a stretch, though the last ones may be cut short.
  struct Share {
    Range terms;
    int stretch;
  };
  __device__ Share share_of(const TensorRound& round, int layer) const {
    const auto [first, end] = terms_of(round);
    const int stretch = (given_.shares.into((end - first - 1U) / full_stage) + 1) * full_stage;
    const int own = first + ((is_cut() ? result_ * given_.layers : 0) + layer) * stretch;
    return {{own, min(own + stretch, end)}, stretch};
  }

  /// The terms that some rows have a use for, if they are those of a triangle. Stages do not straddle its bounds.
  __device__ static Range terms_for_rows(const TensorRound& round, int top, Range all) {
    return round.triangle == Written::lower ? Range{all.first, min(top + cell_rows, all.end)}
                                            : Range{max(top, all.first), all.end};
  }

  /// A warp's part of each stage. A stage has the tile's rows, and then its columns.
  struct Slab {
    const char* corner;  ///< In the first stage of all.
    int col_step;
    int pitch;
    bool by_columns;
    int offset;  ///< In a stage.
    int rows;
    int top;    ///< In the triangle; or -1 for any other operand.
    int later;  ///< Than the stage's first term. A stage of 16-bit terms is two slabs wide.
  };
  __device__ Slab slab_of(const TensorRound& round, int n) const {
    const int of_a = given_.cells_down;
    const bool is_later = sizeof(T) == 2 && n >= given_.slabs_down;
    const int down = is_later ? n - given_.slabs_down : n;
    const int later = is_later ? slab_terms(sizeof(T)) : 0;
    const bool is_of_a = down < of_a;
    const FedMatrix& from = is_of_a ? round.a : round.b;
    const int top = is_of_a ? tile_.top + down * cell_rows : tile_.left + (down - of_a) * cell_rows;
    return {reinterpret_cast<const char*>(element_at<T>(from, top, later, member())),
            from.col_step,
            from.by_columns ? from.col_step : from.row_step,
            from.by_columns,
            down * cell_rows * pitch + later * int{sizeof(T)},
            (is_of_a ? tile_.top + tile_.rows : tile_.left + tile_.cols) - top,
            has_triangle && is_of_a ? top : -1,
            later};
  }
  __device__ void fetch(const TensorRound& round, const Slab& slab, int place, Range terms) const {
    SlabShape shape{slab.rows, terms.end - terms.first - slab.later};
    if (has_triangle && slab.top >= 0) {
      if (!terms_for_rows(round, slab.top, terms).has(terms.first)) return;
      if (terms.first / cell_rows == slab.top / cell_rows)
        shape = {shape.rows, shape.terms, round.triangle, round.diagonal, slab.top - terms.first};
    }
    if (shape.rows <= 0 || (sizeof(T) == 2 && shape.terms <= 0)) return;
    fetch_slab<pitch>(slab.by_columns, slab.pitch,
                      reinterpret_cast<const T*>(slab.corner + Index{terms.first} * slab.col_step), place + slab.offset,
                      shape);
  }

  /// For sums of one slab. Each lane asks the cache for one of its lines.
  __device__ void ask_for(const Slab& slab) const {
    if (slab.rows > 0 && own_lane() < (slab.by_columns ? given_.terms : slab.rows))
      prefetch(slab.corner + Index{own_lane()} * slab.pitch);
  }

  /// One stage of terms is on its way while the one before is used, unless they are of 16 bits.
  __device__ void stream_round(const TensorRound& round, int layer, int own, Area cell, Fragments<T>& sums) const {
    constexpr int ahead = (stage_buffers(sizeof(T)) - 1) * full_stage;
    const auto [terms, stretch] = share_of(round, layer);
    const Range useful = has_triangle ? terms_for_rows(round, cell.top, terms) : terms;
    const int slabs = (shares_rows() ? given_.cells_down : given_.slabs_down) *
                      (sizeof(T) == 2 && given_.terms > slab_terms(sizeof(T)) ? 2 : 1);
    const Slab first_slab = slab_of(round, own);
    const int of_a = (cell.top - tile_.top) * pitch;
    const int of_b = ((shares_rows() ? 0 : given_.cells_down * cell_rows) + cell.left - tile_.left) * pitch;
    int filled = shared_start() + layer * given_.layer_bytes;
    int used = filled + (ahead > 0 ? given_.slabs_down * cell_rows * pitch : 0);
#pragma unroll 1
    for (int next = terms.first; next < terms.first + stretch + ahead;
         next += full_stage, used = std::exchange(filled, used)) {
      // Most warps have one slab. Complex sums leave no registers in which to keep it.
      Slab slab = RealNumber<Wide<T>> ? first_slab : slab_of(round, own);
#pragma unroll 1
      for (int n = own; n < slabs && next < terms.end;) {
        if (sizeof(T) == 2 && given_.asks_first) ask_for(slab);
        fetch(round, slab, filled, {next, terms.end});
        n += given_.warps_of_layer.value;
        if (n >= slabs) break;
        slab = slab_of(round, n);
      }
      if (ahead == 0) __syncthreads();
      if (useful.has(next - ahead))
        sums.add(round, used + of_a, used + of_b,
                 (min(terms.end - (next - ahead), full_stage) + of_step - 1U) / of_step);
      wait_for_staged();
    }
  }

  /// A triangle's zeros turn an infinity into NaN. This is the layer's sum without them.
  __device__ T sum_within_triangles(int row, int col, int layer) const {
    const auto element = [](const FedMatrix& a, int row, int term) {
      return conjugate_if(a.conjugated, *element_at<T>(a, row, term));
    };
    T sum{};
#pragma unroll 1
    for (int number = 0; number < given_.round_count; ++number) {
      const TensorRound& round = given_.rounds[number];
      const Range terms = share_of(round, layer).terms;
#pragma unroll 1
      for (int term = terms.first; term < terms.end; ++term) {
        const Entry entry = term == row                        ? round.diagonal
                            : is_in(round.triangle, row, term) ? Entry::plain
                                                               : Entry::absent;
        if (entry == Entry::absent) continue;
        const T of_b = element(round.b, col, term);
        if (entry == Entry::one) {
          sum = sum + of_b;
        } else {
          const T of_a = element(round.a, row, term);
          sum = multiply_add(entry == Entry::real ? real_part(of_a) : of_a, of_b, sum);
        }
      }
    }
    return sum;
  }

  template <bool by_columns>
  __device__ void finish(const Fragments<T>& sums, Area cell, int layer) const {
    constexpr int bytes = cell_bytes(sizeof(T), !RealNumber<Wide<T>>);
    const CellResults<T, by_columns> results(sums, cell, writes_triangle() ? Written::lower : Written::all,
                                             shared_start() + threadIdx.x / warp_size * bytes);
    if constexpr (sizeof(T) > 2) {
      if (has_triangle && results.has_nan()) {
        results.each([&](T& sum, int row, int col) {
          if (isnan(magnitude(sum))) sum = sum_within_triangles(row, col, layer);
        });
      }
    }
    if (given_.layers > 1) {
      __syncthreads();
      if (layer > 0) return;
#pragma unroll 1
      for (unsigned other = 1; other < given_.layers; ++other) results.add(other * given_.warps_of_layer.value * bytes);
      __syncwarp();
    }

    const Store<T> output(given_.c);
    const bool has_real_diagonal =
        !RealNumber<Wide<T>> && given_.c.has_real_diagonal && cell.top < cell.left + cell.cols;
    if (output.element_size() == sizeof(Wide<T>)) {
      results.template store<Wide<T>>(output, given_.pitch_of_results, result_, has_real_diagonal);
    } else if (!results.store_pairs(output, given_.pitch_of_results, result_)) {
      results.template store<T>(output, given_.pitch_of_results, result_, false);
    }
  }

  const TensorProduct& given_;
  Area tile_;
  unsigned result_;  ///< The member of `c`.
};

}  // namespace cudaxx::cublas::kernels
