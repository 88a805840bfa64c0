#include "emulator/model/region.hpp"

#include <algorithm>

namespace cudaxx::emulator {
namespace {

struct Interval {
  Index begin;
  Index end;
};

bool meet(Interval a, Interval b) { return std::max(a.begin, b.begin) < std::min(a.end, b.end); }

/// One matrix of a region's batch.
struct Member {
  const Region& region;
  Index start;

  Member(const Region& whole, Index i)
      : region(whole), start(static_cast<Index>(whole.address) + i * whole.stride * whole.item) {}

  Interval hull() const { return {start, start + ((region.cols - 1) * region.ld + region.rows) * region.item}; }

  Interval column(Index j) const {
    const Index first = std::max<Index>(0, j - region.above);
    const Index last = std::min(region.rows - 1, j + region.below);
    return {start + (j * region.ld + first) * region.item, start + (j * region.ld + last + 1) * region.item};
  }

  bool meets(Interval bytes) const {
    if (region.cols == 1 || region.ld == 0) return meet(column(0), bytes);
    const Index pitch = region.ld * region.item;
    const Index first = std::max<Index>(0, (bytes.begin - start - region.rows * region.item) / pitch);
    const Index last = std::min(region.cols - 1, (bytes.end - start) / pitch);
    for (Index j = first; j <= last; ++j) {
      if (meet(column(j), bytes)) return true;
    }
    return false;
  }
};

bool overlap(const Member& a, const Member& b) {
  if (!meet(a.hull(), b.hull())) return false;
  for (Index j = 0; j < a.region.cols; ++j) {
    if (b.meets(a.column(j))) return true;
  }
  return false;
}

}  // namespace

Region Region::bytes(Address address, std::uint64_t count) { return {.address = address, .rows = clamped(count)}; }

std::uint64_t Region::extent() const {
  Index columns = 0;
  Index members = 0;
  Index total = 0;
  const bool overflow = __builtin_mul_overflow(cols - 1, ld, &columns) ||
                        __builtin_mul_overflow(batch - 1, stride, &members) ||
                        __builtin_add_overflow(columns, members, &total) ||
                        __builtin_add_overflow(total, rows, &total) || __builtin_mul_overflow(total, item, &total);
  return overflow ? std::numeric_limits<std::uint64_t>::max() : static_cast<std::uint64_t>(total);
}

bool overlap(const Region& a, const Region& b) {
  if (a.address >= b.address + b.extent() || b.address >= a.address + a.extent()) return false;
  if (a.cols > b.cols) return overlap(b, a);
  const auto distinct = [](const Region& region) { return region.stride == 0 ? 1 : region.batch; };
  for (Index i = 0; i < distinct(a); ++i) {
    for (Index j = 0; j < distinct(b); ++j) {
      if (overlap(Member(a, i), Member(b, j))) return true;
    }
  }
  return false;
}

bool conflict(const Reach& a, const Reach& b) {
  if ((a.effect == b.effect && a.effect != ptx::Effect::writes) || !overlap(a.region, b.region)) return false;
  if (!a.ranges) return !b.ranges || conflict(b, a);
  return std::ranges::any_of(*a.ranges, [&](ptx::Range range) {
    if (!b.ranges) return overlap(Region::bytes(range.begin, range.end - range.begin), b.region);
    const auto next = std::ranges::upper_bound(*b.ranges, range.begin, {}, &ptx::Range::end);
    return next != b.ranges->end() && next->begin < range.end;
  });
}

}  // namespace cudaxx::emulator
