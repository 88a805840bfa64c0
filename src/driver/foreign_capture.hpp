#pragma once

#include "driver/capture.hpp"

namespace cudaxx::detail {

/// The work that `stream` records in a capture which other code began. The driver's graph owns it, as a user object.
/// Once that graph and its launches are gone, it is destroyed with the context's finished host functions.
Result<std::shared_ptr<RecordedWork>> foreign_recording(const StreamState& stream);

}  // namespace cudaxx::detail
