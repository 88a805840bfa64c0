#pragma once

// Turns measurements into the rules of a table.

#include "cublas/plan/wins.hpp"

#include <string>

namespace tune {

using cudaxx::cublas::detail::Contest;
using cudaxx::cublas::detail::Traits;

/// One own way at one shape.
struct Sample {
  Contest contest;
  Traits traits;
  double seconds;
  double on_cublas;
  double on_later_ways;  ///< The fastest of the own ways that the planner offers after it, or infinity.
};

/// The whole text of a table.
std::string table_for(const std::string& heading, const std::vector<Sample>& samples);

}  // namespace tune
