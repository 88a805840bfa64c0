// What an atomic or a reduction leaves in memory.
#pragma once

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {

/// Removes the suffix that names an update.
Update take_update(Decoder& decoder);

/// `b` is a compare-and-swap's new value.
Bits updated(const Form& form, Update update, Bits old, Bits a, Bits b, bool in_shared_memory);

}  // namespace cudaxx::emulator::ptx
