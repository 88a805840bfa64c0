#include "support/common.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <catch2/matchers/catch_matchers_string.hpp>

#include <cuda.h>

#include <unordered_set>

using cudaxx::Device;
using cudaxx::DeviceAttribute;

static_assert(std::is_trivially_copyable_v<Device> && Device().id() == 0);

TEST_CASE("devices are numbered from 0", "[driver]") {
  skip_without_gpu();
  const int count = Device::num_devices().value();

  CHECK(std::ssize(Device::devices().value()) == count);
  CHECK(Device::get_device(0).value() == Device());
  CHECK(Device::from_native(Device().native_handle()).value() == Device());
  CHECK_THAT(Device::get_device(count), fails_with(Errc::invalid_device, "the driver sees " + std::to_string(count)));
  CHECK_THAT(Device::get_device(-1), fails_with(Errc::invalid_device, "no device -1"));
  CHECK_THAT(Device::from_native(count), fails_with(Errc::invalid_device));
}

TEST_CASE("devices are ordered, hashable and printable", "[driver]") {
  skip_unless_emulator("needs three devices");
  const Gpu gpu;
  REQUIRE_OK(cudaxx::testing::emulator::set_device_count(3));
  const auto all = Device::devices().value();

  CHECK(all[0] < all[1]);
  CHECK(std::unordered_set{all[0], all[2], all[2]}.size() == 2);
  CHECK(Catch::Detail::stringify(all[2]) == "device 2");
  CHECK(all[1].uuid().value() != all[2].uuid().value());
  CHECK_THAT(all[1].name().value(), Catch::Matchers::ContainsSubstring("emulator"));
}

TEST_CASE("a device says what the driver says of it", "[driver]") {
  skip_without_gpu();
  const Device device;
  std::size_t bytes = 0;
  REQUIRE(RAW(driver, cuDeviceTotalMem_v2)(&bytes, 0) == CUDA_SUCCESS);

  CHECK(device.total_memory().value() == bytes);
  CHECK_THAT(device.name().value(), Catch::Matchers::Matches("[ -~]+"));
  CHECK_THAT(device.uuid()->to_string(), Catch::Matchers::Matches("GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
  CHECK(device.get_attribute(DeviceAttribute::warp_size).value() == 32);
  CHECK(device.compute_units().value() == device.get_attribute(DeviceAttribute::multiprocessor_count).value());
  CHECK(device.compute_capability()->minor == device.get_attribute(DeviceAttribute::compute_capability_minor).value());
  CHECK((device.hardware_type().value() == cudaxx::HardwareType::gpu) ==
        (device.get_attribute(DeviceAttribute::integrated).value() == 0));
}

TEST_CASE("every attribute of the driver's header has a name and the driver's answer", "[driver]") {
  skip_without_gpu();
  CHECK(std::ssize(cudaxx::device_attributes()) >= std::min(CU_DEVICE_ATTRIBUTE_MAX - 1, 147));
  for (const DeviceAttribute attribute : cudaxx::device_attributes()) {
    CAPTURE(attribute);
    int value = -1;  // an older driver refuses the newest
    RAW(driver, cuDeviceGetAttribute)(&value, static_cast<CUdevice_attribute>(attribute), 0);
    CHECK(Device().get_attribute(attribute).value_or(-1) == value);
    CHECK_THAT(Catch::Detail::stringify(attribute), Catch::Matchers::Matches("[a-z0-9_]+"));
  }
  CHECK_THAT(Device().get_attribute(static_cast<DeviceAttribute>(100'000)), is_refused("100000"));
}
