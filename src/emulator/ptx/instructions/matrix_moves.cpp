// A warp moves a matrix between memory and its registers: `ldmatrix`, `stmatrix`, `movmatrix`, `wmma.load` and
// `wmma.store`.
//
// The lanes are in step at each of these, so they count as meeting before and after it.
#include <cstring>

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/instructions/collective.hpp"
#include "emulator/ptx/matrices/fragment.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// Gives whether that changes the bytes.
bool write_element(Place place, unsigned size, const Matrix::Element& element) {
  const bool differs = std::memcmp(place.data, &element.bits, size) != 0;
  std::memcpy(place.data, &element.bits, size);
  place.set_written(size, !element.is_unwritten);
  return differs;
}

struct MatrixMove {
  Fragment fragment;
  AddressOperand address;
  Effect effect;
  Operand stride{};              ///< For `wmma`, in elements.
  bool lines_are_packed = true;  ///< For `wmma`, or else the lines lie side by side.
};

/// Has `transfer(move_element)` make the accesses, and call `move_element` for each element that it finds.
template <class Transfer>
void move_matrix(Warp& warp, const Instruction& instruction, Transfer transfer) {
  const auto& move = instruction.details_as<MatrixMove>();
  const Fragment& fragment = move.fragment;
  const unsigned size = stored_bytes(fragment.type());
  const bool loads = move.effect == Effect::reads;
  Matrix matrix = loads ? Matrix(fragment.lines(), fragment.depth()) : fragment.gather(warp, instruction.inputs);
  warp.grid.tell(&Observer::lanes_met, warp, all_lanes);
  transfer([&](Access& access, unsigned lane, Place place, Position position) {
    if (loads) matrix[position] = Matrix::Element::at(place, size);
    if (!loads && write_element(place, size, matrix[position])) access.changed |= only(lane);
  });
  warp.grid.tell(&Observer::lanes_met, warp, all_lanes);
  if (loads) fragment.scatter(warp, instruction.outputs, matrix);
}

constexpr Type b16{Type::Kind::bits, 16};
constexpr unsigned row_elements = 8;

/// Up to four matrices of 8 by 8, one below the other. Each has a register.
Fragment stacked_squares(unsigned count, bool transposes) {
  constexpr std::array<Position, 8> plain{{{0, 2}, {0, 4}, {1, 0}, {2, 0}, {4, 0}, {0, 1}, {8, 0}, {16, 0}}};
  constexpr std::array<Position, 8> turned{{{2, 0}, {4, 0}, {0, 1}, {0, 2}, {0, 4}, {1, 0}, {8, 0}, {16, 0}}};
  return {b16, count * row_elements, row_elements, transposes ? turned : plain};
}

/// Each lane gives the address of the row that has its number.
void move_rows(Warp& warp, const Instruction& instruction) {
  const auto& move = instruction.details_as<MatrixMove>();
  const auto lanes = static_cast<Lanes>(low_mask(move.fragment.lines()));
  const Manner manner{Purpose::fragment, move.effect, row_elements * b16.bytes()};
  warp.decide(instruction, move.address.base, lanes, "an address");
  move_matrix(warp, instruction, [&](const auto& move_element) {
    access_memory(warp, instruction, lanes, addresses_of(warp, move.address), manner, [&](Access& access) {
      access.require(Area::Kind::shared);
      for_each_lane(access.lanes, [&](unsigned lane) {
        for (unsigned i = 0; i < row_elements; ++i)
          move_element(access, lane, access.place(lane).after(std::size_t{i} * b16.bytes()), Position{lane, i});
      });
    });
  });
}

void transpose_square(Warp& warp, const Instruction& instruction) {
  const auto& [from, to] = instruction.details_as<std::array<Fragment, 2>>();
  to.scatter(warp, instruction.outputs, from.gather(warp, instruction.inputs));
}

/// Each lane reaches its own elements.
void move_elements(Warp& warp, const Instruction& instruction) {
  const auto& move = instruction.details_as<MatrixMove>();
  const Fragment& fragment = move.fragment;
  const unsigned size = stored_bytes(fragment.type());
  for (const Operand operand : {move.address.base, move.stride})
    warp.decide(instruction, operand, all_lanes, "an address");
  const Addresses starts = addresses_of(warp, move.address);
  const Bits pitch = s32.extend(warp.in(move.stride)[0]) * size;
  if (const unsigned unit = std::min(fragment.elements() * size, 16U); (starts.of_lane[0] | pitch) % unit != 0) {
    warp.fail(Report::Kind::misaligned, instruction, 0,
              "moves a wmma tile whose address or whose stride of " + std::to_string(pitch) +
                  " bytes is not a multiple of " + std::to_string(unit));
  }
  move_matrix(warp, instruction, [&](const auto& move_element) {
    for (unsigned element = 0; element < fragment.lines() * fragment.depth() / lane_count; ++element) {
      Addresses addresses = starts;
      for (unsigned lane = 0; lane < lane_count; ++lane) {
        const auto [line, depth] = fragment.position(lane, element);
        addresses.of_lane[lane] +=
            move.lines_are_packed ? line * pitch + Bits{depth} * size : depth * pitch + Bits{line} * size;
      }
      access_memory(warp, instruction, all_lanes, addresses, {Purpose::fragment, move.effect, size},
                    [&](Access& access) {
                      if (!access.area->is_common()) access.require(Area::Kind::shared);
                      for_each_lane(access.lanes, [&](unsigned lane) {
                        move_element(access, lane, access.place(lane), fragment.position(lane, element));
                      });
                    });
    }
  });
}

/// Takes the registers and the address, in the order in which a load or a store has them.
MatrixMove take_move(Decoder& d, const Fragment& fragment, Space space, Effect effect) {
  d.finish();
  if (effect == Effect::reads) {
    d.add_outputs(d.argument(0), fragment.registers());
  } else {
    d.add_inputs(d.argument(1), fragment.registers());
  }
  return {fragment, d.address(d.argument(effect == Effect::reads ? 1 : 0), space), effect};
}

Handler decode_squares(Decoder& d) {
  d.take_shape({"m8n8"});
  d.choose({"b16"});
  const bool transposes = d.take("trans");
  if (d.name == "movmatrix") {
    d.take_operands(1);
    d.instruction.details = std::array{stacked_squares(1, false), stacked_squares(1, true)};
    return by_whole_warp<transpose_square>(d);
  }
  const Fragment fragment = stacked_squares(1U << d.choose({"x1", "x2", "x4"}), transposes);
  const Space space = take_shared_space(d);
  d.instruction.details = take_move(d, fragment, space, d.name == "ldmatrix" ? Effect::reads : Effect::writes);
  return by_whole_warp<move_rows>(d);
}

Handler decode_wmma_move(Decoder& d, Effect effect) {
  const auto role = static_cast<Role>(std::min<unsigned>(d.choose({"a", "b", "c", "d"}), 2));
  const bool is_row_major = d.choose({"row", "col"}) == 0;
  const auto [m, n, k] = take_wmma_shape(d);
  const Type type = d.form.source =
      type_named(d.take_next({"f16", "bf16", "tf32", "f32", "f64", "s8", "u8", "s32"})).value();
  if (role != Role::sums && k * stored_bytes(type) < 16) throw Mismatch{};
  const Space space = d.take("global") ? Space::global : take_shared_space(d);
  MatrixMove move = take_move(d, wmma_fragment(role, type, m, n, k), space, effect);
  move.lines_are_packed = is_row_major == (role != Role::b);
  const Bits packed = move.lines_are_packed ? move.fragment.depth() : move.fragment.lines();
  d.add_inputs(d.arguments.size() > 2 ? d.argument(2) : Argument{{Term{{}, packed}}}, 1);
  move.stride = d.instruction.inputs.back();
  d.instruction.details = move;
  return by_whole_warp<move_elements>(d);
}

}  // namespace

Handler decode_matrix_move(Decoder& d) {
  const auto direction = d.name == "wmma" ? d.take_any({"load", "store"}) : std::nullopt;
  if (!direction && !d.is({"ldmatrix", "stmatrix", "movmatrix"})) return nullptr;
  take_sync_aligned(d);
  return direction ? decode_wmma_move(d, *direction == 0 ? Effect::reads : Effect::writes) : decode_squares(d);
}

}  // namespace cudaxx::emulator::ptx
