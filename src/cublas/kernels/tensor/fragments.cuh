#pragma once

// A warp's sums, on the tensor cores. Floats are multiplied and summed as doubles, which an H100 does as fast as its
// float units would.

#include "cublas/kernels/tensor/feed.cuh"

namespace cudaxx::cublas::kernels {

/// The compiler would negate on the units that the products need.
__device__ inline double negated_if(bool negates, double x) {
  return __hiloint2double(__double2hiint(x) ^ (negates ? 1U << 31U : 0U), __double2loint(x));
}

// A word of a stage, as the tensor cores take it.
__device__ inline unsigned factor_of(unsigned pair, bool /*conjugated*/) { return pair; }
template <RealNumber R>
__device__ double factor_of(R x, bool /*conjugated*/) {
  return x;
}
template <class R>
__device__ c64 factor_of(Complex<R> x, bool conjugated) {
  return {x.re, negated_if(conjugated, x.im)};
}

template <class T, class Sum>
__device__ T rounded(Sum sum) {
  if constexpr (RealNumber<T>) {
    return static_cast<T>(sum);
  } else {
    return {static_cast<RealOf<T>>(sum.re), static_cast<RealOf<T>>(sum.im)};
  }
}

__device__ inline void add_product(double& c0, double& c1, double& c2, double& c3, double a0, double a1, double b) {
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
      : "d"(a0), "d"(a1), "d"(b));
}

/// A lane's share of 16 x 8 sums. A step adds the products of four words of each row and column.
template <class T>
struct Fragment {
  /// 16-bit elements are multiplied in pairs.
  using Word = std::conditional_t<sizeof(T) == 2, unsigned, T>;
  using Factor = decltype(factor_of(Word{}, false));
  using Sum = std::conditional_t<sizeof(T) == 2, float, Factor>;
  static constexpr int terms_of_step = 4 * sizeof(Word) / sizeof(T);

  /// The lane's words of 16 rows.
  struct Rows {
    Factor first;
    Factor second;
  };
  __device__ static Rows rows_at(int place, int pitch, bool conjugated) {
    return {factor_of(shared_at<Word>(place), conjugated), factor_of(shared_at<Word>(place + 8 * pitch), conjugated)};
  }

  /// Of the lane's first word, if it takes that many neighbouring ones. If four such runs fill 128 bytes, and the pitch
  /// is a word more than a multiple of that, then no two lanes meet in a bank.
  __device__ static int lane_offset(int pitch, int steps) {
    return own_lane() / 4 * pitch + own_lane() % 4 * steps * int{sizeof(Word)};
  }
  // Of the lane's sums.
  __device__ static int row_of(int n) { return own_lane() / 4 + n / 2 * 8; }
  __device__ static int col_of(int n) { return own_lane() % 4 * 2 + n % 2; }

  __device__ void add(const Rows& a, Factor b) {
    auto& [c0, c1, c2, c3] = sums;
#define CUDAXX_ADD_PRODUCT(types)                                                                              \
  asm("mma.sync.aligned.m16n8k8.row.col.f32." types ".f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};" \
      : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)                                                                 \
      : "r"(a.first), "r"(a.second), "r"(b))
    if constexpr (std::same_as<T, Half>) {
      CUDAXX_ADD_PRODUCT("f16.f16");
    } else if constexpr (std::same_as<T, Bfloat16>) {
      CUDAXX_ADD_PRODUCT("bf16.bf16");
    } else if constexpr (RealNumber<T>) {
      add_product(c0, c1, c2, c3, a.first, a.second, b);
    } else {
      add_product(c0.re, c1.re, c2.re, c3.re, a.first.re, a.second.re, b.re);
      add_product(c0.im, c1.im, c2.im, c3.im, a.first.re, a.second.re, b.im);
      add_product(c0.re, c1.re, c2.re, c3.re, a.first.im, a.second.im, negated_if(true, b.im));
      add_product(c0.im, c1.im, c2.im, c3.im, a.first.im, a.second.im, b.re);
    }
#undef CUDAXX_ADD_PRODUCT
  }

  Sum sums[4]{};
};

/// The fragments of a warp's cell: some in its last row, and no more in the row above, if there is one.
template <class T>
class Fragments {
 public:
  using One = Fragment<T>;
  static constexpr int pitch = stage_pitch(sizeof(T));
  static constexpr int across = fragments_across(!RealNumber<Wide<T>>);

  /// For a cell of that size. Of a triangle, which is a lower one, it starts that many rows below the diagonal.
  __device__ Fragments(int rows, int cols, int below) : top_of_last_(rows > fragment_rows ? fragment_rows : 0) {
    const int last = rows > 0 && cols > 0 ? (cols + fragment_cols - 1U) / fragment_cols : 0;
    const int above = top_of_last_ == 0 || below < 0 ? 0 : below == 0 && last == 4 ? 2 : last;
    shape_ = shape_of(last, above);
  }

  /// Takes that many steps, given the places of the cell's rows and columns in a stage. Each shape has a loop of its
  /// own, with no branch in it.
  __device__ void add(const TensorRound& round, int of_a, int of_b, int steps) {
    const int offset = One::lane_offset(pitch, steps);
    add_if_shaped<across>(round, of_a + offset + top_of_last_ * pitch, of_b + offset, steps);
  }

  /// Calls `visit(sum, beside, row, col)` for each two neighbours of the lane's. Some may be beyond the cell's results.
  template <class Visit>
  __device__ void each_pair(Visit visit) const {
#pragma unroll
    for (int i = 0; i < 2 && i * fragment_rows <= top_of_last_; ++i) {
#pragma unroll
      for (int n = 0; n < 4 * across; n += 2) {
        const auto& sums = fragments_[i][n / 4].sums;
        visit(rounded<Wide<T>>(sums[n % 4]), rounded<Wide<T>>(sums[n % 4 + 1]),
              top_of_last_ - i * fragment_rows + One::row_of(n % 4), n / 4 * fragment_cols + One::col_of(n % 4));
      }
    }
  }

 private:
  __device__ static constexpr int shape_of(int last, int above) { return 8 * last + above; }

  template <int Last>
  __device__ void add_if_shaped(const TensorRound& round, int of_a, int of_b, int steps) {
    if (shape_ == shape_of(Last, Last)) return add_shaped<Last, Last>(round, of_a, of_b, steps);
    if (shape_ == shape_of(Last, 0)) return add_shaped<Last, 0>(round, of_a, of_b, steps);
    if constexpr (Last == 4 && sizeof(T) > 2) {
      if (shape_ == shape_of(4, 2)) return add_shaped<4, 2>(round, of_a, of_b, steps);
    }
    if constexpr (Last > 1) add_if_shaped<Last - 1>(round, of_a, of_b, steps);
  }

  template <int Last, int Above>
  __device__ void add_shaped(const TensorRound& round, int of_a, int of_b, int steps) {
    using Word = typename One::Word;
    const int end = of_b + steps * int{sizeof(Word)};
    __builtin_assume(of_b != end);
#pragma unroll 1
    for (; of_b != end; of_a += sizeof(Word), of_b += sizeof(Word)) {
      typename One::Factor cols[Last];
#pragma unroll
      for (int j = 0; j < Last; ++j)
        cols[j] = factor_of(shared_at<Word>(of_b + j * fragment_cols * pitch), round.b.conjugated);
#pragma unroll
      for (int i = 0; i < (Above > 0 ? 2 : 1); ++i) {
        const auto rows = One::rows_at(of_a - i * fragment_rows * pitch, pitch, round.a.conjugated);
#pragma unroll
        for (int j = 0; j < (i == 0 ? Last : Above); ++j) fragments_[i][j].add(rows, cols[j]);
      }
    }
  }

  const int top_of_last_;
  int shape_;
  One fragments_[2][across];
};

}  // namespace cudaxx::cublas::kernels
