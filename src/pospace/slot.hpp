// How the GPU stores an entry of tables 1 to 6. A table is an array of groups, each filled in no particular order.
#pragma once

#include "entry.hpp"

namespace cudaxx::pospace::detail {

inline constexpr Word slot_bits = 9;
inline constexpr Word group_capacity = 1U << slot_bits;
inline constexpr Word column_bits = 7;

/// An entry, less the group that its place tells: one 16-byte store.
struct alignas(16) Slot {
  Metadata bits;  ///< The metadata, with the entry's cell in the low half of the last word.
  Word parents;   ///< The left parent's index in its table, then `slot_bits` for the right one's slot in its group.
};

/// A cell is a y value's place in its group's grid.
CUDAXX_SHARED Word make_cell(Word row, Word column) { return row << column_bits | column; }
CUDAXX_SHARED Word row_of(Word cell) { return cell >> column_bits; }
CUDAXX_SHARED Word column_of(Word cell) { return cell % (1U << column_bits); }

// A row of cells is one longer than a row of y values, so the two numberings differ by the row.
static_assert(group_columns + 1 == 1U << column_bits);

CUDAXX_SHARED Slot make_slot(const Entry& entry, Word parents) {
  const Word offset = entry.y % group_width;
  const Word cell = offset + offset / group_columns;
  return {{entry.metadata[0], entry.metadata[1], entry.metadata[2] | cell}, parents};
}

CUDAXX_SHARED Word cell_of(const Slot& slot) { return slot.bits[2] & 0xffffU; }
CUDAXX_SHARED Metadata metadata_of(const Slot& slot) { return {slot.bits[0], slot.bits[1], slot.bits[2] & ~0xffffU}; }
CUDAXX_SHARED Word y_of(const Slot& slot, Word group) {
  return group * group_width + cell_of(slot) - row_of(cell_of(slot));
}

/// The parents' indices in their table.
CUDAXX_SHARED Word left_parent(Word parents) { return parents >> slot_bits; }
CUDAXX_SHARED Word right_parent(Word parents) {
  return (left_parent(parents) / group_capacity + 1) * group_capacity + parents % group_capacity;
}

}  // namespace cudaxx::pospace::detail
