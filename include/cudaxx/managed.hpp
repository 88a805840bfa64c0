#pragma once

/// @file
/// Memory that both the host and a device can touch.
///
/// ```cpp
/// auto both = CUDAXX_TRY(cudaxx::ManagedBuffer<float>::allocate(context, 2));
/// both.host()[0] = both.host()[1] = 1;
/// float sum = CUDAXX_TRY(cublas::asum(blas, both));
/// ```

#include <cudaxx/detail/device_elements.hpp>

#include <cstddef>
#include <span>
#include <utility>

namespace cudaxx {

/// Owns memory that migrates between the host and a device as each touches it. Move-only. It has `data()`, `size()`,
/// `size_bytes()`, `empty()`, `device()`, `span()` and `used_on(stream)`, and passes wherever a buffer does.
///
/// Wait for the device's work on it before touching `host()`. Dropping it waits for that work, and a graph that uses it
/// keeps it.
template <DeviceStorable T>
class ManagedBuffer : public detail::DeviceElements<T> {
 public:
  /// Allocates `size` uninitialised elements, or fails with `Errc::out_of_memory`.
  static Result<ManagedBuffer> allocate(const DeviceContext& context, std::size_t size) {
    return ManagedBuffer(CUDAXX_TRY(detail::allocate_host(context, detail::HostMemory::managed, size, sizeof(T))));
  }

  /// The elements, for the host.
  [[nodiscard]] std::span<T> host() & noexcept { return {this->data(), this->size()}; }
  [[nodiscard]] std::span<const T> host() const& noexcept { return {this->data(), this->size()}; }
  void host() const&& = delete;

  /// Enqueues migrating the memory to its device. On a device that cannot prefetch, it does nothing.
  Result<void> prefetch_to_device(const Stream& stream) const { return prefetch(stream, detail::Direction::to_device); }
  /// Enqueues migrating the memory to the host, likewise.
  Result<void> prefetch_to_host(const Stream& stream) const { return prefetch(stream, detail::Direction::to_host); }

 private:
  explicit ManagedBuffer(detail::HeldMemory::Owner held) noexcept : detail::DeviceElements<T>(std::move(held)) {}
  Result<void> prefetch(const Stream& stream, detail::Direction direction) const {
    return detail::prefetch(stream, detail::range_of(this->span()), direction);
  }
};

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<ManagedBuffer<T>> = true;
/// @endcond

}  // namespace cudaxx
