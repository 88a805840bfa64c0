// `mma` and `wmma.mma`: a warp multiplies matrices that it holds in registers.
#include "emulator/ptx/instructions/collective.hpp"
#include "emulator/ptx/matrices/product.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// Its inputs are the registers of `a`, `b` and `c`, in that order.
struct WarpProduct {
  Product product;
  Fragment a;
  Fragment b;
  Fragment c;
  Fragment d;
};

void multiply_fragments(Warp& warp, const Instruction& instruction) {
  const auto& [product, a, b, c, d] = instruction.details_as<WarpProduct>();
  const std::span inputs(instruction.inputs);
  // It needs every lane's loads, so one lane may then free their tile.
  warp.grid.tell(&Observer::lanes_met, warp, all_lanes);
  d.scatter(warp, instruction.outputs,
            multiply(product, a.gather(warp, inputs), b.gather(warp, inputs.subspan(a.registers())),
                     c.gather(warp, inputs.last(c.registers()))));
}

/// `m8n8k4` of halves is four products, each in two groups of four lanes. Here they lie one below the other.
WarpProduct four_small_products(Product product, bool a_is_row_major, bool b_is_row_major) {
  using Steps = std::array<Position, 8>;
  constexpr Steps a_line_each{{{1, 0}, {2, 0}, {8, 0}, {16, 0}, {4, 0}, {0, 1}, {0, 2}, {0, 4}}};
  constexpr Steps a_depth_each{{{0, 1}, {0, 2}, {8, 0}, {16, 0}, {4, 0}, {1, 0}, {2, 0}}};
  constexpr Steps of_floats{{{1, 0}, {0, 2}, {8, 0}, {16, 0}, {4, 0}, {0, 1}, {2, 0}, {0, 4}}};
  const auto sums = [&](Type type) { return Fragment(type, 32, 8, type == f16 ? a_line_each : of_floats); };
  product.summation = Summation::chained;
  return {product, Fragment(f16, 32, 4, a_is_row_major ? a_line_each : a_depth_each),
          Fragment(f16, 32, 4, b_is_row_major ? a_depth_each : a_line_each), sums(product.c), sums(product.d)};
}

Summation summation_of(Type factor, bool is_wmma) {
  if (!factor.is_floating()) return Summation::exact;
  if (factor == f64) return Summation::chained;
  if (factor.width == 8) return Summation::through_halves;
  return factor == tf32 && is_wmma ? Summation::fused_twice : Summation::fused;
}

/// `wmma` names no type for factors in half.
Product take_product(Decoder& d) {
  const auto take_sum = [&] { return type_named(d.take_next({"f16", "f32", "f64", "s32"})).value(); };
  const auto take_factor = [&] {
    return type_named(d.take_next({"f16", "bf16", "tf32", "f64", "e4m3", "e5m2", "s8", "u8"})).value();
  };
  Product product{.a = f16, .b = f16, .c = {}, .d = take_sum()};
  if (const Type next = d.peek_type(); d.name == "mma" || (next != f16 && next != f32)) {
    product.a = take_factor();
    product.b = take_factor();
  }
  product.c = take_sum();
  if (product.a.width != product.b.width || product.a.is_floating() != product.d.is_floating()) throw Mismatch{};
  product.summation = summation_of(product.a, d.name == "wmma");
  product.saturates = !product.a.is_floating() && d.take("satfinite");
  if (product.a == f64) d.take_rounding();
  product.rounding = d.form.rounding;
  return product;
}

WarpProduct take_warp_product(Decoder& d) {
  const bool a_is_row_major = d.take_next({"row", "col"}) == "row";
  const bool b_is_row_major = d.take_next({"row", "col"}) == "row";
  const auto [m, n, k] = d.name == "wmma"
                             ? take_wmma_shape(d)
                             : d.take_shape({"m8n8k4", "m8n8k16", "m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32"});
  const Product product = take_product(d);
  d.finish();
  if (d.name == "mma" && m == 8 && k == 4 && product.a == f16)
    return four_small_products(product, a_is_row_major, b_is_row_major);
  if (k * stored_bytes(product.a) < 16) throw Mismatch{};
  if (d.name == "mma") {
    return {product, Fragment::of_factor(product.a, m, k), Fragment::of_factor(product.b, n, k),
            Fragment::of_sums(product.c, m, n), Fragment::of_sums(product.d, m, n)};
  }
  return {product, wmma_fragment(Role::a, product.a, m, n, k), wmma_fragment(Role::b, product.b, m, n, k),
          wmma_fragment(Role::sums, product.c, m, n, k), wmma_fragment(Role::sums, product.d, m, n, k)};
}

}  // namespace

Handler decode_warp_product(Decoder& d) {
  if (d.name != "mma" && !(d.name == "wmma" && d.take("mma"))) return nullptr;
  take_sync_aligned(d);
  const WarpProduct whole = take_warp_product(d);
  d.add_outputs(d.argument(0), whole.d.registers());
  for (std::size_t argument = 1; const Fragment* fragment : {&whole.a, &whole.b, &whole.c}) {
    d.form.source = fragment->type() == f64 ? f64 : f32;
    d.add_inputs(d.argument(argument++), fragment->registers());
  }
  d.instruction.details = whole;
  return by_whole_warp<multiply_fragments>(d);
}

}  // namespace cudaxx::emulator::ptx
