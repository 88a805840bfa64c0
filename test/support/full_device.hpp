#pragma once

#include "support/common.hpp"

/// Empties the pool, and takes all but `room` bytes of the device's memory for as long as the result lives.
[[nodiscard]] inline cudaxx::DeviceBuffer<std::byte> take_all_but(const cudaxx::Stream& stream, std::size_t room) {
  REQUIRE_OK(stream.context().trim_pool());
  const std::size_t rest = REQUIRE_OK(stream.context().memory_info()).free;
  return REQUIRE_OK(cudaxx::DeviceBuffer<std::byte>::allocate(stream, rest - room));
}
