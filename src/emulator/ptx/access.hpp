// The one way by which instructions reach memory at an address.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Why memory is touched.
enum class Purpose : std::uint8_t {
  registers,   ///< The bytes go to the instruction's outputs, or come from its inputs, in equal parts.
  fragment,    ///< They are part of a matrix that a whole warp holds. The instruction moves their marks itself.
  operation,   ///< A bulk copy or a `wgmma` touches them, at some time before it is waited for.
  copy_start,  ///< An asynchronous copy reads its source, or claims its destination and leaves it as it is.
  copy_end,    ///< Its bytes land.
  barrier,     ///< The bytes are an `mbarrier`. Only its initialisation writes them; the rest update them.
  built_in,    ///< They are read for what they say: a tensor map, or what `printf`'s arguments point to.
};

/// What an atomic does.
enum class Update : std::uint8_t { add, inc, dec, min, max, bit_and, bit_or, bit_xor, exchange, compare_and_swap };

/// How each lane touches memory.
struct Manner {
  Purpose purpose;
  Effect effect;
  unsigned size;  ///< A power of two.
  Scope scope = Scope::none;
  bool releases = false;
  bool is_volatile = false;
  bool is_non_coherent = false;  ///< A load, such as `__ldg`, that need not see what the same kernel writes.
  std::optional<Update> update{};
  Operation operation = 0;  ///< The one that does it in the thread's place, if any.
};

/// A generic address for each lane, and the space that the instruction named.
struct Addresses {
  Row of_lane;
  Space space;
};

Addresses addresses_of(const Warp& warp, const AddressOperand& operand);

/// Lanes of a warp that touch one area at one instruction.
struct Access {
  /// Takes the first of `wanted`, and those after it for as long as they touch the same area. Faults unless the first
  /// one's bytes are aligned, and within one variable or allocation that allows the effect.
  Access(Warp& by, const Instruction& at, Lanes wanted, const Addresses& where, Manner how);

  Place place(unsigned lane) const { return area->start().after(offsets[lane]); }
  /// Faults unless the area is of that kind, which is shared or global.
  void require(Area::Kind kind) const;
  /// Such as `reads 4 bytes at 0x100`.
  std::string action(unsigned lane) const;

  Warp& warp;
  const Instruction& instruction;
  const Addresses& addresses;
  const Manner manner;
  Lanes lanes = 0;
  const Area* area = nullptr;
  Block* owner = nullptr;  ///< Of shared memory.
  Row offsets;             ///< In the area.
  Range bounds{};          ///< Offsets between which all its bytes lie.
  Lanes changed = 0;       ///< Those whose store or atomic has left other bytes than it found.
};

/// "reads", "writes" or "atomically updates".
const char* verb_of(Effect effect);

/// Finds the lanes' bytes, has `move(access)` read or write them, and tells the observers. That mostly happens once,
/// but lanes that touch different areas take turns, in order.
template <class Move>
void access_memory(Warp& warp, const Instruction& instruction, Lanes lanes, const Addresses& addresses, Manner manner,
                   Move move) {
  while (lanes != 0) {
    Access access(warp, instruction, lanes, addresses, manner);
    move(access);
    warp.grid.tell(&Observer::accessed, access);
    lanes &= ~access.lanes;
  }
}

/// The same for one lane.
template <class Move>
void access_address(Warp& warp, const Instruction& instruction, unsigned lane, Address address, Manner manner,
                    Move move) {
  Addresses where{{}, Space::generic};
  where.of_lane[lane] = address;
  access_memory(warp, instruction, only(lane), where, manner, move);
}

}  // namespace cudaxx::emulator::ptx
