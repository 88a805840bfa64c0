#include <cudaxx/framework.hpp>

#include "core/message.hpp"
#include "framework/resources_state.hpp"

#include <algorithm>
#include <ostream>

namespace cudaxx {

Result<Framework> Framework::create() {
  auto devices = Device::devices();
  if (!devices) return detail::prefixed({"Framework::create"}, devices.error());
  return Framework(std::make_shared<const std::vector<Device>>(*std::move(devices)));
}

DeviceList Framework::devices() const& noexcept {
  return devices_ ? DeviceList(devices_->data(), devices_->size()) : DeviceList();
}

Result<DeviceResources> Framework::open(Device device) const {
  constexpr const char* routine = "Framework::open";
  if (!devices_) return detail::moved_from(routine, "the framework");
  if (std::ranges::find(*devices_, device) == devices_->end()) {
    if (device == detail::no_device())
      return detail::failure(Errc::invalid_device, routine, {"there is no such device in ", *this});
    return detail::failure(Errc::invalid_device, routine, {"there is no ", device, " in ", *this});
  }
  auto stream = Stream::create(device);
  if (!stream) return detail::prefixed({routine, ": ", device}, stream.error());
  return detail::Access::make<DeviceResources>(std::make_shared<detail::ResourcesState>(*std::move(stream)));
}

Result<std::vector<DeviceResources>> Framework::open(std::span<const Device> devices) const {
  if (!devices_) return detail::moved_from("Framework::open", "the framework");
  std::vector<DeviceResources> all;
  all.reserve(devices.size());
  for (const Device device : devices) all.push_back(CUDAXX_TRY(open(device)));
  return all;
}

std::ostream& operator<<(std::ostream& out, const Framework& framework) {
  const std::size_t count = framework.devices().size();
  return out << Framework::id() << " with " << count << (count == 1 ? " device" : " devices");
}

}  // namespace cudaxx
