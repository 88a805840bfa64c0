// Copies to, from and within device memory.

#include <cudaxx/detail/memory.hpp>

#include "driver/call.hpp"
#include "driver/memory/copy.hpp"
#include "driver/memory/visit.hpp"
#include "loader/status.hpp"

#include <algorithm>
#include <limits>

namespace cudaxx::detail {
namespace {

const char* name_of(Direction direction) { return direction == Direction::to_device ? "copy_from" : "copy_to"; }

Result<void> enqueue_transfer(CUstream stream, CUdeviceptr device, Direction direction, const void* host,
                              std::size_t bytes) {
  if (direction == Direction::to_device) return api::cuMemcpyHtoDAsync_v2(device, host, bytes, stream);
  auto copied = api::cuMemcpyDtoHAsync_v2(const_cast<void*>(host), device, bytes, stream);
  if (!loader::failed_with(copied, CUDA_ERROR_INVALID_VALUE)) return copied;
  return with_advice(copied.error(), {"one cause is host memory that is registered read-only"});
}

Result<void> enqueue_rows(CUstream stream, DeviceRows rows, Direction direction, const void* host,
                          std::size_t host_pitch) {
  const std::size_t element_size = rows.first.element_size;
  const Pitched on_device{CU_MEMORYTYPE_DEVICE, device_address(rows.first.data), rows.pitch * element_size};
  const Pitched on_host{CU_MEMORYTYPE_HOST, device_address(host), host_pitch * element_size};
  const std::size_t width = rows.first.size * element_size;
  if (direction == Direction::to_device) return copy_rows(stream, on_device, on_host, width, rows.count);
  return copy_rows(stream, on_host, on_device, width, rows.count);
}

Result<void> copy_row(CUstream stream, Pitched to, Pitched from, std::size_t bytes) {
  if (from.side == CU_MEMORYTYPE_HOST) {
    return enqueue_transfer(stream, to.address, Direction::to_device, reinterpret_cast<void*>(from.address), bytes);
  }
  if (to.side == CU_MEMORYTYPE_HOST) {
    return enqueue_transfer(stream, from.address, Direction::to_host, reinterpret_cast<void*>(to.address), bytes);
  }
  return api::cuMemcpyDtoDAsync_v2(to.address, from.address, bytes, stream);
}

/// A synchronous copy would not be ordered with a non-blocking stream, so copies are enqueued and then waited for.
template <class Enqueue>
Result<void> copy_and_wait(const char* routine, const StreamState& stream, const DeviceRange& device, Enqueue enqueue) {
  std::optional<Visit> visit(CUDAXX_TRY(Visit::begin(routine, stream, {device})));
  return wait_on({routine}, stream, [&] {
    return finally(enqueue, [&] {
      visit.reset();
      return drain(stream);
    });
  });
}

}  // namespace

Result<void> copy_rows(CUstream stream, Pitched to, Pitched from, std::size_t width, std::size_t count) {
  if (count == 1 || (to.pitch == width && from.pitch == width)) return copy_row(stream, to, from, width * count);
  // The driver's pitch limit is an int attribute.
  if (std::max(to.pitch, from.pitch) >= std::numeric_limits<int>::max()) {
    for (; count > 0; --count, to.address += to.pitch, from.address += from.pitch) {
      CUDAXX_TRY(copy_row(stream, to, from, width));
    }
    return {};
  }
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = from.side;  // It says which of the next two counts.
  copy.srcHost = reinterpret_cast<void*>(from.address);
  copy.srcDevice = from.address;
  copy.srcPitch = from.pitch;
  copy.dstMemoryType = to.side;
  copy.dstHost = reinterpret_cast<void*>(to.address);
  copy.dstDevice = to.address;
  copy.dstPitch = to.pitch;
  copy.WidthInBytes = width;
  copy.Height = count;
  return api::cuMemcpy2DAsync_v2(&copy, stream);
}

Result<void> transfer(const Stream& stream, DeviceRange device, Direction direction, const void* host,
                      std::size_t host_size, Completion completion) {
  const char* routine = name_of(direction);
  const StreamState* state = CUDAXX_TRY(stream_for(routine, stream, device));
  if (device.size != host_size) {
    return refusal(routine, {"the device memory has ", device.size, " elements but the host memory has ", host_size});
  }
  if (device.size == 0) return {};
  const auto enqueue = [&] {
    return enqueue_transfer(state->handle, device_address(device.data), direction, host,
                            host_size * device.element_size);
  };
  if (completion == Completion::wait) return copy_and_wait(routine, *state, device, enqueue);
  const Visit visit = CUDAXX_TRY(Visit::begin(routine, *state, {device, {host, host_size, device.element_size, {}}}));
  return enqueue_on({routine}, *state, enqueue);
}

Result<void> transfer(const Stream& stream, DeviceRows device, Direction direction, const void* host,
                      std::size_t host_size, std::size_t host_pitch) {
  const char* routine = name_of(direction);
  const std::size_t width = device.first.size;
  if (device.count == 0) device.first.size = 0;
  const StreamState* state = CUDAXX_TRY(stream_for(routine, stream, device.first));
  if (host_pitch < width) {
    return refusal(routine, {"the host's leading dimension ", host_pitch, " is below the ", width, " it needs"});
  }
  std::size_t needed = 0;
  const bool wraps = device.first.size != 0 && (__builtin_mul_overflow(device.count - 1, host_pitch, &needed) ||
                                                __builtin_add_overflow(needed, width, &needed));
  if (wraps) return refusal(routine, {"the host's leading dimension ", host_pitch, " is too large"});
  // With a pitch, the host range may be the tail of a larger matrix.
  if (host_pitch == width ? host_size != needed : host_size < needed) {
    return refusal(routine, {"the view needs ", needed, " elements of host memory, which has ", host_size});
  }
  if (needed == 0) return {};
  return copy_and_wait(routine, *state, device.first,
                       [&] { return enqueue_rows(state->handle, device, direction, host, host_pitch); });
}

Result<void> copy_on_device(const Stream& stream, DeviceRange to, DeviceRange from) {
  constexpr const char* routine = "copy_from";
  if (from.device == no_device()) return moved_from(routine, "the source");
  const bool pushed = from.device == stream.device() && to.device != no_device();
  const StreamState* state = CUDAXX_TRY(stream_for(routine, stream, pushed ? from : to));
  if (to.size != from.size) {
    return refusal(routine, {"the destination has ", to.size, " elements but the source has ", from.size});
  }
  const std::size_t bytes = to.size_bytes();
  const CUdeviceptr destination = device_address(to.data);
  const CUdeviceptr source = device_address(from.data);
  if (bytes == 0 || destination == source) return {};
  if (destination < source + bytes && source < destination + bytes) {
    return refusal(routine, {"the source overlaps the destination"});
  }
  const Visit visit = CUDAXX_TRY(Visit::begin(routine, *state, {to, from}));
  if (to.device == from.device) {
    return enqueue_on({routine}, *state,
                      [&] { return api::cuMemcpyDtoDAsync_v2(destination, source, bytes, state->handle); });
  }
  const auto far = CUDAXX_TRY(DeviceContext::create(pushed ? to.device : from.device));
  CUcontext near = state->context->handle;
  return enqueue_on({routine}, *state, [&]() -> Result<void> {
    if (visit.recording() != nullptr) {
      return unexpected(Error(Errc::invalid_argument, "a graph cannot hold a copy between devices"));
    }
    return api::cuMemcpyPeerAsync(destination, pushed ? far.native_handle() : near, source,
                                  pushed ? near : far.native_handle(), bytes, state->handle);
  });
}

}  // namespace cudaxx::detail
