#pragma once

#include "loader/driver_api.hpp"

#include <cstddef>

namespace cudaxx::detail {

/// One end of a copy of rows.
struct Pitched {
  CUmemorytype side;
  CUdeviceptr address;
  std::size_t pitch;  ///< In bytes.
};

/// Enqueues a copy of `count` rows of `width` bytes, at any pitch. The stream's context must be current.
Result<void> copy_rows(CUstream stream, Pitched to, Pitched from, std::size_t width, std::size_t count);

}  // namespace cudaxx::detail
