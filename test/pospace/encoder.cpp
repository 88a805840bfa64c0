#include <sstream>
#include <stdexcept>
#include <thread>

#include <cudaxx/device_context.hpp>
#include <cudaxx/testing/emulator.hpp>

#include "pospace/pipeline.hpp"
#include "support.hpp"

using namespace pospace_test;
using pospace::Encoder;

namespace {

const std::string routine = "generate_and_encode_pospace";
constexpr const vectors::Encoding& usual = vectors::cases[0].encoding;

static_assert(std::is_nothrow_move_constructible_v<Encoder> && !std::is_copy_constructible_v<Encoder>);

Encoder make_encoder() { return REQUIRE_OK(Encoder::create({})); }

detail::Pipeline make_pipeline(const detail::Limits& limits) {
  return REQUIRE_OK(detail::Pipeline::create({}, detail::kernel_image(), limits));
}

Record encoded(Encoder& encoder, std::string_view seed, Record record) {
  REQUIRE_OK(encoder.generate_and_encode_pospace(from_hex(seed), record.bytes, record.used));
  return record;
}

Record encoded(const detail::Limits& limits, std::string_view seed, Record record) {
  REQUIRE_OK(make_pipeline(limits).run(std::array{record.job(seed)}));
  return record;
}

void check_encoding(Encoder& encoder, const vectors::Encoding& known) {
  CAPTURE(known.name);
  CHECK(encoded(encoder, known.seed, Record::numbered(known.record_id)).digests() == digests(known));
}

/// The four basic cases as jobs.
struct Batch {
  std::vector<Record> records;
  std::vector<pospace::Job> jobs;
  std::vector<std::array<std::string, 2>> originals;
  std::vector<std::size_t> reports;

  Batch() {
    for (const auto& known : vectors::cases) records.push_back(Record::numbered(known.encoding.record_id));
    for (std::size_t i = 0; i < records.size(); ++i) jobs.push_back(records[i].job(vectors::cases[i].encoding.seed));
  }

  /// Runs the jobs, calling `then` after checking each progress report.
  Result<void> run(Encoder& encoder, const pospace::Progress& then = {}) {
    for (const Record& record : records) originals.push_back(record.digests());
    return encoder.generate_and_encode_pospace(jobs, [&](std::size_t done) {
      reports.push_back(done);
      check_done(done);
      if (then) then(done);
    });
  }

  /// Checks that exactly the first `done` jobs are encoded and reported.
  void check_done(std::size_t done) const {
    CHECK(reports.size() == done);
    for (std::size_t i = 0; i < records.size(); ++i) {
      CAPTURE(done, i);
      CHECK(records[i].digests() == (i < done ? digests(vectors::cases[i].encoding) : originals[i]));
    }
  }
};

}  // namespace

TEST_CASE("an encoder needs the kernels", "[pospace]") {
  skip_without_gpu();
  if (own_kernels_must_run()) skip_without_real_gpu();
  const auto encoder = Encoder::create({});
  if (!own_kernels_must_run()) {
    CHECK_THAT(encoder, fails_with(Errc::not_supported, "Encoder::create: "));
  } else {
    CHECK_OK(encoder);
  }
}

TEST_CASE("an encoder prints its device, and refuses work once moved from", "[pospace]") {
  skip_without_real_gpu();
  Encoder first = make_encoder();
  Encoder second = std::move(first);
  std::ostringstream text;
  text << first << ", " << second;  // NOLINT(bugprone-use-after-move)
  CHECK(text.str() == "moved-from pospace encoder, pospace encoder on device 0");
  CHECK(first.id() == -1);
  CHECK(second.id() == 0);
  check_failure(first.generate_and_encode_pospace({}), Errc::invalid_argument,
                routine + ": the encoder was moved from");
  check_encoding(second, usual);
}

TEST_CASE("an encoder holds under 256 MiB of device memory, and gives it back", "[pospace]") {
  skip_without_real_gpu();
  const auto context = cudaxx::DeviceContext::create({}).value();
  const auto used = [&] {
    REQUIRE_OK(context.synchronize());
    return context.pool_statistics().value().used;
  };
  const std::size_t before = used();
  {
    const Encoder encoder = make_encoder();
    CHECK(used() > before);
    CHECK(used() - before < std::size_t{256} << 20);
  }
  CHECK(used() == before);
}

TEST_CASE("the kernels encode a whole record exactly, and draw no report", "[pospace][slow]") {
  skip_without_kernels();
  const Gpu gpu;
  CHECK(encoded(detail::Limits{}, usual.seed, Record::numbered(usual.record_id)).digests() == digests(usual));
}

TEST_CASE("the GPU gives every known encoding", "[pospace]") {
  skip_without_real_gpu();
  Encoder encoder = make_encoder();
  for (const auto& known : vectors::cases) check_encoding(encoder, known.encoding);
  for (const auto& known : vectors::extremes) check_encoding(encoder, known);
  CHECK(encoded(encoder, usual.seed, Record::of_extreme_chunks()).digests() ==
        digests(vectors::extreme_chunks_encoded, usual.used_digest));
  CHECK(encoded(encoder, usual.seed, Record::with_zeroing_chunk()).digests() ==
        digests(vectors::zeroed_encoded, usual.used_digest));
  CHECK(encoded({.withheld_period = 3}, usual.seed, Record::numbered(1)).digests() ==
        digests(vectors::shortfall_encoded, vectors::shortfall_used));
}

TEST_CASE("the GPU breaks ties the same way whatever order its threads run in", "[pospace]") {
  skip_without_real_gpu();
  Encoder encoder = make_encoder();
  for (const auto& [known, proof] : vectors::ties) {
    const Record record = Record::numbered(known.record_id);
    for (int run = 0; run < 10; ++run) CHECK(encoded(encoder, known.seed, record).digests() == digests(known));
  }
}

TEST_CASE("the GPU agrees with the host when proofs are withheld", "[pospace]") {
  skip_without_real_gpu();
  const Record record = Record::numbered(6);
  // Withholding every second proof brings the late tie's s-bucket into use.
  const Record half = encoded({.withheld_period = 2}, vectors::late_tie_seed, record);
  const Record none = encoded({.withheld_period = 1}, vectors::late_tie_seed, record);
  const auto tables = tables_for(vectors::late_tie_seed);
  CHECK(half.used[vectors::late_tie.challenge]);
  CHECK(half.digests() == encoded_with(tables, record, 2).digests());
  CHECK(none.digests() == encoded_with(tables, record, 1).digests());
}

TEST_CASE("a seed may reach a limit, and beyond it is an error that changes nothing", "[pospace]") {
  skip_without_real_gpu();
  const Record original = Record::numbered(5);
  const auto fails = [&](const detail::Limits& limits, const vectors::Encoding& known, const std::string& what) {
    Record record = original;
    check_failure(make_pipeline(limits).run(std::array{record.job(known.seed)}), Errc::not_supported,
                  "this seed has more than " + what + ", too many for the GPU's tables; use encode_on_host");
    CHECK(record.digests() == original.digests());
  };
  const auto passes = [&](const detail::Limits& limits, const vectors::Encoding& known) {
    CHECK(encoded(limits, known.seed, original).digests() == digests(known));
  };

  // The group of 337 is in the last table, which the GPU does not keep. The largest before it has 314.
  passes({.group_entries = 314}, vectors::large_group);
  passes({.pair_matches = 434}, vectors::many_matches);
  fails({.group_entries = 313}, vectors::large_group, "313 entries in a group");
  fails({.group_entries = 1}, vectors::large_group, "1 entries in a group");
  fails({.pair_matches = 433}, vectors::many_matches, "433 matches in a pair of groups");
  fails({.bucket_candidates = 3}, vectors::large_tables, "3 candidates for an s-bucket");
}

TEST_CASE("a seed beyond a limit stops a batch, and not the next one", "[pospace]") {
  skip_without_real_gpu();
  auto pipeline = make_pipeline({.pair_matches = 433});
  Batch batch;
  batch.jobs[1].seed = from_hex(vectors::many_matches.seed);
  const auto untouched = batch.records[2].digests();
  CHECK_THAT(pipeline.run(batch.jobs), fails_with(Errc::not_supported, "job 1: this seed has more than 433 matches"));
  CHECK(batch.records[0].digests() == digests(usual));
  CHECK(batch.records[2].digests() == untouched);

  REQUIRE_OK(pipeline.run(std::span(batch.jobs).subspan(2)));
  CHECK(batch.records[2].digests() == digests(vectors::cases[2].encoding));
}

TEST_CASE("an encoder refuses bad input, and works afterwards", "[pospace]") {
  skip_without_real_gpu();
  Encoder encoder = make_encoder();
  check_refusals(routine, [&](auto... arguments) { return encoder.generate_and_encode_pospace(arguments...); });
  check_encoding(encoder, usual);
}

TEST_CASE("a batch finishes its jobs in order, up to the first failure", "[pospace]") {
  skip_without_real_gpu();
  Encoder encoder = make_encoder();
  Batch batch;
  const auto stops_at = [&](std::size_t done, const std::string& message) {
    check_failure(batch.run(encoder), Errc::invalid_argument, routine + ": " + message);
    batch.check_done(done);
  };

  SECTION("no failure") {
    REQUIRE_OK(batch.run(encoder));
    batch.check_done(4);
  }
  SECTION("no jobs") {
    batch.jobs.clear();
    REQUIRE_OK(batch.run(encoder));
    batch.check_done(0);
  }
  SECTION("an invalid chunk") {
    batch.records[2].set_chunk(7, from_hex(vectors::modulus));
    stops_at(2, "job 2: chunk 7 is not below the field's modulus");
  }
  SECTION("a wrong length") {
    batch.jobs[3].used = {};
    stops_at(0, "job 3: used has 0 elements but needs 65536");
  }
  SECTION("a shared buffer") {
    batch.jobs[3].used = batch.jobs[1].used;
    stops_at(0, "used of job 3 overlaps used of job 1");
  }
  SECTION("a progress callback that throws") {
    CHECK_THROWS_AS(batch.run(encoder, [](std::size_t) { throw std::runtime_error("stop"); }), std::runtime_error);
    batch.check_done(1);
  }
  SECTION("a progress callback that encodes") {
    REQUIRE_OK(batch.run(encoder, [&](std::size_t) {
      check_failure(encoder.generate_and_encode_pospace(batch.jobs), Errc::invalid_argument,
                    routine + ": the encoder is in the middle of a batch");
    }));
    batch.check_done(4);
  }
  check_encoding(encoder, usual);
}

TEST_CASE("encoders on two threads share a GPU", "[pospace][threads]") {
  skip_without_real_gpu();
  std::array encoders{make_encoder(), make_encoder()};
  std::vector<Batch> batches(2);
  std::array<bool, 2> succeeded{};
  const auto work = [&](std::size_t i) {
    succeeded[i] = encoders[i].generate_and_encode_pospace(batches[i].jobs).has_value();
  };
  {
    const std::jthread other(work, 1);
    work(0);
  }
  for (std::size_t i = 0; i < 2; ++i) {
    CHECK(succeeded[i]);
    for (std::size_t k = 0; k < 4; ++k) CHECK(batches[i].records[k].digests() == digests(vectors::cases[k].encoding));
  }
}
