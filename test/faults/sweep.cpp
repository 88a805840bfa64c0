#include "faults/sweep.hpp"

#include <cuda.h>
#include <cudaxx/testing/emulator.hpp>

#include <algorithm>

#include "support/destructor_errors.hpp"

namespace emulator = cudaxx::testing::emulator;

namespace {

using Operation = Outcome (*)(Scene&);

constexpr int planned_status = 998;  // No library has it, so only the planned fault can be its source.

struct Surroundings {
  const char* description;
  bool pools;
  std::optional<int> current_device;
  cublas::PointerMode resting_mode;
};

constexpr Surroundings all_surroundings[] = {
    {"with pools, no context current, host pointer mode", true, {}, cublas::PointerMode::host},
    {"without pools, another context current, device pointer mode", false, 2, cublas::PointerMode::device},
    {"with pools, its own context current, device pointer mode", true, 0, cublas::PointerMode::device},
};

/// The settings of a thread that cudaxx changes for a moment.
std::pair<CUcontext, CUstreamCaptureMode> thread_settings() {
  CUcontext context = nullptr;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  REQUIRE(RAW(driver, cuCtxGetCurrent)(&context) == CUDA_SUCCESS);
  REQUIRE(RAW(driver, cuThreadExchangeStreamCaptureMode)(&mode) == CUDA_SUCCESS);
  return {context, mode};
}

/// Runs `trial` on a fresh scene, and then looks for anything left behind.
template <class Trial>
void in_scene(const Surroundings& surroundings, Trial trial) {
  INFO(surroundings.description);
  if (emulator::active()) {
    REQUIRE_OK(emulator::reset());
    REQUIRE_OK(emulator::set_device_count(3));
    REQUIRE_OK(emulator::set_memory_pools(surroundings.pools));
  }
  DestructorErrors reports;
  auto leaks = REQUIRE_OK(cudaxx::testing::LeakCheck::begin());
  {
    Scene scene;
    REQUIRE_OK(scene.blas.set_pointer_mode(surroundings.resting_mode));
    std::optional<cudaxx::CurrentContext> current;
    if (surroundings.current_device) {
      const auto device = cudaxx::Device::get_device(*surroundings.current_device);
      current.emplace(REQUIRE_OK(device.and_then(cudaxx::DeviceContext::create).value().make_current()));
    }
    const auto settings = thread_settings();
    trial(scene, reports);
    CHECK((thread_settings() == settings));
    CHECK(scene.blas.pointer_mode().value() == surroundings.resting_mode);
  }
  for (const std::string& problem : std::move(leaks).finish()) FAIL_CHECK(problem);
  CHECK(reports.take().empty());
}

void check_success(const Outcome& outcome) {
  if (outcome.error) FAIL_CHECK("with no fault: " << *outcome.error);
}

/// Returns whether the operation made as many as `n` calls.
bool fail_one_call(Operation operation, const Surroundings& surroundings, std::uint64_t n) {
  INFO("failing call " << n);
  std::vector<std::string> failed;
  in_scene(surroundings, [&](Scene& scene, DestructorErrors& reports) {
    REQUIRE_OK(emulator::fail_nth_call(n, planned_status));
    const Outcome outcome = operation(scene);
    REQUIRE_OK(emulator::cancel_faults());
    failed = emulator::take_failed_calls();
    if (failed.empty()) return check_success(outcome);

    INFO("which is " << failed.front());
    std::vector<cudaxx::Error> errors = reports.take();
    if (outcome.error) errors.push_back(*outcome.error);
    CAPTURE(errors);
    CHECK(errors.size() == 1);
    for (const cudaxx::Error& error : errors) {
      CHECK(error.code().value() == planned_status);
      const std::string_view message = error.message();
      CHECK(message.find(failed.front()) != std::string::npos);
      const std::string_view routine = message.substr(0, message.find(": ") + 2);
      CHECK_FALSE(message.substr(routine.size()).starts_with(routine));
    }
    CHECK_FALSE(scene.stream.is_capturing().value());
    check_success(operation(scene));
  });
  return !failed.empty();
}

void fail_first_calls(Operation operation, const Surroundings& surroundings) {
  std::vector<std::string> calls;
  in_scene(surroundings, [&](Scene& scene, DestructorErrors&) {
    static_cast<void>(emulator::take_calls());
    check_success(operation(scene));
    calls = emulator::take_calls();
  });
  REQUIRE_FALSE(calls.empty());
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (std::ranges::find(calls, calls[i]) == calls.begin() + static_cast<std::ptrdiff_t>(i))
      CHECK(fail_one_call(operation, surroundings, i + 1));
  }
}

void lose_the_context(Operation operation, const Surroundings& surroundings, InLostContext expected) {
  INFO("in a lost context");
  in_scene(surroundings, [&](Scene& scene, DestructorErrors&) {
    for (const cudaxx::Device device : cudaxx::Device::devices().value()) REQUIRE_OK(emulator::lose_context(device));
    const auto error = operation(scene).error;
    CHECK(error.has_value() == (expected == InLostContext::fails));
    if (error) CHECK_THAT(*error, fails_with(Errc::context_lost, "restart"));
  });
}

}  // namespace

cudaxx::Device Scene::unopened_device() {
  skip_unless_emulator("needs a second device");
  return cudaxx::detail::Access::make<cudaxx::Device>(1);
}

void sweep(Operation operation, InLostContext expected, FailedCalls which) {
  skip_without_gpu();
  if (!emulator::active()) {
    return in_scene(all_surroundings[0], [&](Scene& scene, DestructorErrors&) {
      check_success(operation(scene));
      CHECK_OK(scene.context.synchronize());
    });
  }
  if (which == FailedCalls::first_of_each_name) {
    fail_first_calls(operation, all_surroundings[0]);
    return lose_the_context(operation, all_surroundings[0], expected);
  }
  for (const Surroundings& surroundings : all_surroundings) {
    std::uint64_t n = 1;
    while (fail_one_call(operation, surroundings, n)) ++n;
    CHECK(n > 1);
    lose_the_context(operation, surroundings, expected);
  }
}
