// Devices and drivers unlike a server's, as the emulator plays them.

#include <cuda.h>
#include <cudaxx/testing/emulator.hpp>

#include "support/common.hpp"
#include "support/scale_kernel.hpp"

#include <array>

namespace {

struct Played : Gpu {
  Played() { skip_unless_emulator(); }
};

}  // namespace

namespace emulator = cudaxx::testing::emulator;

TEST_CASE_METHOD(Played, "a kernel gets registered memory at the device's own address", "[machine]") {
  REQUIRE_OK(emulator::set_host_pointer_for_registered_memory(false));
  const auto scale = REQUIRE_OK(load_scale_kernel(stream.context()));
  std::array values{1.F, 2.F, 3.F};
  auto pinned = REQUIRE_OK(cudaxx::PinnedBuffer<float>::register_memory(stream.context(), values));

  REQUIRE_OK(cudaxx::launch(stream, scale, {}, 1, 10.F, pinned));
  REQUIRE_OK(cudaxx::launch(stream, scale, {}, 1, 10.F, pinned.span().subspan(2, 1).value()));
  REQUIRE_OK(stream.synchronize());
  CHECK(values == std::array{10.F, 2.F, 30.F});

  REQUIRE_OK(cudaxx::launch(stream, scale, {}, 1, 10.F, values.data()));
  CHECK_THAT(stream.synchronize(), fails_with(Errc::context_lost));
  const auto faults = emulator::take_kernel_faults();
  REQUIRE(faults.size() == 1);
  CHECK(faults[0].kind == emulator::KernelFault::Kind::out_of_bounds);
}

TEST_CASE_METHOD(Played, "a prefetch does nothing where managed memory is not shared concurrently", "[machine]") {
  REQUIRE_OK(emulator::set_concurrent_managed_access(false));
  auto x = REQUIRE_OK(cudaxx::ManagedBuffer<float>::allocate(stream.context(), 1));
  x.host()[0] = 3;
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  REQUIRE(RAW(driver, cuMemPrefetchAsync_v2)(reinterpret_cast<CUdeviceptr>(x.data()), 4, location, 0,
                                             stream.native_handle()) == CUDA_ERROR_INVALID_DEVICE);

  REQUIRE_OK(x.prefetch_to_device(stream));
  REQUIRE_OK(cublas::scal(blas, 2, x));
  REQUIRE_OK(x.prefetch_to_host(stream));
  REQUIRE_OK(stream.synchronize());

  CHECK(x.host()[0] == 6);
}

TEST_CASE_METHOD(Played, "on a driver of an older CUDA, what fails names the mismatch and the remedy", "[machine]") {
  REQUIRE_OK(emulator::set_driver_version({11, 8, 0}));
  const std::string advice = "but the driver supports only CUDA 11.8; update NVIDIA's driver, or build cudaxx with";

  CHECK_THAT(cublas::Context::create(stream), fails_with(Errc::unavailable, advice));
  CHECK_THAT(cudaxx::Module::load(stream.context(), ".version 8.0\n.target sm_75\n"),
             fails_with(Errc::compilation_failed, advice));
  CHECK_THAT(upload<int>({1, 2}), holds({1, 2}));
  CHECK_OK(load_scale_kernel(stream.context()));
}

TEST_CASE_METHOD(Played, "a MIG instance's UUID prints as nvidia-smi has it", "[machine]") {
  const cudaxx::Uuid whole = REQUIRE_OK(device.uuid());
  REQUIRE_OK(emulator::set_mig_instance(true));

  CHECK(REQUIRE_OK(device.uuid()).to_string().starts_with("MIG-"));
  CHECK(whole.to_string().starts_with("GPU-"));
}

TEST_CASE_METHOD(Played, "a device that cannot exist is refused", "[machine]") {
  CHECK_THAT(emulator::set_compute_capability({9, 10}), is_refused("from 5.0 to 99.9"));
  CHECK_THAT(emulator::set_driver_version({-1, 0, 0}), is_refused("from 11.0 to 99.9"));
  CHECK(device.compute_capability().value() == cudaxx::ComputeCapability{8, 0});
}
