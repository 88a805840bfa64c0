// How a tensor map cuts a box out of its tensor, and the instructions that change a map.
#pragma once

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/tensor_map.hpp"

namespace cudaxx::emulator::ptx {

/// Bulk copies move this many bytes at a time.
constexpr unsigned chunk_bytes = 16;

struct Chunk {
  Address from;
  Address to;
  unsigned in_tensor = chunk_bytes;  ///< How many of its first bytes lie within the tensor.
};

/// Faults unless the bytes at that generic address are a map that the copy engine can reach.
TensorMap read_tensor_map(Warp& warp, const Instruction& instruction, unsigned lane, Address address);

/// The chunks of the box whose corner is at those coordinates, for a tile at `shared`. Faults where an H100 does.
std::vector<Chunk> chunks_of_box(const Warp& warp, const Instruction& instruction, unsigned lane, const TensorMap& map,
                                 std::span<const std::int32_t> corner, Address shared, bool loads);

/// What a load leaves for an element of the tensor, or for one outside it.
Bits loaded_element(const TensorMap& map, std::optional<Bits> element);

}  // namespace cudaxx::emulator::ptx
