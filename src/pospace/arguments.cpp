#include "arguments.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

namespace cudaxx::pospace::detail {
namespace {

static_assert(std::endian::native == std::endian::little);
static_assert(record_size == chunk_count * sizeof(Chunk) && s_bucket_count == bucket_count);

Error wrong_length(const std::string& name, std::size_t actual, std::size_t expected) {
  return {Errc::invalid_argument,
          name + " has " + std::to_string(actual) + " elements but needs " + std::to_string(expected)};
}

struct Extent {
  std::uintptr_t start;
  std::size_t bytes;
  const char* name;
  std::size_t job;

  [[nodiscard]] std::string describe(bool in_batch) const {
    return in_batch ? std::string(name) + " of job " + std::to_string(job) : name;
  }
};

}  // namespace

Key to_key(const Seed& seed) { return std::bit_cast<Key>(seed); }

Result<void> check_buffers(std::span<const Job> jobs) {
  std::vector<Extent> extents;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const auto& [seed, record, used] = jobs[i];
    if (record.size() != record_size) {
      return unexpected(within_job(jobs, i, wrong_length("record", record.size(), record_size)));
    }
    if (used.size() != s_bucket_count) {
      return unexpected(within_job(jobs, i, wrong_length("used", used.size(), s_bucket_count)));
    }
    extents.push_back({reinterpret_cast<std::uintptr_t>(record.data()), record.size_bytes(), "record", i});
    extents.push_back({reinterpret_cast<std::uintptr_t>(used.data()), used.size_bytes(), "used", i});
  }

  std::ranges::sort(extents, {}, [](const Extent& extent) { return std::pair(extent.start, extent.job); });
  const auto overlap = [](const Extent& low, const Extent& high) { return high.start - low.start < low.bytes; };
  if (const auto low = std::ranges::adjacent_find(extents, overlap); low != extents.end()) {
    const bool in_batch = jobs.size() > 1;
    return unexpected(
        Error(Errc::invalid_argument, low[1].describe(in_batch) + " overlaps " + low->describe(in_batch)));
  }
  return {};
}

Result<void> read_record(std::span<const std::uint8_t> record, std::span<Chunk, chunk_count> chunks) {
  std::memcpy(chunks.data(), record.data(), chunks.size_bytes());
  const Word modulus_top = static_cast<Word>(modulus().limbs[3] >> 32);
  for (Word i = 0; i < chunk_count; ++i) {
    // The top word nearly always settles it.
    if (swap_bytes(chunks[i].words[0]) >= modulus_top && !is_reduced(to_scalar(chunks[i]))) {
      return unexpected(
          Error(Errc::invalid_argument, "chunk " + std::to_string(i) + " is not below the field's modulus"));
    }
  }
  return {};
}

Error within(const std::string& context, const Error& error) {
  return {error.code(), context + ": " + error.message()};
}

Error within_job(std::span<const Job> jobs, std::size_t index, const Error& error) {
  return jobs.size() == 1 ? error : within("job " + std::to_string(index), error);
}

}  // namespace cudaxx::pospace::detail
