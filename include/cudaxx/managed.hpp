#pragma once

/// @file
/// Memory that both the host and a device can touch.
///
/// ```cpp
/// auto both = CUDAXX_TRY(cudaxx::ManagedBuffer<float>::allocate(context, 2));
/// both.host()[0] = both.host()[1] = 1;
/// float sum = CUDAXX_TRY(cublas::asum(blas, both));
/// ```

#include <cudaxx/span.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

namespace cudaxx {

/// Owns memory that migrates between the host and a device as each touches it. Move-only.
///
/// Wait for the device's work on it before touching `host()` or dropping it.
template <DeviceStorable T>
class ManagedBuffer {
 public:
  using value_type = T;

  /// Allocates `size` uninitialised elements, or fails with `Errc::out_of_memory`.
  static Result<ManagedBuffer> allocate(const DeviceContext& context, std::size_t size) {
    auto memory = detail::allocate_host(context, detail::HostMemory::managed, size, sizeof(T));
    if (!memory) return unexpected(std::move(memory).error());
    return ManagedBuffer(*std::move(memory), size, context.device());
  }

  ManagedBuffer(ManagedBuffer&& other) noexcept
      : ManagedBuffer(std::move(other.memory_), std::exchange(other.size_, 0),
                      std::exchange(other.device_, detail::no_device())) {}
  ManagedBuffer& operator=(ManagedBuffer other) noexcept {
    memory_.swap(other.memory_);
    size_ = other.size_;
    device_ = other.device_;
    return *this;
  }

  [[nodiscard]] T* data() noexcept { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] const T* data() const noexcept { return static_cast<const T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] Device device() const noexcept { return device_; }

  /// The elements, for the host.
  [[nodiscard]] std::span<T> host() & noexcept { return {data(), size_}; }
  [[nodiscard]] std::span<const T> host() const& noexcept { return {data(), size_}; }
  void host() const&& = delete;

  /// The elements, for the device.
  [[nodiscard]] DeviceSpan<T> span() & noexcept { return DeviceSpan<T>::from_raw_unchecked(data(), size_, device_); }
  [[nodiscard]] DeviceSpan<const T> span() const& noexcept {
    return DeviceSpan<const T>::from_raw_unchecked(data(), size_, device_);
  }
  void span() const&& = delete;
  operator DeviceSpan<T>() & noexcept { return span(); }
  operator DeviceSpan<const T>() const& noexcept { return span(); }
  operator DeviceSpan<const T>() const&& = delete;

  /// Enqueues migrating the memory to its device. On a device that cannot prefetch, it does nothing.
  Result<void> prefetch_to_device(const Stream& stream) const { return prefetch(stream, detail::Direction::to_device); }
  /// Enqueues migrating the memory to the host, likewise.
  Result<void> prefetch_to_host(const Stream& stream) const { return prefetch(stream, detail::Direction::to_host); }

 private:
  ManagedBuffer(std::shared_ptr<void> memory, std::size_t size, Device device) noexcept
      : memory_(std::move(memory)), size_(size), device_(device) {}
  Result<void> prefetch(const Stream& stream, detail::Direction direction) const {
    return detail::prefetch(stream, {data(), size_, sizeof(T), device_}, direction);
  }

  std::shared_ptr<void> memory_;
  std::size_t size_;
  Device device_;
};

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<ManagedBuffer<T>> = true;
/// @endcond

}  // namespace cudaxx
