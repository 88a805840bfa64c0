#pragma once

#include "cublas/matmul/lt_descriptors.hpp"

#include <vector>

namespace cudaxx::cublas::detail {

/// Where cuBLASLt runs a product.
struct LtSite {
  cublasLtHandle_t handle;
  CUstream stream;
  DeviceSpan<std::byte> workspace;
};

/// What a `Problem` leaves out.
struct LtAddresses {
  const void* alpha;
  const void* a;
  const void* b;
  const void* beta;
  void* d;
  const void* bias = nullptr;
  const float* a_scale = nullptr;
  const float* b_scale = nullptr;
  bool has_moved_factors = false;  ///< `alpha` and `beta` are on the device, though the problem has them on the host.
};

/// The algorithms of the heuristics' results. One whose `state` is not success holds none.
inline std::vector<cublasLtMatmulAlgo_t> usable_algorithms(std::span<const cublasLtMatmulHeuristicResult_t> results) {
  std::vector<cublasLtMatmulAlgo_t> algorithms;
  for (const cublasLtMatmulHeuristicResult_t& result : results) {
    if (result.state == CUBLAS_STATUS_SUCCESS) algorithms.push_back(result.algo);
  }
  return algorithms;
}

/// One call of `cublasLtMatmul`: its descriptors and its algorithm. A bias must be packed and run along `d`'s lines.
class LtProduct {
 public:
  using Algorithm = cublasLtMatmulAlgo_t;

  /// Takes cuBLASLt's first choice; `Errc::not_supported` if it has none.
  static Result<LtProduct> create(const LtSite& site, const Problem& problem, const LtAddresses& addresses);

  Result<void> run(const LtSite& site, const LtAddresses& addresses);

  /// Whether cuBLASLt's first choice may spoil a 16-bit result, by rounding it before the bias or the activation.
  [[nodiscard]] bool rounds_early() const noexcept { return rounds_early_; }

  /// The algorithms that are worth timing, with cuBLASLt's first choice first. No other rounds early.
  Result<std::vector<Algorithm>> candidates(const LtSite& site, const LtAddresses& addresses);
  [[nodiscard]] const Algorithm& algorithm() const noexcept { return algorithm_; }
  void use(const Algorithm& algorithm) noexcept { algorithm_ = algorithm; }

 private:
  explicit LtProduct(const Problem& problem) noexcept : problem_(problem) {}

  /// To cuBLASLt a row-major `d` is its transpose, which is the product of the transposes in the other order.
  [[nodiscard]] bool is_swapped() const noexcept { return problem_.d.layout == Layout::row_major; }
  [[nodiscard]] const MatrixForm& left() const noexcept { return is_swapped() ? problem_.b : problem_.a; }
  [[nodiscard]] const MatrixForm& right() const noexcept { return is_swapped() ? problem_.a : problem_.b; }

  template <class Value>
  Result<void> set(cublasLtMatmulDescAttributes_t attribute, Value value);
  Result<void> describe();
  /// Hands over the addresses that belong to the descriptor.
  Result<void> bind(const LtAddresses& addresses);
  Result<std::vector<Algorithm>> heuristics(const LtSite& site, int count) const;
  Result<bool> may_round_early(const Algorithm& algorithm) const;
  /// `algorithm` with the inner sum split into `parts`, if that can run.
  Result<std::optional<Algorithm>> split(const LtSite& site, Algorithm algorithm, std::int32_t parts) const;

  Problem problem_;
  Descriptor<cublasLtMatmulDesc_t> operation_;
  Descriptor<cublasLtMatrixLayout_t> left_;
  Descriptor<cublasLtMatrixLayout_t> right_;
  Descriptor<cublasLtMatrixLayout_t> result_;
  Algorithm algorithm_{};
  bool rounds_early_ = false;
};

}  // namespace cudaxx::cublas::detail
