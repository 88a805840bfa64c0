// The runtime's ways to describe a copy. Each fails silently where a GPU's runtime does.
#pragma once

#include "emulator/model/graph.hpp"
#include "emulator/runtime/call.hpp"

namespace cudaxx::emulator {

Copy linear_copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind);
Copy copy_to_symbol(const void* symbol, const void* from, std::size_t size, std::size_t offset, cudaMemcpyKind kind);
Copy copy_from_symbol(void* to, const void* symbol, std::size_t size, std::size_t offset, cudaMemcpyKind kind);
Copy layered_copy(const cudaMemcpy3DParms& parameters);

}  // namespace cudaxx::emulator
