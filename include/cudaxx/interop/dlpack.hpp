#pragma once

/// @file
/// Passes device memory to and from PyTorch, CuPy and others through DLPack, with no copy. It needs DLPack 0.6 or
/// later.
///
/// ```cpp
/// cudaxx::DlpackTensor tensor = CUDAXX_TRY(cudaxx::to_dlpack(std::move(x), stream));
/// auto back = CUDAXX_TRY(cudaxx::DlpackBuffer<float>::adopt(stream, std::move(tensor)));
/// cublas::VectorView<float> elements = CUDAXX_TRY(back.vector());
/// ```

#include <cudaxx/cublas/matrix.hpp>
#include <cudaxx/detail/data_type.hpp>
#include <cudaxx/detail/held_memory.hpp>

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <complex>
#include <string>

namespace cudaxx {
namespace detail {

struct DropDlpack {
  void operator()(DLManagedTensor* tensor) const {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

}  // namespace detail

/// Owns a DLPack tensor. `release()` it into a capsule, or make one from a capsule's pointer.
using DlpackTensor = std::unique_ptr<DLManagedTensor, detail::DropDlpack>;

namespace detail {

/// `kDLBool`, which headers before DLPack 0.8 lack.
inline constexpr int dlpack_bool = 6;

template <class T>
constexpr DLDataType dlpack_type() noexcept {
  constexpr bool is_complex = OneOf<T, std::complex<float>, std::complex<double>>;
  static_assert(is_complex || OneOf<T, __half, __nv_bfloat16, float, double> || std::is_integral_v<T>,
                "the elements must be bool, integers, or real or complex floating-point numbers");
  const int code = is_complex                ? int{kDLComplex}
                   : OneOf<T, bool>          ? dlpack_bool
                   : OneOf<T, __nv_bfloat16> ? int{kDLBfloat}
                   : !std::is_integral_v<T>  ? int{kDLFloat}
                   : std::is_signed_v<T>     ? int{kDLInt}
                                             : int{kDLUInt};
  return {static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
}

/// As NumPy spells it: `float32`, `bool`, `complex128`.
inline std::string dlpack_type_name(DLDataType type) {
  constexpr std::array kinds{"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
  const std::string bits = std::to_string(type.bits);
  std::string name = type.code < kinds.size() ? kinds[type.code] + bits
                                              : "DLPack's type " + std::to_string(type.code) + " of " + bits + " bits";
  if (name == "bool8") name = "bool";
  return type.lanes == 1 ? name : "vectors of " + std::to_string(type.lanes) + ' ' + name;
}

inline unexpected<Error> dlpack_refusal(const std::string& why) {
  return unexpected(Error(Errc::invalid_argument, "DlpackBuffer: " + why));
}

/// Makes a tensor that owns `owner`, and that `consumer` may use at once.
template <class Owner, class T>
Result<DlpackTensor> export_tensor(Owner& owner, T* data, int rank, std::array<std::int64_t, 2> shape,
                                   std::array<std::int64_t, 2> strides, const Stream& consumer) {
  struct Exported {
    Owner owner;
    std::array<std::int64_t, 2> shape;
    std::array<std::int64_t, 2> strides;
    DLManagedTensor managed{};
  };
  CUDAXX_TRY(consumer.wait(owner.stream()));
  CUDAXX_TRY(owner.used_on(consumer));
  const DLDevice device{kDLCUDA, owner.device().id()};
  auto* const kept = new Exported{std::move(owner), shape, strides};
  kept->managed = {{data, device, rank, dlpack_type<T>(), kept->shape.data(), kept->strides.data(), 0},
                   kept,
                   [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); }};
  return DlpackTensor(&kept->managed);
}

}  // namespace detail

/// Turns a buffer into a tensor of one dimension, which frees it.
///
/// `consumer` is the stream that will use it, and must outlive it. It is made to wait for the buffer's stream now, and
/// the free waits for it in turn. If that fails, the buffer stays the caller's.
template <class T>
Result<DlpackTensor> to_dlpack(DeviceBuffer<T>&& buffer, const Stream& consumer) {
  return detail::export_tensor(buffer, buffer.data(), 1, {static_cast<std::int64_t>(buffer.size())}, {1}, consumer);
}

/// The same for a matrix, as a tensor of two dimensions.
template <class T>
Result<DlpackTensor> to_dlpack(cublas::Matrix<T>&& matrix, const Stream& consumer) {
  const cublas::MatrixView<T> view = matrix.view();
  std::array<std::int64_t, 2> strides{1, view.leading_dimension()};
  if (view.layout() == cublas::Layout::row_major) std::swap(strides[0], strides[1]);
  return detail::export_tensor(matrix, view.data(), 2, {view.rows(), view.cols()}, strides, consumer);
}

/// Owns another library's tensor. Move-only. Dropping it waits for the work that uses it, and then
/// gives the tensor back. A graph that uses it keeps it.
template <DeviceStorable T>
class DlpackBuffer {
 public:
  /// Takes a tensor that is ready for work on `stream`, as `__dlpack__(stream=...)` makes it.
  ///
  /// It is `Errc::invalid_argument` if the elements are not `T`s, are not on the stream's device or lie outside their
  /// allocation, or if a stride is negative. The tensor then stays the caller's.
  static Result<DlpackBuffer> adopt(const Stream& stream, DlpackTensor&& tensor) {
    using detail::dlpack_refusal;
    if (!tensor) return dlpack_refusal("the tensor is null");
    const DLTensor& given = tensor->dl_tensor;
    const std::string type = detail::dlpack_type_name(given.dtype);
    const std::string wanted = detail::dlpack_type_name(detail::dlpack_type<T>());
    if (type != wanted) return dlpack_refusal("the elements are " + type + ", not " + wanted);
    if (given.device.device_type != kDLCUDA && given.device.device_type != kDLCUDAManaged) {
      return dlpack_refusal("the tensor is not in CUDA device memory");
    }
    // DLPack gives all managed memory the device 0.
    if (given.device.device_type == kDLCUDA && given.device.device_id != stream.device().id()) {
      return dlpack_refusal("the tensor is on device " + std::to_string(given.device.device_id) +
                            ", and the stream is not");
    }
    T* const first = reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(given.data) + given.byte_offset);
    const std::size_t extent = CUDAXX_TRY(extent_of(given));
    CUDAXX_TRY(DeviceSpan<T>::from_raw(first, extent));
    detail::HeldMemory::Owner held(new Held(stream, std::move(tensor)));
    held->data = const_cast<std::remove_const_t<T>*>(first);
    held->size = extent;
    held->publish(extent * sizeof(T));
    return DlpackBuffer(std::move(held));
  }

  /// The size of each dimension.
  [[nodiscard]] std::span<const std::int64_t> shape() const& noexcept {
    if (!held_) return {};
    return {tensor().shape, static_cast<std::size_t>(tensor().ndim)};
  }

  /// The elements of a tensor of any rank that is packed in row-major order; else `Errc::invalid_argument`.
  Result<DeviceSpan<T>> elements() const& {
    if (!held_) return detail::dlpack_refusal("it was moved from");
    std::int64_t packed = 1;
    for (int axis = tensor().ndim; axis-- > 0 && held_->size > 0; packed *= tensor().shape[axis]) {
      if (stride_of(tensor(), axis) != packed && tensor().shape[axis] > 1)
        return detail::dlpack_refusal("the tensor is not packed in row-major order");
    }
    return memory();
  }
  /// A tensor of one dimension, at any stride but 0; else `Errc::invalid_argument`.
  Result<cublas::VectorView<T>> vector() const& {
    if (shape().size() != 1) return wrong_rank(1);
    return cublas::as_vector(memory(), shape()[0], shape()[0] > 1 ? stride_of(tensor(), 0) : 1);
  }
  /// A tensor of two dimensions whose rows or columns are contiguous; else `Errc::invalid_argument`.
  Result<cublas::MatrixView<T>> matrix() const& {
    if (shape().size() != 2) return wrong_rank(2);
    for (const int along : {1, 0}) {
      const std::int64_t width = tensor().shape[along];
      if (width > 1 && held_->size > 0 && stride_of(tensor(), along) != 1) continue;
      const bool has_pitch = tensor().shape[1 - along] > 1 && held_->size > 0;
      return cublas::as_matrix(memory(), shape()[0], shape()[1],
                               along == 1 ? cublas::Layout::row_major : cublas::Layout::column_major,
                               has_pitch ? stride_of(tensor(), 1 - along) : width);
    }
    return detail::dlpack_refusal("neither the tensor's rows nor its columns are contiguous");
  }
  void shape() const&& = delete;
  void elements() const&& = delete;
  void vector() const&& = delete;
  void matrix() const&& = delete;

  /// As for a `DeviceBuffer`.
  Result<void> used_on(const Stream& other) { return detail::used_on(held_.get(), other); }

 private:
  struct Held : detail::HeldMemory {
    Held(const Stream& bound, DlpackTensor adopted) noexcept
        : HeldMemory(bound, Kind::aliased), tensor(std::move(adopted)) {}
    DlpackTensor tensor;
  };

  explicit DlpackBuffer(detail::HeldMemory::Owner held) noexcept : held_(std::move(held)) {}

  /// A tensor with no strides is packed in row-major order. Its extent must be known to fit.
  static std::int64_t stride_of(const DLTensor& tensor, int axis) noexcept {
    if (tensor.strides != nullptr) return tensor.strides[axis];
    std::int64_t stride = 1;
    while (++axis < tensor.ndim) stride *= tensor.shape[axis];
    return stride;
  }
  /// The elements from its first to its last.
  static Result<std::size_t> extent_of(const DLTensor& tensor) {
    if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr))
      return detail::dlpack_refusal("the tensor has no shape");
    const std::span sides(tensor.shape, static_cast<std::size_t>(tensor.ndim));
    if (std::ranges::any_of(sides, [](std::int64_t side) { return side < 0; }))
      return detail::dlpack_refusal("a size is negative");
    if (std::ranges::count(sides, 0) > 0) return 0U;
    constexpr auto most = static_cast<std::int64_t>(INT64_MAX / sizeof(T));
    std::int64_t extent = 1;
    for (int axis = tensor.ndim; axis-- > 0;) {
      const std::int64_t steps = tensor.shape[axis] - 1;
      const std::int64_t stride = steps > 0 ? stride_of(tensor, axis) : 0;
      if (stride < 0 || (stride > 0 && steps > (most - extent) / stride)) {
        // CuPy gives a reversed array's stride as a huge positive number.
        return detail::dlpack_refusal("the stride of dimension " + std::to_string(axis) + " is " +
                                      std::to_string(stride) + ", which is negative or leads past every address; " +
                                      "if the tensor is reversed, copy it first");
      }
      extent += steps * stride;
    }
    return static_cast<std::size_t>(extent);
  }

  [[nodiscard]] const DLTensor& tensor() const noexcept { return static_cast<const Held&>(*held_).tensor->dl_tensor; }
  [[nodiscard]] DeviceSpan<T> memory() const noexcept {
    return detail::Access::make<DeviceSpan<T>>(static_cast<T*>(held_->data), held_->size, held_->device);
  }
  [[nodiscard]] unexpected<Error> wrong_rank(int wanted) const {
    return detail::dlpack_refusal("the tensor has " + std::to_string(shape().size()) + " dimensions, not " +
                                  std::to_string(wanted));
  }

  detail::HeldMemory::Owner held_;
};

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<DlpackBuffer<T>> = true;
/// @endcond

}  // namespace cudaxx
