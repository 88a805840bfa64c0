#pragma once

// A product that adds nothing must still scale its output, and must not read its inputs. Outside gemm, cuBLAS fails at
// one or the other: gemv and gbmv ignore beta for an inner size of 0, and most routines multiply NaN by an alpha of 0.

#include "cublas/call/pieces.hpp"

namespace cudaxx::cublas::detail {

template <Element T>
inline constexpr auto& gemm_entry =
    pick<T>(api::cublasSgemm_v2_64, api::cublasDgemm_v2_64, api::cublasCgemm_v2_64, api::cublasZgemm_v2_64);

template <Element T>
inline constexpr auto& gemm_batched_entry =
    pick<T>(api::cublasSgemmStridedBatched_64, api::cublasDgemmStridedBatched_64, api::cublasCgemmStridedBatched_64,
            api::cublasZgemmStridedBatched_64);

/// Whether `alpha` is known to be 0, which one on the device never is.
template <class T>
bool is_zero(const Scalar<T>& alpha) noexcept {
  return alpha.mode() == PointerMode::host && *alpha.address() == T{0};
}

/// The inner size with which cuBLAS reads nothing if `alpha` is 0.
template <class T>
std::int64_t inner_size(const Scalar<T>& alpha, std::int64_t size) noexcept {
  return is_zero(alpha) ? 0 : size;
}

/// Enqueues `c *= beta`, overwriting NaN if `beta` is 0, as a gemm of inner size 0.
template <Element T>
Result<void> scale_only(const Call& call, const Scalar<T>& alpha, const Scalar<T>& beta, MatrixView<T> c) {
  const auto scale = [&](const Piece& piece, MatrixView<T> part) {
    const T* nothing = nullptr;
    return piece.run(gemm_entry<T>, CUBLAS_OP_N, CUBLAS_OP_N, part.rows(), part.cols(), 0, alpha, nothing, part.rows(),
                     nothing, 1, beta, part, ld(part));
  };
  return in_pieces(call, Reach::lines, scale, writes(as_stored(c), Axis::m, Axis::n));
}

template <Element T>
Result<void> scale_only(const Call& call, const Scalar<T>& alpha, const Scalar<T>& beta, VectorView<T> y) {
  return scale_only(call, alpha, beta, as_column(ascending(y)));
}

}  // namespace cudaxx::cublas::detail
