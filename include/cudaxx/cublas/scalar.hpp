#pragma once

/// @file
/// Factors, on the host or on the device.
///
/// ```cpp
/// CUDAXX_TRY(cublas::scal(blas, 2, x));
/// CUDAXX_TRY(cublas::scal(blas, CUDAXX_TRY(y.at(0)), x));  // y[0] is read when the work runs.
/// ```

#include <cudaxx/cublas/element.hpp>
#include <cudaxx/device_scalar.hpp>

#include <concepts>
#include <type_traits>

namespace cudaxx::cublas {

/// Where cuBLAS expects a call's scalars to be.
enum class PointerMode { host, device };

/// A factor such as `alpha`. A plain number converts to one on the host, and is read during the call. A `DeviceScalar`
/// or `DeviceRef` converts to one on the device, and is read when the work runs.
///
/// Beside one on the device, a plain number must be 0 or 1, and then counts as being on the device too.
template <class T>
class Scalar {
 public:
  template <class Number>
    requires(std::is_integral_v<T> ? std::is_integral_v<Number> : std::is_arithmetic_v<Number>)
  Scalar(Number value) noexcept : value_(static_cast<Real<T>>(value)) {}
  template <ComplexElement Number>
    requires ComplexElement<T>
  Scalar(Number value) noexcept : value_(value) {}
  template <std::convertible_to<DeviceRef<const T>> OnDevice>
  Scalar(OnDevice&& scalar) noexcept : mode_(PointerMode::device) {  // NOLINT(bugprone-forwarding-reference-overload)
    const DeviceRef<const T> ref = scalar;
    on_device_ = ref.data();
    device_ = cudaxx::detail::Access::residence(ref);
  }

  [[nodiscard]] PointerMode mode() const noexcept { return mode_; }
  /// Where the value is: inside this object, or on `device()`.
  [[nodiscard]] const T* address() const noexcept { return mode_ == PointerMode::host ? &value_ : on_device_; }
  [[nodiscard]] Device device() const noexcept { return device_; }

 private:
  friend struct cudaxx::detail::Access;
  alignas(sizeof(T)) T value_{};  // cuBLAS's complex types align to their size
  const T* on_device_ = nullptr;
  cudaxx::detail::Residence device_;
  PointerMode mode_ = PointerMode::host;
};

/// A scalar of `Operand`'s element type.
template <class Operand>
using ScalarFor = OrResult<Scalar<element_t<Operand>>>;

/// A scalar of the real type beneath `Operand`'s element type.
template <class Operand>
using RealScalarFor = OrResult<Scalar<Real<element_t<Operand>>>>;

/// A device scalar of `T`.
template <class T>
using DeviceRefOf = OrResult<DeviceRef<T>>;

/// A `DeviceScalar` that is not a temporary, or a `DeviceRef`, that can be written.
template <class S>
concept MutableDeviceScalar = Element<element_t<S>> && GivesOperand<S, DeviceRef<element_t<S>>>;

}  // namespace cudaxx::cublas
