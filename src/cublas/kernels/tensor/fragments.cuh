#pragma once

// A warp's share of a tile's sums, on the tensor cores. Floats are multiplied and summed as doubles, which an H100 does
// as fast as its float units would.

#include "cublas/kernels/tensor/feed.cuh"

namespace cudaxx::cublas::kernels {

__device__ inline double to_double(double x) { return x; }
template <class R>
__device__ c64 to_double(Complex<R> x) {
  return {x.re, x.im};
}

/// The compiler would negate on the units that the products need.
__device__ inline double negated_if(bool negates, double x) {
  return __hiloint2double(__double2hiint(x) ^ (negates ? 1U << 31U : 0U), __double2loint(x));
}

__device__ inline void add_product(double& c0, double& c1, double& c2, double& c3, double a0, double a1, double b) {
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
      : "d"(a0), "d"(a1), "d"(b));
}

/// How a lane loads its share of an operand's fragment of 8 or 16 rows, and multiplies two such.
template <class T>
struct Instructions {
  using Sum = decltype(to_double(T{}));
  using Share = Sum;

  __device__ static int lane_offset(const StagedMatrix& a, int /*rows*/) {
    return threadIdx.x % 32 / 4 * a.shared.row_step + threadIdx.x % 4 * a.shared.col_step;
  }
  template <int Eights>
  __device__ static void load(Share (&shares)[Eights], int place, const StagedMatrix& a) {
#pragma unroll
    for (int i = 0; i < Eights; ++i) {
      shares[i] = to_double(shared_at<T>(place + 8 * i * a.shared.row_step));
      if constexpr (!RealNumber<T>) shares[i].im = negated_if(a.conjugated, shares[i].im);
    }
  }
  __device__ static void add(Sum (&c)[4], const Share (&a)[2], const Share (&b)[1]) {
    if constexpr (RealNumber<T>) {
      add_product(c[0], c[1], c[2], c[3], a[0], a[1], b[0]);
    } else {
      add_product(c[0].re, c[1].re, c[2].re, c[3].re, a[0].re, a[1].re, b[0].re);
      add_product(c[0].im, c[1].im, c[2].im, c[3].im, a[0].re, a[1].re, b[0].im);
      add_product(c[0].re, c[1].re, c[2].re, c[3].re, a[0].im, a[1].im, negated_if(true, b[0].im));
      add_product(c[0].im, c[1].im, c[2].im, c[3].im, a[0].im, a[1].im, b[0].re);
    }
  }
};

template <class T>
  requires(sizeof(T) == 2)
struct Instructions<T> {
  using Sum = float;
  using Share = unsigned[2];  ///< Of 8 rows, for each half of the terms.

  /// Each lane names one line of an 8 x 8 matrix.
  __device__ static int lane_offset(const StagedMatrix& a, int rows) {
    const int matrix = threadIdx.x / 8 % (rows / 4);
    const int row = 8 * matrix % rows;
    const int term = 8 * matrix / rows * 8;
    return threadIdx.x % 8 * max(a.shared.row_step, a.shared.col_step) + row * a.shared.row_step +
           term * a.shared.col_step;
  }
  template <int Eights>
  __device__ static void load(Share (&shares)[Eights], int place, const StagedMatrix& a) {
#define CUDAXX_LOAD_MATRICES(transposed)                                                          \
  if constexpr (Eights == 1) {                                                                    \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2" transposed ".shared.b16 {%0, %1}, [%2];"         \
                 : "=r"(shares[0][0]), "=r"(shares[0][1])                                         \
                 : "r"(place)                                                                     \
                 : "memory");                                                                     \
  } else {                                                                                        \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" transposed ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(shares[0][0]), "=r"(shares[1][0]), "=r"(shares[0][1]), "=r"(shares[1][1]) \
                 : "r"(place)                                                                     \
                 : "memory");                                                                     \
  }
    if (a.by_columns) {
      CUDAXX_LOAD_MATRICES(".trans")
    } else {
      CUDAXX_LOAD_MATRICES("")
    }
#undef CUDAXX_LOAD_MATRICES
  }
  __device__ static void add(Sum (&c)[4], const Share (&a)[2], const Share (&b)[1]) {
#define CUDAXX_ADD_PRODUCT(types)                                            \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." types                         \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                       \
      : "r"(a[0][0]), "r"(a[1][0]), "r"(a[0][1]), "r"(a[1][1]), "r"(b[0][0]), "r"(b[0][1]))
    if constexpr (std::same_as<T, Half>) {
      CUDAXX_ADD_PRODUCT("f16.f16");
    } else {
      CUDAXX_ADD_PRODUCT("bf16.bf16");
    }
#undef CUDAXX_ADD_PRODUCT
  }
};

/// The warps take a tile's fragments in turn, so that each has about as many of a triangle or of a tile that is cut
/// short.
template <class T>
class Fragments {
 public:
  using Unit = Instructions<T>;
  using Sum = typename Unit::Sum;
  static constexpr int across = fragments_across(!RealNumber<Sum>);
  static constexpr int terms = fragment_terms(sizeof(T));

  /// For a tile of that size. Of a triangle, which is a lower one, it starts that many rows below the diagonal.
  __device__ Fragments(const TensorProduct& given, int rows, int cols, int below) : given_(given) {
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);  // The compiler then knows that the lanes agree.
    const int number = given.layers.into(warp);
    const int down = given.warps_across.into(number);
    layer = warp - number * given.layers.value;
    row_ = down * fragment_rows;
    col_ = (number - down * given.warps_across.value) * fragment_cols;
    if (row_ + rows_apart() < rows) row_ += rows_apart();
    const auto count_in = [&](int row) {
      const int end = given.c.part == Written::all ? cols : min(cols, below + row + fragment_rows);
      return row < 0 || row >= rows ? 0
                                    : given.warps_across.into(max(end - col_ + cols_apart() - 1, 0) / fragment_cols);
    };
    shape_ = shape_of(count_in(row_), count_in(row_ - rows_apart()));
    const auto offset = [&](const StagedMatrix& a, int row, int rows) {
      return Unit::lane_offset(a, rows) + row * a.shared.row_step + layer * terms * a.shared.col_step;
    };
    of_a_ = offset(given.a, row_, fragment_rows);
    of_b_ = offset(given.b, col_, fragment_cols);
  }

  /// Adds those of a stage's terms that are this layer's, given the places of its operands. Each shape has a loop of
  /// its own, with no branch in it. 16-bit products have no triangles, and so fewer shapes.
  template <int Lower = across, int Upper = across>
  __device__ void add(int of_a, int of_b, int count) {
    if (shape_ == shape_of(Lower, Upper)) return add_shaped<Lower, Upper>(of_a, of_b, count);
    if constexpr (Upper > 0) {
      add<Lower, (sizeof(T) == 2 ? 0 : Upper - 1)>(of_a, of_b, count);
    } else if constexpr (Lower > 1) {
      add<Lower - 1, Lower - 1>(of_a, of_b, count);
    }
  }

  /// Calls `visit(sum, offset)` for each of the lane's, with its offset in shared memory as a result.
  template <class Visit>
  __device__ void each(Visit visit) {
    const int row_step = given_.results.shared.row_step;
    const int col_step = given_.results.shared.col_step;
    int of_row = (row_ + threadIdx.x % 32 / 4) * row_step + (col_ + threadIdx.x % 4 * 2) * col_step;
#pragma unroll
    for (int i = 0; i < 2; ++i, of_row -= rows_apart() * row_step) {
      int offset = of_row;
#pragma unroll
      for (int j = 0; j < across && j < (i == 0 ? shape_ / 8 : shape_ % 8); ++j, offset += cols_apart() * col_step) {
#pragma unroll
        for (int e = 0; e < 4; ++e) visit(sums_[i * across + j][e], offset + e / 2 * 8 * row_step + e % 2 * col_step);
      }
    }
  }

  int layer;  ///< Of the warp.

 private:
  /// A warp has some fragments in one row, and no more in a row above it.
  __device__ static constexpr int shape_of(int lower, int upper) { return 8 * lower + upper; }
  __device__ int rows_apart() const { return fragment_rows * given_.warps_down; }
  __device__ int cols_apart() const { return fragment_cols * given_.warps_across.value; }

  template <int Lower, int Upper>
  __device__ void add_shaped(int of_a, int of_b, int count) {
    const StagedMatrix& a = given_.a;
    const StagedMatrix& b = given_.b;
    of_a += of_a_;
    of_b += of_b_;
    const int spacing = terms * given_.layers.value;
#pragma unroll 1
    for (int term = layer * terms; term < count;
         term += spacing, of_a += spacing * a.shared.col_step, of_b += spacing * b.shared.col_step) {
      typename Unit::Share lower[2];
      typename Unit::Share upper[2];
      typename Unit::Share cols[Lower][1];
      Unit::load(lower, of_a, a);
#pragma unroll
      for (int j = 0; j < Lower; ++j) Unit::load(cols[j], of_b + j * cols_apart() * b.shared.row_step, b);
      if (Upper > 0) Unit::load(upper, of_a - rows_apart() * a.shared.row_step, a);
#pragma unroll
      for (int j = 0; j < Lower + Upper; ++j)
        Unit::add(sums_[j < Lower ? j : across + j - Lower], j < Lower ? lower : upper, cols[j % Lower]);
    }
  }

  const TensorProduct& given_;
  // Of the first fragment in its lower row.
  int row_;
  int col_;
  int shape_;
  // The offsets of the lane's shares of that fragment's first terms.
  int of_a_;
  int of_b_;
  Sum sums_[2 * across][4]{};
};

}  // namespace cudaxx::cublas::kernels
