#pragma once

// All the memory that calls need beside their operands.
//
// A graph may run on any stream, at any time, so it shares none with direct calls. It has its own of each kind but the
// workspace, which is large: all the graphs of a context share a second one, and take turns with it. cudaxx has no say
// in the launches of another library's graph, so that gets a small workspace of its own.

#include <cudaxx/buffer.hpp>

#include "cublas/state/scratch.hpp"
#include "driver/capture.hpp"

#include <array>
#include <optional>

namespace cudaxx::cublas::detail {

using cudaxx::detail::RecordedWork;

class Supplies;

/// What one graph has for its calls on one stream.
struct GraphScratch {
  static GraphScratch& of(RecordedWork& recording, const Stream& stream);

  kernels::Scratch* small = nullptr;
  std::array<DeviceSpan<std::byte>, 3> borrowed;  ///< One for each depth of a call.
  DeviceSpan<std::byte> workspace;                ///< Only in another library's graph.
  std::shared_ptr<Supplies> supplies;
};

/// Device memory that lasts for as long as a call's work needs it.
struct CallMemory {
  std::byte* data = nullptr;
  std::optional<DeviceBuffer<std::byte>> owner{};  ///< None if the context or a graph keeps it.
};

/// Each function takes the graph's work that the call is recorded into, or null. The device context must be current.
class ScratchMemory {
 public:
  /// How much workspace a call needs. cuBLAS makes do with any, but a plan of cuBLASLt may count on the whole.
  enum class Need : bool { any, whole };
  /// What runs while some memory is in use: own kernels; cuBLAS, which needs its workspace itself; a step that borrows
  /// beside one of those; or a whole product, which may borrow in all these ways.
  enum class Beside : unsigned char { own_kernels, cublas, borrowed, product };

  ScratchMemory(const Stream& stream, DeviceBuffer<kernels::Scratch> small) noexcept
      : stream_(stream), small_(std::move(small)) {}

  /// Gives the small memory its first values.
  Result<void> prepare();
  /// Has the graph keep what any call may use.
  void keep_for(RecordedWork& recording) const;

  /// That of direct calls. Any work may read its constants.
  [[nodiscard]] kernels::Scratch* small() noexcept { return small_.data(); }
  Result<kernels::Scratch*> small(RecordedWork* recording) {
    return recording != nullptr ? small_of(*recording) : small();
  }
  Result<DeviceSpan<std::byte>> workspace(RecordedWork* recording, Need need = Need::whole);
  /// Memory that nothing else uses.
  Result<CallMemory> allocate(RecordedWork* recording, std::size_t bytes);
  /// Memory that the next call may use again, so a call takes at most one at each depth.
  Result<CallMemory> borrow(RecordedWork* recording, std::size_t bytes, Beside others);
  /// For a call that waits, and so is never recorded.
  Result<kernels::Mailbox*> mailbox();

 private:
  Result<kernels::Scratch*> small_of(RecordedWork& recording);
  Result<void> fill(kernels::Scratch* memory) const;
  /// Makes `memory`, which the graph keeps, hold at least that many bytes.
  Result<void> reserve(RecordedWork& recording, DeviceSpan<std::byte>& memory, std::size_t bytes) const;

  const Stream& stream_;
  DeviceBuffer<kernels::Scratch> small_;
  cudaxx::detail::Mark prepared_;
  std::optional<DeviceBuffer<std::byte>> workspace_;  ///< With a borrowed handle, only for matmul.
  std::optional<DeviceBuffer<std::byte>> graph_workspace_;
  cudaxx::detail::Turn graph_turn_;
  std::shared_ptr<kernels::Mailbox> mailbox_;
};

}  // namespace cudaxx::cublas::detail
