// The mistakes of idioms.cu are reported and its correct kernels are not, whatever the seed.

#include "debug_idioms_image.hpp"
#include "idioms_image.hpp"
#include "ptx/interpreted.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace {

namespace emulator = cudaxx::testing::emulator;
using Catch::Matchers::ContainsSubstring;

struct Idiom {
  std::string name;
  unsigned blocks;
  unsigned threads;
  int answer;
  std::string says{};  ///< Of its twin with a mistake, if it has one.
};

const std::vector<Idiom> idioms{
    {"volatile_reduction", 1, 128, 128, "of sums), and races"},
    {"volatile_counter", 4, 64, 256, "and volatile does not"},
    {"volatile_message", 2, 1, 7, "byte 4 of a global allocation"},
    {"volatile_data_under_a_lock", 4, 1, 4, "byte 400 of a global allocation"},
    {"volatile_store_among_atomics", 4, 1, 3, "byte 0 of a global allocation"},
    {"first_to_find", 1, 64, 64},
    {"flag_passed_to_the_block", 4, 64, 256},
    {"volatile_as_an_atomic_load", 1, 64, 64},
    {"compaction_in_place", 20, 32, 20, "no barrier or fence"},
    {"reduction_of_two_warps", 1, 128, 127 * 64},
    {"news_by_shuffle", 2, 32, 7, "byte 4 of a global allocation"},
    {"two_guesses", 3, 64, 192},
    {"test_before_a_maximum", 3, 64, 191},
    {"ticket", 1, 64, 64, "atomically updates"},
    {"ldg_of_own_store", 1, 32, 5, "by __ldg"},
    {"store_to_a_constant", 1, 1, 4, "in the __constant__ variable weights"},
    {"busy_wait", 2, 256, 512},
    {"barrier_of_all_blocks", 8, 1, 8},
    {"barrier_that_some_skip", 1, 128, 39},
};

/// Gives `x[0]`.
Result<int> run_idiom(const Gpu& gpu, bool is_debug, const std::string& name, unsigned blocks, unsigned threads) {
  const auto code =
      CUDAXX_TRY(cudaxx::Module::load(gpu.stream.context(), is_debug ? debug_idioms_image() : idioms_image()));
  auto x = gpu.upload(std::vector<int>(512));
  CUDAXX_TRY(cudaxx::launch(gpu.stream, CUDAXX_TRY(code.kernel(name)), {.grid = {blocks}, .block = {threads}}, x));
  return CUDAXX_TRY(x.to_vector()).front();
}

}  // namespace

TEST_CASE("each correct idiom is right, and draws no report", "[ptx]") {
  const bool is_debug = GENERATE(false, true);
  for (const Idiom& idiom : idioms) {
    for (std::uint64_t seed = 0; seed < (emulator::active() ? 4 : 1); ++seed) {
      CAPTURE(idiom.name, seed, is_debug);
      const Gpu gpu;
      if (emulator::active()) REQUIRE_OK(emulator::set_schedule_seed(seed));
      const std::string name = idiom.name + (idiom.says.empty() ? "" : "_fixed");
      CHECK(REQUIRE_OK(run_idiom(gpu, is_debug, name, idiom.blocks, idiom.threads)) == idiom.answer);
    }
  }
}

TEST_CASE("each idiom's mistake is reported", "[ptx]") {
  skip_unless_emulator();
  for (const Idiom& idiom : idioms) {
    for (std::uint64_t seed = 0; seed < (idiom.says.empty() ? 0 : 4); ++seed) {
      CAPTURE(idiom.name, seed);
      const Gpu gpu;
      REQUIRE_OK(emulator::set_schedule_seed(seed));
      const auto result = run_idiom(gpu, false, idiom.name + "_bug", idiom.blocks, idiom.threads);
      const auto faults = emulator::take_kernel_faults();
      CAPTURE(faults);
      REQUIRE(faults.size() == 1);
      CHECK_THAT(faults[0].description, ContainsSubstring(idiom.says));
      CHECK(result.has_value() == (faults[0].kind == emulator::KernelFault::Kind::race));
    }
  }
}

TEST_CASE("a barrier of all blocks ends only if the device holds them all at once", "[ptx]") {
  skip_unless_emulator();
  const Gpu gpu;
  REQUIRE_OK(emulator::set_step_budget(2'000'000));
  CHECK(REQUIRE_OK(run_idiom(gpu, false, "barrier_of_all_blocks", 256, 1)) == 256);

  CHECK_THAT(run_idiom(gpu, false, "barrier_of_all_blocks", 257, 1), fails_with(Errc::context_lost));
  const auto faults = emulator::take_kernel_faults();
  REQUIRE(faults.size() == 1);
  CHECK(faults[0].kind == emulator::KernelFault::Kind::deadlock);
  CHECK_THAT(faults[0].description, ContainsSubstring("holds only 256 of its 257 blocks"));
}

TEST_CASE("a fault in a header is reported at the user's line, under a readable name", "[ptx]") {
  skip_unless_emulator();
  const Gpu gpu;
  CHECK_THAT(run_idiom(gpu, GENERATE(false, true), "_ZN6shapes17fault_in_a_headerIfLi512EEEvPi", 1, 1),
             fails_with(Errc::context_lost));
  const auto faults = emulator::take_kernel_faults();
  REQUIRE(faults.size() == 1);
  CHECK_THAT(faults[0].description, ContainsSubstring("kernel shapes::fault_in_a_header<float, 512>: ") &&
                                        ContainsSubstring("idioms.cu:1000 (inside cuda/") &&
                                        !ContainsSubstring("called from"));
}
