// The emulated machine: its settings and its devices. Like all of the model, it is used under the lock.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>

#include "emulator/control.hpp"
#include "emulator/model/failure.hpp"

namespace cudaxx::emulator {

struct Pool;

struct Device {
  int primary_references = 0;
  bool is_held_by_runtime = false;  ///< Whether one of those references is the runtime's.
  unsigned primary_flags = 0;
  std::shared_ptr<Pool> default_pool;  ///< Null until it is needed.
  std::shared_ptr<Pool> chosen_pool;
  CUresult fault = CUDA_SUCCESS;  ///< Sticky: every context of the device is lost.
  std::size_t allocated = 0;
};

struct State {
  static constexpr int max_devices = 64;

  bool initialized = false;
  bool has_runtime = false;  ///< Whether the program is known to use the runtime.
  bool is_capability_chosen = false;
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
