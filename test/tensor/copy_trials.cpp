// Bulk copies and reductions, plain and through tensor maps.

#include "tensor/trial.hpp"

#include <random>

namespace ptx_test {
namespace {

constexpr const char* await_group = "@leader cp.async.bulk.commit_group; @leader cp.async.bulk.wait_group 0;";

/// By `CUtensorMapDataType`.
const std::array<std::string, 13> element_types{"u8",  "u16", "u32",  "s32", "u64", "s64", "f16",
                                                "f32", "f64", "bf16", "f32", "f32", "f32"};

/// A seeded tensor and a box of it, which often lies partly outside.
struct SeededTile {
  SeededTile(unsigned type, unsigned rank, unsigned swizzle, bool loads, std::mt19937& engine)
      : type(element_types[type]) {
    const auto from = [&](unsigned least, unsigned most) {
      return least + static_cast<unsigned>(engine() % (most - least + 1));
    };
    const unsigned size = bytes_of(this->type);
    const unsigned chunk = 16 / size;
    const unsigned span = swizzle == 0 ? 5 : 1U << swizzle;
    const unsigned line = chunk * (swizzle != 0 && from(0, 2) != 0 ? span : from(1, span));
    tiling = {.type = static_cast<CUtensorMapDataType>(type),
              .sides = {from(line / 2 + chunk, 2 * line + chunk)},
              .box = {line},
              .swizzle = static_cast<CUtensorMapSwizzle>(swizzle),
              .fill = static_cast<CUtensorMapFloatOOBfill>(formats.contains(this->type) ? from(0, 1) : 0)};
    // Only a load may start before the tensor.
    const int before = loads ? 1 : 0;
    coordinates = std::to_string((static_cast<int>(from(0, 1 + static_cast<unsigned>(before))) - before) *
                                 static_cast<int>(chunk));
    tensor_bytes = (static_cast<unsigned>(tiling.sides[0]) * size / 16 + from(1, 2)) * 16;
    box_bytes = line * size;
    for (unsigned axis = 1; axis < rank; ++axis) {
      const unsigned most = rank == 2 ? 24 : rank == 3 ? 6 : 3;
      tiling.strides.push_back(tensor_bytes);
      tiling.sides.push_back(from(2, most + 1));
      tiling.box.push_back(from(2, most));
      tiling.steps.push_back(from(0, 3) == 0 ? from(2, 3) : 1);
      tensor_bytes *= static_cast<unsigned>(tiling.sides.back());
      box_bytes *= (tiling.box.back() + tiling.steps.back() - 1) / tiling.steps.back();
      coordinates += ", " + std::to_string(static_cast<int>(from(0, 1 + static_cast<unsigned>(before))) - before);
    }
    place = "[tile+" + std::to_string(128 * from(0, 7)) + ']';
  }

  [[nodiscard]] Trial trial(const std::string& opcode, const std::string& body) const {
    std::ostringstream name;
    name << opcode << " type " << tiling.type << " swizzle " << tiling.swizzle << " fill " << tiling.fill << " at "
         << coordinates << ' ' << place;
    for (std::size_t axis = 0; axis < tiling.sides.size(); ++axis)
      name << ", " << tiling.box[axis] << " of " << tiling.sides[axis] << " by " << tiling.steps[axis];
    return {.name = name.str(),
            .body = body,
            .shared = {type, 12 << 10},
            .global = {type, tensor_bytes},
            .blocks = 1,
            .tiling = tiling};
  }

  [[nodiscard]] std::string dimensions() const { return ".tensor." + std::to_string(tiling.sides.size()) + 'd'; }

  [[nodiscard]] Trial load() const {
    const std::string opcode =
        "cp.async.bulk" + dimensions() + ".shared::cluster.global.tile.mbarrier::complete_tx::bytes";
    return trial(opcode, "@leader mbarrier.arrive.expect_tx.shared.b64 _, [barrier], " + std::to_string(box_bytes) +
                             "; @leader " + opcode + ' ' + place + ", [map, {" + coordinates + "}], [barrier]; WAIT");
  }

  /// `reduction` is empty, or such as `.add`.
  [[nodiscard]] Trial store(const std::string& reduction) const {
    const std::string opcode = (reduction.empty() ? "cp.async.bulk" : "cp.reduce.async.bulk") + dimensions() +
                               ".global.shared::cta" + reduction + ".bulk_group";
    return trial(opcode, "@leader " + opcode + " [map, {" + coordinates + "}], " + place + ';' + await_group);
  }

  std::string type;
  Tiling tiling;
  std::string coordinates;
  std::string place;
  unsigned tensor_bytes = 0;
  unsigned box_bytes = 0;
};

void add_tensor_copies(Families& families) {
  std::mt19937 engine(1);
  for (unsigned rank = 1; rank <= 5; ++rank) {
    const std::string of_rank = " of " + std::to_string(rank) + " dimensions";
    for (unsigned i = 0; i < 26; ++i) {
      const unsigned type = i % element_types.size();
      families["tensor loads" + of_rank].push_back(SeededTile(type, rank, i % 4, true, engine).load());
      families["tensor stores" + of_rank].push_back(SeededTile(type, rank, i % 4, false, engine).store(""));
    }
  }
  const std::map<std::string, std::vector<unsigned>> types_of{{".add", {2, 3, 4, 6, 7, 8, 9, 10, 11, 12}},
                                                              {".min", {2, 3, 4, 5, 6, 9}},
                                                              {".max", {2, 3, 4, 5, 6, 9}},
                                                              {".inc", {2}},
                                                              {".dec", {2}},
                                                              {".and", {2, 4}},
                                                              {".or", {2, 4}},
                                                              {".xor", {2, 4}}};
  for (unsigned i = 0; const auto& [reduction, types] : types_of) {
    for (const unsigned type : types) {
      families["tensor reductions" + reduction].push_back(
          SeededTile(type, 2 + i % 4, i / 3 % 4, false, engine).store(reduction));
      ++i;
    }
  }
}

Trial bulk_store(const std::string& opcode) {
  const std::string type = opcode.starts_with("cp.reduce") ? split(opcode, '.').back() : "b32";
  return {.name = opcode,
          .body = "@leader " + opcode + " [global+16], [tile+32], 4000;" + await_group,
          .shared = {type, 4096},
          .global = {type, 4096}};
}

/// Moves the map to global memory through shared memory, where it changes a field, and loads through that.
Trial with_replaced(const std::string& field, const std::string& value, unsigned box_bytes) {
  return {
      .name = "tensormap.replace " + field,
      .body =
          "mad.wide.u32 %x0, thread, 4, map; ld.b32 %w0, [%x0]; mad.lo.u32 %w1, thread, 4, tile;"
          "st.shared.b32 [%w1], %w0; bar.warp.sync -1; add.u64 %x1, global, 48; add.u64 %x2, global, 4096;"
          "@leader tensormap.replace.tile." +
          field + " [tile], " + value +
          "; bar.warp.sync -1;"
          "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%x2], [tile], 128;"
          "fence.proxy.tensormap::generic.acquire.gpu [%x2], 128;"
          "@leader mbarrier.arrive.expect_tx.shared.b64 _, [barrier], " +
          std::to_string(box_bytes) +
          ";"
          "@leader cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tile+1024], [%x2, {0, "
          "2}], [barrier];"
          // A map's own bytes are opaque.
          "WAIT bar.sync 0; st.shared.b32 [%w1], 0; mad.wide.u32 %x0, thread, 4, %x2; st.global.b32 [%x0], 0;",
      .shared = {"b32", 4096},
      .global = {"b32", 4096 + 128},
      .blocks = 1,
      .tiling = {CU_TENSOR_MAP_DATA_TYPE_FLOAT32, {14, 8}, {128}, {16, 8}, {1, 1}}};
}

}  // namespace

Families copy_trials() {
  Families families;
  for (const std::string& opcode : expand("cp.async.bulk.shared::{cta,cluster}.global.mbarrier::complete_tx::bytes")) {
    families["bulk copies"].push_back(
        {.name = opcode,
         .body = "@leader mbarrier.expect_tx.relaxed.cta.shared.b64 [barrier], 1040; @leader " + opcode +
                 " [tile+48], [global+16], 1024, [barrier]; @leader mbarrier.arrive.shared.b64 _, [barrier];"
                 "@leader cp.async.bulk.prefetch.L2.global [global], 64; @leader prefetch.tensormap [map];"
                 "@leader mbarrier.complete_tx.relaxed.cta.shared.b64 [barrier], 16; WAIT",
         .shared = {"b32", 2048},
         .global = {"b32", 2048}});
  }
  families["bulk copies"].push_back(bulk_store("cp.async.bulk.global.shared::cta.bulk_group"));
  for (const std::string pattern : {"{and,or,xor}.{b32,b64}", "{inc,dec}.u32", "add.{u32,s32,u64}", "add.{f32,f64}",
                                    "add.noftz.{f16,bf16}", "{min,max}.{u32,s32,u64,s64}", "{min,max}.{f16,bf16}"}) {
    for (const std::string& form : expand(pattern))
      families["bulk reductions " + pattern].push_back(
          bulk_store("cp.reduce.async.bulk.global.shared::cta.bulk_group." + form));
  }
  add_tensor_copies(families);
  families["tensormap.replace"] = {with_replaced("global_address.shared::cta.b1024.b64", "%x1", 512),
                                   with_replaced("global_dim.shared::cta.b1024.b32", "1, 5", 512),
                                   with_replaced("global_stride.shared::cta.b1024.b64", "0, 80", 512),
                                   with_replaced("box_dim.shared::cta.b1024.b32", "1, 3", 192),
                                   with_replaced("element_stride.shared::cta.b1024.b32", "1, 2", 256),
                                   with_replaced("swizzle_mode.shared::cta.b1024.b32", "2", 512),
                                   with_replaced("fill_mode.shared::cta.b1024.b32", "1", 512),
                                   with_replaced("elemtype.shared::cta.b1024.b32", "1", 256),
                                   with_replaced("elemtype.shared::cta.b1024.b32", "9", 1024),
                                   with_replaced("rank.shared::cta.b1024.b32", "1", 512)};
  return families;
}

}  // namespace ptx_test
