#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include <cudaxx/pospace.hpp>

#include "pospace/image.hpp"
#include "pospace/reference.hpp"
#include "pospace/tables.hpp"
#include "sha256.hpp"
#include "support/common.hpp"
#include "support/own_kernels.hpp"
#include "vectors.hpp"

namespace pospace_test {

namespace pospace = cudaxx::pospace;
namespace detail = pospace::detail;
using Bytes32 = std::array<std::uint8_t, 32>;

inline void skip_without_kernels() {
  if (!own_kernels_must_run()) SKIP("built without kernels for this device");
}

/// For tests that encode whole records, each of which keeps the emulator busy for over a minute.
inline void skip_without_real_gpu() {
  skip_without_kernels();
  skip_on_emulator("encodes whole records");
}

template <class Range>
std::string to_hex(const Range& range) {
  std::string text;
  for (const std::byte byte : std::as_bytes(std::span(range))) {
    for (const int shift : {4, 0}) text += "0123456789abcdef"[std::to_integer<int>(byte >> shift) % 16];
  }
  return text;
}

inline Bytes32 from_hex(std::string_view text) {
  Bytes32 bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::uint8_t>(std::stoi(std::string(text.substr(2 * i, 2)), nullptr, 16));
  }
  return bytes;
}

template <class Range>
std::string digest(const Range& range) {
  return to_hex(sha256(std::as_bytes(std::span(range))));
}

/// The buffers of one call. The flags start out true, so that a false one was written.
struct Record {
  std::vector<std::uint8_t> bytes = std::vector<std::uint8_t>(pospace::record_size);
  std::array<bool, pospace::s_bucket_count> used{};

  Record() { used.fill(true); }

  /// Chunk i is the SHA-256 of `id` and i, reduced.
  static Record numbered(std::uint32_t id) {
    Record record;
    for (std::uint32_t i = 0; i < detail::chunk_count; ++i) {
      const std::array message{id, i};
      auto value = detail::to_scalar(std::bit_cast<detail::Chunk>(sha256(std::as_bytes(std::span(message)))));
      while (!detail::is_reduced(value)) detail::subtract_limbs(value, detail::modulus());
      record.set_chunk(i, std::bit_cast<Bytes32>(detail::to_chunk(value)));
    }
    return record;
  }

  static Record of_extreme_chunks() {
    Record record;
    Bytes32 one{};
    one.back() = 1;
    Bytes32 largest = from_hex(vectors::modulus);
    --largest.back();
    for (std::size_t i = 0; i < detail::chunk_count; ++i)
      record.set_chunk(i, std::array{Bytes32{}, one, largest}[i % 3]);
    return record;
  }

  static Record with_zeroing_chunk() { return numbered(1).with_chunk(2, from_hex(vectors::zeroing_chunk)); }

  void set_chunk(std::size_t index, const Bytes32& value) { std::ranges::copy(value, &bytes[32 * index]); }

  [[nodiscard]] Record with_chunk(std::size_t index, const Bytes32& value) const {
    Record copy = *this;
    copy.set_chunk(index, value);
    return copy;
  }

  [[nodiscard]] std::vector<detail::Chunk> chunks() const {
    std::vector<detail::Chunk> copy(detail::chunk_count);
    std::memcpy(copy.data(), bytes.data(), bytes.size());
    return copy;
  }

  pospace::Job job(std::string_view seed) { return {from_hex(seed), bytes, used}; }

  /// Compares like the buffers, and prints in two lines.
  [[nodiscard]] std::array<std::string, 2> digests() const { return {digest(bytes), digest(used)}; }
};

inline std::array<std::string, 2> digests(std::string_view encoded, std::string_view used) {
  return {std::string(encoded), std::string(used)};
}

inline std::array<std::string, 2> digests(const vectors::Encoding& encoding) {
  return digests(encoding.encoded_digest, encoding.used_digest);
}

inline detail::Tables tables_for(std::string_view seed) {
  return detail::Tables(std::bit_cast<detail::Key>(from_hex(seed)));
}

/// The host's encoding, from tables already built. See `detail::Limits` for `withheld_period`.
inline Record encoded_with(const detail::Tables& tables, Record record, unsigned withheld_period = 0) {
  auto chunks = record.chunks();
  const auto find_proof = [&](detail::Word bucket) {
    return withheld_period != 0 && bucket % withheld_period == 0 ? std::nullopt : tables.find_proof(bucket);
  };
  detail::encode_chunks(find_proof, std::span<detail::Chunk, detail::chunk_count>(chunks), record.used);
  std::memcpy(record.bytes.data(), chunks.data(), record.bytes.size());
  return record;
}

inline void check_failure(const Result<void>& result, Errc code, const std::string& message) {
  REQUIRE_FALSE(result.has_value());
  CHECK((result.error().code() == code));
  CHECK(result.error().message() == message);
}

/// Checks that `encode(seed, record, used)` refuses each kind of bad input by name, and changes nothing.
template <class Encode>
void check_refusals(const std::string& routine, Encode encode) {
  Record record;
  const auto refuses = [&](std::span<std::uint8_t> bytes, std::span<bool> used, const std::string& message) {
    const auto before = record.digests();
    check_failure(encode(pospace::Seed{}, bytes, used), Errc::invalid_argument, routine + ": " + message);
    CHECK(record.digests() == before);
  };

  std::vector<std::uint8_t> longer(pospace::record_size + 32);
  refuses({}, record.used, "record has 0 elements but needs 1048576");
  refuses(std::span(record.bytes).subspan(1), record.used, "record has 1048575 elements but needs 1048576");
  refuses(longer, record.used, "record has 1048608 elements but needs 1048576");
  refuses(record.bytes, std::span(record.used).first(32768), "used has 32768 elements but needs 65536");
  refuses(record.bytes, {reinterpret_cast<bool*>(&record.bytes[64]), record.used.size()}, "used overlaps record");

  const Bytes32 modulus = from_hex(vectors::modulus);
  Bytes32 just_above = modulus;
  ++just_above[19];
  Bytes32 all_ones{};
  all_ones.fill(0xff);
  const Record valid = Record::numbered(1);
  for (const auto& [index, value] : {std::pair{5U, modulus}, {0U, just_above}, {32767U, all_ones}}) {
    record = valid.with_chunk(index, value);
    refuses(record.bytes, record.used, "chunk " + std::to_string(index) + " is not below the field's modulus");
  }
}

}  // namespace pospace_test
