#include "cublas/overlap.hpp"

#include <algorithm>

namespace cudaxx::cublas::detail {
namespace {

constexpr std::int64_t runs_to_try = 64;

std::int64_t floor_divide(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// The lowest index, even a negative one, at which a run of `runs` ends beyond `address`.
std::int64_t first_run_beyond(const Footprint& runs, std::int64_t address) {
  return floor_divide(address - runs.start - runs.width, runs.pitch) + 1;
}

/// For `a` with one run, or with `b`'s pitch. Only the difference of two runs' indices then decides whether they meet.
bool overlap_in_step(const Footprint& a, const Footprint& b) {
  const std::int64_t difference = std::max(first_run_beyond(b, a.start), 1 - a.count);
  return difference < b.count && b.start + difference * b.pitch < a.start + a.width;
}

}  // namespace

bool runs_overlap(const Footprint& a, const Footprint& b) noexcept {
  if (a.count > b.count) return runs_overlap(b, a);
  if (a.count == 1 || a.pitch == b.pitch) return overlap_in_step(a, b);
  const std::int64_t first = std::max<std::int64_t>(first_run_beyond(a, b.start), 0);
  for (std::int64_t run = first; run < std::min(a.count, first + runs_to_try); ++run) {
    if (overlap_in_step({a.start + run * a.pitch, a.width, a.width, 1}, b)) return true;
  }
  return false;
}

}  // namespace cudaxx::cublas::detail
