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

/// The same bytes as a single piece, if they can be.
Pieces merged(const Pieces& pieces) {
  const Footprint& first = pieces.first;
  if (pieces.growth != 0 || pieces.count == 1) return pieces;
  if (first.count == 1 && pieces.step >= first.width) return {{first.start, first.width, pieces.step, pieces.count}};
  if (pieces.step != first.count * first.pitch) return pieces;
  return {{first.start, first.width, first.pitch, first.count * pieces.count}};
}

/// An index below which no piece ends beyond `address`.
std::int64_t first_piece_beyond(const Pieces& pieces, std::int64_t address) {
  const std::int64_t longest_growth = std::max<std::int64_t>(pieces.growth * (pieces.count - 1), 0);
  return std::max<std::int64_t>(floor_divide(address - pieces.first.end() - longest_growth, pieces.step) + 1, 0);
}

bool meets_a_piece(const Footprint& bytes, const Pieces& pieces) {
  for (std::int64_t i = first_piece_beyond(pieces, bytes.start); i < pieces.count && pieces[i].start < bytes.end();
       ++i) {
    if (overlap(bytes, pieces[i])) return true;
  }
  return false;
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

bool pieces_overlap(const Pieces& a, const Pieces& b) noexcept {
  if (a.count == 0 || b.count == 0) return false;
  // In step, only the difference of two pieces' indices decides whether they meet.
  if (a.step == b.step && a.growth == 0 && b.growth == 0) return meets_a_piece(a.first, b) || meets_a_piece(b.first, a);
  Pieces few = merged(a);
  Pieces many = merged(b);
  if (few.count > many.count) std::swap(few, many);
  const std::int64_t first = first_piece_beyond(few, many.first.start);
  for (std::int64_t i = first; i < std::min(few.count, first + runs_to_try); ++i) {
    if (meets_a_piece(few[i], many)) return true;
  }
  return false;
}

bool overlap_each_other(const Pieces& members) noexcept {
  const Footprint& first = members.first;
  if (members.count < 2 || first.empty()) return false;
  const bool fill_the_gaps =
      members.step >= first.width && (members.count - 1) * members.step + first.width <= first.pitch;
  return !fill_the_gaps && meets_a_piece(first, {members[1], members.count - 1, members.step});
}

}  // namespace cudaxx::cublas::detail
