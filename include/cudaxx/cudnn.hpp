#pragma once

/// @file
/// cuDNN 9: a handle bound to a stream, and softmax on checked views. Everything else is a raw call on the handle.
///
/// ```cpp
/// auto dnn = CUDAXX_TRY(cudnn::Context::create(stream));
/// auto scores = CUDAXX_TRY(cudnn::as_tensor(x, {.n = 8, .c = 10}));
/// CUDAXX_TRY(cudnn::softmax_forward(dnn, scores, CUDAXX_TRY(cudnn::as_tensor(y, scores.shape()))));
/// ```

#include <cudaxx/cudaxx.hpp>
#include <cudaxx/detail/data_type.hpp>

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <type_traits>

namespace cudaxx::cudnn {

/// The element types of a tensor, `const` or not.
template <class T>
concept Element = cudaxx::detail::OneOf<T, float, double, __half, __nv_bfloat16>;

/// A tensor's extents: instances, channels, height and width. Prints as `2 x 3 x 1 x 1`.
struct Shape {
  std::int64_t n = 1;
  std::int64_t c = 1;
  std::int64_t h = 1;
  std::int64_t w = 1;

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// The order of a tensor's indices in memory, slowest first.
enum class Layout { nchw, nhwc };

CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Shape& shape);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, Layout layout);

/// A packed tensor on a device, from `as_tensor`. It does not own.
template <Element T>
class TensorView {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  template <class U>
    requires std::is_same_v<const U, T>
  TensorView(TensorView<U> other) noexcept : TensorView(other.span(), other.shape(), other.layout()) {}

  /// Exactly its elements.
  [[nodiscard]] DeviceSpan<T> span() const noexcept { return span_; }
  [[nodiscard]] Shape shape() const noexcept { return shape_; }
  [[nodiscard]] Layout layout() const noexcept { return layout_; }

 private:
  friend struct cudaxx::detail::Access;
  TensorView(DeviceSpan<T> elements, Shape extents, Layout order) noexcept
      : span_(elements), shape_(extents), layout_(order) {}

  DeviceSpan<T> span_;
  Shape shape_;
  Layout layout_;
};

/// Which elements of a tensor share one softmax.
enum class SoftmaxOver {
  channels,  ///< Those with the same instance and position.
  instance,  ///< Those of the same instance.
};

/// Which softmax to compute. A backward call needs the options of its forward call.
struct SoftmaxOptions {
  SoftmaxOver over = SoftmaxOver::channels;
  bool logarithm = false;  ///< Gives the logarithm of the softmax, which does not underflow.
};

namespace detail {
struct State;
}

/// What cuDNN routines run in: a cuDNN handle, bound to a stream.
///
/// Move-only; serves one thread at a time. Dropping it does not wait: the handle goes back to its device context.
class CUDAXX_EXPORT Context {
 public:
  /// `Errc::unavailable` if cuDNN 9 is missing or half installed, or cudaxx was built without the feature `cudnn`;
  /// `Errc::not_supported` on the emulator.
  static Result<Context> create(const Stream& stream);

  Context(Context&&) noexcept = default;
  Context& operator=(Context&&) noexcept = default;

  /// The version of cuDNN.
  Result<Version> version() const;
  [[nodiscard]] Stream stream() const noexcept;
  /// The `cudnnHandle_t`. Raw calls need `stream().context()` current. Do not set its stream: typed calls are then
  /// refused.
  [[nodiscard]] cudnnContext* native_handle() const noexcept;

 private:
  friend struct cudaxx::detail::Access;
  explicit Context(std::shared_ptr<detail::State> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::State> state_;
};

namespace detail {

/// A `TensorView` whose element type is a value.
struct AnyTensor {
  template <class T>
  AnyTensor(TensorView<T> view) noexcept
      : memory(cudaxx::detail::range_of(view.span())),
        shape(view.shape()),
        layout(view.layout()),
        type(cudaxx::detail::data_type_of<T>) {}

  cudaxx::detail::DeviceRange memory;
  Shape shape;
  Layout layout;
  cudaxx::detail::DataType type;
};

/// The number of elements in `shape`, if `memory` can hold them.
CUDAXX_EXPORT Result<std::size_t> check_tensor(cudaxx::detail::DeviceRange memory, Shape shape);
CUDAXX_EXPORT Result<void> softmax_forward(Context& context, const AnyTensor& x, const AnyTensor& y,
                                           SoftmaxOptions options);
CUDAXX_EXPORT Result<void> softmax_backward(Context& context, const AnyTensor& y, const AnyTensor& dy,
                                            const AnyTensor& dx, SoftmaxOptions options);

}  // namespace detail

/// Views the start of a buffer or span as a packed tensor. An extent may be 0.
///
/// Fails with `Errc::invalid_argument` if an extent is negative, the view reaches past the end, or the memory is not
/// aligned to the element's size.
template <DeviceMemory Memory, Element T = typename cudaxx::detail::SpanOf<Memory>::element_type>
Result<TensorView<T>> as_tensor(Memory&& memory, Shape shape, Layout layout = Layout::nchw) {
  const DeviceSpan<T> all = memory.span();
  const std::size_t size = CUDAXX_TRY(detail::check_tensor(cudaxx::detail::range_of(all), shape));
  return cudaxx::detail::Access::make<TensorView<T>>(CUDAXX_TRY(all.subspan(0, size)), shape, layout);
}

/// Enqueues `y = softmax(x)`. Large inputs do not overflow, and `y` is only written.
///
/// Fails with `Errc::invalid_argument`, changing nothing, if shapes or layouts differ, a tensor is on another device,
/// or `y` overlaps `x`. A tensor of 2^31 elements or more is `Errc::not_supported`.
template <Element T>
  requires(!std::is_const_v<T>)
Result<void> softmax_forward(Context& context, std::type_identity_t<TensorView<const T>> x, TensorView<T> y,
                             SoftmaxOptions options = {}) {
  return detail::softmax_forward(context, x, y, options);
}

/// Enqueues the gradient `dx` of a softmax's input, from its output `y` and that output's gradient `dy`.
///
/// `dx` may be the very same view as `dy`. Otherwise it fails as `softmax_forward` does.
template <Element T>
  requires(!std::is_const_v<T>)
Result<void> softmax_backward(Context& context, std::type_identity_t<TensorView<const T>> y,
                              std::type_identity_t<TensorView<const T>> dy, TensorView<T> dx,
                              SoftmaxOptions options = {}) {
  return detail::softmax_backward(context, y, dy, dx, options);
}

}  // namespace cudaxx::cudnn
