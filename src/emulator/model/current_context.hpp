// Each thread's stack of contexts.
#pragma once

#include "emulator/model/objects.hpp"
#include "emulator/model/state.hpp"

namespace cudaxx::emulator {

/// Has no destructor, because globals are destroyed after the main thread's thread-local objects.
struct ContextStack {
  std::array<CUcontext, 256> entries{};
  std::size_t depth = 0;

  CUcontext top() const { return depth == 0 ? nullptr : entries[depth - 1]; }
  void push(CUcontext context) {
    if (depth == entries.size()) refuse(CUDA_ERROR_OUT_OF_MEMORY, "the context stack is full: a pop is missing");
    entries[depth++] = context;
  }
  /// Null only pops.
  void replace_top(CUcontext context) {
    if (depth > 0) --depth;
    if (context != nullptr) push(context);
  }
};

ContextStack& context_stack();

/// The calling thread's context, or null.
std::shared_ptr<Context> find_current_context();

/// The calling thread's context, lost or not. Fails if there is none.
std::shared_ptr<Context> current_context();

/// The calling thread's context, which must not be lost.
std::shared_ptr<Context> healthy_context();

}  // namespace cudaxx::emulator
