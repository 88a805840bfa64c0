#pragma once

#include <cudaxx/span.hpp>

#include "cublas/state/scratch.hpp"
#include "driver/capture.hpp"

namespace cudaxx::cublas::detail {

using cudaxx::detail::RecordedWork;

class Supplies;

/// The scratch memory of one graph's calls on one stream. The graph keeps it, and shares it with no other work.
struct GraphScratch {
  static GraphScratch& of(RecordedWork& recording, const Stream& stream);
  /// Makes `memory` hold at least that many bytes.
  static Result<void> reserve(DeviceSpan<std::byte>& memory, std::size_t bytes, RecordedWork& recording,
                              const Stream& stream);

  kernels::Scratch* small = nullptr;
  DeviceSpan<std::byte> of_calls;   ///< For `CallScratch`.
  DeviceSpan<std::byte> workspace;  ///< Only in another library's graph.
  std::shared_ptr<Supplies> supplies;
};

}  // namespace cudaxx::cublas::detail
