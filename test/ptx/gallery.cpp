// Each bug of gallery.cu and tile_gallery.cu is caught, and its corrected twin is clean.

#include <cudaxx/testing/emulator.hpp>

#include "gallery_image.hpp"
#include "ptx/differential.hpp"
#include "tile_gallery_image.hpp"

#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace {

namespace emulator = cudaxx::testing::emulator;
using Catch::Matchers::ContainsSubstring;
using enum emulator::KernelFault::Kind;

struct Bug {
  std::string name;
  emulator::KernelFault::Kind kind;
  unsigned blocks;
  unsigned threads;
  int n;
  int answer;
  std::string says;
  bool may_hang = kind == deadlock;
};

const std::vector<Bug> classic_bugs{
    {"no_bounds_check", out_of_bounds, 2, 64, 100, 1, "of an allocation, which has 400 bytes"},
    {"stencil_reads_before_the_start", out_of_bounds, 2, 64, 128, 1, "at byte -4 of an allocation"},
    {"shared_array_too_short", out_of_bounds, 1, 64, 64, 3, "thread (63, 0, 0)"},
    {"dynamic_shared_counted_in_elements", out_of_bounds, 1, 64, 64, 1, "dynamic shared memory, which has 64 bytes"},
    {"local_array_overflow", out_of_bounds, 1, 32, 32, 4, "local variables"},
    {"misaligned_vector_load", misaligned, 1, 32, 32, 4, "not a multiple of 16"},
    {"reduction_without_a_barrier", race, 1, 128, 128, 128, "sums"},
    {"tile_overwritten_too_early", race, 1, 64, 256, 256, "tile"},
    {"warp_assumed_in_step", race, 1, 32, 32, 32, "sums"},
    {"histogram_without_atomics", race, 4, 64, 256, 256, "byte 0 of a global allocation"},
    {"stencil_in_place", race, 4, 64, 256, 2, "a global allocation"},
    {"barrier_taken_for_the_whole_grid", race, 4, 64, 256, 2, "block (3, 0, 0), thread (63, 0, 0)"},
    {"flag_without_a_fence", race, 16, 32, 32, 32, "no barrier or fence"},
    {"fence_of_too_small_a_scope", race, 16, 32, 32, 32, "no barrier or fence"},
    {"lock_released_without_a_fence", race, 3, 64, 32, 192, "no barrier or fence"},
    {"copy_not_awaited", race, 1, 32, 32, 1, "has not waited for the copy"},
    {"shared_counter_not_cleared", uninitialized, 1, 32, 32, 1024, "decides a branch"},
    {"shuffle_from_a_lane_that_left", uninitialized, 1, 32, 32, 20, "decides a branch"},
    {"barriers_in_two_branches", deadlock, 1, 32, 32, 1, "waits at another"},
    {"shuffle_in_one_branch", deadlock, 1, 32, 32, 2, "waits for threads that never come"},
    {"flag_that_nobody_sets", deadlock, 20, 32, 640, 1, "set_step_budget"},
    {"loop_that_steps_over_its_end", deadlock, 1, 1, 32, 17, "seems to loop for ever"},
    {"broken_assertion", trap, 1, 32, 32, 1, "fails the assertion `in[threadIdx.x] == (bug ? 0 : 1)`"},
};

/// A launch of two blocks is one cluster.
const std::vector<Bug> tile_bugs{
    {"tile_read_before_its_barrier", race, 1, 32, 1024, 1, "writes there asynchronously; no wait for that"},
    {"parity_that_does_not_flip", race, 1, 32, 1024, 2, "with the right parity", true},
    {"stage_freed_before_it_is_read", race, 1, 64, 1024, 2, "asynchronously"},
    {"too_many_bytes_expected", deadlock, 1, 32, 1024, 1, "lacks 0 arrivals and 1024 bytes in its phase of parity 0"},
    {"bytes_counted_in_elements", trap, 1, 32, 1024, 1, "expects 256 bytes in this phase, but copies bring 1024", true},
    {"tile_without_alignas", misaligned, 1, 32, 1024, 1, "8 bytes past a multiple of 128"},
    {"box_at_an_odd_column", misaligned, 1, 32, 1024, 1, "starts at byte 4 of its tensor's lines"},
    {"box_larger_than_its_tile", out_of_bounds, 1, 32, 1024, 1, "values, which has 512 bytes"},
    {"box_stored_above_its_tensor", out_of_bounds, 1, 32, 1024, 1, "negative coordinate"},
    {"store_without_a_proxy_fence", race, 1, 32, 1024, 1, "no fence.proxy.async"},
    {"tile_refilled_during_its_store", race, 1, 32, 1024, 1, "reads there asynchronously"},
    {"accumulators_read_before_their_wait", race, 1, 128, 1024, 16, "reads an accumulator of the wgmma"},
    {"tile_refilled_during_its_wgmma", race, 1, 128, 1024, 16, "reads there asynchronously"},
    {"wgmma_without_a_proxy_fence", race, 1, 128, 1024, 16, "no fence.proxy.async"},
    {"warpgroup_that_starts_at_warp_one", trap, 1, 256, 1024, 16, "needs its whole warpgroup", true},
    {"mma_behind_a_bounds_check", trap, 1, 32, 1024, 16, "needs its whole warp, but lane 20 has exited"},
    {"ldmatrix_rows_padded_by_one", misaligned, 1, 32, 1024, 2, "not a multiple of 16"},
    {"neighbour_written_before_it_starts", race, 2, 32, 1024, 1, "may not have started"},
    {"block_barrier_taken_for_the_cluster", race, 2, 32, 1024, 1, "no barrier or fence"},
    {"neighbour_read_after_it_exits", out_of_bounds, 2, 32, 1024, 1, "that block has exited"},
};

Result<void> launch_with_maps(const Gpu& gpu, const Bug& bug, const std::string& name, cudaxx::DeviceBuffer<int>& in,
                              cudaxx::DeviceBuffer<int>& out) {
  ptx_test::require_hopper(gpu);
  const auto code = CUDAXX_TRY(cudaxx::Module::load(gpu.stream.context(), tile_gallery_image()));
  const auto map_of = [&](cudaxx::DeviceBuffer<int>& memory) {
    const auto matrix = REQUIRE_OK(cublas::as_matrix(memory, bug.n / 32, 32, cublas::Layout::row_major));
    return REQUIRE_OK(cublas::TiledTensorMap::create(gpu.stream.context(), matrix, {8, 32}));
  };
  const cudaxx::LaunchConfig shape{.grid = {bug.blocks}, .block = {bug.threads}, .cluster = {bug.blocks}};
  return cudaxx::launch(gpu.stream, CUDAXX_TRY(code.kernel(name)), shape, in, out, bug.n, map_of(in), map_of(out));
}

Result<void> launch_plainly(const Gpu& gpu, const Bug& bug, const std::string& name, cudaxx::DeviceBuffer<int>& in,
                            cudaxx::DeviceBuffer<int>& out) {
  const auto code = CUDAXX_TRY(cudaxx::Module::load(gpu.stream.context(), gallery_image()));
  const cudaxx::LaunchConfig shape{.grid = {bug.blocks}, .block = {bug.threads}, .shared_memory = 64};
  return cudaxx::launch(gpu.stream, CUDAXX_TRY(code.kernel(name)), shape, in, out, bug.n);
}

struct Gallery {
  const std::vector<Bug>* bugs;
  decltype(&launch_plainly) launch;
};

const std::vector<Gallery> galleries{{&classic_bugs, launch_plainly}, {&tile_bugs, launch_with_maps}};

/// Gives `out[0]`.
Result<int> run_kernel(const Gpu& gpu, const Gallery& gallery, const Bug& bug, const std::string& variant) {
  auto in = gpu.upload(std::vector(static_cast<std::size_t>(bug.n), 1));
  auto out = gpu.upload(std::vector(static_cast<std::size_t>(bug.n), 0));
  CUDAXX_TRY(gallery.launch(gpu, bug, bug.name + variant, in, out));
  return CUDAXX_TRY(out.to_vector()).front();
}

}  // namespace

TEST_CASE("each bug of the gallery is caught, whatever the seed", "[ptx]") {
  skip_unless_emulator();
  const Gallery gallery = GENERATE(from_range(galleries));
  for (const Bug& bug : *gallery.bugs) {
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      CAPTURE(bug.name, seed);
      const Gpu gpu;
      REQUIRE_OK(emulator::set_schedule_seed(seed));
      REQUIRE_OK(emulator::set_step_budget(1'000'000));

      const auto result = run_kernel(gpu, gallery, bug, "_bug");

      const auto faults = emulator::take_kernel_faults();
      const auto found = std::ranges::find(faults, bug.kind, &emulator::KernelFault::kind);
      CAPTURE(faults);
      REQUIRE(found != faults.end());
      CHECK_THAT(found->description, ContainsSubstring(bug.says) && ContainsSubstring("kernel " + bug.name) &&
                                         ContainsSubstring("gallery.cu:"));
      if (bug.kind == race || bug.kind == uninitialized) {
        CHECK_OK(result);
      } else {
        CHECK_THAT(result, fails_with(Errc::context_lost));
      }
    }
  }
}

TEST_CASE("each corrected twin is right, and draws no report", "[ptx]") {
  const Gallery gallery = GENERATE(from_range(galleries));
  for (const Bug& bug : *gallery.bugs) {
    for (std::uint64_t seed = 0; seed < (emulator::active() ? 3 : 1); ++seed) {
      CAPTURE(bug.name, seed);
      const Gpu gpu;
      if (emulator::active()) REQUIRE_OK(emulator::set_schedule_seed(seed));
      CHECK(REQUIRE_OK(run_kernel(gpu, gallery, bug, "_fixed")) == bug.answer);
    }
  }
}

// For sanitize_gallery.py, which picks one section. Bugs that could hang a GPU are left out.
TEST_CASE("a bug on a GPU", "[.]") {
  skip_on_emulator();
  for (const Gallery& gallery : galleries) {
    for (const Bug& bug : *gallery.bugs) {
      DYNAMIC_SECTION(bug.name) {
        if (bug.may_hang) SKIP("it might never end");
        const Gpu gpu;
        const auto result = run_kernel(gpu, gallery, bug, "_bug");
        if (!result) CHECK_THAT(result, fails_with(Errc::context_lost));
      }
    }
  }
}
