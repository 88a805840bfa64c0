#include "emulator/nccl/settings.hpp"

#include <charconv>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "emulator/nccl/call.hpp"

namespace cudaxx::emulator::nccl {
namespace {

int read_played_version() {
  const char* const variable = std::getenv("CUDAXX_EMULATOR_NCCL_VERSION");
  if (variable == nullptr) return NCCL_VERSION(2, 28, 0);
  const std::string_view text = variable;
  int minor = 0;
  if (!text.starts_with("2.") ||
      std::from_chars(variable + 2, variable + text.size(), minor).ptr != variable + text.size() || minor < 14 ||
      minor > 99) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           format("CUDAXX_EMULATOR_NCCL_VERSION: \"%s\" is not a version from 2.14 to 2.99", variable));
  }
  return NCCL_VERSION(2, minor, 0);
}

}  // namespace

int played_version() {
  static const int version = read_played_version();
  return version;
}

void read_configuration_file() {
  static bool was_read = false;
  const char* const path = std::getenv("NCCL_CONF_FILE");
  if (std::exchange(was_read, true) || path == nullptr) return;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t sign = line.find('=');
    if (sign != line.npos && !line.starts_with('#')) setenv(line.substr(0, sign).c_str(), line.c_str() + sign + 1, 0);
  }
}

bool is_made_to_block() {
  static const bool blocks = [] {
    const char* const text = std::getenv("NCCL_COMM_BLOCKING");
    return text != nullptr && std::strtoll(text, nullptr, 0) == 1;
  }();
  return blocks;
}

}  // namespace cudaxx::emulator::nccl
