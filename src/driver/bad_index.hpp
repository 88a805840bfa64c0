#pragma once

// How a kernel of cudaxx's reports a mistake that only the device can see, such as a pivot that is out of range.
//
// The kernel keeps inside its operands, and stores the address of a message in a word of pinned memory. That raises
// an alarm, and so the next wait for that work is `Errc::invalid_argument`.

#include "core/function_ref.hpp"
#include "driver/state.hpp"

namespace cudaxx::detail {

/// What such a kernel is given. To report, any of its threads stores `message` in `*flag`.
struct BadIndexReport {
  const char** flag;
  const char* message;
};

/// Calls `enqueue`, which gives `stream` such kernels. `message` names the routine, and must live as long as the
/// context.
Result<void> with_index_report(const StreamState& stream, const char* message,
                               FunctionRef<Result<void>(BadIndexReport)> enqueue);

/// For the destructor of a stream: waits for its kernels that may report.
void finish_index_flag(const StreamState& stream) noexcept;

}  // namespace cudaxx::detail
