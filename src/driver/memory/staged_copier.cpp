#include <cudaxx/event.hpp>
#include <cudaxx/staged_copier.hpp>

#include "driver/call.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>

namespace cudaxx {

struct detail::CopierState {
  /// What one thread works with.
  struct Lane {
    PinnedBuffer<std::byte> chunk;
    Event copied;
  };

  DeviceContext context;
  std::vector<Lane> lanes;
};

namespace {

using detail::CopierState;

/// One copy, whose chunks the threads take in turn.
struct StagedCopy {
  Result<void> move_chunk(CopierState::Lane& lane, std::size_t offset) const {
    const std::size_t bytes = std::min(lane.chunk.size(), device.size() - offset);
    const auto staged = CUDAXX_TRY(lane.chunk.span().subspan(0, bytes));
    const auto part = CUDAXX_TRY(device.subspan(offset, bytes));
    const bool up = direction == detail::Direction::to_device;
    if (up) std::memcpy(staged.data(), host + offset, bytes);
    CUDAXX_TRY(up ? part.copy_from_async(stream, staged) : part.copy_to_async(stream, staged));
    CUDAXX_TRY(lane.copied.record(stream));
    CUDAXX_TRY(lane.copied.synchronize());
    if (!up) std::memcpy(host + offset, staged.data(), bytes);
    return {};
  }

  Result<void> work(CopierState::Lane& lane) {
    for (std::size_t offset = 0; (offset = next.fetch_add(lane.chunk.size())) < device.size();) {
      if (auto moved = move_chunk(lane, offset); !moved) {
        next = device.size();
        return moved;
      }
    }
    return {};
  }

  Result<void> run(std::span<CopierState::Lane> lanes) {
    std::vector<std::future<Result<void>>> helpers;
    // With both policies, a thread that cannot be started becomes a call on this one.
    for (auto& lane : lanes.subspan(1)) helpers.push_back(std::async(&StagedCopy::work, this, std::ref(lane)));
    Result<void> result = work(lanes.front());
    for (auto& helper : helpers) {
      if (auto helped = helper.get(); result) result = std::move(helped);
    }
    return result;
  }

  const Stream& stream;
  DeviceSpan<std::byte> device;
  std::byte* host;
  detail::Direction direction;
  std::atomic<std::size_t> next{0};
};

}  // namespace

Result<StagedCopier> StagedCopier::create(const DeviceContext& context, StagingOptions options) {
  constexpr const char* routine = "StagedCopier::create";
  CUDAXX_TRY(detail::state_of(routine, context));
  if (options.threads == 0 || options.chunk_bytes == 0) {
    return detail::refusal(routine, {options.threads == 0 ? "threads" : "chunk_bytes", " is 0"});
  }
  auto state = std::make_shared<CopierState>(CopierState{context, {}});
  while (state->lanes.size() < options.threads) {
    auto chunk = CUDAXX_TRY(PinnedBuffer<std::byte>::allocate(context, options.chunk_bytes));
    auto copied = CUDAXX_TRY(Event::create(context));
    state->lanes.push_back({std::move(chunk), std::move(copied)});
  }
  return StagedCopier(std::move(state));
}

Result<void> StagedCopier::transfer(const Stream& stream, detail::DeviceRange device, detail::Direction direction,
                                    const void* host, std::size_t host_size) {
  const char* routine = direction == detail::Direction::to_device ? "upload" : "download";
  CopierState* copier = CUDAXX_TRY(detail::state_of(routine, "the copier", *this));
  const detail::StreamState* queue = CUDAXX_TRY(detail::stream_for(routine, stream, device));
  if (copier->context != stream.context()) {
    return detail::refusal(routine, {"the copier is of ", copier->context, " but the stream is of ", stream.context()});
  }
  const std::size_t bytes = device.size_bytes();
  const std::size_t chunks = bytes / copier->lanes.front().chunk.size();
  if (device.size != host_size || chunks <= 2) {  // the plain copy refuses unequal sizes
    const auto copied = detail::transfer(stream, device, direction, host, host_size, detail::Completion::wait);
    return copied ? copied : detail::prefixed({routine}, copied.error());
  }
  auto* const address = static_cast<std::byte*>(const_cast<void*>(device.data));
  StagedCopy copy{stream, detail::Access::make<DeviceSpan<std::byte>>(address, bytes, device.device),
                  static_cast<std::byte*>(const_cast<void*>(host)), direction};
  const auto lanes = std::span(copier->lanes).first(std::min(copier->lanes.size(), chunks));
  // After a failure, a chunk may still be in flight.
  return detail::wait_on({routine}, *queue, [&] {
    return detail::finally([&] { return copy.run(lanes); }, [&] { return detail::drain(*queue); });
  });
}

}  // namespace cudaxx
