// The emulated machine: its settings and its devices. Like all of the model, it is used under the lock.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "emulator/model/failure.hpp"

namespace cudaxx::emulator {

struct Device {
  int primary_references = 0;
  CUresult fault = CUDA_SUCCESS;  ///< Sticky: every context of the device is lost.
  std::size_t allocated = 0;
};

struct Settings {
  int device_count = 1;
  std::size_t device_memory = std::size_t{8} << 30;
  bool memory_pools = true;
  bool peer_access = true;
  bool concurrent_managed_access = true;
  bool host_pointer_for_registered_memory = true;
  bool loads_machine_code = true;
  bool is_mig_instance = false;
  int architecture = 80;  ///< 80 for compute capability 8.0.
  int driver_version = CUDA_VERSION;
  std::uint64_t schedule_seed = 0;
  std::uint64_t step_budget = 400'000'000;
};

/// The number that `cuDriverGetVersion` gives for a version, or 0 if the emulator cannot play it.
int driver_version_number(int major, int minor);

struct State {
  static constexpr int max_devices = 64;

  bool initialized = false;
  std::string environment_problem;
  Settings initial_settings;
  Settings settings;
  std::array<Device, max_devices> devices;
};

State& state();

/// Fails with `CUDA_ERROR_INVALID_DEVICE` out of range.
Device& device_at(int ordinal);

/// Fails with the device's sticky error, if it has one.
void require_healthy(int device);

}  // namespace cudaxx::emulator
