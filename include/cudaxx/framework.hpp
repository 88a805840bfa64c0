#pragma once

/// @file
/// The one-stop entry: the devices, and everything that it takes to work on one.
///
/// ```cpp
/// auto framework = CUDAXX_TRY(cudaxx::Framework::create());
/// auto gpu = CUDAXX_TRY(framework.open(framework.devices()[0]));
/// cublas::Context& blas = CUDAXX_TRY(gpu.cublas());
/// ```

#include <cudaxx/cublas.hpp>
#include <cudaxx/cudnn.hpp>

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace cudaxx {

namespace detail {
struct ResourcesState;
}

/// An opened device: its context, a stream of its own, its loaded modules, and its cuBLAS and cuDNN contexts.
///
/// Move-only; serves one thread at a time. Whatever is made from it may outlive it.
class CUDAXX_EXPORT DeviceResources {
 public:
  DeviceResources(DeviceResources&&) noexcept = default;
  DeviceResources& operator=(DeviceResources&&) noexcept = default;

  [[nodiscard]] Device device() const noexcept;
  [[nodiscard]] DeviceContext context() const noexcept;
  [[nodiscard]] Stream stream() const noexcept;

  /// The cuBLAS context on `stream()`, made on first use. A failure is tried afresh by the next call.
  ///
  /// The reference holds while this object, or the one that it is moved into, keeps the device open.
  Result<std::reference_wrapper<cublas::Context>> cublas() &;
  /// The cuDNN context on `stream()`, likewise. It fails as `cudnn::Context::create` does.
  Result<std::reference_wrapper<cudnn::Context>> cudnn() &;

  /// Loads an image as `Module::load` does, and keeps the module.
  Result<Module> load_module(std::span<const std::byte> image);
  /// The same for an `nvrtc::Image`, which may be a temporary.
  template <detail::CodeImage Image>
  Result<Module> load_module(const Image& image) {
    return load_module(image.bytes());
  }
  /// Loads PTX text as `Module::load` does, and keeps the module.
  Result<Module> load_module(std::string_view ptx);
  /// The loaded modules, oldest first.
  [[nodiscard]] std::vector<Module> modules() const;
  /// The kernel of that name in the newest module that has one; `Errc::not_found` if none has.
  Result<Kernel> kernel(std::string_view name) const;

 private:
  friend struct detail::Access;
  explicit DeviceResources(std::shared_ptr<detail::ResourcesState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::ResourcesState> state_;
};

class Framework;

/// @cond
template <>
inline constexpr bool detail::owns_viewed_memory<DeviceResources> = true;
template <>
inline constexpr bool detail::owns_viewed_memory<Framework> = true;
/// @endcond

/// The devices of a `Framework`, in order: a span that may be indexed past its end.
class DeviceList : public std::span<const Device> {
 public:
  using span::span;

  /// Past the end, a device that `Framework::open` refuses as `Errc::invalid_device`.
  Device operator[](std::size_t index) const noexcept { return index < size() ? data()[index] : detail::no_device(); }
};

/// Lists the devices and opens them. Cheap to copy, and thread-safe: copies share the device list and nothing else.
class CUDAXX_EXPORT Framework {
 public:
  /// Lists the devices, of which there may be none, and starts no context. `Errc::unavailable` with no driver.
  static Result<Framework> create();

  /// `CUDA`.
  static constexpr std::string_view id() noexcept { return "CUDA"; }
  /// The list that `create` made. It holds while this object or a copy lives.
  [[nodiscard]] DeviceList devices() const& noexcept;
  void devices() const&& = delete;

  /// Retains the device's primary context and makes a stream in it. `Errc::invalid_device` if it is not in the list.
  ///
  /// Opening a device again gives another stream in the same context.
  Result<DeviceResources> open(Device device) const;
  /// Opens each device, in order, or none.
  Result<std::vector<DeviceResources>> open(std::span<const Device> devices) const;

 private:
  explicit Framework(std::shared_ptr<const std::vector<Device>> devices) noexcept : devices_(std::move(devices)) {}

  std::shared_ptr<const std::vector<Device>> devices_;
};

/// Prints `CUDA with 2 devices`, without asking the driver.
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Framework& framework);
/// Prints `resources of device 0`, without asking the driver.
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const DeviceResources& resources);

}  // namespace cudaxx
