// Clusters: their registers, and each way to reach another block's shared memory.

#include "tensor/trial.hpp"

namespace ptx_test {
namespace {

/// In clusters of four. `%w4` is the next block's rank, `%w5` its tile, `%w6` its barrier, and `%w7` the thread's own
/// 16 bytes of its tile.
Trial on_next_block(const std::string& name, const std::string& body, const std::string& type = "b32") {
  return {.name = name,
          .body =
              "mov.u32 %w4, %cluster_ctarank; add.u32 %w4, %w4, 1; rem.u32 %w4, %w4, 4;"
              "mapa.shared::cluster.u32 %w5, tile, %w4; mapa.shared::cluster.u32 %w6, barrier, %w4;"
              "mad.lo.u32 %w7, thread, 16, %w5; mov.b64 %x1, {%r0, %r1}; mov.b64 %x2, {%r2, %r3};" +
              body,
          .registers = {{"b32", 8}},
          .shared = {type, 2048},
          .global = {"b32", 2048},
          .cluster = 4};
}

/// The block's barrier completes once `bytes` have come from `instruction`.
Trial sending(const std::string& instruction, unsigned bytes, const std::string& type = "b32") {
  return on_next_block(instruction,
                       "@leader mbarrier.arrive.expect_tx.shared.b64 _, [barrier], " + std::to_string(bytes) + ';' +
                           instruction + "; WAIT",
                       type);
}

constexpr const char* completion = ".mbarrier::complete_tx::bytes";

std::vector<Trial> multicasts() {
  // Block 2 of the first cluster sends to blocks 0, 2 and 3.
  const auto multicast = [](const std::string& instruction) {
    Trial trial = on_next_block(
        instruction,
        "mov.u32 %w0, %cluster_ctarank; setp.ne.u32 %p0, %w0, 1; selp.u32 %w1, 512, 0, %p0;"
        "@leader mbarrier.arrive.expect_tx.shared.b64 _, [barrier], %w1; setp.eq.and.u32 %p0, %w0, 2, leader;"
        "{ .reg .b16 mask; mov.b16 mask, 13; @%p0 " +
            instruction + ", [barrier], mask; } WAIT");
    trial.blocks = 4;
    trial.tiling = {CU_TENSOR_MAP_DATA_TYPE_UINT32, {20, 12}, {96}, {16, 8}, {1, 1}, CU_TENSOR_MAP_SWIZZLE_64B};
    return trial;
  };
  const std::string suffixes = ".shared::cluster.global" + std::string(completion) + ".multicast::cluster";
  return {multicast("cp.async.bulk" + suffixes + " [tile+16], [global+32], 512"),
          multicast("cp.async.bulk.tensor.2d" + suffixes + " [tile+512], [map, {8, 6}]")};
}

}  // namespace

Families cluster_trials() {
  Families families;
  families["cluster registers"] = {
      on_next_block("registers",
                    "mov.u32 %r0, %clusterid.x; mov.u32 %r1, %nclusterid.x; mov.u32 %r2, %cluster_ctaid.x;"
                    "mov.u32 %r3, %cluster_nctaid.x; mov.u32 %r4, %cluster_ctarank; mov.u32 %r5, %cluster_nctarank;"
                    "mov.pred %p0, %is_explicit_cluster; selp.u32 %r6, 1, 0, %p0; mov.u32 %r7, %cluster_nctaid.y;"),
      on_next_block("addresses",
                    "cvt.u64.u32 %x0, tile; cvta.shared.u64 %x0, %x0; mapa.u64 %x1, %x0, %w4;"
                    "getctarank.shared::cluster.u32 %r0, %w5; getctarank.u64 %r1, %x1; getctarank.u64 %r2, %x0;"
                    "isspacep.shared %p0, %x1; selp.u32 %r3, 1, 0, %p0; isspacep.shared::cluster %p0, %x1;"
                    "selp.u32 %r4, 1, 0, %p0; isspacep.shared %p0, %x0; selp.u32 %r5, 1, 0, %p0;"
                    "sub.u32 %r6, %w5, tile; ld.b32 %r7, [%x1+20];")};
  families["cluster accesses"] = {
      on_next_block("ld", "ld.shared::cluster.v4.b32 {%r0, %r1, %r2, %r3}, [%w7];"),
      on_next_block("st", "st.shared::cluster.v2.b64 [%w7], {%x1, %x2};"),
      on_next_block("atom", "atom.relaxed.cluster.shared::cluster.add.u32 %r0, [%w7], %r1;"),
      on_next_block("red", "red.cluster.shared::cluster.xor.b32 [%w5], %r1;"),
      on_next_block("arrive",
                    "st.shared::cluster.b32 [%w7], %r0; bar.sync 0;"
                    "@leader mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%w6]; WAIT "
                    "mad.lo.u32 %w0, thread, 16, tile; ld.shared.b32 %r1, [%w0];")};
  const std::string store = "st.async.weak.shared::cluster" + std::string(completion);
  families["st.async"] = {sending(store + ".b32 [%w7], %r0, [%w6]", 128),
                          sending(store + ".b64 [%w7], %x1, [%w6]", 256),
                          sending(store + ".v4.b32 [%w7], {%r0, %r1, %r2, %r3}, [%w6]", 512)};
  for (const std::string& form : expand("{inc.u32,dec.u32,min.u32,max.s32,add.s32,and.b32,or.b32,xor.b32,add.u64}")) {
    const char* const operands = form.ends_with("64") ? " [%w7], %x1, [%w6]" : " [%w7], %r0, [%w6]";
    families["red.async"].push_back(sending(
        "red.async.relaxed.cluster.shared::cluster" + (completion + ('.' + form)) + operands, 32 * bytes_of(form)));
    families["copies between blocks"].push_back(sending("@leader cp.reduce.async.bulk.shared::cluster.shared::cta" +
                                                            (completion + ('.' + form)) +
                                                            " [%w5+1024], [tile+16], 992, [%w6]",
                                                        992));
  }
  families["copies between blocks"].push_back(sending("@leader cp.async.bulk.shared::cluster.shared::cta" +
                                                          std::string(completion) +
                                                          " [%w5+1024], [tile+16], 992, [%w6]",
                                                      992));
  families["multicast"] = multicasts();
  return families;
}

}  // namespace ptx_test
