// `wgmma`: each type, each width, and each way to lay a factor out in shared memory.

#include "tensor/trial.hpp"

namespace ptx_test {
namespace {

/// The fields of a descriptor, in bytes.
struct Placement {
  Bits start = 0;
  Bits leading = 128;
  Bits stride = 256;
  Bits swizzle = 0;  ///< 1 for 128 bytes, 2 for 64 and 3 for 32.
  Bits base_offset = 0;
  bool is_transposed = false;

  [[nodiscard]] std::string descriptor() const {
    return std::to_string(start >> 4U | leading >> 4U << 16U | stride >> 4U << 32U | base_offset << 49U |
                          swizzle << 62U);
  }
};

struct GroupProduct {
  std::string types;  ///< As in `f32.f16.f16`, perhaps after `satfinite.`.
  unsigned n = 16;
  std::optional<Placement> a{};  ///< None for registers.
  Placement b{.start = 2048};
  bool adds = true;
  int scale_a = 1;
  int scale_b = 1;
  unsigned shared_bytes = 4096;
  unsigned blocks = 8;
};

Trial wgmma(const GroupProduct& product) {
  const auto words = split(product.types, '.');
  const auto types = std::span(words).last(3);
  const std::string factor = types[1] == "tf32" ? "f32" : types[1];
  const unsigned sums = product.n * bytes_of(types[0]) / 8;
  std::ostringstream text;
  text << "wgmma.mma_async.sync.aligned.m64n" << product.n << 'k' << 32 / bytes_of(factor) << '.' << product.types;
  std::ostringstream options;
  if (types[0] != "s32") options << ", " << product.scale_a << ", " << product.scale_b;
  if (bytes_of(factor) == 2 && product.a) options << ", " << product.a->is_transposed;
  if (bytes_of(factor) == 2) options << ", " << product.b.is_transposed;
  const std::string a = product.a.value_or(Placement{}).descriptor();
  return {.name = text.str() + ' ' + (product.a ? a : "registers") + ' ' + product.b.descriptor() +
                  (product.adds ? " adds" : " sets") + options.str(),
          .body = "bfe.u32 %w0, tile, 4, 14; cvt.u64.u32 %x0, %w0; add.u64 %x1, %x0, " + a + "; add.u64 %x2, %x0, " +
                  product.b.descriptor() + "; setp.ne.u32 %p0, " + (product.adds ? "1" : "0") +
                  ", 0; wgmma.fence.sync.aligned;\n" + text.str() + ' ' + registers(0, sums) + ", " +
                  (product.a ? "%x1" : registers(sums, 4)) + ", %x2, %p0" + options.str() +
                  ";\nwgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
          .registers = {{types[0], sums, true}, {factor, 4}},
          .shared = {factor, product.shared_bytes},
          .threads = 128,
          .blocks = product.blocks};
}

std::vector<Trial> with_each_option(const std::string& types) {
  return {wgmma({.types = types}), wgmma({.types = types, .a = Placement{}}),
          wgmma({.types = types, .n = 8, .adds = false, .scale_a = -1}),
          wgmma({.types = types, .n = 24, .a = Placement{}, .scale_b = -1})};
}

std::vector<Trial> of_each_width(const std::string& types) {
  std::vector<Trial> trials;
  for (unsigned n = 8; n <= 256; n += types.starts_with("s32") && n >= 32 ? 16 : 8)
    trials.push_back(wgmma({.types = types, .n = n, .shared_bytes = 10 << 10, .blocks = 1}));
  return trials;
}

/// Tiles that start where a swizzle's pattern does, a step along the sum from there, and rows below it.
std::vector<Trial> in_each_layout(const std::string& types, bool is_transposed) {
  std::vector<Trial> trials;
  for (const Bits swizzle : {0U, 1U, 2U, 3U}) {
    for (const auto& [start, base_offset] : {std::pair<Bits, Bits>{0, 0}, {32, 0}, {384, 0}, {384, 3}, {128, 5}}) {
      const Placement a{start, 2048, 1024, swizzle, base_offset, is_transposed};
      const Placement b{start + 8192, 1024,        is_transposed && swizzle != 0 ? 5120U : 2048U,
                        swizzle,      base_offset, is_transposed};
      trials.push_back(wgmma({.types = types, .n = 80, .a = a, .b = b, .shared_bytes = 28 << 10, .blocks = 1}));
    }
  }
  return trials;
}

}  // namespace

Families warpgroup_trials() {
  Families families;
  for (const std::string pattern :
       {"{f16,f32}.f16.f16", "f32.bf16.bf16", "f32.tf32.tf32", "f32.{e4m3,e5m2}.{e4m3,e5m2}",
        "f16.{e4m3,e5m2}.{e4m3,e5m2}", "{,satfinite.}s32.{s8,u8}.{s8,u8}"}) {
    for (const std::string& types : expand(pattern))
      std::ranges::copy(with_each_option(types), std::back_inserter(families["wgmma " + pattern]));
  }
  for (const std::string types : {"f16.f16.f16", "f32.bf16.bf16", "s32.s8.s8"})
    families["wgmma of each width, " + types] = of_each_width(types);
  for (const std::string types : {"f32.f16.f16", "f32.tf32.tf32", "s32.u8.s8"})
    families["wgmma in each layout, " + types] = in_each_layout(types, false);
  families["wgmma in each transposed layout"] = in_each_layout("f32.bf16.bf16", true);
  return families;
}

}  // namespace ptx_test
