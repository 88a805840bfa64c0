#include "cublas/call/overlap.hpp"

#include <algorithm>

namespace cudaxx::cublas::detail {
namespace {

__extension__ using Wide = __int128;

std::int64_t floor_divide(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// The lowest index, even a negative one, at which a run of `runs` ends beyond `address`.
std::int64_t first_run_beyond(const Footprint& runs, std::int64_t address) {
  return floor_divide(address - runs.start - runs.width, runs.pitch) + 1;
}

/// The sum of `floor((first + i * step) / divisor)` for `i` below `count`, where `first` and `step` are not negative.
///
/// That is the number of lattice points under a line. Counting them by rows instead of by columns exchanges `step` and
/// `divisor`, so they shrink as in Euclid's algorithm.
Wide sum_of_floors(Wide count, Wide first, Wide step, Wide divisor) {
  const Wide whole_parts = first / divisor * count + step / divisor * (count * (count - 1) / 2);
  const Wide top = first % divisor + step % divisor * count;
  if (top < divisor) return whole_parts;
  return whole_parts + sum_of_floors(top / divisor, top % divisor, divisor, step % divisor);
}

/// The same bytes in as few pieces as can be.
Pieces regrouped(const Pieces& pieces) {
  const Footprint& first = pieces.first;
  if (pieces.growth != 0 || pieces.count == 1) return pieces;
  if (pieces.step == first.count * first.pitch) {
    return {{first.start, first.width, first.pitch, first.count * pieces.count}};
  }
  if (first.count >= pieces.count) return pieces;
  // Each new piece is one line of every member. Those of an input may overlap, and then form one run.
  const std::int64_t merged_width = (pieces.count - 1) * pieces.step + first.width;
  const Footprint line = pieces.step > first.width ? Footprint{first.start, first.width, pieces.step, pieces.count}
                                                   : Footprint{first.start, merged_width, merged_width, 1};
  return {line, first.count, first.pitch};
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
  // Only the runs of `a` that reach into the bounds of `b` matter. For those, `b` might as well go on for ever.
  const std::int64_t first = std::max<std::int64_t>(first_run_beyond(a, b.start), 0);
  const std::int64_t count = std::min(a.count, floor_divide(b.end() - 1 - a.start, a.pitch) + 1) - first;
  if (count <= 0) return false;
  // A run that starts at `x` meets the runs of `b` that start after `x - b.width` and before `x + a.width`. Their
  // number is a difference of two floors, which a shift by whole pitches does not change.
  const std::int64_t from = a.start + first * a.pitch - b.width - b.start;
  const std::int64_t low = from - floor_divide(from, b.pitch) * b.pitch;
  const std::int64_t high = low + b.width + a.width - 1;
  return sum_of_floors(count, high, a.pitch, b.pitch) > sum_of_floors(count, low, a.pitch, b.pitch);
}

bool pieces_overlap(const Pieces& a, const Pieces& b) noexcept {
  if (a.count == 0 || b.count == 0) return false;
  // In step, only the difference of two pieces' indices decides whether they meet.
  if (a.step == b.step && a.growth == 0 && b.growth == 0) {
    return meets_a_piece(a.first, b) || meets_a_piece(b.first, a);
  }
  Pieces few = regrouped(a);
  Pieces many = regrouped(b);
  if (few.count > many.count) std::swap(few, many);
  for (std::int64_t i = first_piece_beyond(few, many.first.start); i < few.count; ++i) {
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
