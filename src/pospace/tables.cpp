#include "tables.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace cudaxx::pospace::detail {
namespace {

/// An entry of the newest table, the only one whose metadata is still needed.
struct Row {
  Entry entry;
  Word left;
  Word right;
};
using Rows = std::vector<Row>;

/// A stable radix sort. Rows are made in the order of their parents, so this leaves them in table order.
void sort_by_y(Rows& rows, Rows& scratch) {
  constexpr Word digit_bits = y_bits / 2;
  scratch.resize(rows.size());
  for (const Word shift : {Word{0}, digit_bits}) {
    const auto digit = [shift](const Row& row) { return (row.entry.y >> shift) % (1U << digit_bits); };
    std::vector<Word> next(1U << digit_bits);
    for (const Row& row : rows) ++next[digit(row)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), Word{0});
    for (const Row& row : rows) scratch[next[digit(row)]++] = row;
    rows.swap(scratch);
  }
}

void make_first_table(const Key& key, Rows& rows) {
  std::vector<Word> keystream(first_table_size * x_bits / 32);
  for (Word i = 0; i < keystream.size(); i += 16) std::ranges::copy(chacha8_block(key, i / 16), &keystream[i]);
  for (Word x = 0; x < first_table_size; ++x)
    rows.push_back({first_entry(x, keystream_value(keystream.data(), x)), x, 0});
}

/// Appends a row, with its parents only, for each match in a sorted table: by left rank, then right rank.
void find_matches(const Rows& table, Rows& matches) {
  const auto y = [&](Word rank) { return table[rank].entry.y; };
  const auto start_of = [&](Word group) {
    const auto earlier = [group](const Row& row) { return row.entry.y < group * group_width; };
    return static_cast<Word>(std::ranges::partition_point(table, earlier) - table.begin());
  };

  // The rank of the first entry in each cell of the right group, or 0. The grid is laid out twice in each direction,
  // so that a step is a plain offset and never wraps round.
  constexpr Word pitch = 2 * group_columns;
  std::vector<Word> grid(std::size_t{2} * group_rows * pitch);
  const auto cell = [&](Word rank) { return y(rank) % group_width / group_columns * pitch + y(rank) % group_columns; };
  const auto set_cell = [&](Word rank, Word value) {
    for (const Word copy : {Word{0}, group_columns, group_rows * pitch, group_rows * pitch + group_columns}) {
      grid[cell(rank) + copy] = value;
    }
  };

  for (Word group = 0; group + 1 < group_count; ++group) {
    const Word middle = start_of(group + 1);
    const Word end = start_of(group + 2);
    Words<match_steps> offsets{};
    for (Word step = 0; step < match_steps; ++step) offsets[step] = step * pitch + column_shift(group, step);

    for (Word right = end; right > middle; --right) set_cell(right - 1, right - 1);
    for (Word left = start_of(group); left < middle; ++left) {
      const Word* const origin = &grid[cell(left)];
      Words<match_steps> firsts;
      std::size_t count = 0;
      CUDAXX_UNROLL
      for (const Word offset : offsets) {
        firsts[count] = origin[offset];
        count += origin[offset] != 0 ? 1 : 0;
      }
      const std::span found(firsts.data(), count);
      std::ranges::sort(found);
      for (const Word first : found) {
        for (Word right = first; right < end && y(right) == y(first); ++right) matches.push_back({{}, left, right});
      }
    }
    for (Word right = middle; right < end; ++right) set_cell(right, 0);
  }
}

template <int Table>
void make_table(const Rows& parents, Rows& rows) {
  find_matches(parents, rows);
  for (Row& row : rows) row.entry = child_entry<Table>(parents[row.left].entry, parents[row.right].entry.metadata);
}

}  // namespace

Tables::Tables(const Key& key) {
  Rows rows;
  Rows parents;
  for (Rows* each : {&rows, &parents}) each->reserve(first_table_size + first_table_size / 4);
  const auto finish_table = [&] {
    sort_by_y(rows, parents);
    std::vector<Node>& nodes = tables_.emplace_back();
    nodes.reserve(rows.size());
    for (const Row& row : rows) nodes.push_back({row.entry.y, row.left, row.right});
    rows.swap(parents);
    rows.clear();
  };

  make_first_table(key, rows);
  finish_table();
  for (const auto make : {make_table<2>, make_table<3>, make_table<4>, make_table<5>, make_table<6>, make_table<7>}) {
    make(parents, rows);
    finish_table();
  }
}

std::optional<Proof> Tables::find_proof(Word challenge) const {
  const Word target = challenge_target(challenge);
  const auto answers = table(last_table);
  const auto first = std::ranges::lower_bound(answers, target << extra_bits, {}, &Node::y);
  if (first == answers.end() || first->y >> extra_bits != target) return std::nullopt;

  // Each level doubles in place, from the back.
  std::array<Node, proof_length> level{*first};
  std::size_t size = 1;
  for (int number = last_table - 1; number >= 1; --number, size *= 2) {
    for (std::size_t i = size; i-- > 0;) {
      level[2 * i + 1] = table(number)[level[i].right];
      level[2 * i] = table(number)[level[i].left];
    }
  }
  Proof proof{};
  for (Word i = 0; i < proof_length; ++i) put_bits(proof, i * x_bits, {level[i].left << (32 - x_bits)}, x_bits);
  return proof;
}

}  // namespace cudaxx::pospace::detail
