#pragma once

// What the kernels of levels 2 and 3 and the code that launches them agree on.

#include "cublas/kernels/quick_divisor.hpp"
#include "cublas/plan/problem.hpp"

namespace cudaxx::cublas::kernels {

/// A product whose members may be the stretches of one long sum. The last then has fewer terms.
struct CutProduct {
  DenseProduct product;
  std::int64_t terms_of_last_member;
};

/// A product whose results are cut into `ShortTiles`.
struct TiledProduct {
  DenseProduct product;
  unsigned height;
  unsigned width;
  unsigned tiles_down;
  unsigned tiles_across;
  unsigned tiles_of_block;
};

/// A product whose results are numbered by rows, then columns, and then members.
struct NumberedProduct {
  DenseProduct product;
  QuickDivisor rows;
  QuickDivisor cols;
  unsigned last;
};

/// 16-bit weights in rows, times a vector, both in packs of 16 bytes. In a chain, each further line of arguments shows.
struct NarrowProduct {
  const void* weights;
  const void* x;
  void* y;
  std::int64_t pitch;                 ///< In packs.
  std::int64_t y_step;                ///< In bytes.
  const float* factors_on_device[2];  ///< `alpha` and `beta`, or null.
  float factors[2];
  unsigned rows;
  unsigned packs;
  unsigned short lanes;
  bool has_float_results;
};

/// A product with a triangle or its band, which leaves partial sums for `add_partials` to finish.
struct TriangleProduct {
  BandedProduct product;
  Strided partials;
};

/// Each strip is cut into runs of tiles, and each of those leaves one of the `partials`. If the matrix enters in two
/// `ways`, then the run on the diagonal leaves another, as the last.
struct StripProduct {
  BandedProduct product;
  Strided partials;
  unsigned ways;
  int tiles_of_run;
};

/// The strips before it have no time to make an inverse.
constexpr int first_inverted_strip = 2;

struct StripSolve {
  BandedProduct product;
  unsigned cols;
  float most_condition;  ///< Of a diagonal tile that may be inverted; or 0 if the blocks have no memory for that.
  // These are all ones at first. A triangle of one tile has neither.
  unsigned* tickets;
  void* post;
};

/// The matrix of `product`, as it enters, goes to `whole`.
struct Expansion {
  BandedProduct product;
  Strided whole;
};

/// The sum of the members of `partials` goes to `c`.
struct PartialSums {
  Strided partials;
  Output c;
};

/// Work in which `lanes` neighbouring threads, a power of two, share each sum.
template <class Work>
struct SharedByLanes {
  Work work;
  unsigned lanes;
};

}  // namespace cudaxx::cublas::kernels
