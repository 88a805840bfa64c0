#pragma once

/// @file
/// Device memory with an owner.
///
/// ```cpp
/// auto x = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::allocate(stream, 1000));
/// CUDAXX_TRY(x.fill(1));
/// std::vector<float> host = CUDAXX_TRY(x.to_vector());
/// ```

#include <cudaxx/detail/device_elements.hpp>

#include <cstddef>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

namespace cudaxx {

/// Owns device memory, taken from and freed to a pool in order on its stream. Move-only. It has `data()`, `size()`,
/// `size_bytes()`, `empty()`, `device()`, `span()` and `used_on(stream)`.
///
/// It may be dropped at any time: the memory stays until the work and the graphs that were given it are done.
///
/// Its copies are ordered on that stream, and follow the rules of `DeviceSpan`: one whose sizes differ is
/// `Errc::invalid_argument`, and so is one that would wait during a capture. A temporary buffer does not convert
/// to a span or a view.
template <DeviceStorable T>
class DeviceBuffer : public detail::DeviceElements<T> {
 public:
  /// Allocates `size` uninitialised elements; 0 is valid. `Errc::out_of_memory` leaves the device usable.
  static Result<DeviceBuffer> allocate(const Stream& stream, std::size_t size) {
    return DeviceBuffer(CUDAXX_TRY(detail::allocate_device(stream, size, sizeof(T))));
  }
  /// Allocates `size` elements and enqueues clearing their bytes. It fails as `allocate` does.
  static Result<DeviceBuffer> zeros(const Stream& stream, std::size_t size) {
    auto buffer = allocate(stream, size);
    if (buffer) CUDAXX_TRY(detail::zero(stream, detail::range_of(buffer->span())));
    return buffer;
  }

  using detail::DeviceElements<T>::span;
  [[nodiscard]] Stream stream() const noexcept { return own_stream(); }

  /// As `DeviceSpan::subspan`.
  Result<DeviceSpan<T>> subspan(std::size_t offset, std::size_t count) & { return span().subspan(offset, count); }
  Result<DeviceSpan<const T>> subspan(std::size_t offset, std::size_t count) const& {
    return span().subspan(offset, count);
  }
  void subspan(std::size_t, std::size_t) const&& = delete;
  /// As `DeviceSpan::at`.
  Result<DeviceRef<T>> at(std::size_t index) & { return span().at(index); }
  Result<DeviceRef<const T>> at(std::size_t index) const& { return span().at(index); }
  void at(std::size_t) const&& = delete;

  /// Uploads, and waits.
  Result<void> copy_from(std::span<const T> host) { return span().copy_from(own_stream(), host); }
  /// Downloads, and waits.
  Result<void> copy_to(std::span<T> host) const { return span().copy_to(own_stream(), host); }
  /// Downloads, and waits.
  Result<std::vector<T>> to_vector() const { return span().to_vector(own_stream()); }
  /// Enqueues an upload.
  Result<void> copy_from_async(PinnedSpan<const T> host) { return span().copy_from_async(own_stream(), host); }
  /// Enqueues a download.
  Result<void> copy_to_async(PinnedSpan<T> host) const { return span().copy_to_async(own_stream(), host); }
  /// Enqueues a copy from memory on this or another device.
  Result<void> copy_from(DeviceSpan<const T> source) { return span().copy_from(own_stream(), source); }
  /// Enqueues setting every element to `value`.
  Result<void> fill(const T& value) { return span().fill(own_stream(), value); }

 private:
  explicit DeviceBuffer(detail::HeldMemory::Owner held) noexcept : detail::DeviceElements<T>(std::move(held)) {}
  [[nodiscard]] const Stream& own_stream() const noexcept { return detail::stream_of(this->memory()); }
};

/// Makes a buffer that holds a copy of a contiguous host range, and waits for the copy. It fails as `allocate` does.
template <class Range, class T = detail::HostElement<Range>>
Result<DeviceBuffer<T>> to_device(const Stream& stream, const Range& range) {
  const std::span<const T> host(range);
  auto buffer = DeviceBuffer<T>::allocate(stream, host.size());
  if (buffer) CUDAXX_TRY(buffer->copy_from(host));
  return buffer;
}

/// The same for a list in braces: `to_device(stream, {1.f, 2.f})`.
template <class T>
Result<DeviceBuffer<T>> to_device(const Stream& stream, std::initializer_list<T> values) {
  return to_device(stream, std::span(values.begin(), values.size()));
}

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<DeviceBuffer<T>> = true;
/// @endcond

}  // namespace cudaxx
