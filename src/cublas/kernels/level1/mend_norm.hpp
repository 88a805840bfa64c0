#pragma once

// cuBLAS's nrm2 counts subnormal floats as 0, and may let a NaN outweigh an infinity. So a norm of its making that is
// tiny or NaN is computed again, by a kernel that every build has.

#include "cublas/call/call.hpp"
#include "cublas/kernels/find.hpp"

namespace cudaxx::cublas::detail {

/// From here on, even 2^48 subnormal elements cannot change a norm's last bit.
template <class R>
inline constexpr R least_sure_norm = static_cast<R>(sizeof(R) == sizeof(float) ? 0x1p-90 : 0x1p-970);

/// The device context must be current in both.
Result<const OwnKernel*> find_norm_mender(State& state);
/// Enqueues replacing `*norm`, which is on the device, by the norm of `x`, unless it is at least `least_sure_norm`.
/// `x` is not empty and not reversed.
Result<void> mend_norm(const Call& call, const OwnKernel& mender, const Strided& x, void* norm);

}  // namespace cudaxx::cublas::detail
