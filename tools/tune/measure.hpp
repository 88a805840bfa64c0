#pragma once

// Races the own ways against cuBLAS at random shapes.

#include <cudaxx/cublas/context.hpp>

#include "tune/fit.hpp"

#include <functional>

namespace tune {

struct Effort {
  double seconds;
  std::size_t operand_bytes;  ///< The most. It takes five times as much memory.
};

/// `progress` gets the share of the time that has passed. Throws what `Result::value` does.
std::vector<Sample> measure(cudaxx::cublas::Context& blas, Effort effort, const std::function<void(double)>& progress);

}  // namespace tune
