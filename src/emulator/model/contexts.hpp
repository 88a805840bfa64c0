// Making and destroying contexts.
#pragma once

#include "emulator/model/objects.hpp"

namespace cudaxx::emulator {

/// A primary context keeps its handle while it is not active.
CUcontext primary_handle(int device);

CUcontext create_context(int device, bool primary);

/// Runs what is left of its work, and destroys all that it holds.
void destroy_context(const std::shared_ptr<Context>& context);

}  // namespace cudaxx::emulator
