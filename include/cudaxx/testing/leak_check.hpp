#pragma once

/// @file
/// A check for leaks and races that needs no test framework.
///
/// ```cpp
/// auto check = CUDAXX_TRY(cudaxx::testing::LeakCheck::begin());
/// // The test goes here.
/// for (const std::string& problem : std::move(check).finish()) std::cout << problem << '\n';
/// ```

#include <cudaxx/device_context.hpp>

#include <memory>
#include <string>
#include <vector>

namespace cudaxx::testing {

/// Finds what a test left behind. It needs no test framework; `Gpu` uses it for Catch2.
///
/// On both backends it sees live cudaxx objects of the device and a changed context stack. On the emulator it also sees
/// raw resources, other devices, stream races and kernels' faults.
class CUDAXX_EXPORT LeakCheck {
 public:
  /// Notes how things stand on this thread. On a GPU, the device's context then stays up for the rest of the process,
  /// since starting one takes a large part of a second.
  static Result<LeakCheck> begin(Device device = {});

  /// One line for each thing that is wrong. Call it once the test's objects are gone. It resets the emulator's
  /// controls.
  [[nodiscard]] std::vector<std::string> finish() &&;

 private:
  struct Snapshot;
  explicit LeakCheck(std::shared_ptr<Snapshot> before) noexcept : before_(std::move(before)) {}

  std::shared_ptr<Snapshot> before_;
};

}  // namespace cudaxx::testing
