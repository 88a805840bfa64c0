#pragma once

// What the kernel `without_terms` and the code that launches it agree on.

#include "cublas/plan/problem.hpp"

namespace cudaxx::cublas::kernels {

/// In the order of the public `Activation`.
enum class Squash : unsigned char { none, relu, gelu };

/// What is left of a product whose `alpha` is 0: `c = squash(beta * old + bias)`.
struct WithoutTerms {
  Output c;
  Strided bias{};  ///< Spread to the shape of `c`, if it has data.
  Squash squash = Squash::none;
  Strided old{};
};

}  // namespace cudaxx::cublas::kernels
