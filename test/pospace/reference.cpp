#include <future>

#include "pospace/erasure_code.hpp"
#include "support.hpp"

using namespace pospace_test;

namespace {

std::string extended_digest(const Record& record) {
  const auto chunks = record.chunks();
  return digest(detail::extend(std::span<const detail::Chunk, detail::chunk_count>(chunks)));
}

/// Tables take a second or so, so a case that needs several makes them side by side.
std::future<detail::Tables> start_tables(std::string_view seed) {
  return std::async(std::launch::async, tables_for, seed);
}

void check_proof(const detail::Tables& tables, const vectors::Proof& expected) {
  CAPTURE(expected.challenge);
  auto proof = tables.find_proof(expected.challenge);
  if (proof) std::ranges::transform(*proof, proof->begin(), [](auto word) { return detail::swap_bytes(word); });
  CHECK((proof ? to_hex(*proof) : "") == expected.bytes);
}

void check_encoding(const detail::Tables& tables, const vectors::Encoding& expected) {
  CAPTURE(expected.name);
  CHECK(encoded_with(tables, Record::numbered(expected.record_id)).digests() == digests(expected));
  unsigned proofs = 0;
  for (detail::Word s = 0; s < detail::bucket_count; ++s) proofs += tables.find_proof(s) ? 1U : 0U;
  CHECK(proofs == expected.proof_count);
}

void check_case(const detail::Tables& tables, const vectors::Case& expected) {
  int number = 0;
  for (const vectors::Table& table : expected.tables) {
    const auto nodes = tables.table(++number);
    CAPTURE(expected.encoding.name, number);
    std::vector<detail::Word> y(nodes.size());
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = nodes[i].y;
    CHECK(y.size() == table.size);
    CHECK(digest(y) == table.y_digest);
  }
  for (const vectors::Proof& proof : expected.first_proofs) check_proof(tables, proof);
  check_encoding(tables, expected.encoding);
}

}  // namespace

TEST_CASE("erasure coding gives the known extended records", "[pospace]") {
  for (const vectors::Case& known : vectors::cases) {
    const Record record = Record::numbered(known.encoding.record_id);
    CHECK(digest(record.bytes) == known.record_digest);
    CHECK(extended_digest(record) == known.extended_digest);
  }
  CHECK(extended_digest(Record::of_extreme_chunks()) == vectors::extreme_chunks_extended);
}

TEST_CASE("the host encodes extreme chunks, a chunk masked to zero and a shortfall", "[pospace]") {
  const vectors::Encoding& usual = vectors::cases[0].encoding;
  const auto tables = tables_for(usual.seed);
  check_case(tables, vectors::cases[0]);

  CHECK(encoded_with(tables, Record::of_extreme_chunks()).digests() ==
        digests(vectors::extreme_chunks_encoded, usual.used_digest));
  CHECK(encoded_with(tables, Record::with_zeroing_chunk()).digests() ==
        digests(vectors::zeroed_encoded, usual.used_digest));
  CHECK(encoded_with(tables, Record::numbered(1), 3).digests() ==
        digests(vectors::shortfall_encoded, vectors::shortfall_used));
}

TEST_CASE("the host's tables answer any challenge", "[pospace]") {
  const auto tables = tables_for(vectors::cases[3].encoding.seed);
  check_case(tables, vectors::cases[3]);
  for (const auto& [proof, mask] : vectors::single_proofs) {
    check_proof(tables, proof);
    if (const auto found = tables.find_proof(proof.challenge)) CHECK(to_hex(detail::masked({}, *found).words) == mask);
  }
}

TEST_CASE("the host breaks ties in table order", "[pospace]") {
  std::array started{start_tables(vectors::ties[0].encoding.seed), start_tables(vectors::ties[1].encoding.seed)};
  check_proof(tables_for(vectors::late_tie_seed), vectors::late_tie);
  for (std::size_t i = 0; i < started.size(); ++i) {
    const auto tables = started[i].get();
    check_proof(tables, vectors::ties[i].proof);
    check_encoding(tables, vectors::ties[i].encoding);
  }
}

TEST_CASE("encode_on_host takes the all-zero seed, and a record at any address", "[pospace]") {
  const vectors::Encoding& known = vectors::cases[1].encoding;
  Record record = Record::numbered(known.record_id);
  record.bytes.insert(record.bytes.begin(), 0);
  CHECK_OK(pospace::encode_on_host(from_hex(known.seed), std::span(record.bytes).subspan(1), record.used));
  record.bytes.erase(record.bytes.begin());
  CHECK(record.digests() == digests(known));
}

TEST_CASE("encode_on_host refuses bad input", "[pospace]") {
  check_refusals("encode_on_host", pospace::encode_on_host);
}

TEST_CASE("the host's tables are right for degenerate seeds and at extreme sizes", "[pospace][slow]") {
  std::vector<std::future<detail::Tables>> extremes;
  extremes.reserve(vectors::extremes.size());
  for (const vectors::Encoding& known : vectors::extremes) extremes.push_back(start_tables(known.seed));
  for (const auto& known : {vectors::cases[1], vectors::cases[2]}) check_case(tables_for(known.encoding.seed), known);
  for (std::size_t i = 0; i < extremes.size(); ++i) check_encoding(extremes[i].get(), vectors::extremes[i]);
}
