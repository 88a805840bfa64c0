#pragma once

// What the kernels of levels 2 and 3 and the code that launches them agree on.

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

/// A product with a whole triangle, which leaves partial sums for `add_partials` to finish.
struct TriangleProduct {
  BandedProduct product;
  void* partials;
};

/// The sum of the members of `partials` goes to `c`.
struct PartialSums {
  Strided partials;
  Output c;
};

/// Work in which `lanes` neighbouring threads, a power of two up to 32, share each sum.
template <class Work>
struct SharedByLanes {
  Work work;
  unsigned lanes;
};

}  // namespace cudaxx::cublas::kernels
