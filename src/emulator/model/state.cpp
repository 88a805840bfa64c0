#include "emulator/model/state.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace cudaxx::emulator {
namespace {

/// The whole of `text` as a number that is not negative, or -1.
int read_number(std::string_view text) {
  int number = -1;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && stop == text.data() + text.size() ? std::max(number, -1) : -1;
}

/// The numbers on each side of a dot.
std::pair<int, int> read_version(std::string_view text) {
  const std::size_t dot = text.find('.');
  return {read_number(text.substr(0, dot)), dot == text.npos ? -1 : read_number(text.substr(dot + 1))};
}

State* read_environment() {
  auto* fresh = new State;
  fresh->settings.driver_version = CUDA_VERSION;
  if (const char* text = std::getenv("CUDAXX_EMULATOR_DEVICES")) {
    if (const int count = read_number(text); count >= 0 && count <= State::max_devices) {
      fresh->settings.device_count = count;
    } else {
      fresh->environment_problem =
          format("CUDAXX_EMULATOR_DEVICES: \"%s\" is not a number from 0 to %d", text, State::max_devices);
    }
  }
  if (const char* text = std::getenv("CUDAXX_EMULATOR_SEED")) {
    const char* const end = text + std::string_view(text).size();
    if (const auto [stop, error] = std::from_chars(text, end, fresh->settings.schedule_seed);
        error != std::errc{} || stop != end)
      fresh->environment_problem = format("CUDAXX_EMULATOR_SEED: \"%s\" is not a number from 0 to 2^64 - 1", text);
  }
  if (const char* text = std::getenv("CUDAXX_EMULATOR_CAPABILITY")) {
    if (const auto [major, minor] = read_version(text); major >= 5 && major <= 99 && minor >= 0 && minor <= 9) {
      fresh->settings.architecture = major * 10 + minor;
      fresh->is_capability_chosen = true;
    } else {
      fresh->environment_problem = format("CUDAXX_EMULATOR_CAPABILITY: \"%s\" is not from 5.0 to 99.9", text);
    }
  }
  if (const char* text = std::getenv("CUDAXX_EMULATOR_DRIVER_VERSION")) {
    const auto [major, minor] = read_version(text);
    if (const int number = driver_version_number(major, minor)) {
      fresh->settings.driver_version = number;
    } else {
      fresh->environment_problem =
          format("CUDAXX_EMULATOR_DRIVER_VERSION: \"%s\" is not a version from 11.0 to 99.9", text);
    }
  }
  fresh->initial_settings = fresh->settings;
  return fresh;
}

}  // namespace

State& state() {
  static State* const instance = read_environment();  // Never destroyed: destructors of globals still make calls.
  return *instance;
}

Device& device_at(int ordinal) {
  require(ordinal >= 0 && ordinal < state().settings.device_count, CUDA_ERROR_INVALID_DEVICE);
  return state().devices[static_cast<std::size_t>(ordinal)];
}

void require_healthy(int device) {
  const CUresult fault = device_at(device).fault;
  require(fault == CUDA_SUCCESS, fault);
}

}  // namespace cudaxx::emulator
