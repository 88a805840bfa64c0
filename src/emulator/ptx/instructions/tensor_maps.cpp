#include "emulator/ptx/instructions/tensor_maps.hpp"

#include <cstring>

#include "emulator/ptx/floats.hpp"
#include "emulator/ptx/instructions/collective.hpp"

namespace cudaxx::emulator::ptx {
namespace {

using Element = TensorMap::Element;

constexpr unsigned map_alignment = 64;
constexpr unsigned tile_alignment = 128;

/// Calls `move(place, offset)` for each chunk of the map at that address.
template <class Move>
void for_each_chunk_of_map(Warp& warp, const Instruction& instruction, unsigned lane, Address address, Effect effect,
                           Move move) {
  if (address % map_alignment != 0)
    warp.fail(Report::Kind::misaligned, instruction, lane, "uses a tensor map whose address is not a multiple of 64");
  for (unsigned offset = 0; offset < sizeof(TensorMap); offset += chunk_bytes) {
    access_address(warp, instruction, lane, address + offset, {Purpose::built_in, effect, chunk_bytes},
                   [&](const Access& access) { move(access, offset); });
  }
}

using MapBytes = std::array<std::byte, sizeof(TensorMap)>;

/// Only the instructions that change a map may find it in shared memory.
TensorMap load_map(Warp& warp, const Instruction& instruction, unsigned lane, Address address, bool is_for_copy) {
  MapBytes bytes{};
  for_each_chunk_of_map(warp, instruction, lane, address, Effect::reads, [&](const Access& access, unsigned offset) {
    if (access.area->kind == Area::Kind::stacks || (is_for_copy && access.area->kind == Area::Kind::shared)) {
      warp.fail(Report::Kind::out_of_bounds, instruction, lane,
                "uses a tensor map in local or shared memory; pass it as a const __grid_constant__ parameter");
    }
    std::memcpy(&bytes[offset], access.place(lane).data, chunk_bytes);
  });
  return std::bit_cast<TensorMap>(bytes);
}

void store_map(Warp& warp, const Instruction& instruction, unsigned lane, Address address, const TensorMap& map) {
  const auto bytes = std::bit_cast<MapBytes>(map);
  for_each_chunk_of_map(warp, instruction, lane, address, Effect::writes, [&](const Access& access, unsigned offset) {
    std::memcpy(access.place(lane).data, &bytes[offset], chunk_bytes);
    access.place(lane).set_written(chunk_bytes, true);
  });
}

bool is_well_formed(const TensorMap& map) {
  if (map.tag != TensorMap::valid_tag || map.rank < 1 || map.rank > TensorMap::most_axes || map.swizzle > 3 ||
      static_cast<std::size_t>(map.element) >= TensorMap::element_count) {
    return false;
  }
  for (unsigned axis = 0; axis < map.rank; ++axis) {
    if (map.box[axis] < 1 || map.box[axis] > 256 || map.steps[axis] < 1) return false;
  }
  return (map.interleave != 0 || map.line_bytes() % chunk_bytes == 0) &&
         map.box_bytes() <= SharedLayout::descriptor_reach;
}

void check_box(const Warp& warp, const Instruction& instruction, unsigned lane, const TensorMap& map,
               std::span<const std::int32_t> corner, Address shared, bool loads) {
  const auto require = [&](bool holds, Report::Kind kind, const auto& problem) {
    if (!holds) warp.fail(kind, instruction, lane, problem);
  };
  const std::int64_t first_byte = std::int64_t{corner[0]} * TensorMap::type_of(map.element).bytes();
  require(map.interleave == 0, Report::Kind::trap, "uses an interleaved tensor map, which the emulator lacks");
  require(
      corner.size() == map.rank, Report::Kind::trap,
      "gives " + std::to_string(corner.size()) + " coordinates for a tensor map of rank " + std::to_string(map.rank));
  require(shared % tile_alignment == 0, Report::Kind::misaligned,
          "copies a tile whose shared address is " + std::to_string(shared % tile_alignment) +
              " bytes past a multiple of 128; declare it with alignas(128)");
  require(first_byte % chunk_bytes == 0, Report::Kind::misaligned,
          "copies a box that starts at byte " + std::to_string(first_byte) +
              " of its tensor's lines, which is not a multiple of 16");
  require(loads || std::ranges::min(corner) >= 0, Report::Kind::out_of_bounds,
          "stores a box at a negative coordinate, which only a load may do");
}

enum class Field : std::uint8_t { address, rank, box, side, stride, step, element, interleave, swizzle, fill };

/// Its inputs are an axis, if the field has one, and the new value.
struct Replacement {
  AddressOperand map;
  Field field;
};

/// False if the axis or the type is unknown.
bool set_field(TensorMap& map, Field field, Bits axis, Bits value) {
  // PTX numbers the types in another order than the driver.
  constexpr std::array elements{Element::uint8,       Element::uint16,  Element::uint32,   Element::int32,
                                Element::uint64,      Element::int64,   Element::float16,  Element::float32,
                                Element::float32_ftz, Element::float64, Element::bfloat16, Element::tfloat32,
                                Element::tfloat32_ftz};
  if (axis >= (field == Field::stride ? map.strides.size() : TensorMap::most_axes) ||
      (field == Field::element && value >= elements.size())) {
    return false;
  }
  const auto small = static_cast<std::uint8_t>(value);
  switch (field) {
    case Field::address: map.address = value; break;
    case Field::rank: map.rank = static_cast<std::uint8_t>(value + 1); break;
    case Field::box: map.box[axis] = static_cast<std::uint16_t>(value); break;
    case Field::side: map.sides[axis] = u32.truncate(value); break;
    case Field::stride: map.strides[axis] = value; break;
    case Field::step: map.steps[axis] = small; break;
    case Field::element: map.element = elements[value]; break;
    case Field::interleave: map.interleave = small; break;
    case Field::swizzle: map.swizzle = small; break;
    case Field::fill: map.fills_with_nan = small; break;
  }
  map.tag = TensorMap::valid_tag;  // A kernel may make a map from zeros.
  return true;
}

void replace_field(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& replacement = instruction.details_as<Replacement>();
  const Addresses addresses = addresses_of(warp, replacement.map);
  for_each_lane(lanes, [&](unsigned lane) {
    TensorMap map = load_map(warp, instruction, lane, addresses.of_lane[lane], false);
    const Bits axis = instruction.inputs.size() == 2 ? warp.in(instruction.in(0))[lane] : 0;
    if (!set_field(map, replacement.field, axis, warp.in(instruction.inputs.back())[lane]))
      warp.fail(Report::Kind::trap, instruction, lane, "gives a tensor map an axis or a type that it cannot have");
    store_map(warp, instruction, lane, addresses.of_lane[lane], map);
  });
}

struct MapCopy {
  AddressOperand to;
  AddressOperand from;
};

void copy_map(Warp& warp, const Instruction& instruction) {
  const auto& [to, from] = instruction.details_as<MapCopy>();
  store_map(warp, instruction, 0, addresses_of(warp, to).of_lane[0],
            load_map(warp, instruction, 0, addresses_of(warp, from).of_lane[0], false));
}

}  // namespace

TensorMap read_tensor_map(Warp& warp, const Instruction& instruction, unsigned lane, Address address) {
  const TensorMap map = load_map(warp, instruction, lane, address, true);
  if (!is_well_formed(map)) warp.fail(Report::Kind::trap, instruction, lane, "uses bytes that are no valid tensor map");
  return map;
}

std::vector<Chunk> chunks_of_box(const Warp& warp, const Instruction& instruction, unsigned lane, const TensorMap& map,
                                 std::span<const std::int32_t> corner, Address shared, bool loads) {
  check_box(warp, instruction, lane, map, corner, shared, loads);
  const std::int64_t size = TensorMap::type_of(map.element).bytes();
  const unsigned line_bytes = map.line_bytes();
  const unsigned span = chunk_bytes << map.swizzle;
  std::vector<Chunk> chunks;
  // A swizzled line takes the whole span, even if it is shorter.
  for (std::array<unsigned, TensorMap::most_axes> index{};; shared += std::max(line_bytes, span)) {
    Address line = map.address;
    bool is_inside = true;
    for (unsigned axis = 1; axis < map.rank; ++axis) {
      const auto coordinate = static_cast<std::uint64_t>(std::int64_t{corner[axis]} + index[axis]);
      is_inside = is_inside && coordinate < map.sides[axis];
      line += coordinate * map.strides[axis - 1];
    }
    for (unsigned offset = 0; offset < line_bytes; offset += chunk_bytes) {
      const auto byte = static_cast<std::uint64_t>(corner[0] * size + offset);
      const std::uint64_t end = is_inside ? map.sides[0] * static_cast<std::uint64_t>(size) : 0;
      const Address in_tile = swizzled(shared + offset, span);
      chunks.push_back({loads ? line + byte : in_tile, loads ? in_tile : line + byte,
                        byte < end ? static_cast<unsigned>(std::min<Bits>(end - byte, chunk_bytes)) : 0});
    }
    unsigned axis = 1;
    for (; axis < map.rank && (index[axis] += map.steps[axis]) >= map.box[axis]; ++axis) index[axis] = 0;
    if (axis == map.rank) return chunks;
  }
}

Bits loaded_element(const TensorMap& map, std::optional<Bits> element) {
  if (!element) return map.fills_with_nan != 0 ? 0x7ff7'7ff7'7ff7'7ff7 : 0;
  if (map.element != Element::tfloat32 && map.element != Element::tfloat32_ftz) return *element;
  return round_to(tf32, to_double(f32, *element)) << (f32.width - tf32.width);
}

Handler decode_tensor_map(Decoder& d) {
  if (d.name != "tensormap") return nullptr;
  if (d.take("cp_fenceproxy")) {
    while (d.take_any(
        {"global", "shared::cta", "tensormap::generic", "release", "cta", "cluster", "gpu", "sys", "sync", "aligned"}))
      continue;
    d.instruction.details = MapCopy{d.address(d.argument(0), Space::generic), d.address(d.argument(1), Space::low)};
    return by_whole_warp<copy_map>(d);
  }
  const auto field = d.choose<Field>({"global_address", "rank", "box_dim", "global_dim", "global_stride",
                                      "element_stride", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode"});
  const Space space = take_shared_space(d);
  while (d.take_any({"replace", "tile", "global", "b1024", "b32", "b64"})) continue;
  d.instruction.details = Replacement{d.address(d.argument(0), space), field};
  d.take_inputs(1, 2);
  if (d.instruction.inputs.empty()) throw Mismatch{};
  return replace_field;
}

}  // namespace cudaxx::emulator::ptx
