#pragma once

#include "cublas/plan/plan.hpp"
#include "cublas/state/handle.hpp"
#include "cublas/state/scratch_memory.hpp"
#include "cublas/state/table_file.hpp"
#include "driver/module/kernel_cache.hpp"

namespace cudaxx::cublas::detail {

struct MatmulState;

/// What a `Context` holds. A graph that recorded one of its calls shares it.
struct State {
  State(Stream bound, DeviceBuffer<kernels::Scratch> small) noexcept
      : stream(std::move(bound)), scratch(stream, std::move(small)) {}

  const Stream stream;
  const cudaxx::detail::StreamState& queue = *cudaxx::detail::Access::state(stream);
  const Device device = stream.device();

  ScratchMemory scratch;  // It outlives the handle, which points at its workspace.
  Handle handle{queue};
  Planner planner;
  std::shared_ptr<const TableFile> table_file;  ///< Keeps the planner's wins, unless they are the built-in ones.

  EngineCounts counts;
  const std::shared_ptr<cudaxx::detail::KernelCache> cache = queue.context->attachment<cudaxx::detail::KernelCache>();
  std::shared_ptr<MatmulState> matmul;
};

}  // namespace cudaxx::cublas::detail
