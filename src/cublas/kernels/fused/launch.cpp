#include "cublas/kernels/fused/launch.hpp"

#include "core/rounding.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace cudaxx::cublas::detail {

FusedLaunch::FusedLaunch(kernels::FusedShape shape, std::int64_t size) noexcept : shape_(shape) {
  arguments_.size = size;
  arguments_.scratch = nullptr;
  arguments_.lead = 0;
  arguments_.layout = kernels::FusedLayout::strided;
}

void FusedLaunch::add_vector(const void* data, std::int64_t stride, std::size_t element_size, bool leads) noexcept {
  vectors_[vector_count_++] = {reinterpret_cast<std::uintptr_t>(data), stride, element_size, leads};
  arguments_.operands[count_++] = {const_cast<void*>(data), {stride}, {}};
}

void FusedLaunch::add_scalar(const void* address, PointerMode side, std::size_t bytes) noexcept {
  kernels::FusedOperand& operand = arguments_.operands[count_++] = {};
  if (side == PointerMode::device) {
    operand.data = const_cast<void*>(address);
  } else {
    std::memcpy(operand.number, address, bytes);
  }
}

void FusedLaunch::add_sum(void* result, std::size_t accumulator_bytes, unsigned ticket) noexcept {
  arguments_.operands[count_++] = {result, {.ticket = ticket}, {}};
  sum_words_ += static_cast<std::int64_t>(cudaxx::detail::count_of(accumulator_bytes, sizeof(unsigned)));
}

/// Warps that store into one cache line slow each other by up to a third, so the tiles start on lines.
void FusedLaunch::align_tiles() noexcept {
  constexpr std::size_t cache_line = 128;
  const auto vectors = std::span(vectors_).first(vector_count_);
  const auto is_strided = [](const Vector& x) { return x.stride != 1; };
  if (vectors.empty() || arguments_.size < shape_.tile() || std::ranges::any_of(vectors, is_strided)) return;
  const Vector& leader = *std::ranges::max_element(vectors, {}, &Vector::leads);
  const std::size_t lead = leader.address % cache_line / leader.element_size;
  const auto is_packed = [&](const Vector& x) {
    return (x.address - lead * x.element_size) % (x.element_size * static_cast<std::size_t>(shape_.width)) == 0;
  };
  arguments_.lead = static_cast<int>(lead);
  arguments_.layout =
      std::ranges::all_of(vectors, is_packed) ? kernels::FusedLayout::packed : kernels::FusedLayout::contiguous;
}

Result<void> FusedLaunch::enqueue(const Call& call, const OwnKernel& kernel, unsigned waves) {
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
