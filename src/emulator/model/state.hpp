// The emulated machine: its settings and its devices. Like all of the model, it is used under the lock.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "emulator/control.hpp"
#include "emulator/model/failure.hpp"

namespace cudaxx::emulator {

struct Device {
  int primary_references = 0;
  CUresult fault = CUDA_SUCCESS;  ///< Sticky: every context of the device is lost.
  std::size_t allocated = 0;
};

struct State {
  static constexpr int max_devices = 64;

  bool initialized = false;
  std::string environment_problem;
  Settings initial_settings;
  Settings settings;
  std::array<Device, max_devices> devices;
};

State& state();

/// No device has it before compute capability 6.0.
inline bool has_concurrent_managed_access() {
  return state().settings.concurrent_managed_access && state().settings.architecture >= 60;
}

/// Fails with `CUDA_ERROR_INVALID_DEVICE` out of range.
Device& device_at(int ordinal);

/// Fails with the device's sticky error, if it has one.
void require_healthy(int device);

}  // namespace cudaxx::emulator
