#include "tables.hpp"

#include <algorithm>
#include <bit>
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
  for (Word x = 0; x < first_table_size; ++x) rows.push_back({first_entry(x, keystream.data(), x * x_bits), x, 0});
}

/// The entries of one group by cell. The grid is tiled two by two, so that a step never has to wrap round.
class Grid {
 public:
  static constexpr Word pitch = 2 * group_columns;

  static Word cell(Word y) { return y % group_width / group_columns * pitch + y % group_columns; }
  static constexpr Word step_offset(Word group, Word step) { return step * pitch + column_shift(group, step); }

  /// Notes `rank` as the first entry with this y, or with 0 that there is none.
  void set(Word y, Word rank) {
    for (const Word tile : {Word{0}, group_columns, group_rows * pitch, group_rows * pitch + group_columns}) {
      occupied_[cell(y) + tile] = rank != 0 ? 1 : 0;
    }
    first_[y % group_width] = rank;
  }

  /// Bit m says whether step m from `y`, in a group of this parity, finds an entry.
  template <Word Parity>
  [[nodiscard]] std::uint64_t probe(Word y) const {
    const std::uint8_t* const origin = &occupied_[cell(y)];
    std::uint64_t found = 0;
#pragma GCC unroll 64
    for (Word m = match_steps; m > 0; --m) found = 2 * found + origin[step_offset(Parity, m - 1)];
    return found;
  }

  /// The rank of the first entry that `step` from `y` finds.
  [[nodiscard]] Word first(Word y, Word step) const {
    const Word row = (y / group_columns + step) % group_rows;
    return first_[row * group_columns + (y + column_shift(y / group_width, step)) % group_columns];
  }

 private:
  std::vector<std::uint8_t> occupied_ = std::vector<std::uint8_t>(std::size_t{2} * group_rows * pitch);
  std::vector<Word> first_ = std::vector<Word>(group_width);
};

/// Appends a row, with its parents only, for each match in a sorted table: by left rank, then right rank.
void find_matches(const Rows& table, Rows& matches) {
  const auto y = [&](Word rank) { return table[rank].entry.y; };
  const auto start_of = [&](Word group) {
    const auto earlier = [group](const Row& row) { return row.entry.y < group * group_width; };
    return static_cast<Word>(std::ranges::partition_point(table, earlier) - table.begin());
  };

  Grid grid;
  for (Word group = 0, left = 0; group + 1 < group_count; ++group) {
    const Word middle = start_of(group + 1);
    const Word end = start_of(group + 2);
    for (Word right = end; right > middle; --right) grid.set(y(right - 1), right - 1);
    for (; left < middle; ++left) {
      const std::uint64_t found = group % 2 == 0 ? grid.probe<0>(y(left)) : grid.probe<1>(y(left));
      // The steps that wrap round reach the lowest rows, so they come first.
      const Word wrap = std::min(group_rows - y(left) / group_columns % group_rows, match_steps);
      for (auto steps = std::rotr(found, static_cast<int>(wrap)); steps != 0; steps &= steps - 1) {
        const Word first = grid.first(y(left), (static_cast<Word>(std::countr_zero(steps)) + wrap) % match_steps);
        for (Word right = first; right < end && y(right) == y(first); ++right) matches.push_back({{}, left, right});
      }
    }
    for (Word right = middle; right < end; ++right) grid.set(y(right), 0);
  }
}

/// Fills in the entries of up to `lanes` rows, hashing them side by side.
constexpr std::size_t lanes = 4;
template <int Table>
void hash_rows(const Rows& parents, std::span<Row> rows) {
  using Vector = Word __attribute__((vector_size(lanes * sizeof(Word))));
  std::array<Message, lanes> messages{};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    messages[i] = pair_message<Table>(parents[rows[i].left].entry, parents[rows[i].right].entry.metadata);
  }
  std::array<Vector, Message{}.size()> words{};
  CUDAXX_UNROLL
  for (std::size_t k = 0; k < words.size(); ++k) {
    words[k] = Vector{messages[0][k], messages[1][k], messages[2][k], messages[3][k]};
  }
  const auto hash = blake3<message_bytes(Table)>(words);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].entry = child_entry<Table>(messages[i], {hash[0][i], hash[1][i], hash[2][i], hash[3][i]});
  }
}

template <int Table>
void make_table(const Rows& parents, Rows& rows) {
  find_matches(parents, rows);
  for (std::size_t i = 0; i < rows.size(); i += lanes) {
    hash_rows<Table>(parents, std::span(rows).subspan(i, std::min(lanes, rows.size() - i)));
  }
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
