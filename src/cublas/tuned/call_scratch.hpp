#pragma once

#include "cublas/state.hpp"

namespace cudaxx::cublas::detail {

/// Device memory for the length of one call. Nothing if memory is short, so that cuBLAS can serve instead.
template <class T = std::byte>
Result<std::optional<DeviceBuffer<T>>> scratch_if_room(const State& state, std::int64_t size) {
  auto memory = DeviceBuffer<T>::allocate(state.stream, static_cast<std::size_t>(size));
  if (memory) return std::optional(*std::move(memory));
  if (memory.error().code() == Errc::out_of_memory) return std::optional<DeviceBuffer<T>>();
  return unexpected(std::move(memory).error());
}

}  // namespace cudaxx::cublas::detail
