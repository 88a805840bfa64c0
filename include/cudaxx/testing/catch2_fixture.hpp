#pragma once

/// @file
/// The fixture of a Catch2 test, and its skips.
///
/// ```cpp
/// cudaxx::testing::skip_on_emulator();
/// cudaxx::testing::Gpu gpu;
/// auto x = gpu.upload<float>({1, 2});
/// ```

#include <cudaxx/cublas.hpp>
#include <cudaxx/testing/catch2_matchers.hpp>
#include <cudaxx/testing/leak_check.hpp>

#include <cstdlib>
#include <string>
#include <vector>

namespace cudaxx::testing {

/// Skips the test if there is no device, real or emulated. With `CUDAXX_BACKEND` set, it fails the test instead.
inline void skip_without_gpu() {
  const Result<Device> device = Device::get_device(0);
  if (device) return;
  if (std::getenv("CUDAXX_BACKEND") != nullptr) FAIL("CUDAXX_BACKEND asks for a device, but " << device.error());
  SKIP("no device: " << device.error());
}

/// Skips a test that needs a real GPU.
inline void skip_on_emulator(const std::string& why = "needs a real GPU") {
  if (REQUIRE_OK(backend()) == Backend::emulator) SKIP(why);
  skip_without_gpu();
}

/// Skips a test that needs the emulator.
inline void skip_unless_emulator(const std::string& why = "needs the emulator") {
  if (REQUIRE_OK(backend()) != Backend::emulator) SKIP(why);
}

namespace detail {

/// A base, so that it outlives the fixture's members.
class CleanTest {
 public:
  CleanTest() : check_((skip_without_gpu(), REQUIRE_OK(LeakCheck::begin()))) {}
  CleanTest(const CleanTest&) = delete;
  CleanTest& operator=(const CleanTest&) = delete;
  ~CleanTest() noexcept(false) {
    for (const std::string& problem : std::move(check_).finish()) {
      if (std::uncaught_exceptions() == 0) FAIL_CHECK(problem);
    }
  }

 private:
  LeakCheck check_;
};

}  // namespace detail

/// Device 0 with a stream and a cuBLAS context, for one test: a local variable, or a `TEST_CASE_METHOD` fixture.
///
/// It skips as `skip_without_gpu` does. When it goes, it fails the test for whatever `LeakCheck` finds.
struct Gpu : private detail::CleanTest {
  Device device;
  Stream stream = REQUIRE_OK(Stream::create(device));
  cublas::Context blas = REQUIRE_OK(cublas::Context::create(stream));

  /// A buffer on `stream` that holds `values`.
  template <class T>
  [[nodiscard]] DeviceBuffer<T> upload(const std::vector<T>& values) const {
    return REQUIRE_OK(to_device(stream, values));
  }
};

}  // namespace cudaxx::testing
