#pragma once

/// @file
/// Views of device memory: a range, and one element.
///
/// ```cpp
/// cudaxx::DeviceSpan<float> middle = CUDAXX_TRY(x.subspan(10, 5));
/// CUDAXX_TRY(middle.fill(stream, 0));
/// float first = CUDAXX_TRY(CUDAXX_TRY(middle.at(0)).read(stream));
/// ```

#include <cudaxx/detail/memory.hpp>
#include <cudaxx/pinned.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

namespace cudaxx {

template <class T>
class DeviceSpan;

namespace detail {

template <class T>
DeviceRange range_of(DeviceSpan<T> span) noexcept {
  return {span.data(), span.size(), sizeof(T), Access::residence(span)};
}

}  // namespace detail

/// One element in device memory. It does not own, and cannot be dereferenced on the host.
template <class T>
class DeviceRef {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  template <class U>
    requires std::is_same_v<const U, T>
  DeviceRef(DeviceRef<U> other) noexcept : data_(other.data()), device_(detail::Access::residence(other)) {}

  /// The device address, for kernels and raw calls.
  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] Device device() const noexcept { return device_; }
  /// The element as a span of one.
  [[nodiscard]] DeviceSpan<T> span() const noexcept {
    return detail::Access::make<DeviceSpan<T>>(data_, std::size_t{1}, device_);
  }

  /// Waits for `stream` and gives the value. It fails as `DeviceSpan::copy_to` does.
  Result<value_type> read(const Stream& stream) const {
    value_type value{};
    CUDAXX_TRY(span().copy_to(stream, {&value, 1}));
    return value;
  }
  /// Enqueues setting the value.
  Result<void> write(const Stream& stream, const value_type& value) const
    requires(!std::is_const_v<T>)
  {
    return span().fill(stream, value);
  }

 private:
  friend struct detail::Access;
  DeviceRef(T* data, detail::Residence device) noexcept : data_(data), device_(device) {}

  T* data_;
  detail::Residence device_;
};

/// Contiguous elements in device memory. It does not own, and cannot be dereferenced on the host.
///
/// Every copy is ordered on the given stream, which must be on the span's device, and needs equal sizes. A refused
/// call is `Errc::invalid_argument` and changes nothing.
template <class T>
class DeviceSpan {
  static constexpr bool writable = !std::is_const_v<T>;

 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  DeviceSpan() = default;
  template <class U>
    requires std::is_same_v<const U, T>
  DeviceSpan(DeviceSpan<U> other) noexcept
      : data_(other.data()), size_(other.size()), device_(detail::Access::residence(other)) {}

  /// Wraps foreign memory, after asking the driver whether it is aligned, mapped device or managed memory of that
  /// length; `Errc::invalid_argument` if not.
  static Result<DeviceSpan> from_raw(T* data, std::size_t size) {
    return DeviceSpan(data, size, CUDAXX_TRY(detail::find_residence(data, size, sizeof(T), alignof(T))));
  }
  /// Wraps foreign memory on the caller's word.
  static DeviceSpan from_raw_unchecked(T* data, std::size_t size, Device device) noexcept {
    return DeviceSpan(data, size, device);
  }

  /// The device address, for kernels and raw calls.
  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] Device device() const noexcept { return device_; }
  /// Itself, so that generic code can take a buffer or a span.
  [[nodiscard]] DeviceSpan span() const noexcept { return *this; }

  /// `count` elements from `offset`, which may be empty anywhere up to the end. Past it, `Errc::invalid_argument`.
  Result<DeviceSpan> subspan(std::size_t offset, std::size_t count) const {
    if (offset > size_ || count > size_ - offset) {
      return unexpected(detail::range_error("subspan", offset, count, size_));
    }
    return DeviceSpan(data_ + offset, count, device_);
  }
  /// The element at `index`; `Errc::invalid_argument` past the end.
  Result<DeviceRef<T>> at(std::size_t index) const {
    if (index >= size_) return unexpected(detail::range_error("at", index, 1, size_));
    return detail::Access::make<DeviceRef<T>>(data_ + index, device_);
  }

  /// Uploads, and waits.
  Result<void> copy_from(const Stream& stream, std::span<const value_type> host) const
    requires writable
  {
    return transfer(stream, detail::Direction::to_device, host, detail::Completion::wait);
  }
  /// Downloads, and waits.
  Result<void> copy_to(const Stream& stream, std::span<value_type> host) const {
    return transfer(stream, detail::Direction::to_host, host, detail::Completion::wait);
  }
  /// Downloads, and waits.
  Result<std::vector<value_type>> to_vector(const Stream& stream) const {
    constexpr bool as_bytes = std::is_same_v<value_type, bool>;  // A vector of bool is not contiguous.
    auto host = CUDAXX_TRY(detail::host_vector<std::conditional_t<as_bytes, char, value_type>>("to_vector", size_));
    CUDAXX_TRY(
        detail::transfer(stream, range(), detail::Direction::to_host, host.data(), size_, detail::Completion::wait));
    if constexpr (as_bytes) {
      auto bits = CUDAXX_TRY(detail::host_vector<bool>("to_vector", size_));
      for (std::size_t i = 0; i < size_; ++i) bits[i] = host[i] != 0;
      return bits;
    } else {
      return host;
    }
  }

  /// Enqueues an upload.
  Result<void> copy_from_async(const Stream& stream, PinnedSpan<const value_type> host) const
    requires writable
  {
    return transfer(stream, detail::Direction::to_device, {host.data(), host.size()}, detail::Completion::enqueue);
  }
  /// Enqueues a download.
  Result<void> copy_to_async(const Stream& stream, PinnedSpan<value_type> host) const {
    return transfer(stream, detail::Direction::to_host, {host.data(), host.size()}, detail::Completion::enqueue);
  }

  /// Enqueues a copy from `source`, which must not partly overlap this span. Between two devices, `stream` may be on
  /// either, and peer access is not needed.
  Result<void> copy_from(const Stream& stream, DeviceSpan<const value_type> source) const
    requires writable
  {
    return detail::copy_on_device(stream, range(), detail::range_of(source));
  }
  /// Enqueues setting every element to `value`, which is read now.
  Result<void> fill(const Stream& stream, const value_type& value) const
    requires writable
  {
    return detail::fill(stream, range(), &value);
  }

 private:
  friend struct detail::Access;
  DeviceSpan(T* data, std::size_t size, detail::Residence device) noexcept
      : data_(data), size_(size), device_(device) {}
  [[nodiscard]] detail::DeviceRange range() const noexcept { return detail::range_of(*this); }
  Result<void> transfer(const Stream& stream, detail::Direction direction, std::span<const value_type> host,
                        detail::Completion completion) const {
    return detail::transfer(stream, range(), direction, host.data(), host.size(), completion);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  detail::Residence device_;
};

namespace detail {

template <class>
inline constexpr bool is_device_span = false;
template <class T>
inline constexpr bool is_device_span<DeviceSpan<T>> = true;

template <class Memory>
using SpanOf = std::remove_cvref_t<decltype(std::declval<Memory>().span())>;  // nvcc 12.4 needs the removal

}  // namespace detail

/// A span, or a buffer that is not a temporary.
template <class Memory>
concept DeviceMemory = detail::is_device_span<detail::SpanOf<Memory>>;

}  // namespace cudaxx
