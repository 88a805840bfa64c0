// `wgmma`: four warps multiply tiles of shared memory, each for 16 rows of the result.
//
// The four wait for each other, and then the product is made at once. The checks treat its reads and its results as
// under way until a warp waits for its group.
#include "emulator/ptx/access.hpp"
#include "emulator/ptx/instructions/collective.hpp"
#include "emulator/ptx/matrices/product.hpp"
#include "emulator/ptx/tensor_map.hpp"

namespace cudaxx::emulator::ptx {
namespace {

constexpr unsigned rows_a_warp = 16;
constexpr unsigned depth_bytes = 32;
/// A tile is made of cores, which are 8 rows of 16 bytes.
constexpr unsigned core_rows = 8;
constexpr unsigned core_bytes = 16;

/// Where a tile lies in shared memory.
class Descriptor {
 public:
  explicit Descriptor(Bits bits)
      : start_(field_at(bits, 0)),
        leading_(field_at(bits, 16)),
        stride_(field_at(bits, 32)),
        phase_(bits >> 49U & 7U),
        span_(std::array{core_bytes, 128U, 64U, 32U}[bits >> 62U]) {}

  /// Of a byte of a line, where each line's depth is contiguous.
  Address along_depth(Address line, Address byte) const {
    return finish(line % core_rows * span_ + line / core_rows * stride_ +
                  (is_swizzled() ? byte : byte / core_bytes * leading_));
  }

  /// Of a byte of the elements at one depth, where those are contiguous.
  Address along_lines(Address depth, Address byte) const {
    const auto [across, down] = is_swizzled() ? std::pair(leading_, stride_) : std::pair(stride_, leading_);
    return finish(byte % span_ + byte / span_ * across + depth % core_rows * span_ + depth / core_rows * down);
  }

 private:
  static Address field_at(Bits bits, unsigned first) {
    return (bits >> first) * core_bytes % SharedLayout::descriptor_reach;
  }
  bool is_swizzled() const { return span_ != core_bytes; }
  Address finish(Address offset) const {
    return swizzled((start_ + offset) % SharedLayout::descriptor_reach, span_, phase_);
  }

  Address start_;
  Address leading_;
  Address stride_;
  unsigned phase_;
  unsigned span_;
};

/// Its outputs are the sums. Its inputs are the registers or the descriptor of `a`, the descriptor of `b`, and whether
/// the old sums count.
struct GroupProduct {
  Product product;
  Fragment sums;
  std::optional<Fragment> a{};  ///< None if it is in shared memory.
  bool transposes_a = false;
  bool transposes_b = false;
};

/// One warp's part of a product.
struct WarpShare {
  /// Those lines of the tile that an input describes.
  Matrix read_tile(Operand input, Type type, bool is_transposed, unsigned first_line, unsigned lines) const {
    const Descriptor descriptor(warp.in(input)[0]);
    const unsigned size = stored_bytes(type);
    const unsigned run = core_bytes / size;
    Matrix tile(lines, depth_bytes / size);
    Manner manner{Purpose::operation, Effect::reads, core_bytes};
    manner.operation = operation;
    // Each lane takes one run of 16 bytes.
    const auto start_of = [&](unsigned number) {
      return is_transposed ? Position{number / tile.depth * run, number % tile.depth}
                           : Position{number / 2, number % 2 * run};
    };
    for (unsigned done = 0; done < 2 * lines; done += lane_count) {
      const auto lanes = static_cast<Lanes>(low_mask(2 * lines - done));
      Addresses addresses{{}, Space::low};
      for_each_lane(lanes, [&](unsigned lane) {
        const Position at = start_of(done + lane) + Position{first_line, 0};
        addresses.of_lane[lane] =
            warp.block.shared_at(is_transposed ? descriptor.along_lines(at.depth, Address{at.line} * size)
                                               : descriptor.along_depth(at.line, Address{at.depth} * size));
      });
      access_memory(warp, instruction, lanes, addresses, manner, [&](const Access& access) {
        for_each_lane(access.lanes, [&](unsigned lane) {
          for (unsigned i = 0; i < run; ++i) {
            tile[start_of(done + lane) + (is_transposed ? Position{i, 0} : Position{0, i})] =
                Matrix::Element::at(access.place(lane).after(std::size_t{i} * size), size);
          }
        });
      });
    }
    return tile;
  }

  void run() const {
    const auto& [product, sums, held_a, transposes_a, transposes_b] = instruction.details_as<GroupProduct>();
    const auto scalars = std::span(instruction.inputs).last(2);
    warp.enter(instruction.function);
    for (const Operand input : std::span(instruction.inputs).last(held_a ? 2 : 3))
      warp.decide(instruction, input, all_lanes, "a wgmma");
    warp.grid.tell(&Observer::began, warp, instruction, 0U, operation);
    const Matrix a = held_a ? held_a->gather(warp, instruction.inputs)
                            : read_tile(instruction.in(0), product.a, transposes_a,
                                        warp.number % Block::warps_a_group * rows_a_warp, rows_a_warp);
    const Matrix b = read_tile(scalars[0], product.b, transposes_b, 0, sums.depth());
    const bool adds = warp.in(scalars[1])[0] % 2 == 1;
    const Matrix c = adds ? sums.gather(warp, instruction.outputs) : Matrix(rows_a_warp, sums.depth());
    sums.scatter(warp, instruction.outputs, multiply(product, a, b, c));
    warp.products.add(operation, Effect::reads);
  }

  Warp& warp;
  const Instruction& instruction;
  Operation operation;
};

/// A warp that has waited for a product knows that the other three have started it.
Row address_of_group(const Warp& warp) {
  return in_every_lane(warp.block.shared_at(barrier_places::of_warpgroup + warp.number / Block::warps_a_group));
}

void start_product(Warp& warp, const Instruction& instruction) {
  Block& block = warp.block;
  const unsigned group = warp.number / Block::warps_a_group;
  for (unsigned number = group * Block::warps_a_group; number < (group + 1) * Block::warps_a_group; ++number) {
    if (number >= block.warps.size() || block.warps[number].alive == 0) fail_in_partial_warpgroup(warp, instruction);
  }
  if (!warp.has_fenced_products)
    warp.note(Report::Kind::race, instruction, 0, "starts a wgmma with no wgmma.fence before it");
  warp.grid.tell(&Observer::lanes_met, warp, all_lanes);
  warp.grid.tell(&Observer::arrived, warp, only(0), address_of_group(warp), Arrival::releases);
  warp.at_barrier = all_lanes;
  std::vector<Warp*>& waiting = block.warpgroups[group];
  waiting.push_back(&warp);
  if (waiting.size() < Block::warps_a_group) return;
  const Operation operation = ++warp.grid.operations;
  for (Warp* each : std::exchange(waiting, {})) {
    each->at_barrier = 0;
    WarpShare{*each, *each->waits_at[0], operation}.run();
  }
}

/// The input is how many of the latest groups may stay under way.
void wait_for_products(Warp& warp, const Instruction& instruction) {
  const std::size_t before = warp.products.members.size();
  warp.await(warp.products, all_lanes, warp.in(instruction.in(0))[0], false);
  if (warp.products.members.size() == before) return;
  warp.grid.tell(&Observer::passed, warp, only(0), address_of_group(warp));
  warp.grid.tell(&Observer::lanes_met, warp, all_lanes);
}

void fence_products(Warp& warp, const Instruction& /*instruction*/) { warp.has_fenced_products = true; }
void commit_products(Warp& warp, const Instruction& /*instruction*/) { ++warp.products.committed; }
void only_meet(Warp& /*warp*/, const Instruction& /*instruction*/) {}

Handler decode_group_product(Decoder& d) {
  const auto [m, n, k] = d.take_shape();
  const Type sum = type_named(d.take_next({"f16", "f32", "s32"})).value();
  const auto take_factor = [&] {
    return type_named(d.take_next({"f16", "bf16", "tf32", "e4m3", "e5m2", "s8", "u8"})).value();
  };
  const Type a = take_factor();
  Product product{a, take_factor(), sum, sum, sum == s32 ? Summation::exact : Summation::fused};
  product.saturates = d.take("satfinite");
  d.finish();
  if (m != Block::warps_a_group * rows_a_warp || n == 0 || n > 256 || n % 8 != 0 ||
      k != depth_bytes / stored_bytes(a) || product.b.width != a.width || a.is_floating() != sum.is_floating()) {
    throw Mismatch{};
  }
  GroupProduct whole{product, Fragment::of_sums(sum, rows_a_warp, n)};
  if (d.argument(1).terms.size() > 1) whole.a = Fragment::of_factor(a, rows_a_warp, k);
  d.add_outputs(d.argument(0), whole.sums.registers());
  d.add_inputs(d.argument(1), whole.a ? whole.a->registers() : 1);
  d.add_inputs(d.argument(2), 1);
  d.add_inputs(d.argument(3), 1);

  std::size_t next = 4;
  const auto literal = [&] { return d.argument(next++).terms.front().value; };
  for (int scale = 0; scale < 2 && a.is_floating(); ++scale) whole.product.negates ^= literal() != 1;
  whole.transposes_a = a.width == 16 && !whole.a && literal() != 0;
  whole.transposes_b = a.width == 16 && literal() != 0;
  d.instruction.details = whole;
  d.instruction.is_group_product = d.uses_tiles = true;
  return by_whole_warp<start_product>(d);
}

}  // namespace

Handler decode_warpgroup(Decoder& d) {
  if (!d.is({"wgmma", "setmaxnreg"})) return nullptr;
  take_sync_aligned(d);
  if (d.name == "setmaxnreg") {
    // Registers are not counted here.
    d.choose({"inc", "dec"});
    d.take_type();
    return by_whole_warp<only_meet>(d);
  }
  if (d.take("fence")) return by_whole_warp<fence_products>(d);
  if (d.take("commit_group")) return by_whole_warp<commit_products>(d);
  if (d.choose({"mma_async", "wait_group"}) == 0) return decode_group_product(d);
  d.add_inputs(d.argument(0), 1);
  return by_whole_warp<wait_for_products>(d);
}

}  // namespace cudaxx::emulator::ptx
