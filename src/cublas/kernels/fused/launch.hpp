#pragma once

#include "cublas/call/call.hpp"
#include "cublas/kernels/find.hpp"
#include "cublas/kernels/fused/arguments.hpp"

#include <array>

namespace cudaxx::cublas::detail {

/// One launch of a kernel that is made of fused.cuh. Operands are added in the kernel's order.
class FusedLaunch {
 public:
  static constexpr std::size_t most_operands = 32;

  FusedLaunch(kernels::FusedShape shape, std::int64_t size) noexcept;

  /// The tiles follow the cache lines of the first vector that `leads`, which a written one should; or else of the
  /// first.
  void add_vector(const void* data, std::int64_t stride, std::size_t element_size, bool leads) noexcept;
  void add_scalar(const void* address, PointerMode side, std::size_t bytes) noexcept;
  /// With a ticket, `result` is a `Mailbox`.
  void add_sum(void* result, std::size_t accumulator_bytes, unsigned ticket = 0) noexcept;

  /// With sums, it has enough blocks to fill the device `waves` times; a second evens out the multiprocessors' speeds.
  /// The device context must be current.
  Result<void> enqueue(const Call& call, const OwnKernel& kernel, unsigned waves = 2);

 private:
  struct Vector {
    std::uintptr_t address;
    std::int64_t stride;
    std::size_t element_size;
    bool leads;
  };

  void align_tiles() noexcept;

  kernels::FusedShape shape_;
  kernels::FusedArguments<most_operands> arguments_;  ///< The driver reads only as many as the kernel takes.
  std::size_t count_ = 0;
  std::array<Vector, most_operands> vectors_;
  std::size_t vector_count_ = 0;
  std::int64_t sum_words_ = 0;
};

}  // namespace cudaxx::cublas::detail
