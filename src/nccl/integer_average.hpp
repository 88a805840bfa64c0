#pragma once

// NCCL adds the integers of an average in their own type, where the sum can wrap. So the ranks sum wider numbers
// instead, and a kernel divides those.

#include <cudaxx/buffer.hpp>
#include <cudaxx/nccl.hpp>

#include "driver/module/kernel_cache.hpp"

namespace cudaxx::nccl::detail {

struct CommunicatorState;

class IntegerAverage {
 public:
  /// To load a kernel may wait for the device, so it is done before there is an operation to wait for.
  static Result<const cudaxx::detail::OwnKernel*> load_kernel(cudaxx::detail::KernelCache& cache);

  /// Whether it takes the place of that operation. A peer that calls NCCL itself could not follow, so only ranks that
  /// compare their calls use it.
  static bool replaces(const CommunicatorState& state, const Transfer& transfer) noexcept;
  /// Enqueues widening this rank's input.
  static Result<IntegerAverage> enqueue(const CommunicatorState& state, const Transfer& average);

  /// The sum of the wide numbers.
  [[nodiscard]] const Transfer& exchange() const noexcept { return exchange_; }
  /// Comes after the exchange, and writes the output.
  Result<void> enqueue_division() const;

 private:
  IntegerAverage(const CommunicatorState& state, const Transfer& average, DeviceBuffer<std::uint64_t> wide);
  Result<void> enqueue_conversion(const DeviceRange& elements, const DeviceRange& wide, bool divides) const;

  const CommunicatorState* state_;
  Transfer average_;
  DeviceBuffer<std::uint64_t> wide_;
  Transfer exchange_;
};

}  // namespace cudaxx::nccl::detail
