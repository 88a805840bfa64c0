// Proof-of-space encoding by the wall clock, from ordinary host memory to ordinary host memory.

#include "harness.hpp"

#include <cudaxx/pospace.hpp>

#include <array>
#include <chrono>
#include <cstring>
#include <random>

namespace {

namespace pospace = cudaxx::pospace;

constexpr std::size_t batch_size = 128;
constexpr int turns = 7;

struct Record {
  std::array<std::uint8_t, pospace::record_size> bytes;
  std::array<bool, pospace::s_bucket_count> used;

  friend bool operator==(const Record&, const Record&) = default;
};

/// Fills the records with valid chunks, and gives each a new seed. Encoding overwrites them, so each turn needs this.
std::vector<pospace::Job> random_jobs(std::span<Record> records, std::mt19937_64& random) {
  const auto fill = [&](std::span<std::uint8_t> bytes) {
    for (std::size_t i = 0; i < bytes.size(); i += sizeof(std::uint64_t)) {
      const std::uint64_t word = random();
      std::memcpy(&bytes[i], &word, sizeof word);
    }
  };
  std::vector<pospace::Job> jobs;
  for (Record& record : records) {
    fill(record.bytes);
    for (std::size_t i = 0; i < record.bytes.size(); i += 32) record.bytes[i] %= 0x73;  // the modulus's first byte
    fill(jobs.emplace_back(pospace::Job{{}, record.bytes, record.used}).seed);
  }
  return jobs;
}

template <class Call>
double seconds_for(Call call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("pospace")) return 0;
  const auto free_memory = [&] { return run.stream().context().memory_info().value().free; };
  const std::size_t free_before = free_memory();
  auto created = pospace::Encoder::create(run.stream().device());
  bench::require(created.has_value(), created ? "" : created.error().message());
  pospace::Encoder& encoder = *created;

  std::mt19937_64 random(1);
  std::vector<Record> records(batch_size);
  auto jobs = random_jobs(records, random);
  std::vector<Record> on_host{records.back()};
  const double host_seconds =
      seconds_for([&] { pospace::encode_on_host(jobs.back().seed, on_host[0].bytes, on_host[0].used).value(); });
  encoder.generate_and_encode_pospace(jobs).value();  // also the warm-up
  bench::require(records.back() == on_host[0], "the GPU and the host disagree");
  const std::string memory = std::to_string((free_before - free_memory()) >> 20) + " MiB of device memory";

  bench::Timing single{"cudaxx", {}};
  bench::Timing batch{"cudaxx", {}};
  const auto one_by_one = [&] {
    for (const auto& [seed, record, used] : jobs) encoder.generate_and_encode_pospace(seed, record, used).value();
  };
  for (int turn = 0; turn < turns; ++turn) {
    jobs = random_jobs(records, random);
    single.turns.push_back(seconds_for(one_by_one) / batch_size);
    jobs = random_jobs(records, random);
    batch.turns.push_back(seconds_for([&] { encoder.generate_and_encode_pospace(jobs).value(); }) / batch_size);
  }

  run.report({.group = "pospace", .name = "a record, one call each", .timings = {single}, .note = memory});
  run.report({.group = "pospace", .name = "a record, in batches of 128", .timings = {batch}});
  run.report({.group = "pospace", .name = "a record, encode_on_host", .timings = {{"cudaxx", {host_seconds}}}});
}
