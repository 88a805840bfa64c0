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

/// Contiguous elements on a device.
struct DeviceRange {
  const void* data;
  std::size_t size;
  std::size_t element_size;
  Device device;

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
enum class HostMemory { pinned, managed };

CUDAXX_EXPORT Error range_error(const char* routine, std::size_t offset, std::size_t count, std::size_t size);
CUDAXX_EXPORT Result<Device> find_device(const void* data, std::size_t size, std::size_t element_size,
                                         std::size_t alignment);

CUDAXX_EXPORT Result<void> transfer(const Stream& stream, DeviceRange device, Direction direction, const void* host,
                                    std::size_t host_size, Completion completion);
CUDAXX_EXPORT Result<void> transfer(const Stream& stream, DeviceRows device, Direction direction, const void* host,
                                    std::size_t host_size, std::size_t host_pitch);
CUDAXX_EXPORT Result<void> copy_on_device(const Stream& stream, DeviceRange to, DeviceRange from);
CUDAXX_EXPORT Result<void> fill(const Stream& stream, DeviceRange range, const void* value);
CUDAXX_EXPORT Result<void> zero(const Stream& stream, DeviceRange range);
CUDAXX_EXPORT Result<void> prefetch(const Stream& stream, DeviceRange range, Direction direction);

CUDAXX_EXPORT Result<std::shared_ptr<void>> allocate_host(const DeviceContext& context, HostMemory kind,
                                                          std::size_t size, std::size_t element_size);
CUDAXX_EXPORT Result<std::shared_ptr<void>> register_host(const DeviceContext& context, const void* data,
                                                          std::size_t bytes);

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

/// Owns device memory, and frees it in order on its stream.
class CUDAXX_EXPORT Allocation {
 public:
  /// Holds nothing until `acquire`, which may be called once.
  explicit Allocation(const Stream& stream) noexcept;
  Result<void> acquire(std::size_t size, std::size_t element_size);

  Allocation(Allocation&& other) noexcept;
  Allocation& operator=(Allocation&& other) noexcept;
  ~Allocation();

  [[nodiscard]] void* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] Device device() const noexcept { return device_; }
  [[nodiscard]] const Stream& stream() const noexcept { return stream_; }
  Result<void> used_on(const Stream& other);

 private:
  bool hand_over_if_captured(const Stream& stream);
  Result<void> free_in_order();

  Stream stream_;
  std::vector<Stream> other_streams_;
  void* data_ = nullptr;
  std::size_t size_ = 0;
  Device device_;
  bool pooled_ = false;
};

}  // namespace detail
}  // namespace cudaxx
