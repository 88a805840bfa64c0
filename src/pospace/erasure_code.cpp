#include "erasure_code.hpp"

#include <memory>

namespace cudaxx::pospace::detail {
namespace {

constexpr Scalar root_of_unity{{0xd7118f85cd96b8ad, 0x67a665ae1fcadc91, 0x88f39a78f1aeb578, 0x2155379d12180caa}};

/// `value` times 2^exponent.
Scalar doubled(Scalar value, int exponent) {
  for (int i = 0; i < exponent; ++i) value = value + value;
  return value;
}

Word reverse_index(Word index) {
  Word reversed = 0;
  for (Word bit = 1; bit < chunk_count; bit *= 2) reversed = 2 * reversed + index / bit % 2;
  return reversed;
}

std::unique_ptr<const Twiddles> make_twiddles() {
  const Factor root{doubled(root_of_unity, 256)};
  const Factor inverse_count{doubled(Scalar{{1}}, 256 - 15)};
  static_assert(chunk_count == 1U << 15);

  auto table = std::make_unique<Twiddles>();
  table->powers[0] = Factor{doubled(Scalar{{1}}, 256)};
  for (Word i = 1; i < bucket_count; ++i) table->powers[i] = table->powers[i - 1] * root;
  for (Word i = 0; i < chunk_count; ++i) table->shifts[reverse_index(i)] = table->powers[i] * inverse_count;
  return table;
}

}  // namespace

const Twiddles& twiddles() {
  static const auto table = make_twiddles();
  return *table;
}

std::vector<Chunk> extend(std::span<const Chunk, chunk_count> chunks) {
  const Twiddles& table = twiddles();
  std::vector<Scalar> values(chunk_count);
  for (Word i = 0; i < chunk_count; ++i) values[i] = to_scalar(chunks[i]);

  for (Word span = chunk_count / 2; span > 0; span /= 2) {
    for (Word i = 0; i < chunk_count; ++i) {
      if ((i & span) == 0) split(values[i], values[i + span], i, span, table);
    }
  }
  for (Word i = 0; i < chunk_count; ++i) values[i] = values[i] * table.shifts[i];
  for (Word span = 1; span < chunk_count; span *= 2) {
    for (Word i = 0; i < chunk_count; ++i) {
      if ((i & span) == 0) merge(values[i], values[i + span], i, span, table);
    }
  }

  std::vector<Chunk> extended(bucket_count);
  for (Word s = 0; s < bucket_count; ++s) extended[s] = s % 2 == 0 ? chunks[s / 2] : to_chunk(values[s / 2]);
  return extended;
}

}  // namespace cudaxx::pospace::detail
