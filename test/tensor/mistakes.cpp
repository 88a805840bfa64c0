// Mistakes that the gallery leaves out, their near misses, and the forms that the emulator refuses by name.

#include "ptx/differential.hpp"
#include "ptx/interpreted.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace ptx_test {
namespace {

using Kind = emulator::KernelFault::Kind;

/// A few instructions, in a cluster of two blocks of a warpgroup each. `full` has expected one arrival since the
/// cluster met, `%rank` is the block's, and `%other` and `%other_full` are the other block's `tile` and `full`.
std::string module_around(const std::string& body) {
  const std::string text = R"(.version 8.7
.target sm_90a
.address_size 64
.entry snippet(.param .u64 memory, .param .align 64 .b8 map[128]) {
  .shared .align 1024 .b8 tile[4096];
  .shared .align 8 .b8 full[8];
  .reg .pred %p, %leader, %first; .reg .b32 %r<16>, %rank, %other, %other_full; .reg .b64 %x, %global;
  ld.param.u64 %global, [memory]; mov.u32 %rank, %cluster_ctarank; xor.b32 %r0, %rank, 1;
  setp.eq.u32 %leader, %tid.x, 0; setp.eq.and.u32 %first, %rank, 0, %leader;
  mapa.shared::cluster.u32 %other, tile, %r0; mapa.shared::cluster.u32 %other_full, full, %r0;
  @%leader mbarrier.init.shared.b64 [full], 1;
  MEET BODY
})";
  std::string whole = replaced(text, "BODY", body);
  for (const auto& [name, meaning] : std::initializer_list<std::pair<std::string, std::string>>{
           {"MEET", "barrier.cluster.arrive; barrier.cluster.wait;"},
           {"WAIT", "{ again: mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra again; }"},
           {"EXPECT", "mbarrier.arrive.expect_tx.shared.b64 _, [full],"},
           {"LOAD", "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"},
           {"STORE", "cp.async.bulk.global.shared::cta.bulk_group"},
           {"PRODUCT",
            "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r4, %r5, %r6, %r7}, %x, %x, 0, 1, 1, 0, 0;"},
           {"DESCRIBE", "bfe.u32 %r1, tile, 4, 14; cvt.u64.u32 %x, %r1;"}}) {
    whole = replaced(whole, name, meaning);
  }
  return whole;
}

struct Snippet : Interpreted {
  explicit Snippet(const std::string& body) : Interpreted(module_around(body)) {}

  Result<void> start(std::uint64_t seed = 0, bool overlaps = false) {
    struct alignas(64) Zeros {
      std::array<char, 128> bytes;
    };
    REQUIRE_OK(emulator::set_schedule_seed(seed));
    REQUIRE_OK(emulator::set_step_budget(1'000'000));
    return launch(stream, "snippet", {.grid = {2}, .block = {128}, .overlap_previous = overlaps, .cluster = {2}},
                  memory, Zeros{});
  }

  cudaxx::DeviceBuffer<int> memory = upload(std::vector<int>(256));
};

struct Mistake {
  std::string body;
  Kind kind;
  std::string says;
};

const std::vector<Mistake> mistakes{
    {"@%first LOAD [tile], [%global], 24, [full];", Kind::misaligned, "24 bytes in bulk"},
    {"@%first LOAD [tile], [%global+8], 16, [full];", Kind::misaligned, "not a multiple of 16"},
    {"@%first LOAD [tile], [%global+16], 1024, [full];", Kind::out_of_bounds, "at byte 1024 of an allocation"},
    {"@%first LOAD [%other], [%global], 16, [full];", Kind::trap, "an mbarrier of another"},
    {"@%first LOAD [tile], [%global], 16, [tile+64];", Kind::trap, "is not initialised (byte 64 of tile)"},
    {"{ .reg .b16 mask; mov.b16 mask, 5; @%first LOAD.multicast::cluster [tile], [%global], 16, [full], mask; }",
     Kind::out_of_bounds, "no shared variable of any block of its cluster"},
    {"@%first LOAD [tile], [%global], 16, [full]; @%first mbarrier.arrive.shared.b64 _, [full];", Kind::trap,
     "expects 0 bytes in this phase, but copies bring 16"},
    {"@%first EXPECT 16; @%first EXPECT 16;", Kind::trap, "a phase that nothing has yet waited for"},
    {"@%first mbarrier.arrive.shared.b64 _, [full], 2;", Kind::trap, "expects 1 more arrivals, and not 2"},
    {"@%first EXPECT 1048576;", Kind::trap, "cannot count 1048576 bytes"},
    {"@%first mbarrier.init.shared.b64 [tile], 0;", Kind::trap, "cannot expect 0 arrivals"},
    {"WAIT", Kind::deadlock, "The mbarrier at byte 0 of full lacks 1 arrivals and 0 bytes in its phase of parity 0"},
    {"@%first STORE [%global], [tile], 16; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
     "@%first ld.global.u32 %r1, [%global];",
     Kind::race, "writes there asynchronously"},
    {"@%first STORE [%global], [tile], 16; cp.async.bulk.wait_group 0; @%first st.shared.u32 [tile], 1;", Kind::race,
     "reads there asynchronously"},
    {"fence.proxy.async; @%first st.global.u32 [%global], 1; @%first LOAD [tile], [%global], 16, [full];", Kind::race,
     "no fence.proxy.async"},
    {"setp.eq.u32 %p, %tid.x, 32; @%p st.shared.u32 [tile], 1; @%leader fence.proxy.async; bar.sync 1, 128;"
     "@%first STORE [%global], [tile], 16;",
     Kind::race, "no fence.proxy.async"},
    {"mov.u64 %x, map; cvta.param.u64 %x, %x;"
     "@%first cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%x, {0}], [tile];",
     Kind::trap, "no valid tensor map"},
    {".local .align 64 .b8 copy[128]; cvta.local.u64 %x, copy;"
     "@%first cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%x, {0}], [tile];",
     Kind::out_of_bounds, "__grid_constant__"},
    {"@%first ld.shared.u32 %r1, [%other]; MEET", Kind::out_of_bounds, "needs .shared::cluster"},
    {"@%leader st.shared.u32 [tile], 1; barrier.cluster.arrive.relaxed; barrier.cluster.wait;"
     "ld.shared::cluster.u32 %r1, [%other]; MEET",
     Kind::race, "no barrier or fence"},
    {"@%leader atom.cta.shared.add.u32 %r1, [tile], 1; @%leader atom.cta.shared::cluster.add.u32 %r1, [%other], 1; "
     "MEET",
     Kind::race, "atomically updates"},
    // The first block's store is over before the second exits, but nothing tells the second so.
    {"@%first st.shared::cluster.u32 [%other], 1; @%first st.volatile.global.u32 [%global], 1;"
     "spin: ld.volatile.global.u32 %r1, [%global]; setp.eq.u32 %p, %r1, 0; @%p bra spin;",
     Kind::race, "ends its block, whose shared memory block (0, 0, 0), thread (0, 0, 0)"},
    {"@%first LOAD [%other], [%global], 16, [%other_full]; MEET", Kind::race, "may still use"},
    {"@%first mbarrier.init.shared.b64 [tile], 1; setp.eq.u32 %p, %tid.x, 1; setp.eq.and.u32 %p, %rank, 0, %p;"
     "@%p mbarrier.arrive.shared.b64 _, [tile];",
     Kind::race, "uses the mbarrier at byte 0 of tile, which block"},
    {"@!%first ret; again: STORE [%global], [tile], 1024; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; bra "
     "again;",
     Kind::deadlock, "seems to loop for ever"},
    {"DESCRIBE wgmma.fence.sync.aligned; PRODUCT @%first st.global.b32 [%global], %r4;", Kind::race,
     "reads an accumulator"},
    {"barrier.cluster.arrive; barrier.cluster.arrive;", Kind::trap, "twice, with no wait between"},
    {"barrier.cluster.wait;", Kind::deadlock, "waits for threads that never come"},
    {"@%leader bra apart; movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r2; ret;"
     "apart: movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r3;",
     Kind::trap, "needs its whole warp, but lane 1 is at line"},
    {"ldmatrix.sync.aligned.m8n8.x1.b16 {%r1}, [%global];", Kind::out_of_bounds, "which is not shared memory"},
    {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [tile];"
     "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r2, %r3}, {%r0, %r0}, {%r1}, {%r0, %r0};"
     "setp.eq.u32 %p, %r2, 0; @%p ret;",
     Kind::uninitialized, "decides a branch"},
    {"wmma.load.a.sync.aligned.row.m16n16k16.global.bf16 {%r1, %r2, %r3, %r4}, [%global], 20;", Kind::misaligned,
     "stride of 40 bytes"},
    {"DESCRIBE PRODUCT wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;", Kind::race,
     "no wgmma.fence"},
    {"DESCRIBE wgmma.fence.sync.aligned; PRODUCT wgmma.wait_group.sync.aligned 0; mov.b32 %r1, %r4; add.f32 %r1, %r1, "
     "%r1;",
     Kind::race, "reads an accumulator"},
    {"DESCRIBE wgmma.fence.sync.aligned; PRODUCT wgmma.commit_group.sync.aligned; add.f32 %r4, %r0, %r0;", Kind::race,
     "writes an accumulator"},
    {"DESCRIBE add.u64 %x, %x, 250; wgmma.fence.sync.aligned; PRODUCT", Kind::out_of_bounds,
     "of the shared variable tile"},
};

// NOLINTBEGIN(bugprone-suspicious-missing-comma): an entry may take several lines.
const std::vector<std::string> near_misses{
    "@%first STORE [%global], [tile], 16; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
    "@%first ld.global.u32 %r1, [%global];",
    "@%leader LOAD [%other], [%global], 16, [%other_full]; @%leader EXPECT 16; WAIT ld.shared.u32 %r1, [tile];",
    "@%leader st.shared::cluster.u32 [%other], 1; barrier.cluster.arrive.relaxed; barrier.cluster.wait;",
    "@%leader st.shared.u32 [tile], 1; fence.acq_rel.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;"
    "ld.shared::cluster.u32 %r1, [%other]; MEET",
    "@%leader atom.cluster.shared::cluster.exch.b32 %r1, [%other+16], 0; MEET @%leader "
    "atom.cluster.shared::cluster.add.u32 %r1, [%other+16], 1;"
    "spin: ld.volatile.shared.u32 %r1, [tile+16]; setp.eq.u32 %p, %r1, 0; @%p bra spin;",
    "setp.lt.u32 %p, %tid.x, 32; @!%p ret; ld.shared.u32 %r1, [tile];"
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r2, %r3}, {%r0, %r0}, {%r1}, {%r0, %r0};"
    "@%leader LOAD [tile], [%global], 16, [full];",
    "setp.eq.u32 %p, %tid.x, 32; setp.eq.and.u32 %p, %rank, 0, %p; @%p st.global.u32 [%global], 1; bar.sync 1, 128;"
    "@%first fence.proxy.async; @%first st.release.gpu.global.u32 [%global+16], 1; @%first ret; @!%leader ret;"
    "spin: ld.acquire.gpu.global.u32 %r1, [%global+16]; setp.eq.u32 %p, %r1, 0; @%p bra spin; LOAD [tile], [%global], "
    "16, [full];",
    "@%leader atom.cluster.global.add.u32 %r1, [%global], 1;",
    "setp.eq.u32 %p, %tid.x, 32; @%p st.shared.u32 [tile], 1; @%p mbarrier.arrive.shared.b64 _, [full]; @!%first ret;"
    "WAIT fence.proxy.async; STORE [%global], [tile], 16;",
    "@%leader cp.async.ca.shared.global [tile], [%global], 16; cp.async.wait_all; bar.sync 0;"
    "DESCRIBE wgmma.fence.sync.aligned; PRODUCT mov.b32 %r1, %r4; PRODUCT wgmma.commit_group.sync.aligned;"
    "wgmma.wait_group.sync.aligned 0; add.f32 %r1, %r1, %r4; @%leader st.shared.u32 [tile], 1;",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace

TEST_CASE("each mistake with tiles, barriers and clusters is reported", "[tensor]") {
  for (const Mistake& mistake : mistakes) {
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      CAPTURE(mistake.body, seed);
      Snippet snippet(mistake.body);
      REQUIRE_OK(snippet.start(seed));
      snippet.check_fault(mistake.kind, mistake.says);
    }
  }
}

TEST_CASE("their near misses draw no report", "[tensor]") {
  for (const std::string& body : near_misses) {
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      CAPTURE(body, seed);
      Snippet snippet(body);
      REQUIRE_OK(snippet.start(seed));
      CHECK_OK(snippet.stream.synchronize());
      CHECK(emulator::take_kernel_faults().empty());
    }
  }
}

TEST_CASE("a producer's wait for the previous kernel serves its consumers", "[tensor]") {
  const bool waits = GENERATE(true, false);
  Snippet snippet(std::string(waits ? "@%leader griddepcontrol.wait;" : "") +
                  "@%leader mbarrier.arrive.shared.b64 _, [full]; WAIT setp.eq.u32 %p, %tid.x, 64; @%p st.global.u32 "
                  "[%global], 1;");
  REQUIRE_OK(snippet.start());
  REQUIRE_OK(snippet.start(0, true));
  CHECK_OK(snippet.stream.synchronize());
  CHECK(emulator::take_kernel_faults().size() == (waits ? 0 : 1));
}

TEST_CASE("a tensor store may end at the last byte of its allocation", "[tensor]") {
  Snippet snippet(
      "mov.u64 %x, map; cvta.param.u64 %x, %x; @!%first ret; st.shared.v2.b32 [tile+32], {7, 8}; fence.proxy.async;"
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%x, {0, 0}], [tile];");
  auto ten = snippet.upload(std::vector(10, 0));
  const auto line = REQUIRE_OK(cublas::as_matrix(ten, 10, 1, cublas::Layout::column_major, 12));
  const auto map = REQUIRE_OK(cublas::TiledTensorMap::create(snippet.stream.context(), line, {12, 1}));
  REQUIRE_OK(snippet.launch(snippet.stream, "snippet", {.grid = {2}, .block = {128}, .cluster = {2}}, ten, map));
  CHECK(REQUIRE_OK(ten.to_vector()).back() == 8);
}

TEST_CASE("sparse forms, im2col and the instructions of 10.0 are refused by name", "[tensor]") {
  const std::string statement = GENERATE(
      "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1, %r2}, {%r1, %r2}, {%r1, %r2}, {%r1, %r2}, %r3, 0",
      "mma.sp::ordered_metadata.sync.aligned.m16n8k64.row.col.s32.s8.s8.s32 {%r1}, {%r1}, {%r1}, {%r1}, %r3, 0",
      "mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 {%r1, %r2}, {%r1}, {%r1}, {%r1, %r2}",
      "mma.sync.aligned.kind::f8f6f4.m16n8k32.row.col.f32.e2m1.e2m1.f32 {%r1}, {%r1}, {%r1}, {%r1}",
      "wmma.load.a.sync.aligned.row.m8n8k128.b1 {%r1}, [%global]",
      "wmma.mma.xor.popc.sync.aligned.row.col.m8n8k128.s32.b1.b1.s32 {%r1, %r2}, {%r1}, {%r1}, {%r1, %r2}",
      "wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.f16.f16 {%r1, %r2, %r3, %r4}, %x, %x, %r5, 0, 1, 1, 1, 0, 0",
      "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%r1, %r2}, [tile]",
      "cp.async.bulk.tensor.3d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [tile], [%x, {0, 0, 0}], "
      "[full], {0}",
      "cp.async.bulk.tensor.2d.shared::cluster.global.tile::gather4.mbarrier::complete_tx::bytes [tile], [%x, {0, 0, "
      "0, 0, 0}], [full]",
      "tensormap.replace.tile.swizzle_atomicity.b1024.b32 [%global], 1", "st.bulk.weak.shared::cta [tile], 64, 0",
      "st.async.release.gpu.global.u32 [%global], %r1", "tcgen05.fence::before_thread_sync");
  CAPTURE(statement);
  Snippet snippet(statement + ';');
  CHECK_THAT(snippet.start(), fails_with(Errc::not_supported, "uses " + split(statement, ' ').front()));
}

}  // namespace ptx_test
