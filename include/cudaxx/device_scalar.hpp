#pragma once

/// @file
/// One value that stays on the device.
///
/// ```cpp
/// auto product = CUDAXX_TRY(cudaxx::DeviceScalar<float>::create(stream));
/// CUDAXX_TRY(cublas::dot_into(blas, x, y, product));
/// CUDAXX_TRY(cublas::scal(blas, product, x));  // with no wait in between
/// ```

#include <cudaxx/buffer.hpp>

#include <utility>

namespace cudaxx {

/// Owns one value in device memory, so that results can feed later work without a wait. Move-only.
template <DeviceStorable T>
class DeviceScalar {
 public:
  using value_type = T;

  /// Allocates the scalar and enqueues setting it; `Errc::out_of_memory` if the device is full.
  static Result<DeviceScalar> create(const Stream& stream, const T& value = T{}) {
    auto buffer = DeviceBuffer<T>::allocate(stream, 1);
    if (!buffer) return unexpected(std::move(buffer).error());
    CUDAXX_TRY(buffer->fill(value));
    return DeviceScalar(*std::move(buffer));
  }

  /// Waits for the scalar's stream and gives the value. During a capture that is `Errc::invalid_argument`.
  Result<T> read() const { return ref().read(stream()); }
  /// Enqueues setting the value.
  Result<void> write(const T& value) { return buffer_.fill(value); }
  /// As for a `DeviceBuffer`.
  Result<void> used_on(const Stream& other) { return buffer_.used_on(other); }

  /// The device address, for kernels and raw calls.
  [[nodiscard]] T* data() & noexcept { return buffer_.data(); }
  [[nodiscard]] const T* data() const& noexcept { return buffer_.data(); }
  void data() const&& = delete;
  [[nodiscard]] Device device() const noexcept { return buffer_.device(); }
  [[nodiscard]] Stream stream() const noexcept { return buffer_.stream(); }

  [[nodiscard]] DeviceRef<T> ref() & noexcept { return first_of(buffer_.span()); }
  [[nodiscard]] DeviceRef<const T> ref() const& noexcept { return first_of(buffer_.span()); }
  void ref() const&& = delete;
  operator DeviceRef<T>() & noexcept { return ref(); }
  operator DeviceRef<const T>() const& noexcept { return ref(); }
  operator DeviceRef<const T>() const&& = delete;

 private:
  explicit DeviceScalar(DeviceBuffer<T>&& buffer) noexcept : buffer_(std::move(buffer)) {}

  template <class U>
  static DeviceRef<U> first_of(DeviceSpan<U> span) noexcept {
    return detail::Access::make<DeviceRef<U>>(span.data(), detail::Access::residence(span));
  }

  DeviceBuffer<T> buffer_;
};

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<DeviceScalar<T>> = true;
/// @endcond

}  // namespace cudaxx
