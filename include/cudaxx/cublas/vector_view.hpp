#pragma once

/// @file
/// Vectors: equally spaced elements of a buffer.
///
/// ```cpp
/// auto even = CUDAXX_TRY(cublas::as_vector(x, 500, 2));  // x[0], x[2], ...
/// CUDAXX_TRY(cublas::scal(blas, -1, even));
/// ```

#include <cudaxx/cublas/element.hpp>
#include <cudaxx/detail/view_checks.hpp>

#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace cudaxx::cublas {

/// Equally spaced elements on a device: element `i` is at `data() + i * stride()`. It does not own.
///
/// An index or a slice past the end, or a host range of another size, is `Errc::invalid_argument`.
template <class T>
class VectorView {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  /// The whole of a span, or of a buffer that is not a temporary.
  template <DeviceMemory Memory>
    requires std::is_convertible_v<cudaxx::detail::SpanOf<Memory>, DeviceSpan<T>>
  VectorView(Memory&& memory) noexcept {  // NOLINT(bugprone-forwarding-reference-overload)
    const auto span = memory.span();
    *this = VectorView(span.data(), static_cast<std::int64_t>(span.size()), 1, detail::Access::residence(span));
  }
  template <class U>
    requires std::is_same_v<const U, T>
  VectorView(VectorView<U> other) noexcept
      : VectorView(other.data(), other.size(), other.stride(), detail::Access::residence(other)) {}

  /// The device address of element 0, which in a reversed view is the highest.
  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  /// In elements; negative in a reversed view.
  [[nodiscard]] std::int64_t stride() const noexcept { return stride_; }
  [[nodiscard]] Device device() const noexcept { return device_; }

  /// The same elements, last first.
  [[nodiscard]] VectorView reversed() const noexcept {
    return {empty() ? data_ : data_ + (size_ - 1) * stride_, size_, -stride_, device_};
  }
  /// `size` elements from `offset`, which may be empty anywhere up to the end.
  Result<VectorView> slice(std::int64_t offset, std::int64_t size) const {
    CUDAXX_TRY(detail::check_part("slice", "element", offset, size, size_));
    return VectorView(size == 0 ? data_ : data_ + offset * stride_, size, stride_, device_);
  }
  /// The element at `index`.
  Result<DeviceRef<T>> at(std::int64_t index) const {
    CUDAXX_TRY(detail::check_part("at", "element", index, 1, size_));
    return detail::Access::make<DeviceRef<T>>(data_ + index * stride_, device_);
  }

  /// Uploads `size()` elements in the view's order, and waits.
  Result<void> copy_from(const Stream& stream, std::span<const value_type> host) const
    requires(!std::is_const_v<T>)
  {
    if (stride_ > 0) return transfer(stream, detail::Direction::to_device, host);
    auto ascending = CUDAXX_TRY(cudaxx::detail::host_vector<value_type>("copy_from", host.size()));
    for (std::size_t i = 0; i < host.size(); ++i) ascending[i] = host[host.size() - 1 - i];
    return reversed().copy_from(stream, ascending);
  }
  /// Downloads `size()` elements in the view's order, and waits.
  Result<void> copy_to(const Stream& stream, std::span<value_type> host) const {
    if (stride_ > 0) return transfer(stream, detail::Direction::to_host, host);
    CUDAXX_TRY(reversed().copy_to(stream, host));
    for (std::size_t i = 0; i < host.size() / 2; ++i) std::swap(host[i], host[host.size() - 1 - i]);
    return {};
  }
  /// Downloads the elements in the view's order, and waits.
  Result<std::vector<value_type>> to_vector(const Stream& stream) const {
    auto host = CUDAXX_TRY(cudaxx::detail::host_vector<value_type>("to_vector", static_cast<std::size_t>(size_)));
    CUDAXX_TRY(copy_to(stream, host));
    return host;
  }

 private:
  friend struct cudaxx::detail::Access;
  VectorView(T* data, std::int64_t size, std::int64_t stride, detail::Residence device) noexcept
      : data_(data), size_(size), stride_(stride), device_(device) {}

  Result<void> transfer(const Stream& stream, detail::Direction direction, std::span<const value_type> host) const {
    const detail::DeviceRows rows{
        {data_, 1, sizeof(T), device_}, static_cast<std::size_t>(size_), static_cast<std::size_t>(stride_)};
    return cudaxx::detail::transfer(stream, rows, direction, host.data(), host.size(), 1);
  }

  T* data_ = nullptr;
  std::int64_t size_ = 0;
  std::int64_t stride_ = 1;
  detail::Residence device_;
};

/// Views `size` elements of a buffer or span, `stride` apart.
///
/// Fails with `Errc::invalid_argument` if the size is negative, the stride is below 1, the view reaches past the end,
/// or the memory is not aligned to the element's size.
template <detail::Viewable Memory, class T = detail::SpanElement<Memory>>
Result<VectorView<T>> as_vector(Memory&& memory, std::int64_t size, std::int64_t stride = 1) {
  const DeviceSpan<T> span = CUDAXX_TRY(detail::span_in(memory));
  CUDAXX_TRY(detail::check_vector(detail::range_of(span), size, stride));
  return detail::Access::make<VectorView<T>>(span.data(), size, stride, detail::Access::residence(span));
}

namespace detail {

/// A view, span or named buffer as a view that is `const` only if it is.
template <class T>
VectorView<T> vector_of(VectorView<T> x) noexcept {
  return x;
}
template <DeviceMemory Memory>
VectorView<SpanElement<Memory>> vector_of(Memory&& memory) noexcept {
  return memory;
}

}  // namespace detail

/// What a routine can read as a vector: a view, a span, or a buffer that is not a temporary.
template <class X>
concept Vector = Element<element_t<X>> && GivesOperand<X, VectorView<const element_t<X>>>;

/// A `Vector` that a routine can write.
template <class X>
concept MutableVector = Vector<X> && GivesOperand<X, VectorView<element_t<X>>>;

/// A read-only vector of `Operand`'s element type.
template <class Operand>
using InputFor = OrResult<VectorView<const element_t<Operand>>>;

/// A writable one.
template <class Operand>
using OutputFor = OrResult<VectorView<element_t<Operand>>>;

}  // namespace cudaxx::cublas
