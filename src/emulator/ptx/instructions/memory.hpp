// Loads, stores, atomics, fences, and the conversion of addresses.
#pragma once

#include "emulator/ptx/access.hpp"

namespace cudaxx::emulator::ptx {

/// The details of a load, a store or an atomic.
struct Transfer {
  AddressOperand address;
  Manner manner;
};

}  // namespace cudaxx::emulator::ptx
