// Machines that lack a driver or a device, or whose driver is not the expected one.

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <cudaxx/formula.hpp>
#include <cudaxx/framework.hpp>
#include <cudaxx/testing/emulator.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "build_options.hpp"
#include "machine/child.hpp"
#include "support/common.hpp"
#include "support/scale_kernel.hpp"

namespace emulator = cudaxx::testing::emulator;
namespace fs = std::filesystem;
using cudaxx::Device;

namespace {

/// A folder that the dynamic linker of a child process searches first.
class LibraryFolder {
 public:
  LibraryFolder() { REQUIRE(mkdtemp(path_.data()) != nullptr); }
  LibraryFolder(const LibraryFolder&) = delete;
  LibraryFolder& operator=(const LibraryFolder&) = delete;
  ~LibraryFolder() { fs::remove_all(path_); }

  [[nodiscard]] fs::path file(const char* name) const { return fs::path(path_) / name; }
  [[nodiscard]] fs::path driver() const { return file("libcuda.so.1"); }
  [[nodiscard]] std::vector<std::string> environment() const {
    const char* rest = std::getenv("LD_LIBRARY_PATH");
    return {"CUDAXX_BACKEND=cuda", "LD_LIBRARY_PATH=" + path_ + (rest != nullptr ? std::string(":") + rest : "")};
  }

 private:
  std::string path_ = fs::temp_directory_path() / "cudaxx-XXXXXX";
};

/// Tries each way into the library, twice: the driver itself answers differently the second time.
void check_that_nothing_starts(const cudaxx::testing::FailsWith& expected) {
  for (int round = 0; round < 2; ++round) {
    float value = 0;
    CHECK_THAT(Device::num_devices(), expected);
    CHECK_THAT(Device::get_device(0), expected);
    CHECK_THAT(Device::devices(), expected);
    CHECK_THAT(Device().name(), expected);
    CHECK_THAT(cudaxx::Framework::create(), expected);
    CHECK_THAT(cudaxx::Stream::create(Device()), expected);
    CHECK_THAT(cudaxx::Stream::borrow(nullptr), expected);
    CHECK_THAT(cudaxx::DeviceSpan<float>::from_raw(&value, 1), expected);
  }
}

/// Makes the loader act as if the driver were too old to have `name`.
class MissingSymbol {
 public:
  explicit MissingSymbol(const char* name) : name_(name) { cudaxx::detail::set_symbol_hidden(name_, true); }
  MissingSymbol(const MissingSymbol&) = delete;
  MissingSymbol& operator=(const MissingSymbol&) = delete;
  ~MissingSymbol() { cudaxx::detail::set_symbol_hidden(name_, false); }

 private:
  const char* name_;
};

}  // namespace

TEST_CASE("with no driver, the error names the library and the remedy", "[machine][child]") {
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) SKIP("this machine has a driver");
  if (!in_child_process({"CUDAXX_BACKEND=cuda"})) return;
  check_that_nothing_starts(fails_with(Errc::unavailable, "libcuda.so.1"));
  CHECK_THAT(cudaxx::driver_version(), fails_with(Errc::unavailable, "install NVIDIA's driver"));
}

TEST_CASE("a driver that does not load is unavailable", "[machine][child]") {
  const LibraryFolder folder;
  std::ofstream(folder.driver()) << "not a library";
  if (!in_child_process(folder.environment())) return;
  check_that_nothing_starts(fails_with(Errc::unavailable, "libcuda.so.1"));
  CHECK_THAT(cudaxx::driver_version(), fails_with(Errc::unavailable, "install NVIDIA's driver"));
}

TEST_CASE("the toolkit's stub driver is named as such", "[machine][child]") {
  fs::path stub = CUDAXX_TOOLKIT_PATH "/lib64/stubs/libcuda.so";
  if (!fs::exists(stub)) stub = CUDAXX_TOOLKIT_PATH "/lib/stubs/libcuda.so";
  if (!fs::exists(stub)) SKIP("this toolkit has no stub driver");
  const LibraryFolder folder;
  fs::create_symlink(stub, folder.driver());
  if (!in_child_process(folder.environment())) return;
  check_that_nothing_starts(fails_with(Errc::unavailable, "the toolkit's stub"));
  CHECK_THAT(cudaxx::driver_version(), fails_with(Errc::unavailable, "the toolkit's stub"));
}

TEST_CASE("a half-installed cuDNN is unavailable, where its own calls would abort", "[machine][child]") {
  void* front = dlopen("libcudnn.so.9", RTLD_LAZY);
  if (front == nullptr) SKIP("this machine has no cuDNN");
  link_map* loaded = nullptr;
  REQUIRE(dlinfo(front, RTLD_DI_LINKMAP, &loaded) == 0);
  for (const char* part : {"libcudnn_graph.so.9", "libcudnn_ops.so.9", "libcudnn_cnn.so.9"}) {
    const LibraryFolder folder;
    for (const auto& installed : fs::directory_iterator(fs::path(loaded->l_name).parent_path())) {
      const std::string name = installed.path().filename();
      if (name.starts_with("libcudnn") && name != part) fs::create_symlink(installed, folder.file(name.c_str()));
    }
    std::ofstream(folder.file(part)) << "cut short";
    std::vector<std::string> environment = folder.environment();
    environment.push_back(std::string("BROKEN_PART=") + part);
    if (!in_child_process(environment)) continue;
    const auto expected = fails_with(Errc::unavailable, std::getenv("BROKEN_PART"));
    CHECK_THAT(cudaxx::library_version(cudaxx::Library::cudnn),
               expected && fails_with(Errc::unavailable, "install all of cuDNN 9"));
    if (const auto stream = cudaxx::Stream::create(Device())) {
      CHECK_THAT(cudaxx::cudnn::Context::create(*stream), fails_with(Errc::unavailable, "cuDNN"));
    }
    return;
  }
}

TEST_CASE("a library that was missing is found once the program has loaded it", "[machine][child]") {
  const std::string soname = "libcublas.so." + std::to_string(CUDA_VERSION / 1000);
  const fs::path installed = fs::path(CUDAXX_TOOLKIT_PATH) / "lib64" / soname;
  if (!fs::exists(installed)) SKIP("this toolkit has no cuBLAS");
  const LibraryFolder folder;
  std::ofstream(folder.file(soname.c_str())) << "not a library";
  if (!in_child_process(folder.environment())) return;
  CHECK_THAT(cudaxx::library_version(cudaxx::Library::cublas), fails_with(Errc::unavailable, soname));

  REQUIRE(dlopen(installed.c_str(), RTLD_NOW) != nullptr);

  CHECK(REQUIRE_OK(cudaxx::library_version(cudaxx::Library::cublas)).major == CUDA_VERSION / 1000);
}

TEST_CASE("with no headers beside NVRTC, a formula may still use their words", "[machine][child]") {
  const std::string soname = "libnvrtc.so." + std::to_string(CUDA_VERSION / 1000);
  const fs::path installed = fs::path(CUDAXX_TOOLKIT_PATH) / "lib64" / soname;
  if (CUDAXX_HAS_NVRTC == 0 || !fs::exists(installed)) SKIP("this toolkit has no NVRTC");
  const LibraryFolder folder;
  // The child has a copy already.
  if (std::getenv("HAS_BARE_NVRTC") == nullptr) fs::copy_file(installed, folder.file(soname.c_str()));
  if (!in_child_with_gpu({folder.environment().back() + ":" + installed.parent_path().string(), "HAS_BARE_NVRTC=1"}))
    return;
  using namespace cudaxx::formula;
  Gpu gpu;
  auto x = gpu.upload<float>({4});
  auto z = gpu.upload<std::complex<float>>({4});

  REQUIRE_OK(
      evaluate(gpu.blas, "float half = x / 2; x = half;  // no complex, bfloat16 or numeric_limits", inout("x", x)));

  CHECK_THAT(x, holds({2}));
  CHECK_THAT(evaluate(gpu.blas, "z += z;", inout("z", z)),
             fails_with(Errc::compilation_failed, "headers are not installed"));
}

TEST_CASE_METHOD(Gpu, "a symbol that is not found is not blamed on the driver's age", "[machine]") {
  CHECK_THAT(cudaxx::find_symbol(cudaxx::Library::driver, "cuMemAloc_v2"),
             fails_with(Errc::not_supported, emulator::active() ? "the emulator has only" : "check the name"));
}

TEST_CASE_METHOD(Gpu, "an allocation that fails leaves the pool no larger", "[machine]") {
  REQUIRE_OK(cudaxx::DeviceBuffer<char>::allocate(stream, 100U << 20U));
  REQUIRE_OK(stream.synchronize());
  const std::size_t reserved = stream.context().pool_statistics().value().reserved;

  CHECK_THAT(cudaxx::DeviceBuffer<char>::allocate(stream, device.total_memory().value() + (1U << 20U)),
             fails_with(Errc::out_of_memory));

  CHECK(stream.context().pool_statistics().value().reserved <= reserved);
}

TEST_CASE("with every device hidden there are 0, every time", "[machine][child]") {
  if (!in_child_with_gpu({"CUDA_VISIBLE_DEVICES=", "CUDAXX_EMULATOR_DEVICES=0"})) return;
  for (int round = 0; round < 3; ++round) {
    CHECK(Device::num_devices().value() == 0);
    CHECK(Device::devices().value().empty());
    CHECK_THAT(Device::get_device(0), fails_with(Errc::invalid_device, "the driver sees 0"));
    CHECK_THAT(cudaxx::Stream::create(Device()), fails_with(Errc::invalid_device));
  }
}

TEST_CASE("an unknown CUDAXX_BACKEND is refused by name", "[machine][child]") {
  for (const std::string value : {"", "gpu", "Emulator", "cuda "}) {
    if (!in_child_process({"CUDAXX_BACKEND=" + value})) continue;
    const auto expected = is_refused("CUDAXX_BACKEND: \"" + value + '"');
    check_that_nothing_starts(expected);
    CHECK_THAT(cudaxx::backend(), expected);
    CHECK_THAT(emulator::set_device_count(2), expected);
    CHECK_FALSE(emulator::active());
  }
}

TEST_CASE("a bad CUDAXX_EMULATOR_DEVICES is refused by name", "[machine][child]") {
  skip_unless_emulator();
  for (const std::string value : {"", "two", "-1", "65", "2 ", "1.5", "4294967297"}) {
    if (!in_child_process({"CUDAXX_EMULATOR_DEVICES=" + value})) continue;
    check_that_nothing_starts(is_refused("CUDAXX_EMULATOR_DEVICES: \"" + value + '"'));
  }
}

TEST_CASE("a bad CUDAXX_EMULATOR_DRIVER_VERSION is refused by name", "[machine][child]") {
  skip_unless_emulator();
  for (const std::string value : {"", "12", "12.", "12.4.1", "3.0"}) {
    if (!in_child_process({"CUDAXX_EMULATOR_DRIVER_VERSION=" + value})) continue;
    check_that_nothing_starts(is_refused("CUDAXX_EMULATOR_DRIVER_VERSION: \"" + value + '"'));
  }
}

TEST_CASE("CUDAXX_EMULATOR_DEVICES sets the number of devices", "[machine][child]") {
  skip_unless_emulator();
  if (!in_child_process({"CUDAXX_EMULATOR_DEVICES=64"})) return;
  CHECK(Device::num_devices().value() == 64);
  CHECK_OK(Device::get_device(63).and_then(cudaxx::DeviceContext::create));
}

TEST_CASE_METHOD(Gpu, "an entry point that an old driver lacks fails only its own call", "[machine]") {
  const MissingSymbol missing("cuMemGetInfo_v2");
  CHECK_THAT(stream.context().memory_info(), fails_with(Errc::not_supported, "cuMemGetInfo_v2"));
  const auto x = upload<float>({3, 4});
  CHECK(cublas::dot(blas, x, x).value() == 25);
}

TEST_CASE_METHOD(Gpu, "kernels launch on a driver that cannot describe their parameters", "[machine]") {
  const MissingSymbol missing("cuFuncGetParamInfo");
  auto x = upload<float>({3, 4});
  REQUIRE_OK(cudaxx::launch(stream, REQUIRE_OK(load_scale_kernel(stream.context())), {.block = {2}}, 2, 2.F, x));
  CHECK_THAT(x, holds<float>({6, 8}));
}

TEST_CASE_METHOD(Gpu, "a status newer than the headers keeps its number", "[machine]") {
  skip_unless_emulator();
  constexpr int status = 12345;
  auto x = upload<float>({1});
  REQUIRE_OK(emulator::fail_call("cuStreamSynchronize", status));
  REQUIRE_OK(emulator::fail_call("cublasSscal", status));
  for (const auto& result : {stream.synchronize(), cublas::scal(blas, 2, x)}) {
    REQUIRE_THAT(result, fails_with(Errc::vendor_failure, "12345"));
    CHECK(result.error().code().value() == status);
  }
}
