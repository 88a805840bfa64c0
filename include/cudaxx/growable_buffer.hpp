#pragma once

/// @file
/// Device memory that grows and shrinks in place.
///
/// ```cpp
/// auto cache = CUDAXX_TRY(cudaxx::GrowableBuffer<float>::reserve(stream, 1'000'000'000));
/// CUDAXX_TRY(cache.resize(1000));
/// CUDAXX_TRY(cache.span().fill(stream, 0));
/// ```

#include <cudaxx/detail/device_elements.hpp>

namespace cudaxx {

namespace detail {
CUDAXX_EXPORT Result<HeldMemory::Owner> reserve_growable(const Stream& stream, std::size_t most,
                                                         std::size_t element_size);
CUDAXX_EXPORT Result<void> resize_growable(HeldMemory* memory, std::size_t size);
}  // namespace detail

/// Owns a range of addresses, of which only the elements in use take memory. Move-only. It has `data()`, `size()`,
/// `size_bytes()`, `empty()`, `device()`, `span()` and `used_on(stream)`, and passes wherever a buffer does.
///
/// Shrinking and dropping it wait for the work that uses it. While a graph uses it, neither gives memory back. Only its
/// own device's kernels reach it.
template <DeviceStorable T>
class GrowableBuffer : public detail::DeviceElements<T> {
 public:
  /// An empty buffer that can grow to `most_elements`, which may be more than the device holds. It is
  /// `Errc::not_supported` on a device without virtual memory, and `Errc::out_of_memory` if addresses run out.
  static Result<GrowableBuffer> reserve(const Stream& stream, std::size_t most_elements) {
    return GrowableBuffer(CUDAXX_TRY(detail::reserve_growable(stream, most_elements, sizeof(T))));
  }

  /// Changes `size()`. `data()` and the elements that remain do not change; new ones are uninitialised.
  ///
  /// More than was reserved is `Errc::invalid_argument`, and so is shrinking during a capture. After that, or
  /// `Errc::out_of_memory`, the buffer is as it was.
  Result<void> resize(std::size_t size) { return detail::resize_growable(this->memory(), size); }

 private:
  explicit GrowableBuffer(detail::HeldMemory::Owner held) noexcept : detail::DeviceElements<T>(std::move(held)) {}
};

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<GrowableBuffer<T>> = true;
/// @endcond

}  // namespace cudaxx
