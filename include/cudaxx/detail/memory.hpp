#pragma once

// The untyped operations behind the spans and buffers.

#include <cudaxx/stream.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace cudaxx {

/// What device memory can hold: any trivially copyable type.
template <class T>
concept DeviceStorable = std::is_trivially_copyable_v<T> && !std::is_array_v<T>;

namespace detail {

template <class Range>
using HostElement = typename decltype(std::span(std::declval<Range&>()))::value_type;

/// Whose memory a view refers to. Any other value is the number of the stream that allocated it.
enum class Home : std::uint32_t {
  unknown,  ///< A call has to look the address up.
  foreign,  ///< No owner of cudaxx's holds it.
};

/// A view's device, and its home. The home only spares a look-up, so a plain `Device` can always stand in.
struct Residence : Device {
  constexpr Residence(Device device = {}, Home whose = Home::unknown) noexcept : Device(device), home(whose) {}

  Home home;
};

/// Contiguous elements on a device.
struct DeviceRange {
  const void* data;
  std::size_t size;
  std::size_t element_size;
  Residence device;

  [[nodiscard]] std::size_t size_bytes() const noexcept { return size * element_size; }
};

/// Equally spaced runs of contiguous elements on a device.
struct DeviceRows {
  DeviceRange first;
  std::size_t count;
  std::size_t pitch;  // in elements
};

enum class Direction { to_device, to_host };
enum class Completion { wait, enqueue };

CUDAXX_EXPORT Error range_error(const char* routine, std::size_t offset, std::size_t count, std::size_t size);
CUDAXX_EXPORT Result<Residence> find_residence(const void* data, std::size_t size, std::size_t element_size,
                                               std::size_t alignment);

CUDAXX_EXPORT Result<void> transfer(const Stream& stream, DeviceRange device, Direction direction, const void* host,
                                    std::size_t host_size, Completion completion);
CUDAXX_EXPORT Result<void> transfer(const Stream& stream, DeviceRows device, Direction direction, const void* host,
                                    std::size_t host_size, std::size_t host_pitch);
CUDAXX_EXPORT Result<void> copy_on_device(const Stream& stream, DeviceRange to, DeviceRange from);
CUDAXX_EXPORT Result<void> fill(const Stream& stream, DeviceRange range, const void* value);
CUDAXX_EXPORT Result<void> zero(const Stream& stream, DeviceRange range);
CUDAXX_EXPORT Result<void> prefetch(const Stream& stream, DeviceRange range, Direction direction);

/// Calls `allocate(closure)`, and turns its `std::bad_alloc` into an error. The caller may be built without exceptions.
CUDAXX_EXPORT Result<void> catch_bad_alloc(const char* routine, std::size_t bytes, void (*allocate)(void*),
                                           void* closure);

/// A vector of `size` elements, or `Errc::out_of_memory`.
template <class T>
Result<std::vector<T>> host_vector(const char* routine, std::size_t size) {
  struct Request {
    std::size_t size;
    std::vector<T> elements;
  } request{size, {}};
  const auto allocate = [](void* erased) {
    auto& wanted = *static_cast<Request*>(erased);
    wanted.elements = std::vector<T>(wanted.size);
  };
  CUDAXX_TRY(catch_bad_alloc(routine, size * sizeof(T), allocate, &request));
  return std::move(request.elements);
}

}  // namespace detail
}  // namespace cudaxx
