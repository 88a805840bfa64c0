#pragma once

// What cudaxx-info finds out, before any formatting.

#include <cudaxx/device.hpp>
#include <cudaxx/library.hpp>
#include <cudaxx/version.hpp>

#include <map>
#include <string>
#include <vector>

namespace info {

using cudaxx::Result;

struct LoadedLibrary {
  cudaxx::Version version;
  std::string path;
};

struct UsableDevice {
  std::string name;
  cudaxx::Uuid uuid;
  cudaxx::ComputeCapability capability;
  std::size_t total_memory;
  std::size_t free_memory;
  std::string table;                                  ///< Which the automatic engine goes by, and why.
  std::map<cudaxx::DeviceAttribute, int> attributes;  ///< Those that the driver knows.
};

struct Survey {
  cudaxx::Backend backend;
  std::map<cudaxx::Library, Result<LoadedLibrary>> libraries;
  Result<std::vector<Result<UsableDevice>>> devices;  ///< By ordinal. Seeing none is an error.

  [[nodiscard]] bool has_usable_device() const;
};

/// Opens every library, and a context on every device. Fails only if `CUDAXX_BACKEND` names no backend.
Result<Survey> survey();

}  // namespace info
