#pragma once

/// @file
/// Page-locked host memory, for copies that do not wait.
///
/// ```cpp
/// auto host = CUDAXX_TRY(cudaxx::PinnedBuffer<float>::allocate(context, x.size()));
/// CUDAXX_TRY(x.copy_to_async(host));
/// CUDAXX_TRY(stream.synchronize());  // Now host holds the values.
/// ```

#include <cudaxx/detail/held_memory.hpp>

#include <cstddef>
#include <span>
#include <utility>

namespace cudaxx {

/// A view of page-locked host memory, which asynchronous copies need. It does not own.
template <class T>
class PinnedSpan {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  PinnedSpan() = default;
  template <class U>
    requires std::is_same_v<const U, T>
  PinnedSpan(PinnedSpan<U> other) noexcept : elements_(other.data(), other.size()) {}

  /// Takes the caller's word that `elements` are page-locked.
  static PinnedSpan from_raw_unchecked(std::span<T> elements) noexcept { return PinnedSpan(elements); }

  [[nodiscard]] T* data() const noexcept { return elements_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return elements_.size(); }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return elements_.size_bytes(); }
  [[nodiscard]] bool empty() const noexcept { return elements_.empty(); }
  [[nodiscard]] T* begin() const noexcept { return data(); }
  [[nodiscard]] T* end() const noexcept { return data() + size(); }
  T& operator[](std::size_t index) const noexcept { return elements_[index]; }

  /// `count` elements from `offset`; `Errc::invalid_argument` if they reach past the end.
  Result<PinnedSpan> subspan(std::size_t offset, std::size_t count) const {
    if (offset > size() || count > size() - offset) {
      return unexpected(detail::range_error("subspan", offset, count, size()));
    }
    return PinnedSpan(elements_.subspan(offset, count));
  }

 private:
  explicit PinnedSpan(std::span<T> elements) noexcept : elements_(elements) {}

  std::span<T> elements_;
};

/// Page-locked host memory, usable from every context: a move-only contiguous range, with `used_on(stream)`.
///
/// The host must leave it alone while device work uses it. Dropping it waits for that work, and a graph that uses it
/// keeps it.
template <DeviceStorable T>
class PinnedBuffer : public detail::HeldElements<T> {
 public:
  /// Allocates `size` uninitialised elements, or fails with `Errc::out_of_memory`.
  static Result<PinnedBuffer> allocate(const DeviceContext& context, std::size_t size) {
    return PinnedBuffer(CUDAXX_TRY(detail::allocate_host(context, detail::HostMemory::pinned, size, sizeof(T))));
  }
  /// Page-locks the caller's own memory, which must outlive the result and the graphs that use it.
  /// Memory that cannot be written, such as a read-only file mapping, serves only for uploads; `T` may then be `const`.
  static Result<PinnedBuffer> register_memory(const DeviceContext& context, std::span<T> elements) {
    return PinnedBuffer(CUDAXX_TRY(detail::register_host(context, elements.data(), elements.size(), sizeof(T))));
  }

  [[nodiscard]] T* begin() & noexcept { return whole().begin(); }
  [[nodiscard]] const T* begin() const& noexcept { return whole().begin(); }
  void begin() const&& = delete;
  [[nodiscard]] T* end() & noexcept { return whole().end(); }
  [[nodiscard]] const T* end() const& noexcept { return whole().end(); }
  void end() const&& = delete;
  T& operator[](std::size_t index) & noexcept { return whole()[index]; }
  const T& operator[](std::size_t index) const& noexcept { return whole()[index]; }
  std::remove_const_t<T> operator[](std::size_t index) const&& noexcept { return whole()[index]; }

  [[nodiscard]] PinnedSpan<T> span() & noexcept { return whole(); }
  [[nodiscard]] PinnedSpan<const T> span() const& noexcept { return whole(); }
  void span() const&& = delete;
  operator PinnedSpan<T>() & noexcept { return whole(); }
  operator PinnedSpan<const T>() const& noexcept { return whole(); }
  operator PinnedSpan<const T>() const&& = delete;

 private:
  explicit PinnedBuffer(detail::HeldMemory::Owner held) noexcept : detail::HeldElements<T>(std::move(held)) {}
  [[nodiscard]] PinnedSpan<T> whole() const noexcept {
    return PinnedSpan<T>::from_raw_unchecked({this->address(), this->size()});
  }
};

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<PinnedBuffer<T>> = true;
/// @endcond

}  // namespace cudaxx
