// Finds two streams touching the same bytes, one writing, with nothing to order them.
#pragma once

#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

/// Compares an operation with the unordered ones before it, and remembers it.
void check_races(const StreamPtr& stream, const Work& work);

struct Race {
  std::string first;
  std::string second;
  std::string description;
};

std::vector<Race>& races();

}  // namespace cudaxx::emulator
