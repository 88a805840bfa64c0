// An emulator beside libraries of another build.

#include <dlfcn.h>
#include <cudaxx/testing/emulator.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "build_name.hpp"
#include "machine/child.hpp"
#include "support/common.hpp"

namespace {

/// Copies of cudaxx's libraries, which a child process loads in place of the built ones.
class CopiedLibraries {
 public:
  CopiedLibraries() {
    skip_unless_emulator();
    const std::filesystem::path built = cudaxx::library_path(cudaxx::Library::driver).value();
    for (const auto& file : std::filesystem::directory_iterator(built.parent_path())) {
      if (file.is_regular_file() && file.path().filename().string().starts_with("libcudaxx")) files_.push_back(file);
    }
    const auto is_loaded = [](const std::filesystem::path& file) {
      return file.filename().string().starts_with("libcudaxx.so") && dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    };
    if (std::ranges::none_of(files_, is_loaded)) SKIP("cudaxx is linked statically");
    REQUIRE(mkdtemp(folder_.data()) != nullptr);
  }
  CopiedLibraries(const CopiedLibraries&) = delete;
  CopiedLibraries& operator=(const CopiedLibraries&) = delete;
  ~CopiedLibraries() { std::filesystem::remove_all(folder_); }

  /// The child's environment. In the library whose name starts with `library`, `text` starts with an `X` instead.
  [[nodiscard]] std::vector<std::string> with_changed(std::string_view library, std::string_view text) const {
    for (const std::filesystem::path& file : files_) {
      std::string bytes = (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
      if (file.filename().string().starts_with(library)) {
        for (auto place = bytes.find(text); place != std::string::npos; place = bytes.find(text, place))
          bytes[place] = 'X';
      }
      std::ofstream(folder_ / file.filename(), std::ios::binary) << bytes;
    }
    const char* rest = std::getenv("LD_LIBRARY_PATH");
    return {"LD_LIBRARY_PATH=" + folder_ + (rest != nullptr ? std::string(":") + rest : "")};
  }

 private:
  std::vector<std::filesystem::path> files_;
  std::string folder_ = std::filesystem::temp_directory_path() / "cudaxx-XXXXXX";
};

/// Whether this process is the child that meets the changed library.
bool in_child_with_changed(std::string_view library, std::string_view text) {
  if (std::getenv("CUDAXX_TEST_CHILD") != nullptr) return in_child_process();
  const CopiedLibraries copies;
  return in_child_process(copies.with_changed(library, text));
}

}  // namespace

TEST_CASE("an emulator of another build is unavailable, and the error names both", "[machine][child]") {
  if (!in_child_with_changed("libcudaxx-emulator", CUDAXX_BUILD_NAME)) return;
  const auto expected = fails_with(Errc::unavailable, "libcudaxx-emulator.so is of build X");
  CHECK_THAT(cudaxx::Device::num_devices(), expected && fails_with(Errc::unavailable, CUDAXX_BUILD_NAME));
  CHECK_THAT(cudaxx::testing::emulator::set_device_count(2), expected);
  CHECK_FALSE(cudaxx::testing::emulator::active());
}

TEST_CASE("an emulator that does not name its build is unavailable", "[machine][child]") {
  if (!in_child_with_changed("libcudaxx-emulator", "cudaxx_emulator_build_name")) return;
  CHECK_THAT(cudaxx::Device::num_devices(), fails_with(Errc::unavailable, "install both from one build"));
}

TEST_CASE("a cudaxx-testing of another build controls nothing, and passes no test", "[machine][child]") {
  if (!in_child_with_changed("libcudaxx-testing", CUDAXX_BUILD_NAME)) return;
  CHECK_THAT(cudaxx::testing::emulator::set_device_count(2),
             fails_with(Errc::unavailable, "cudaxx-testing is of build"));
  CHECK(cudaxx::Device::num_devices().value() != 2);
  const auto problems = REQUIRE_OK(cudaxx::testing::LeakCheck::begin()).finish();
  REQUIRE(problems.size() == 1);
  CHECK(problems[0].ends_with("install both from one build"));
}

TEST_CASE("an emulator that does not load is not said to be missing", "[machine][child]") {
  if (!in_child_with_changed("libcudaxx-emulator", "libc.so")) return;
  CHECK_THAT(cudaxx::Device::num_devices(), fails_with(Errc::unavailable, "Xibc.so"));
}
