#pragma once

// cuBLAS's nrm2 counts subnormal floats as 0, and may let a NaN outweigh an infinity. So a norm of its making that is
// tiny or NaN is computed again, by a kernel that every build has.

#include "cublas/state/state.hpp"
#include "driver/module/kernel_cache.hpp"

namespace cudaxx::cublas::detail {

/// From here on, even 2^48 subnormal elements cannot change a norm's last bit.
template <class R>
inline constexpr R least_sure_norm = static_cast<R>(sizeof(R) == sizeof(float) ? 0x1p-90 : 0x1p-970);

/// A vector that is not empty and not reversed, as the real parts of its elements.
struct NormInput {
  const void* data;
  std::int64_t size;
  std::int64_t stride;
  std::uint32_t parts;  ///< 2 if it is complex.
  std::uint32_t part_bytes;
};

/// The device context must be current in both.
Result<const cudaxx::detail::OwnKernel*> find_norm_mender(const State& state);
/// Enqueues replacing `*norm`, which is on the device, by the norm of `x`, unless it is at least `least_sure_norm`.
Result<void> mend_norm(State& state, const cudaxx::detail::OwnKernel& mender, const NormInput& x, void* norm);

}  // namespace cudaxx::cublas::detail
