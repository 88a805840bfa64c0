// What surrounds an interpreted kernel: seeds, streams, memory's lifetime, and refusals.

#include <cudaxx/testing/emulator.hpp>

#include "ptx/interpreted.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <set>

namespace {

namespace emulator = cudaxx::testing::emulator;
using Catch::Matchers::ContainsSubstring;

constexpr std::string_view launch_kernels = R"(.version 8.0
.target sm_90
.address_size 64
.entry take_tickets(.param .u64 x) {
  .reg .b32 %r<4>; .reg .b64 %x, %own;
  ld.param.u64 %x, [x];
  atom.add.u32 %r0, [%x], 1;
  mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, %ntid.x, %tid.x;
  mad.wide.u32 %own, %r1, 4, %x; st.u32 [%own+4], %r0;
}
.entry set_every_other(.param .u64 x) {
  .reg .b64 %x;
  ld.param.u64 %x, [x]; mad.wide.u32 %x, %tid.x, 8, %x; st.u32 [%x], 1;
}
.entry count(.param .u64 x) { .reg .b64 %x; ld.param.u64 %x, [x]; red.add.u32 [%x], 1; }
.entry wait_and_set(.param .u64 x) { .reg .b64 %x; ld.param.u64 %x, [x]; griddepcontrol.wait; st.u32 [%x], 1; }
.entry follow_index(.param .u64 x) {
  .reg .b32 %i; .reg .b64 %x;
  ld.param.u64 %x, [x]; ld.u32 %i, [%x+4]; and.b32 %i, %i, 1;
  mad.wide.u32 %x, %i, 4, %x; st.u32 [%x], 1;
}
.entry move_value(.param .u64 x) { .reg .b32 %v; .reg .b64 %x; ld.param.u64 %x, [x]; ld.u32 %v, [%x]; st.u32 [%x+4], %v; }
.func take_stack() { .reg .b32 %v;
  alloca.u32 %v, 16;
}
.entry uses_alloca() { call take_stack; }
.func dive() { call dive; }
.entry overflow() { call dive; }
.entry spin() { again: bra again; }
.entry read_early(.param .u64 x) { .reg .b32 %v; .reg .b64 %x; ld.param.u64 %x, [x]; ld.u32 %v, [%x]; griddepcontrol.wait; }
.func descend(.reg .b32 %left) { .local .b8 frame[120]; .reg .pred %p;
  setp.eq.u32 %p, %left, 0; @%p ret; sub.u32 %left, %left, 1; call descend, (%left);
}
.func large() { .local .b8 frame[100000]; }
.entry recurse(.param .u32 depth) { .reg .b32 %d; call large; ld.param.u32 %d, [depth]; call descend, (%d); }
)";

struct Launches : ptx_test::Interpreted {
  Launches() : Interpreted(launch_kernels) {}
};

}  // namespace

TEST_CASE_METHOD(Launches, "a run repeats for a seed, and other seeds order warps and blocks differently", "[ptx]") {
  const auto shape = GENERATE(cudaxx::LaunchConfig{.grid = {8}, .block = {32}}, cudaxx::LaunchConfig{.block = {256}});
  const auto tickets = [&](std::uint64_t seed) {
    REQUIRE_OK(emulator::set_schedule_seed(seed));
    auto x = upload(std::vector<int>(257));
    REQUIRE_OK(launch(stream, "take_tickets", shape, x));
    return REQUIRE_OK(x.to_vector());
  };
  CHECK(tickets(1) == tickets(1));
  CHECK(std::set{tickets(1), tickets(2), tickets(3)}.size() == 3);
}

TEST_CASE_METHOD(Launches, "streams race only on the bytes that a kernel touched", "[ptx]") {
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  auto x = upload(std::vector<int>(64));
  const bool kernel_is_first = GENERATE(true, false);
  const bool kernel_runs_first = GENERATE(true, false);
  const auto races_beside = [&](const auto& work) {
    if (!kernel_is_first) REQUIRE_OK(work());
    REQUIRE_OK(launch(stream, "set_every_other", {.block = {32}}, x));
    if (kernel_is_first) REQUIRE_OK(work());
    REQUIRE_OK((kernel_runs_first ? stream : other).synchronize());
    REQUIRE_OK(stream.context().synchronize());
    return emulator::take_races().size();
  };
  const auto from = [&](std::size_t offset) { return x.subspan(offset, 1).value(); };

  CHECK(races_beside([&] { return from(61).fill(other, 2); }) == 0);
  CHECK(races_beside([&] { return from(62).fill(other, 2); }) == 1);
  CHECK(races_beside([&] { return launch(other, "set_every_other", {.block = {31}}, from(1)); }) == 0);
  CHECK(races_beside([&] { return launch(other, "set_every_other", {.block = {31}}, from(2)); }) == 1);
  CHECK(races_beside([&] {
          return other.wait(stream).and_then([&] { return from(62).fill(other, 2); }).and_then([&] {
            return stream.wait(other);
          });
        }) == 0);
}

TEST_CASE_METHOD(Launches, "atomics of two streams do not race", "[ptx]") {
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  auto x = upload<int>({0});
  for (const auto& on : {stream, other}) REQUIRE_OK(launch(on, "count", {.block = {8}}, x));
  REQUIRE_OK(other.synchronize());
  CHECK_THAT(x, holds({16}));
}

TEST_CASE_METHOD(Launches, "memory may be freed behind a kernel, but not ahead of it", "[ptx]") {
  std::optional x = upload<int>({0});
  int* const address = x->data();
  REQUIRE_OK(launch(stream, "count", {}, address));
  x.reset();
  REQUIRE_OK(launch(stream, "set_every_other", {}, address));
  check_fault(Kind::out_of_bounds,
              "set_every_other: block (0, 0, 0), thread (0, 0, 0) at line 13 of the PTX writes 4 bytes");
}

TEST_CASE_METHOD(Launches, "a kernel cannot reach ordinary host memory", "[ptx]") {
  int on_host = 0;
  REQUIRE_OK(launch(stream, "count", {}, &on_host));
  check_fault(Kind::out_of_bounds, "not memory that a device can reach");
  CHECK(on_host == 0);
}

TEST_CASE_METHOD(Launches, "a graph runs its kernel at each launch", "[ptx]") {
  auto x = upload<int>({0});
  const auto graph =
      REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return launch(stream, "count", {.block = {5}}, x); }));
  for (int i = 0; i < 3; ++i) REQUIRE_OK(graph.launch(stream));
  CHECK_THAT(x, holds({15}));
  CHECK(emulator::thread_instruction_count() == std::uint64_t{3} * 5 * 3);
}

TEST_CASE_METHOD(Launches, "an unwritten value may be moved, but may not decide an address", "[ptx]") {
  auto x = REQUIRE_OK(cudaxx::DeviceBuffer<int>::allocate(stream, 2));
  REQUIRE_OK(x.subspan(1, 1)->fill(stream, -1));
  REQUIRE_OK(launch(stream, "follow_index", {}, x));
  REQUIRE_OK(launch(stream, "move_value", {}, x));
  REQUIRE_OK(stream.synchronize());
  CHECK(emulator::take_kernel_faults().empty());

  REQUIRE_OK(launch(stream, "follow_index", {}, x));
  check_fault(Kind::uninitialized, "at line 20 of the PTX decides an address");
}

TEST_CASE_METHOD(Launches, "an overlapped launch must wait before it touches memory", "[ptx]") {
  auto x = upload<int>({0});
  REQUIRE_OK(launch(stream, "wait_and_set", {.overlap_previous = true}, x));
  REQUIRE_OK(launch(stream, "count", {.overlap_previous = true}, x));
  check_fault(Kind::race, "before cudaGridDependencySynchronize()");
}

TEST_CASE_METHOD(Launches, "before it waits, an overlapped launch may read what the previous kernel leaves alone",
                 "[ptx]") {
  auto x = upload<int>({0, 0, 0});
  const auto faults_of = [&](const char* first, const char* second, std::size_t offset, bool host_waits = false) {
    REQUIRE_OK(launch(stream, first, {}, x));
    if (host_waits) REQUIRE_OK(stream.synchronize());
    REQUIRE_OK(launch(stream, second, {.overlap_previous = true}, x.subspan(offset, 1).value()));
    REQUIRE_OK(stream.synchronize());
    return emulator::take_kernel_faults().size();
  };
  CHECK(faults_of("set_every_other", "read_early", 1) == 0);
  CHECK(faults_of("set_every_other", "read_early", 0) == 1);
  CHECK(faults_of("set_every_other", "read_early", 0, true) == 0);
  CHECK(faults_of("read_early", "read_early", 0) == 0);
  CHECK(faults_of("read_early", "set_every_other", 0) == 1);
}

TEST_CASE_METHOD(Launches, "only recursion is held to the context's stack limit", "[ptx]") {
  REQUIRE_OK(launch(stream, "recurse", {}, 8));
  REQUIRE_OK(stream.synchronize());
  REQUIRE_OK(launch(stream, "recurse", {}, 9));
  check_fault(Kind::out_of_bounds, "overflows its stack of 1024 bytes, 10 calls deep");
}

TEST_CASE_METHOD(Launches, "a mistake that many launches make is listed once", "[ptx]") {
  for (int i = 0; i < 3; ++i) {
    auto x = REQUIRE_OK(cudaxx::DeviceBuffer<int>::allocate(stream, 2));
    REQUIRE_OK(launch(stream, "set_every_other", {}, x));
    REQUIRE_OK(launch(stream, "count", {.overlap_previous = true}, x));
  }
  check_fault(Kind::race, "kernel count");
}

TEST_CASE_METHOD(Launches, "a stream race names its kernels", "[ptx]") {
  const auto other = REQUIRE_OK(cudaxx::Stream::create(device));
  auto x = upload<int>({0});
  REQUIRE_OK(launch(stream, "set_every_other", {}, x));
  REQUIRE_OK(launch(other, "read_early", {}, x));
  REQUIRE_OK(stream.context().synchronize());
  const auto races = emulator::take_races();
  REQUIRE(races.size() == 1);
  CHECK_THAT(races[0].description,
             ContainsSubstring("of set_every_other writes") && ContainsSubstring("of read_early reads"));
}

TEST_CASE_METHOD(Launches, "endless recursion overflows the stack", "[ptx]") {
  REQUIRE_OK(launch(stream, "overflow", {}));
  check_fault(Kind::out_of_bounds, "overflows its stack");
}

TEST_CASE_METHOD(Launches, "an endless loop spends the default budget", "[ptx][slow]") {
  CHECK_THAT(emulator::set_step_budget(0), is_refused("budget of 0"));
  REQUIRE_OK(launch(stream, "spin", {.grid = {1000}, .block = {1024}}));
  check_fault(Kind::deadlock, "no thread has ended in 400000000 steps");
}

TEST_CASE_METHOD(Launches, "a kernel with an instruction that the emulator lacks is refused, unless it has a stand-in",
                 "[ptx]") {
  CHECK_THAT(launch(stream, "uses_alloca", {}), fails_with(Errc::not_supported, "alloca.u32, at line 24 of the PTX"));
  auto x = upload<int>({0});
  REQUIRE_OK(launch(stream, "count", {}, x));
  REQUIRE_OK(emulator::register_kernel("count", [](const emulator::Launch&, std::span<int> own) { own[0] += 10; }));
  REQUIRE_OK(emulator::register_kernel("uses_alloca", [](const emulator::Launch&) {}));
  REQUIRE_OK(launch(stream, "count", {}, x));
  CHECK_OK(launch(stream, "uses_alloca", {}));
  CHECK_THAT(x, holds({11}));
}

TEST_CASE_METHOD(Launches, "a bare fatbin's launch says how to do better", "[ptx]") {
  constexpr std::array<unsigned, 4> fatbin{0xba55ed50, 0x00100001, 0, 0};
  code = REQUIRE_OK(cudaxx::Module::load(stream.context(), std::as_bytes(std::span(fatbin))));
  CHECK_THAT(launch(stream, "any", {}), fails_with(Errc::not_supported, "NVRTC or cudaxx-embed"));
}

TEST_CASE_METHOD(Launches, "a leak check reports a kernel's fault", "[ptx]") {
  auto x = upload<int>({0});
  auto check = REQUIRE_OK(cudaxx::testing::LeakCheck::begin());
  REQUIRE_OK(launch(stream, "set_every_other", {}, x));
  REQUIRE_OK(launch(stream, "count", {.overlap_previous = true}, x));
  const auto problems = std::move(check).finish();
  REQUIRE(problems.size() == 1);
  CHECK_THAT(problems[0], ContainsSubstring("kernel count"));
}
