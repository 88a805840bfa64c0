#pragma once

/// @file
/// Device memory that two processes on one machine share.
///
/// ```cpp
/// auto weights = CUDAXX_TRY(cudaxx::ExportedBuffer<float>::allocate(stream, 1000));
/// cudaxx::ExportedBufferHandle handle = weights.handle();  // Send its bytes to the other process, and there:
/// auto same = CUDAXX_TRY(cudaxx::ImportedBuffer<float>::open(stream, handle));
/// ```

#include <cudaxx/detail/device_elements.hpp>

#include <array>
#include <cstdint>

namespace cudaxx {

/// Names an `ExportedBuffer` to other processes. It is plain bytes, with no padding, and lasts as long as the buffer.
class ExportedBufferHandle {
 public:
  /// The buffer's elements.
  [[nodiscard]] std::size_t size() const noexcept { return state_.size; }
  /// The bytes of each.
  [[nodiscard]] std::size_t element_size() const noexcept { return state_.element_size; }

 private:
  friend struct detail::Access;
  struct {
    std::array<char, 64> of_driver;
    std::uint64_t size;
    std::uint64_t element_size;
    std::uint64_t token;  ///< A random number that lies behind the elements for as long as the buffer lives.
    std::uint64_t checksum;
  } state_{};
};

namespace detail {
CUDAXX_EXPORT Result<HeldMemory::Owner> allocate_exported(const Stream& stream, std::size_t size,
                                                          std::size_t element_size, ExportedBufferHandle& handle);
CUDAXX_EXPORT Result<HeldMemory::Owner> open_exported(const Stream& stream, const ExportedBufferHandle& handle,
                                                      std::size_t element_size);
}  // namespace detail

/// Owns device memory that other processes can open. Move-only. It has `data()`, `size()`, `size_bytes()`, `empty()`,
/// `device()`, `span()` and `used_on(stream)`, and passes wherever a buffer does.
///
/// Nothing orders two processes' work: one must wait for its stream and then tell the other. Dropping it waits for this
/// process's work on it. The other processes must have dropped their `ImportedBuffer`s by then.
template <DeviceStorable T>
class ExportedBuffer : public detail::DeviceElements<T> {
 public:
  /// Allocates `size` uninitialised elements, in whole multiples of 2 MiB, and waits for the stream. During a capture
  /// that is `Errc::invalid_argument`; otherwise it fails as `DeviceBuffer::allocate` does.
  static Result<ExportedBuffer> allocate(const Stream& stream, std::size_t size) {
    ExportedBufferHandle made;
    auto held = CUDAXX_TRY(detail::allocate_exported(stream, size, sizeof(T), made));
    return ExportedBuffer(std::move(held), made);
  }

  /// What another process opens it with.
  [[nodiscard]] ExportedBufferHandle handle() const noexcept { return handle_; }

 private:
  ExportedBuffer(detail::HeldMemory::Owner held, const ExportedBufferHandle& made) noexcept
      : detail::DeviceElements<T>(std::move(held)), handle_(made) {}

  ExportedBufferHandle handle_;
};

/// Another process's `ExportedBuffer`, mapped into this one. Move-only, with the same members. Dropping it waits for
/// this process's work on it.
template <DeviceStorable T>
class ImportedBuffer : public detail::DeviceElements<T> {
 public:
  /// Maps the buffer, and waits for the stream. A garbled handle, or one for elements of another size, is
  /// `Errc::invalid_argument`. One whose buffer is gone is an error too, and on a GPU so is one of this process's own.
  static Result<ImportedBuffer> open(const Stream& stream, const ExportedBufferHandle& handle) {
    return ImportedBuffer(CUDAXX_TRY(detail::open_exported(stream, handle, sizeof(T))));
  }

 private:
  explicit ImportedBuffer(detail::HeldMemory::Owner held) noexcept : detail::DeviceElements<T>(std::move(held)) {}
};

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<ExportedBuffer<T>> = true;
template <class T>
inline constexpr bool detail::owns_viewed_memory<ImportedBuffer<T>> = true;
/// @endcond

}  // namespace cudaxx
