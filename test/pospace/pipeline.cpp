// The host's side of the GPU path, on the emulator. Stand-ins for the kernels carry the seed and the record through
// every buffer that the real ones use, so that a missing wait or a mixed-up lane changes the output.
#include "pospace/pipeline.hpp"

#include <cudaxx/testing/emulator.hpp>

#include "support.hpp"

using namespace pospace_test;
using namespace pospace::detail;
namespace emulator = cudaxx::testing::emulator;
using emulator::Launch;

namespace {

/// A header with no code after it: enough for the emulator.
constexpr std::array<std::uint32_t, 4> empty_fatbin{0xba55ed50, 0x00100001, 0, 0};
constexpr Word overflowing_seed = 99;

Counters& counters(const Launch& launch, const Workspace& work) { return launch.memory(work.counters).front(); }

void register_stand_ins() {
  REQUIRE_OK(emulator::register_kernel("pospace_table_1", [](const Launch& launch, Workspace work, Key key) {
    counters(launch, work).candidates[0] += key[0];
  }));
  for (int table = 2; table <= last_table; ++table) {
    REQUIRE_OK(emulator::register_kernel("pospace_table_" + std::to_string(table), [](const Launch&, Workspace) {}));
  }
  REQUIRE_OK(emulator::register_kernel("pospace_parity_1",
                                       [](const Launch&, std::span<const Chunk> chunks, std::span<Scalar> parity,
                                          std::span<const Twiddles>) { parity[0].limbs[0] = chunks[0].words[1]; }));
  for (const char* name : {"pospace_parity_2", "pospace_parity_3"}) {
    REQUIRE_OK(emulator::register_kernel(name, [](const Launch&, std::span<Scalar>, std::span<const Twiddles>) {}));
  }
  REQUIRE_OK(
      emulator::register_kernel("pospace_encode", [](const Launch& launch, Workspace work, std::span<const Chunk>,
                                                     std::span<const Scalar> parity, std::span<Output> output) {
        const Word seed = counters(launch, work).candidates[0];
        std::memset(&output[0], 0, sizeof(Output));
        output[0].chunks[0].words = {seed, static_cast<Word>(parity[0].limbs[0])};
        output[0].overflow = seed == overflowing_seed ? Overflow::group_entries : Overflow::none;
      }));
}

/// Job i has 10 + i in its seed and 20 + i in its record.
struct StandInBatch {
  std::vector<Record> records = std::vector<Record>(3);
  std::vector<pospace::Job> jobs;
  std::size_t done = 0;

  StandInBatch() {
    for (std::uint8_t i = 0; i < records.size(); ++i) {
      records[i].bytes[4] = 20 + i;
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
  register_stand_ins();
  {
    auto pipeline = Pipeline::create({}, std::as_bytes(std::span(empty_fatbin))).value();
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
      const bool succeeded = batch.run(pipeline).has_value();
      CHECK(succeeded == (batch.done == batch.jobs.size()));
      CHECK(emulator::take_failed_calls().size() == 1);
    }
    REQUIRE_OK(StandInBatch().run(pipeline));
    CHECK(emulator::take_races().empty());
  }
  REQUIRE_OK(emulator::reset());
}
