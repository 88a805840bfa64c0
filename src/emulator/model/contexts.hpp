// Starting the driver, and making and destroying contexts.
#pragma once

#include "emulator/model/objects.hpp"

namespace cudaxx::emulator {

/// What `cuInit` does.
void initialize_driver();

/// A primary context keeps its handle while it is not active.
CUcontext primary_handle(int device);

CUcontext create_context(int device, bool primary);

/// Runs what is left of its work, and destroys all that it holds.
void destroy_context(const std::shared_ptr<Context>& context);

/// Null if it is not active.
std::shared_ptr<Context> find_primary_context(int device);

void retain_primary_context(int device);
void release_primary_context(int device);

/// The device of the thread's context, or 0 if it has none.
int runtime_device();

/// The device's primary context, which the runtime holds from now on.
std::shared_ptr<Context> hold_for_runtime(int device);
void release_for_runtime(int device);

/// The context for a call of the runtime: the thread's own, or else a primary one, which becomes current.
std::shared_ptr<Context> bind_runtime_context();

}  // namespace cudaxx::emulator
