// The host's side of the GPU path, on the emulator.
#include "stand_ins.hpp"
#include "support.hpp"

using namespace pospace_test;
using namespace pospace::detail;
namespace emulator = cudaxx::testing::emulator;

namespace {

/// Job i has 10 + i in its seed and 20 + i in its record.
struct StandInBatch {
  std::vector<Record> records = std::vector<Record>(3);
  std::vector<pospace::Job> jobs;
  std::size_t done = 0;

  StandInBatch() {
    for (std::size_t i = 0; i < records.size(); ++i) {
      records[i].bytes[4] = static_cast<std::uint8_t>(20 + i);
      jobs.push_back({{static_cast<std::uint8_t>(10 + i)}, records[i].bytes, records[i].used});
    }
  }

  /// Runs the jobs, and checks that those reported are written and the rest untouched.
  Result<void> run(Pipeline& pipeline) {
    auto result = pipeline.run(jobs, [&](std::size_t count) { CHECK(count == ++done); });
    for (std::size_t i = 0; i < records.size(); ++i) {
      CAPTURE(i, done);
      CHECK(records[i].bytes[0] == (i < done ? 10 + i : 0));
      CHECK(records[i].bytes[4] == 20 + i);
      CHECK(records[i].used.back() == (i >= done));
    }
    return result;
  }
};

}  // namespace

TEST_CASE("a batch keeps its records apart, and survives any failure", "[pospace]") {
  skip_unless_emulator();
  {
    auto pipeline = REQUIRE_OK(stand_in_pipeline({}));
    const auto calls_before = emulator::call_count();
    REQUIRE_OK(StandInBatch().run(pipeline));
    const auto calls = emulator::call_count() - calls_before;

    StandInBatch invalid;
    invalid.records[2].set_chunk(9, from_hex(vectors::modulus));
    check_failure(invalid.run(pipeline), Errc::invalid_argument, "job 2: chunk 9 is not below the field's modulus");
    CHECK(invalid.done == 2);

    StandInBatch overflowing;
    overflowing.jobs[1].seed[0] = overflowing_seed;
    check_failure(overflowing.run(pipeline), Errc::not_supported,
                  "job 1: this seed has more than 512 entries in a group, too many for the GPU's tables; "
                  "use encode_on_host");
    CHECK(overflowing.done == 1);

    for (std::uint64_t n = 1; n <= calls; ++n) {
      CAPTURE(n);
      StandInBatch batch;
      REQUIRE_OK(emulator::fail_nth_call(n));
      CHECK_FALSE(batch.run(pipeline).has_value());
      CHECK(batch.done < batch.jobs.size());
      CHECK(emulator::take_failed_calls().size() == 1);
    }
    REQUIRE_OK(StandInBatch().run(pipeline));
    CHECK(emulator::take_races().empty());
  }
  REQUIRE_OK(emulator::reset());
}
