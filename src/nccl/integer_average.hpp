#pragma once

// NCCL adds the integers of an average in their own type, where the sum can wrap. So the ranks sum wider numbers
// instead, and a kernel divides those.

#include <cudaxx/buffer.hpp>
#include <cudaxx/nccl.hpp>

#include "driver/module/kernel_cache.hpp"

namespace cudaxx::nccl::detail {

struct CommunicatorState;

/// What a communicator needs for that.
struct Averager {
  /// To load a kernel may wait for the device, so it is done before there is an operation to wait for.
  static Result<Averager> create(cudaxx::detail::KernelCache& cache);

  /// Room for the wide numbers of that average of a group. Later groups reuse it, in the stream's order, because to
  /// free it may wait for the peers.
  Result<DeviceSpan<std::uint64_t>> room(const Stream& stream, std::size_t turn, std::size_t words);

  const cudaxx::detail::OwnKernel* kernel;
  std::map<std::size_t, DeviceBuffer<std::uint64_t>> rooms{};
};

/// That of one operation.
class IntegerAverage {
 public:
  /// Whether it takes the place of that operation. A peer that calls NCCL itself could not follow, so only ranks that
  /// compare their calls use it.
  static bool replaces(const CommunicatorState& state, const Transfer& transfer) noexcept;
  /// Enqueues widening this rank's input. `turn` counts the averages of a group.
  static Result<IntegerAverage> enqueue(CommunicatorState& state, const Transfer& average, std::size_t turn);

  /// The sum of the wide numbers.
  [[nodiscard]] const Transfer& exchange() const noexcept { return exchange_; }
  /// Comes after the exchange, and writes the output.
  Result<void> enqueue_division() const;

 private:
  IntegerAverage(const CommunicatorState& state, const Transfer& average, DeviceSpan<std::uint64_t> wide);
  Result<void> enqueue_conversion(const DeviceRange& elements, const DeviceRange& wide, bool divides) const;

  const CommunicatorState* state_;
  Transfer average_;
  Transfer exchange_;
};

}  // namespace cudaxx::nccl::detail
