#pragma once

// Why memory outlives its work.
//
// Every owner's memory is in one list, by address. A call looks an operand up there unless its view says that it is the
// stream's own, and no capture is under way; see visit.hpp. A graph then becomes a keeper of the memory, and another
// stream its guest. The last keeper gives the memory back, after the work of its own stream and of its guests.

#include <cudaxx/detail/held_memory.hpp>

#include "core/function_ref.hpp"
#include "driver/recorded_work.hpp"

namespace cudaxx::detail {

/// Whether an owner's memory includes `address`.
bool is_held(const void* address);

/// Makes `recording` a keeper of any owner's memory that includes `address`.
void keep_memory_at(const void* address, RecordedWork& recording);

/// Makes `stream` a guest of any owner's memory that includes `address` and is not its own, until the tick that
/// `tick` gives. Adds to `first` what that work has to follow.
void visit_memory_at(const void* address, const StreamState& stream, FunctionRef<Tick()> tick, Marks& first);

/// Waits on the host for all work on `memory`, and gives whether that was all: not if a graph keeps it.
Result<bool> await_uses(HeldMemory& memory);

}  // namespace cudaxx::detail
