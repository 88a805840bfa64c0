// NCCL's element types and reductions.
#pragma once

#include "emulator/nccl/call.hpp"

namespace cudaxx::emulator::nccl {

struct ElementKind {
  const char* name;
  std::size_t size;
  bool is_integer;
  /// Reduces `count` elements of each input, from element `first`, in the order of the ranks.
  void (*reduce)(ncclRedOp_t reduction, std::span<const Bytes> inputs, std::size_t first, std::size_t count,
                 std::byte* output);

  bool is_fp8() const { return size == 1 && !is_integer; }
};

/// These two fail for a number that NCCL does not have.
const ElementKind& element_kind(ncclDataType_t type);
const char* reduction_name(ncclRedOp_t reduction);

}  // namespace cudaxx::emulator::nccl
