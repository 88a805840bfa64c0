// What the interpreter gives a launcher: the fields of its reports, and the counts of lines.

#include "emulator/ptx/names.hpp"
#include "emulator/ptx/parser/parser.hpp"
#include "emulator/ptx/scheduler/run.hpp"
#include "emulator/ptx/sources.hpp"

#include <catch2/catch_test_macros.hpp>

namespace {

namespace ptx = cudaxx::emulator::ptx;

// Thread t of `loops` makes t trips. Each calls a function of the user's, and a header's that has a loop of its own.
constexpr std::string_view kernels_with_lines = R"(.version 8.0
.target sm_80
.address_size 64
.file 1 "/project/a.cu"
.file 2 "/opt/toolkit/targets/x86_64-linux/include/cccl/cub/b.cuh"
.func callee() { .loc 1 2 1
  ret; }
.entry loops() { .reg .b32 %i, %j; .reg .pred %p;
  .loc 1 10 1
  mov.u32 %i, %tid.x;
  .loc 1 11 1
  setp.eq.u32 %p, %i, 0;
  .loc 1 10 9
  @%p bra done;
again:
  .loc 2 70 1, function_name f, inlined_at 1 12 3
  mov.u32 %j, 5;
inner:
  .loc 2 71 1, function_name f, inlined_at 1 12 3
  sub.u32 %j, %j, 1; setp.ne.u32 %p, %j, 0; @%p bra inner;
  .loc 1 13 1
  call callee; sub.u32 %i, %i, 1; setp.ne.u32 %p, %i, 0; @%p bra again;
  bra done;
  .loc 1 14 1
  trap;
done:
  .loc 1 0 1
  mov.u32 %i, 0;
  .loc 1 15 1
  ret;
}
.entry faults() { .reg .b32 %v;
  .loc 1 20 1
  mov.u32 %v, 0;
  .loc 1 21 1
  ld.u32 %v, [8]; add.u32 %v, %v, 1;
  .loc 1 22 1
  ret;
}
.entry lacks() { .reg .b32 %v;
  .loc 1 30 1
  movmatrix.sync.aligned.m8n8.trans.b16 %v, %v;
}
.entry _Z5racesv() { .shared .u32 _ZZ5racesvE4tile;
  .loc 2 80 1, function_name f, inlined_at 1 40 3
  st.shared.u32 [_ZZ5racesvE4tile], %tid.x;
  .loc 2 81 1, function_name f, inlined_at 1 40 3
  st.shared.u32 [_ZZ5racesvE4tile], %tid.x;
}
.entry of_library() { .shared .u32 scratch[2]; .reg .b32 %v; .reg .pred %p;
  .loc 2 90 1
  st.shared.u32 [scratch], %tid.x; ld.shared.u32 %v, [scratch+4]; setp.eq.u32 %p, %v, 0; @%p ret;
}
)";

struct NoMemory : ptx::DeviceMemory {
  std::optional<ptx::Segment> find(ptx::Address /*address*/) override { return {}; }
  std::string explain(ptx::Address /*address*/) override { return "which is nowhere"; }
  void prepare(const ptx::Segment& /*segment*/, std::size_t /*offset*/, std::size_t /*size*/) override {}
};

struct Outcomes {
  [[nodiscard]] ptx::Outcome run(const char* kernel, unsigned threads, std::uint64_t seed = 0) const {
    NoMemory memory;
    ptx::Launch launch{program, program.kernels.at(kernel), {2, 1, 1}, {threads, 1, 1}, 0, {}, false, seed, 1'000'000};
    launch.line_map = &map;
    return ptx::run(launch, memory);
  }

  ptx::Program program = ptx::parse(kernels_with_lines, {80, 9, {}});
  ptx::LineMap map{program};
};

}  // namespace

TEST_CASE_METHOD(Outcomes, "every line of the user's that has code starts at 0, and no header's", "[ptx]") {
  ptx::LineCounts expected;
  for (const unsigned line : {2U, 10U, 11U, 12U, 13U, 14U, 15U, 20U, 21U, 22U, 30U, 40U})
    expected["/project/a.cu"][line] = 0;
  CHECK(map.blank_counts(program) == expected);
}

TEST_CASE_METHOD(Outcomes, "a line counts once for each time that a thread enters it", "[ptx]") {
  constexpr std::uint64_t threads = 80;
  constexpr std::uint64_t trips = std::uint64_t{39} * 40;
  CHECK(run("loops", 40).lines ==
        ptx::LineCounts{
            {"/project/a.cu", {{2, trips}, {10, threads}, {11, threads}, {12, trips}, {13, trips}, {15, threads}}}});
}

TEST_CASE_METHOD(Outcomes, "a launch that faults counts its lines up to the fault", "[ptx]") {
  CHECK(run("faults", 3).lines == ptx::LineCounts{{"/project/a.cu", {{20, 3}, {21, 3}}}});
}

TEST_CASE_METHOD(Outcomes, "a mistake is one report, at the user's line, with a key that no seed changes", "[ptx]") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const auto reports = run("_Z5racesv", 64, seed).reports;
    REQUIRE(reports.size() == 1);
    CHECK(reports[0].key == "races /project/a.cu:40 /project/a.cu:40");
    CHECK(reports[0].kernel == "races");
    CHECK(reports[0].file == "/project/a.cu");
    CHECK(reports[0].line == 40);
    CHECK(reports[0].description.find(" at /project/a.cu:40 (inside cub/b.cuh:80)") != std::string::npos);
    CHECK(reports[0].description.find("(byte 0 of tile)") != std::string::npos);
  }
}

TEST_CASE_METHOD(Outcomes, "a library's kernel is not reported for what it does in its own shared memory", "[ptx]") {
  CHECK(run("of_library", 64).reports.empty());
  program.files.at(2).is_library = false;
  CHECK(run("of_library", 64).reports.size() == 2);
}

TEST_CASE("names are demangled and short", "[ptx]") {
  CHECK(ptx::readable_name("plain") == "plain");
  CHECK(ptx::readable_name("_Z") == "_Z");
  CHECK(ptx::readable_name("_ZN2ns5scaleIfEEvPT_") == "ns::scale<float>");
  CHECK(ptx::readable_name("_ZN12_GLOBAL__N_14fillEPi") == "fill");
  CHECK(ptx::readable_name("_ZZN2ns5scaleIfEEvPT_E4tile_0") == "tile");
  const std::string start = "_ZN3cub16CUB_300001_SM_806detail4sortI";
  CHECK(ptx::readable_name(start + std::string(30, 'i') + "EEvv") == "cub::detail::sort");
  CHECK(ptx::readable_name(start + std::string(5000, 'i') + "EEvv") == "cub::detail::sort");
}

TEST_CASE("a project's own headers are not taken for the toolkit's", "[ptx]") {
  CHECK(ptx::is_library_header("/usr/local/cuda-12.4/bin/../include/cuda_fp16.hpp"));
  CHECK(ptx::is_library_header("/usr/include/c++/12/cmath"));
  CHECK(ptx::is_library_header("/project/build/_deps/cccl-src/cub/cub/block/block_scan.cuh"));
  CHECK_FALSE(ptx::is_library_header("/project/cuda/include/kernels.cuh"));
  CHECK_FALSE(ptx::is_library_header("/project/include/cuda/kernels.cuh"));
}
