#pragma once

#include "core/rounding.hpp"
#include "cublas/call/call.hpp"
#include "cublas/kernels/find.hpp"
#include "cublas/kernels/fused/arguments.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

namespace cudaxx::cublas::detail {

/// One launch of a kernel that is made of fused.cuh. Operands are added in the kernel's order, and each size is a power
/// of two. It is inline, since a launch takes so little time that each jump shows.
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
    std::size_t element_size;
    bool leads;
  };

  void align_tiles() noexcept;

  kernels::FusedShape shape_;
  kernels::FusedArguments<most_operands> arguments_;  ///< The driver reads only as many as the kernel takes.
  std::size_t count_ = 0;
  std::array<Vector, most_operands> vectors_;
  std::size_t vector_count_ = 0;
  std::uintptr_t address_bits_ = 0;  ///< Those that are set in any vector's.
  bool is_strided_ = false;
  std::int64_t sum_words_ = 0;
};

inline FusedLaunch::FusedLaunch(kernels::FusedShape shape, std::int64_t size) noexcept : shape_(shape) {
  arguments_.size = size;
  arguments_.scratch = nullptr;
  arguments_.lead = 0;
  arguments_.layout = kernels::FusedLayout::strided;
}

inline void FusedLaunch::add_vector(const void* data, std::int64_t stride, std::size_t element_size,
                                    bool leads) noexcept {
  vectors_[vector_count_++] = {reinterpret_cast<std::uintptr_t>(data), element_size, leads};
  address_bits_ |= reinterpret_cast<std::uintptr_t>(data);
  is_strided_ |= stride != 1;
  arguments_.operands[count_++] = {const_cast<void*>(data), {stride}, {}};
}

inline void FusedLaunch::add_scalar(const void* address, PointerMode side, std::size_t bytes) noexcept {
  kernels::FusedOperand& operand = arguments_.operands[count_++] = {};
  if (side == PointerMode::device) {
    operand.data = const_cast<void*>(address);
  } else {
    std::memcpy(operand.number, address, bytes);
  }
}

inline void FusedLaunch::add_sum(void* result, std::size_t accumulator_bytes, unsigned ticket) noexcept {
  arguments_.operands[count_++] = {result, {.ticket = ticket}, {}};
  sum_words_ += static_cast<std::int64_t>(cudaxx::detail::count_of(accumulator_bytes, sizeof(unsigned)));
}

/// Warps that store into one cache line slow each other by up to a third, so the tiles start on lines.
inline void FusedLaunch::align_tiles() noexcept {
  constexpr std::size_t cache_line = 128;
  if (vector_count_ == 0 || arguments_.size < shape_.tile() || is_strided_) return;
  arguments_.layout = kernels::FusedLayout::packed;
  if (address_bits_ % cache_line == 0) return;
  const auto vectors = std::span(vectors_).first(vector_count_);
  const Vector& leader = *std::ranges::max_element(vectors, {}, &Vector::leads);
  const std::size_t lead = leader.address % cache_line >> std::countr_zero(leader.element_size);
  const auto is_packed = [&](const Vector& x) {
    return ((x.address - lead * x.element_size) & (x.element_size * static_cast<std::size_t>(shape_.width) - 1)) == 0;
  };
  arguments_.lead = static_cast<int>(lead);
  if (!std::ranges::all_of(vectors, is_packed)) arguments_.layout = kernels::FusedLayout::contiguous;
}

inline Result<void> FusedLaunch::enqueue(const Call& call, const OwnKernel& kernel, unsigned waves) {
  align_tiles();
  std::int64_t blocks = std::min<std::int64_t>(
      cudaxx::detail::count_of(arguments_.lead + arguments_.size, shape_.tile()), std::numeric_limits<int>::max());
  if (sum_words_ > 0) {
    arguments_.scratch = CUDAXX_TRY(call.small_scratch());
    // Even no elements give a result.
    const std::int64_t most =
        std::min(waves * std::int64_t{kernel.resident_blocks}, kernels::partial_words / sum_words_);
    blocks = std::clamp<std::int64_t>(blocks, 1, most);
  }
  if (blocks == 0) return {};
  const LaunchConfig config{.grid = {static_cast<unsigned>(blocks)},
                            .block = {static_cast<unsigned>(shape_.block)},
                            .overlap_previous = true};
  return kernel.enqueue(call.state().queue.handle, config, arguments_);
}

}  // namespace cudaxx::cublas::detail
