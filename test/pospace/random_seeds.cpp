// The GPU against the host on 200 random seeds. The host takes minutes of processor time over them, so its answers are
// recorded here, and a hidden case checks the record: `test-pospace '[recorded]'`.
#include <atomic>
#include <random>
#include <thread>

#include "support.hpp"

using namespace pospace_test;

namespace {

constexpr std::size_t seed_count = 200;

/// The `fingerprint` of what `encode_on_host` gives for each of `RandomJobs`.
constexpr std::array<std::uint32_t, seed_count> host_answers{
    0x0467f162, 0x7b2aef60, 0xd3eff4a6, 0xa0d553fa, 0x2bb70834, 0xba0bf397, 0x4208ffb6, 0x10cad3e3, 0xa95dd609,
    0x1ad9cbc0, 0xb4099782, 0x9aefe79d, 0x67e0d637, 0xf33260ba, 0xafd7041f, 0x15d645ab, 0x57149b12, 0x33ed2e9f,
    0xb954d6a6, 0x4a69efac, 0x04e37c9e, 0xc59aa2d1, 0xa2f11a51, 0xe8b5a1dc, 0x2da77da6, 0x1a9e497e, 0xddf1a98e,
    0x8d443af8, 0x79df72f3, 0xa93dedd4, 0xb6ab85c2, 0x90df4b32, 0xd27e7c17, 0x5d26bfdb, 0xb9a01d80, 0xf660ec03,
    0xa25f0d9e, 0x60e5cfc2, 0x028a2152, 0xd5c480ab, 0x4b3c62d6, 0x12803906, 0x515dba1c, 0x62563f81, 0x901dd01a,
    0xfbf6ed6e, 0x76089073, 0xcbe059ec, 0x234f7bcc, 0xa1a2995b, 0xa44a6912, 0x65665574, 0xa311a1c2, 0xf88f27a2,
    0xf31d59e0, 0x7283d9f9, 0x70736216, 0x3c6c2691, 0x679b4468, 0xc69104fb, 0x2a53d477, 0xbae3444f, 0x78e1cc01,
    0x17a4c23e, 0x235cf09b, 0x4decee4f, 0x4f78eddc, 0x5a774861, 0x98207386, 0xc7e3972d, 0x845743e2, 0xb038ae98,
    0x5a8181b6, 0xfb147304, 0xb397c460, 0x66adf66b, 0x23086ad8, 0x9241abd2, 0x214aee9c, 0x15ea80ba, 0xdfefa3c4,
    0xda020ae4, 0x17b43041, 0xb4b6c941, 0x088b1e2c, 0x2e3aa797, 0xf9d01e34, 0xf22907c2, 0x235baa8a, 0x3c32d707,
    0x0fec2e33, 0x32e9fd6f, 0xfec9455e, 0xfe6d20f2, 0x9846a545, 0x6f43de39, 0x219ff7f2, 0x343171b1, 0xa3433b0f,
    0xcd8e62c5, 0xee096af5, 0xbe89ce1f, 0xed7d3707, 0x1d291469, 0x275445d6, 0x15881963, 0x621f539d, 0x0520946a,
    0x228b6b55, 0x5d8b080a, 0x6b8a55d4, 0x3f751831, 0x8977498a, 0x18669fff, 0xa6224207, 0x65532fb2, 0x7603a398,
    0x0fa97d4a, 0x79cef72f, 0x8599547f, 0xee9e173b, 0xffd01856, 0xf4efdc5f, 0x684268d3, 0x96c6d5f0, 0xdfa4f52a,
    0xd20c7cb2, 0xc5d9e344, 0x65d823be, 0x31d83143, 0xfbe7a797, 0xec36b833, 0x72334c32, 0x9e246125, 0x3bf059fb,
    0x089957fa, 0xdba65a5f, 0xc230bc5e, 0xf37796ab, 0x521d6a2a, 0xdd28ea76, 0x66fd5be7, 0xaa8954ac, 0xaf300dca,
    0x5047e63d, 0x4b9043ac, 0x61a56094, 0x7e18d66c, 0xcb522fca, 0x7b4d4318, 0x758f4d59, 0x96124f95, 0xbd9a87a4,
    0x655b58a2, 0xf38306fb, 0xec6cba21, 0x57571832, 0x25714e87, 0x5fd93b44, 0xbdfdad0f, 0xc9a71275, 0xb902cf0e,
    0xb2cbde00, 0x2bf97f1c, 0xdbd89109, 0x756d8b3a, 0xce547711, 0x6ba11e3d, 0x331e3a6f, 0x993cf9fd, 0x80398d1c,
    0x1ea8170e, 0x92744528, 0x63c58ac1, 0x2e9fcc1f, 0x2a9d6c92, 0x7ccd4ce5, 0x48e42062, 0x4b36c06b, 0xe0bf6f09,
    0x4fe59c6f, 0xa1dc1ebc, 0xf5153929, 0x1194d335, 0xaf944435, 0x6305cedb, 0x2e8d8889, 0xf2d0783e, 0xce9ff426,
    0xd937a7b7, 0xd4b80a82, 0xf22499c7, 0x31eab2e0, 0x7863c5e9, 0x91ef7163, 0x2963952f, 0x843ea4e8, 0x7880bc9f,
    0x55331907, 0xda7d9606,
};

std::uint32_t fingerprint(const Record& record) {
  const auto [bytes, used] = record.digests();
  return static_cast<std::uint32_t>(std::stoul(digest(bytes + used).substr(0, 8), nullptr, 16));
}

struct RandomJobs {
  std::vector<Record> records = std::vector<Record>(seed_count, Record::numbered(7));
  std::vector<pospace::Job> jobs;

  RandomJobs() {
    std::mt19937 random(seed_count);
    for (Record& record : records) {
      pospace::Seed seed{};
      for (std::uint8_t& byte : seed) byte = static_cast<std::uint8_t>(random());
      jobs.push_back({seed, record.bytes, record.used});
    }
  }

  void check_answers() const {
    for (std::size_t i = 0; i < seed_count; ++i) {
      CAPTURE(i, to_hex(jobs[i].seed));
      CHECK(fingerprint(records[i]) == host_answers[i]);
    }
  }
};

}  // namespace

TEST_CASE("the GPU agrees with the host on 200 random seeds", "[pospace][slow]") {
  skip_without_real_gpu();
  auto encoder = REQUIRE_OK(pospace::Encoder::create({}));
  const RandomJobs random;
  REQUIRE_OK(encoder.generate_and_encode_pospace(random.jobs));
  random.check_answers();
}

TEST_CASE("the host gives its recorded answers for the 200 random seeds", "[.][recorded][slow]") {
  const RandomJobs random;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> succeeded = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < seed_count; i = next++) {
      const auto& [seed, record, used] = random.jobs[i];
      if (pospace::encode_on_host(seed, record, used)) ++succeeded;
    }
  };
  {
    std::vector<std::jthread> workers(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
    for (std::jthread& worker : workers) worker = std::jthread(work);
  }
  CHECK(succeeded == seed_count);
  random.check_answers();
}
