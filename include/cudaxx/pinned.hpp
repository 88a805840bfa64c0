#pragma once

/// @file
/// Page-locked host memory, for copies that do not wait.
///
/// ```cpp
/// auto host = CUDAXX_TRY(cudaxx::PinnedBuffer<float>::allocate(context, x.size()));
/// CUDAXX_TRY(x.copy_to_async(host));
/// CUDAXX_TRY(stream.synchronize());  // Now host holds the values.
/// ```

#include <cudaxx/detail/memory.hpp>

#include <cstddef>
#include <memory>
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

/// Page-locked host memory, usable from every context: a move-only contiguous range.
///
/// Keep it alive and untouched until the stream has passed the asynchronous copies that use it.
template <DeviceStorable T>
class PinnedBuffer {
 public:
  using value_type = std::remove_const_t<T>;

  /// Allocates `size` uninitialised elements, or fails with `Errc::out_of_memory`.
  static Result<PinnedBuffer> allocate(const DeviceContext& context, std::size_t size) {
    return adopt(detail::allocate_host(context, detail::HostMemory::pinned, size, sizeof(T)), size);
  }
  /// Page-locks the caller's own memory until the result is dropped. That memory must outlive the result.
  /// Memory that cannot be written, such as a read-only file mapping, serves only for uploads; `T` may then be `const`.
  static Result<PinnedBuffer> register_memory(const DeviceContext& context, std::span<T> elements) {
    return adopt(detail::register_host(context, elements.data(), elements.size_bytes()), elements.size());
  }

  PinnedBuffer(PinnedBuffer&& other) noexcept
      : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  PinnedBuffer& operator=(PinnedBuffer other) noexcept {
    memory_.swap(other.memory_);
    size_ = other.size_;
    return *this;
  }

  [[nodiscard]] T* data() noexcept { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] const T* data() const noexcept { return static_cast<const T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] T* begin() noexcept { return data(); }
  [[nodiscard]] const T* begin() const noexcept { return data(); }
  [[nodiscard]] T* end() noexcept { return data() + size_; }
  [[nodiscard]] const T* end() const noexcept { return data() + size_; }
  T& operator[](std::size_t index) noexcept { return data()[index]; }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }

  [[nodiscard]] PinnedSpan<T> span() & noexcept { return PinnedSpan<T>::from_raw_unchecked({data(), size_}); }
  [[nodiscard]] PinnedSpan<const T> span() const& noexcept {
    return PinnedSpan<const T>::from_raw_unchecked({data(), size_});
  }
  void span() const&& = delete;
  operator PinnedSpan<T>() & noexcept { return span(); }
  operator PinnedSpan<const T>() const& noexcept { return span(); }
  operator PinnedSpan<const T>() const&& = delete;

 private:
  PinnedBuffer(std::shared_ptr<void> memory, std::size_t size) noexcept : memory_(std::move(memory)), size_(size) {}
  static Result<PinnedBuffer> adopt(Result<std::shared_ptr<void>> memory, std::size_t size) {
    if (!memory) return unexpected(std::move(memory).error());
    return PinnedBuffer(*std::move(memory), size);
  }

  std::shared_ptr<void> memory_;
  std::size_t size_;
};

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<PinnedBuffer<T>> = true;
/// @endcond

}  // namespace cudaxx
