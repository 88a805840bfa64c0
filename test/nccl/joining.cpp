// What joining needs of NCCL: its version, its settings, and a group for the ranks of one thread.

#include <cudaxx/nccl.hpp>

#include "machine/child.hpp"
#include "support/common.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <nccl.h>
#include <unistd.h>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <bit>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

using cudaxx::nccl::Communicator;
using cudaxx::nccl::UniqueId;

auto names_blocking() { return is_refused("NCCL_COMM_BLOCKING is 1"); }

/// Joins as one of two ranks. The other never comes.
Result<Communicator> join_in_vain(const Gpu& gpu) {
  return Communicator::create(gpu.stream, REQUIRE_OK(UniqueId::create()), 0, 2);
}

}  // namespace

TEST_CASE("an NCCL before 2.23 is refused, with both versions", "[nccl][child]") {
  skip_unless_emulator("plays an older NCCL");
  if (!in_child_process({"CUDAXX_EMULATOR_NCCL_VERSION=2.22"})) return;
  const Gpu gpu;
  ncclUniqueId from_a_peer{};
  REQUIRE(RAW(nccl, ncclGetUniqueId)(&from_a_peer) == ncclSuccess);
  const auto is_too_old = fails_with(Errc::unavailable, "needs NCCL 2.23 or later, but found 2.22.0");
  CHECK_THAT(UniqueId::create(), is_too_old);
  CHECK_THAT(Communicator::create(gpu.stream, std::bit_cast<UniqueId>(from_a_peer), 0, 1), is_too_old);
  CHECK_THAT(Communicator::create_all({&gpu.stream, 1}), is_too_old);
}

TEST_CASE("the emulator names a version of NCCL that it cannot play", "[nccl][child]") {
  skip_unless_emulator();
  for (const std::string text : {"", "2", "2.", "2.13", "2.23.4", "3.20"}) {
    const std::string complaint = "cudaxx emulator: ncclGetVersion: CUDAXX_EMULATOR_NCCL_VERSION: \"" + text +
                                  "\" is not a version from 2.14 to 2.99\n";
    if (in_child_process({"CUDAXX_EMULATOR_NCCL_VERSION=" + text}, complaint))
      CHECK_THAT(UniqueId::create(), is_refused("ncclGetVersion"));
  }
}

TEST_CASE("NCCL_COMM_BLOCKING is refused before any wait for a peer", "[nccl][child]") {
  for (const std::string one : {"1", "0x1"}) {
    if (in_child_with_gpu({"NCCL_COMM_BLOCKING=" + one})) {
      const Gpu gpu;
      CHECK_THAT(join_in_vain(gpu), names_blocking());
      CHECK_THAT(Communicator::create_all({&gpu.stream, 1}), names_blocking());
    }
  }
  if (in_child_with_gpu({"NCCL_COMM_BLOCKING=0"})) {
    const Gpu gpu;
    CHECK_OK(Communicator::create_all({&gpu.stream, 1}));
  }
}

TEST_CASE("NCCL_COMM_BLOCKING is refused from a configuration file", "[nccl][child]") {
  const auto path = std::filesystem::temp_directory_path() / ("cudaxx-nccl-" + std::to_string(getpid()) + ".conf");
  if (!in_child_with_gpu()) return;
  std::ofstream(path) << "NCCL_COMM_BLOCKING=1\n";
  REQUIRE(setenv("NCCL_CONF_FILE", path.c_str(), 1) == 0);
  CHECK_THAT(join_in_vain(Gpu()), names_blocking());
  std::filesystem::remove(path);
}

TEST_CASE("NCCL_COMM_BLOCKING is refused where only NCCL remembers it", "[nccl][child]") {
  if (!in_child_with_gpu({"NCCL_COMM_BLOCKING=1"})) return;
  const Gpu gpu;
  REQUIRE_THAT(Communicator::create_all({&gpu.stream, 1}), names_blocking());
  REQUIRE(unsetenv("NCCL_COMM_BLOCKING") == 0);
  CHECK_THAT(Communicator::create_all({&gpu.stream, 1}), names_blocking());
}

TEST_CASE_METHOD(Gpu, "the emulator names a thread that starts two ranks with no group", "[nccl]") {
  skip_unless_emulator("needs two devices");
  REQUIRE_OK(cudaxx::testing::emulator::set_device_count(2));
  const auto id = std::bit_cast<ncclUniqueId>(REQUIRE_OK(UniqueId::create()));
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  std::vector<cudaxx::DeviceContext> contexts;
  std::vector<ncclComm_t> handles;
  for (const cudaxx::Device each : cudaxx::Device::devices().value()) {
    contexts.push_back(REQUIRE_OK(cudaxx::DeviceContext::create(each)));
    const auto current = REQUIRE_OK(contexts.back().make_current());
    REQUIRE(RAW(nccl, ncclCommInitRankConfig)(&handles.emplace_back(), 2, id, each.id(), &config) == ncclInProgress);
  }
  for (ncclComm_t handle : handles) {
    ncclResult_t status = ncclSuccess;
    REQUIRE(RAW(nccl, ncclCommGetAsyncError)(handle, &status) == ncclSuccess);
    CHECK(status == ncclInvalidUsage);
    CHECK_THAT(RAW(nccl, ncclGetLastError)(handle),
               Catch::Matchers::ContainsSubstring("one thread starts ranks 0 and 1, and not in one group"));
    CHECK(RAW(nccl, ncclCommAbort)(handle) == ncclSuccess);
  }
}
