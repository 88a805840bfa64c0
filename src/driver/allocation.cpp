#include <cudaxx/detail/memory.hpp>

#include "driver/bytes.hpp"
#include "driver/call.hpp"
#include "loader/status.hpp"

#include <algorithm>
#include <mutex>

namespace cudaxx::detail {
namespace {

constexpr const char* what = "a buffer";

/// A pool that runs out keeps all that it took on the way, which is nearly the whole device. So it is trimmed back.
Result<void> allocate_from_pool(CUdeviceptr& address, std::size_t bytes, const StreamState& stream) {
  CUmemoryPool pool = stream.context->pool;
  cuuint64_t reserved = 0;
  CUDAXX_TRY(api::cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved));
  auto allocated = api::cuMemAllocFromPoolAsync.create(&address, bytes, pool, stream.handle);
  if (loader::failed_with(allocated, CUDA_ERROR_OUT_OF_MEMORY)) CUDAXX_TRY(api::cuMemPoolTrimTo(pool, reserved));
  return allocated;
}

}  // namespace

Allocation::Allocation(const Stream& stream) noexcept : stream_(stream), device_(stream.device()) {}

Allocation::Allocation(Allocation&& other) noexcept
    : stream_(std::move(other.stream_)),
      other_streams_(std::move(other.other_streams_)),
      data_(std::exchange(other.data_, nullptr)),
      size_(std::exchange(other.size_, 0)),
      device_(std::exchange(other.device_, no_device())),
      pooled_(other.pooled_) {}

Allocation& Allocation::operator=(Allocation&& other) noexcept {
  Allocation taken(std::move(other));
  std::swap(stream_, taken.stream_);
  std::swap(other_streams_, taken.other_streams_);
  std::swap(data_, taken.data_);
  std::swap(size_, taken.size_);
  std::swap(device_, taken.device_);
  std::swap(pooled_, taken.pooled_);
  return *this;
}

Result<void> Allocation::acquire(std::size_t size, std::size_t element_size) {
  const StreamState* state = CUDAXX_TRY(state_of("allocate", stream_));
  const std::size_t bytes = CUDAXX_TRY(byte_size("allocate", size, element_size));
  size_ = size;
  if (bytes == 0) return {};

  CUdeviceptr address = 0;
  auto allocated = in_context({"allocate: ", bytes, " bytes on ", device_}, *state->context, [&]() -> Result<void> {
    // A captured allocation would exist only while the graph runs, so during capture the plain path is taken.
    pooled_ = state->context->pool != nullptr && this_threads_capture == nullptr && !CUDAXX_TRY(is_capturing(*state));
    return pooled_ ? allocate_from_pool(address, bytes, *state) : api::cuMemAlloc_v2.create(&address, bytes);
  });
  data_ = reinterpret_cast<void*>(address);
  return allocated;
}

Allocation::~Allocation() {
  if (data_ == nullptr) return;
  if (this_threads_capture != nullptr) {
    keep_for_capture(std::make_shared<Allocation>(std::move(*this)));
    return;
  }
  const Stream own = stream_;  // which a hand-over takes
  release(what, *Access::state(own)->context, [&] { return free_in_order(); });
}

bool Allocation::hand_over_if_captured(const Stream& stream) {
  // The buffer's own context is current.
  if (!seems_captured(what, &stream == &stream_ ? is_capturing(*Access::state(stream)) : stream.is_capturing()))
    return false;
  CUstream captured = stream.native_handle();
  keep_for_capture(std::make_shared<Allocation>(std::move(*this)), captured);
  return true;
}

Result<void> Allocation::free_in_order() {
  StreamState& own = *Access::state(stream_);
  for (const Stream& other : std::vector(other_streams_)) {
    const std::scoped_lock lock(own.capture_mutex, Access::state(other)->capture_mutex);
    if (hand_over_if_captured(stream_) || hand_over_if_captured(other)) return {};
    if (report_release(what, stream_.wait(other))) wait_before_release(what, *Access::state(other));
  }
  const std::scoped_lock lock(own.capture_mutex);
  if (hand_over_if_captured(stream_)) return {};
  if (pooled_) return api::cuMemFreeAsync(device_address(data_), own.handle);
  report_release(what, drain(own));
  return api::cuMemFree_v2(device_address(data_));
}

Result<void> Allocation::used_on(const Stream& other) {
  CUDAXX_TRY(state_of("used_on", "the buffer", stream_));
  CUDAXX_TRY(state_of("used_on", other));
  if (other != stream_ && std::find(other_streams_.begin(), other_streams_.end(), other) == other_streams_.end()) {
    other_streams_.push_back(other);
  }
  return {};
}

}  // namespace cudaxx::detail
