#pragma once

/// @file
/// Devices, and what they say about themselves.
///
/// ```cpp
/// for (cudaxx::Device device : CUDAXX_TRY(cudaxx::Device::devices())) {
///   std::cout << device << ": " << CUDAXX_TRY(device.name()) << '\n';
/// }
/// ```

#include <cudaxx/detail/access.hpp>
#include <cudaxx/device_attribute.hpp>
#include <cudaxx/error.hpp>

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace cudaxx {

/// A device's identity, the same in every process.
struct CUDAXX_EXPORT Uuid {
  std::array<std::uint8_t, 16> bytes{};

  /// As `nvidia-smi -L` prints it: `GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx`, or with `MIG-` if it came from a MIG
  /// instance.
  [[nodiscard]] std::string to_string() const;

  friend auto operator<=>(const Uuid&, const Uuid&) = default;
};

/// A device's architecture. Prints as `9.0`.
struct ComputeCapability {
  int major = 0;
  int minor = 0;

  friend auto operator<=>(const ComputeCapability&, const ComputeCapability&) = default;
};

/// What kind of hardware a device is.
enum class HardwareType {
  gpu,             ///< Has memory of its own.
  integrated_gpu,  ///< Shares the host's memory.
};

/// Names a GPU and owns nothing: trivially copyable, ordered, hashable and printable. The default is device 0.
class CUDAXX_EXPORT Device {
 public:
  constexpr Device() noexcept = default;

  /// 0 if the driver sees no device; `Errc::unavailable` with no driver.
  static Result<int> num_devices();
  /// `Errc::invalid_device` if `ordinal` is out of range.
  static Result<Device> get_device(int ordinal);
  /// From a `CUdevice`; `Errc::invalid_device` if it names none.
  static Result<Device> from_native(int handle);
  /// Every visible device, in order.
  static Result<std::vector<Device>> devices();

  /// The ordinal.
  [[nodiscard]] constexpr int id() const noexcept { return id_; }
  /// The `CUdevice`.
  [[nodiscard]] constexpr int native_handle() const noexcept { return id_; }

  Result<std::string> name() const;
  Result<Uuid> uuid() const;
  /// In bytes.
  Result<std::size_t> total_memory() const;
  Result<int> get_attribute(DeviceAttribute attribute) const;
  /// The number of multiprocessors.
  Result<int> compute_units() const;
  Result<ComputeCapability> compute_capability() const;
  Result<HardwareType> hardware_type() const;
  /// Whether this device's kernels can reach `peer`'s memory once `DeviceContext::enable_peer_access` allows it.
  Result<bool> can_access_peer(Device peer) const;

  friend constexpr bool operator==(Device, Device) = default;  // nvcc 12.4 does not derive it
  friend constexpr auto operator<=>(Device, Device) = default;

 private:
  friend struct detail::Access;
  constexpr explicit Device(int id) noexcept : id_(id) {}

  int id_ = 0;
};

/// Prints `device 0`, without asking the driver.
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, Device device);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Uuid& uuid);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, ComputeCapability capability);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, HardwareType type);

namespace detail {

/// The device of whatever was moved from, so that a view of it is refused and not taken for an empty one.
inline Device no_device() noexcept { return Access::make<Device>(-1); }

}  // namespace detail
}  // namespace cudaxx

/// @cond
template <>
struct std::hash<cudaxx::Device> {
  std::size_t operator()(cudaxx::Device device) const noexcept { return static_cast<std::size_t>(device.id()); }
};
/// @endcond
