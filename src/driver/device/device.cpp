#include <cudaxx/device.hpp>

#include "core/immortal.hpp"
#include "core/message.hpp"
#include "driver/device/initialize.hpp"
#include "loader/driver_api.hpp"
#include "loader/status.hpp"

#include <bit>
#include <mutex>
#include <ostream>
#include <set>

namespace cudaxx {
namespace {

/// Asks the driver about `device`; `ask` fills in the answer.
template <class T, class Ask>
Result<T> query(detail::Printable what, Device device, Ask ask) {
  T answer{};
  const auto done = detail::initialize().and_then([&] { return ask(answer); });
  if (!done) return detail::prefixed({what, " of ", device}, done.error());
  return answer;
}

/// The identities that have turned out to be of MIG instances. Their bytes do not show it.
class MigInstances {
 public:
  void add(const Uuid& uuid) {
    const std::scoped_lock lock(mutex_);
    uuids_.insert(uuid);
  }
  bool contains(const Uuid& uuid) {
    const std::scoped_lock lock(mutex_);
    return uuids_.contains(uuid);
  }

 private:
  std::mutex mutex_;
  std::set<Uuid> uuids_;
};

}  // namespace

std::string Uuid::to_string() const {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = detail::immortal<MigInstances>().contains(*this) ? "MIG" : "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += digits[bytes[i] / 16U];
    text += digits[bytes[i] % 16U];
  }
  return text;
}

Result<int> Device::num_devices() {
  int count = 0;
  const auto counted = detail::initialize().and_then([&] { return api::cuDeviceGetCount(&count); });
  if (loader::failed_with(counted, CUDA_ERROR_NO_DEVICE)) return 0;
  return counted.transform([&] { return count; });
}

Result<Device> Device::get_device(int ordinal) {
  const int count = CUDAXX_TRY(num_devices());
  if (ordinal < 0 || ordinal >= count) {
    return detail::failure(Errc::invalid_device, "get_device",
                           {"there is no device ", ordinal, "; the driver sees ", count});
  }
  CUdevice handle = 0;
  CUDAXX_TRY(api::cuDeviceGet(&handle, ordinal));
  return Device(handle);
}

// A CUdevice is its ordinal: cuPointerGetAttributes and the memory pool calls use the two alike.
Result<Device> Device::from_native(int handle) { return get_device(handle); }

Result<std::vector<Device>> Device::devices() {
  const int count = CUDAXX_TRY(num_devices());
  std::vector<Device> all(static_cast<std::size_t>(count));
  for (int ordinal = 0; Device & device : all) device = Device(ordinal++);
  return all;
}

Result<std::string> Device::name() const {
  using Text = std::array<char, 256>;
  const auto ask = [&](Text& text) { return api::cuDeviceGetName(text.data(), sizeof(Text) - 1, id_); };
  return std::string(CUDAXX_TRY(query<Text>("name", *this, ask)).data());
}

Result<Uuid> Device::uuid() const {
  const auto ask = [&](auto& entry) {
    return query<CUuuid>("uuid", *this, [&](CUuuid& uuid) { return entry(&uuid, id_); });
  };
  const auto own = std::bit_cast<Uuid>(CUDAXX_TRY(ask(api::cuDeviceGetUuid_v2)));
  const auto of_whole_gpu = std::bit_cast<Uuid>(CUDAXX_TRY(ask(api::cuDeviceGetUuid_v1)));
  if (own != of_whole_gpu) detail::immortal<MigInstances>().add(own);
  return own;
}

Result<std::size_t> Device::total_memory() const {
  return query<std::size_t>("total_memory", *this,
                            [&](std::size_t& bytes) { return api::cuDeviceTotalMem_v2(&bytes, id_); });
}

Result<int> Device::get_attribute(DeviceAttribute attribute) const {
  const auto all = device_attributes();
  if (attribute < all.front() || attribute > all.back()) {
    return detail::refusal("get_attribute", {"there is no ", attribute});
  }
  return query<int>(attribute, *this, [&](int& value) {
    return api::cuDeviceGetAttribute(&value, static_cast<CUdevice_attribute>(attribute), id_);
  });
}

Result<int> Device::compute_units() const { return get_attribute(DeviceAttribute::multiprocessor_count); }

Result<ComputeCapability> Device::compute_capability() const {
  const int major = CUDAXX_TRY(get_attribute(DeviceAttribute::compute_capability_major));
  const int minor = CUDAXX_TRY(get_attribute(DeviceAttribute::compute_capability_minor));
  return ComputeCapability{major, minor};
}

Result<HardwareType> Device::hardware_type() const {
  const bool integrated = CUDAXX_TRY(get_attribute(DeviceAttribute::integrated)) != 0;
  return integrated ? HardwareType::integrated_gpu : HardwareType::gpu;
}

Result<bool> Device::can_access_peer(Device peer) const {
  const auto ask = [&](int& can) { return api::cuDeviceCanAccessPeer(&can, id_, peer.id_); };
  return CUDAXX_TRY(query<int>("can_access_peer", *this, ask)) != 0;
}

std::ostream& operator<<(std::ostream& out, Device device) {
  return device == detail::no_device() ? out << "no device" : out << "device " << device.id();
}

std::ostream& operator<<(std::ostream& out, const Uuid& uuid) { return out << uuid.to_string(); }

std::ostream& operator<<(std::ostream& out, ComputeCapability capability) {
  return out << capability.major << '.' << capability.minor;
}

std::ostream& operator<<(std::ostream& out, HardwareType type) {
  return out << (type == HardwareType::gpu ? "GPU" : "integrated GPU");
}

}  // namespace cudaxx
