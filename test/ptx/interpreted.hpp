#pragma once

#include <cudaxx/testing/emulator.hpp>

#include "support/common.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

namespace ptx_test {

namespace emulator = cudaxx::testing::emulator;

/// A module of PTX on an emulated device of compute capability 9.0. It skips the test on a GPU.
struct Interpreted : Gpu {
  using Kind = emulator::KernelFault::Kind;

  explicit Interpreted(std::string_view kernels) {
    skip_unless_emulator();
    REQUIRE_OK(emulator::set_compute_capability({9, 0}));
    code = REQUIRE_OK(cudaxx::Module::load(stream.context(), kernels));
  }

  template <class... Arguments>
  Result<void> launch(const cudaxx::Stream& on, const char* name, const cudaxx::LaunchConfig& shape,
                      Arguments&&... arguments) const {
    return cudaxx::launch(on, CUDAXX_TRY(code.value().kernel(name)), shape, arguments...);
  }

  /// Waits, and requires exactly one fault.
  void check_fault(Kind kind, const std::string& text) const {
    const bool survives = kind == Kind::race || kind == Kind::uninitialized;
    CHECK(stream.synchronize().has_value() == survives);
    const auto faults = emulator::take_kernel_faults();
    REQUIRE(faults.size() == 1);
    CHECK(faults[0].kind == kind);
    CHECK_THAT(faults[0].description, Catch::Matchers::ContainsSubstring(text));
  }

  std::optional<cudaxx::Module> code;
};

}  // namespace ptx_test
