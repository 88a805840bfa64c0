#include <cudaxx/detail/memory.hpp>

#include "driver/call.hpp"
#include "driver/memory/visit.hpp"

#include <algorithm>
#include <cstring>

namespace cudaxx::detail {
namespace {

using Pattern = std::span<const unsigned char>;

/// Sets `bytes` at `address` to a pattern of 1, 2 or 4 bytes.
Result<void> set_words(CUstream stream, CUdeviceptr address, std::size_t bytes, Pattern word) {
  unsigned value = 0;
  std::memcpy(&value, word.data(), word.size());
  if (word.size() == 4) return api::cuMemsetD32Async(address, value, bytes / 4, stream);
  if (word.size() == 2) return api::cuMemsetD16Async(address, static_cast<unsigned short>(value), bytes / 2, stream);
  return api::cuMemsetD8Async(address, static_cast<unsigned char>(value), bytes, stream);
}

/// Needs no kernel and reads no host memory later, so it works in every build and in a graph.
Result<void> repeat(CUstream stream, CUdeviceptr address, std::size_t bytes, Pattern pattern) {
  std::size_t word = 4;
  while (address % word != 0 || pattern.size() % word != 0) word /= 2;
  const Pattern tail = pattern.subspan(word);
  if (std::equal(tail.begin(), tail.end(), pattern.begin()))
    return set_words(stream, address, bytes, pattern.first(word));

  // Set one element word by word, then double what is done.
  for (std::size_t offset = 0; offset < pattern.size(); offset += word) {
    CUDAXX_TRY(set_words(stream, address + offset, word, pattern.subspan(offset, word)));
  }
  for (std::size_t done = pattern.size(); done < bytes; done *= 2) {
    CUDAXX_TRY(api::cuMemcpyDtoDAsync_v2(address + done, address, std::min(done, bytes - done), stream));
  }
  return {};
}

Result<void> fill_with(const char* routine, const Stream& stream, DeviceRange range, Pattern pattern) {
  const StreamState* state = CUDAXX_TRY(stream_for(routine, stream, range));
  if (range.size == 0) return {};
  const Visit visit = CUDAXX_TRY(Visit::begin(routine, *state, {range}));
  return enqueue_on({routine}, *state,
                    [&] { return repeat(state->handle, device_address(range.data), range.size_bytes(), pattern); });
}

}  // namespace

Result<void> fill(const Stream& stream, DeviceRange range, const void* value) {
  return fill_with("fill", stream, range, {static_cast<const unsigned char*>(value), range.element_size});
}

Result<void> zero(const Stream& stream, DeviceRange range) {
  constexpr unsigned char byte = 0;
  return fill_with("zeros", stream, range, {&byte, 1});
}

}  // namespace cudaxx::detail
