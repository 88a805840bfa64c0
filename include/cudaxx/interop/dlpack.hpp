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
  template <class Managed>
  void operator()(Managed* tensor) const {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

}  // namespace detail

/// Owns a DLPack tensor. `release()` it into a capsule, or make one from a capsule's pointer.
using DlpackTensor = std::unique_ptr<DLManagedTensor, detail::DropDlpack>;
#ifdef DLPACK_MAJOR_VERSION
/// The same for the tensor of a capsule named `dltensor_versioned`. It needs the header of DLPack 1.0 or later.
using DlpackVersionedTensor = std::unique_ptr<DLManagedTensorVersioned, detail::DropDlpack>;
#endif

namespace detail {

/// As NumPy and PyTorch spell DLPack's type codes. Headers before DLPack 1.1 lack some of them.
inline constexpr std::array<std::string_view, 15> dlpack_kinds{"int",           "uint",
                                                               "float",         "opaque",
                                                               "bfloat",        "complex",
                                                               "bool",          "float8_e3m4",
                                                               "float8_e4m3",   "float8_e4m3b11fnuz",
                                                               "float8_e4m3fn", "float8_e4m3fnuz",
                                                               "float8_e5m2",   "float8_e5m2fnuz",
                                                               "float8_e8m0fnu"};

template <class T>
constexpr DLDataType dlpack_type() noexcept {
  constexpr std::string_view kind = OneOf<T, std::complex<float>, std::complex<double>> ? "complex"
                                    : OneOf<T, __half, float, double>                   ? "float"
                                    : OneOf<T, __nv_bfloat16>                           ? "bfloat"
                                    : OneOf<T, __nv_fp8_e4m3>                           ? "float8_e4m3fn"
                                    : OneOf<T, __nv_fp8_e5m2>                           ? "float8_e5m2"
                                    : OneOf<T, bool>                                    ? "bool"
                                    : !std::is_integral_v<T>                            ? ""
                                    : std::is_signed_v<T>                               ? "int"
                                                                                        : "uint";
  static_assert(!kind.empty(), "the elements must be bool, integers, or real or complex floating-point numbers");
  const auto code = std::ranges::find(dlpack_kinds, kind) - dlpack_kinds.begin();
  return {static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
}

/// Such as `float32`, `bool` or `float8_e5m2`.
inline std::string dlpack_type_name(DLDataType type) {
  const std::string bits = std::to_string(type.bits);
  if (type.code >= dlpack_kinds.size()) return "DLPack's type " + std::to_string(type.code) + " of " + bits + " bits";
  std::string name(dlpack_kinds.at(type.code));
  const bool is_always_a_byte = name == "bool" || name.starts_with("float8");
  if (!is_always_a_byte || type.bits != 8) name += (is_always_a_byte ? " of width " : "") + bits;
  return type.lanes == 1 ? name : "vectors of " + std::to_string(type.lanes) + ' ' + name;
}

inline unexpected<Error> dlpack_refusal(const std::string& why) {
  return unexpected(Error(Errc::invalid_argument, "DLPack: " + why));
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

template <DeviceStorable T>
class DlpackBuffer;

/// Another library's tensor, for the length of a call. It owns nothing, so dropping it waits for nothing.
///
/// The tensor's memory must stay until the work that uses it has run. PyTorch and CuPy see to that if the work is on
/// the tensor's own stream, since they reuse memory in that stream's order. A graph does not keep it.
template <DeviceStorable T>
class DlpackView {
 public:
  /// Views a `DLTensor`, a `DLManagedTensor` or a `DLManagedTensorVersioned`, which must outlive the view.
  ///
  /// It is `Errc::invalid_argument` if the elements are not `T`s, are not on the stream's device or lie outside their
  /// allocation, if a stride is negative, if the major version is not 1, or if the tensor is read-only and `T` is not
  /// `const`.
  template <class Tensor>
    requires std::is_same_v<Tensor, DLTensor> || requires(Tensor managed) { managed.dl_tensor; }
  static Result<DlpackView> borrow(const Stream& stream, const Tensor& tensor) {
    using detail::dlpack_refusal;
    if constexpr (requires { tensor.version; }) {
      constexpr std::uint64_t read_only = 1;
      if (tensor.version.major != 1)
        return dlpack_refusal("the tensor is of DLPack " + std::to_string(tensor.version.major) + ", not 1");
      if ((tensor.flags & read_only) != 0 && !std::is_const_v<T>)
        return dlpack_refusal("the tensor is read-only, so take its elements as const");
    }
    if constexpr (std::is_same_v<Tensor, DLTensor>) {
      return checked(stream, tensor);
    } else {
      return checked(stream, tensor.dl_tensor);
    }
  }

  /// The size of each dimension.
  [[nodiscard]] std::span<const std::int64_t> shape() const noexcept {
    return {tensor_.shape, static_cast<std::size_t>(tensor_.ndim)};
  }

  /// The elements of a tensor of any rank that is packed in row-major order; else `Errc::invalid_argument`.
  Result<DeviceSpan<T>> elements() const {
    std::int64_t packed = 1;
    for (int axis = tensor_.ndim; axis-- > 0 && !memory_.empty(); packed *= tensor_.shape[axis]) {
      if (stride_of(tensor_, axis) != packed && tensor_.shape[axis] > 1)
        return detail::dlpack_refusal("the tensor is not packed in row-major order");
    }
    return memory_;
  }
  /// A tensor of one dimension, at any stride but 0; else `Errc::invalid_argument`.
  Result<cublas::VectorView<T>> vector() const {
    CUDAXX_TRY(require_dimensions(1));
    return cublas::as_vector(memory_, shape()[0], shape()[0] > 1 ? stride_of(tensor_, 0) : 1);
  }
  /// A tensor of two dimensions whose rows or columns are contiguous; else `Errc::invalid_argument`.
  Result<cublas::MatrixView<T>> matrix() const {
    CUDAXX_TRY(require_dimensions(2));
    for (const int along : {1, 0}) {
      const std::int64_t width = tensor_.shape[along];
      if (width > 1 && !memory_.empty() && stride_of(tensor_, along) != 1) continue;
      const bool has_pitch = tensor_.shape[1 - along] > 1 && !memory_.empty();
      return cublas::as_matrix(memory_, shape()[0], shape()[1],
                               along == 1 ? cublas::Layout::row_major : cublas::Layout::column_major,
                               has_pitch ? stride_of(tensor_, 1 - along) : width);
    }
    return detail::dlpack_refusal("neither the tensor's rows nor its columns are contiguous");
  }

 private:
  template <DeviceStorable>
  friend class DlpackBuffer;

  DlpackView(const DLTensor& tensor, DeviceSpan<T> memory) noexcept : tensor_(tensor), memory_(memory) {}

  static Result<DlpackView> checked(const Stream& stream, const DLTensor& given) {
    using detail::dlpack_refusal;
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
    const auto found = CUDAXX_TRY(DeviceSpan<T>::from_raw(first, extent));
    // Managed memory serves on any device.
    return DlpackView(given, given.device.device_type == kDLCUDA
                                 ? found
                                 : DeviceSpan<T>::from_raw_unchecked(first, extent, stream.device()));
  }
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

  /// That many, with none that repeats its elements.
  [[nodiscard]] Result<void> require_dimensions(int count) const {
    using detail::dlpack_refusal;
    if (tensor_.ndim != count)
      return dlpack_refusal("the tensor has " + std::to_string(tensor_.ndim) + " dimensions, not " +
                            std::to_string(count));
    for (int axis = 0; axis < count && !memory_.empty(); ++axis) {
      if (tensor_.shape[axis] > 1 && stride_of(tensor_, axis) == 0)
        return dlpack_refusal("dimension " + std::to_string(axis) +
                              " is broadcast, with a stride of 0; copy the tensor first");
    }
    return {};
  }

  DLTensor tensor_;
  DeviceSpan<T> memory_;
};

/// Owns another library's tensor. Move-only. Dropping it waits for the work that uses it, and then
/// gives the tensor back. A graph that uses it keeps it.
template <DeviceStorable T>
class DlpackBuffer {
 public:
  /// Takes a `DlpackTensor` or a `DlpackVersionedTensor` that is ready for work on `stream`, as
  /// `__dlpack__(stream=...)` makes it. It fails as `DlpackView::borrow` does, and the tensor then stays the caller's.
  template <class Managed = DLManagedTensor>
  static Result<DlpackBuffer> adopt(const Stream& stream, std::unique_ptr<Managed, detail::DropDlpack>&& tensor) {
    if (!tensor) return detail::dlpack_refusal("the tensor is null");
    const auto view = CUDAXX_TRY(DlpackView<T>::borrow(stream, *tensor));
    detail::HeldMemory::Owner held(new Held(stream, view.tensor_, std::move(tensor)));
    held->data = const_cast<std::remove_const_t<T>*>(view.memory_.data());
    held->size = view.memory_.size();
    held->publish(view.memory_.size_bytes());
    return DlpackBuffer(std::move(held));
  }

  /// These four are as for a `DlpackView`.
  [[nodiscard]] std::span<const std::int64_t> shape() const& noexcept { return view().shape(); }
  Result<DeviceSpan<T>> elements() const& {
    if (!held_) return detail::dlpack_refusal("it was moved from");
    return view().elements();
  }
  Result<cublas::VectorView<T>> vector() const& { return view().vector(); }
  Result<cublas::MatrixView<T>> matrix() const& { return view().matrix(); }
  void shape() const&& = delete;
  void elements() const&& = delete;
  void vector() const&& = delete;
  void matrix() const&& = delete;

  /// As for a `DeviceBuffer`.
  Result<void> used_on(const Stream& other) { return detail::used_on(held_.get(), other); }

 private:
  struct Held : detail::HeldMemory {
    Held(const Stream& bound, const DLTensor& described, std::shared_ptr<void> adopted) noexcept
        : HeldMemory(bound, Kind::aliased), tensor(described), owner(std::move(adopted)) {}
    DLTensor tensor;
    std::shared_ptr<void> owner;
  };

  explicit DlpackBuffer(detail::HeldMemory::Owner held) noexcept : held_(std::move(held)) {}

  [[nodiscard]] DlpackView<T> view() const noexcept {
    if (!held_) return {{}, {}};
    return {static_cast<const Held&>(*held_).tensor,
            detail::Access::make<DeviceSpan<T>>(static_cast<T*>(held_->data), held_->size, held_->device)};
  }

  detail::HeldMemory::Owner held_;
};

/// @cond
template <class T>
inline constexpr bool detail::owns_viewed_memory<DlpackBuffer<T>> = true;
/// @endcond

}  // namespace cudaxx
