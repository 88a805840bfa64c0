#pragma once

// Given a `beta` of 1 on the host, cuBLAS's kernels for compute capability 9.0 round the product to the result's type,
// and then add it in place. In 16 bits that loses digits, and can overflow. So such factors go to the device.

#include "cublas/call/call.hpp"

#include <bit>

namespace cudaxx::cublas::detail {

/// Whether a product into elements of that size needs that. `beta` is on that side.
inline bool rounds_before_adding(std::size_t element_size, PointerMode side, const void* beta) noexcept {
  return element_size == 2 && side == PointerMode::host && *static_cast<const float*>(beta) == 1;
}

/// A host `float` on the device, until the next such number. The device context must be current.
inline Result<const void*> factor_on_device(const Call& call, const void* factor) {
  const float value = *static_cast<const float*>(factor);
  if (value == 1) return one_on(PointerMode::device, call.state(), DataType::f32);
  void* const place = CUDAXX_TRY(call.small_scratch())->temporary;
  CUDAXX_TRY(api::cuMemsetD32Async(cudaxx::detail::device_address(place), std::bit_cast<unsigned>(value), 1,
                                   call.state().queue.handle));
  return place;
}

}  // namespace cudaxx::cublas::detail
