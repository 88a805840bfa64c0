#include "cublas/matmul/lt_product.hpp"

#include "driver/call.hpp"
#include "loader/status.hpp"

namespace cudaxx::cublas::detail {
namespace {

constexpr int heuristics_to_time = 16;
/// A sum is worth splitting only into parts of at least this many terms.
constexpr std::int64_t shortest_part = 64;
constexpr std::int32_t most_parts = 64;

cublasComputeType_t compute_type_of(const Problem& problem) {
  const bool pedantic = problem.math == MathMode::pedantic;
  if (problem.d.type == DataType::f64) return pedantic ? CUBLAS_COMPUTE_64F_PEDANTIC : CUBLAS_COMPUTE_64F;
  if (problem.math == MathMode::tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  return pedantic ? CUBLAS_COMPUTE_32F_PEDANTIC : CUBLAS_COMPUTE_32F;
}

cublasLtEpilogue_t epilogue_of(const Problem& problem) {
  switch (problem.activation) {
    case Activation::relu: return problem.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    case Activation::gelu: return problem.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    case Activation::none: break;
  }
  return problem.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

}  // namespace

template <class Value>
Result<void> LtProduct::set(cublasLtMatmulDescAttributes_t attribute, Value value) {
  return api::cublasLtMatmulDescSetAttribute(operation_.get(), attribute, &value, sizeof(Value));
}

Result<LtProduct> LtProduct::create(const LtSite& site, const Problem& problem, const LtAddresses& addresses) {
  LtProduct product(problem);
  CUDAXX_TRY(product.describe());
  CUDAXX_TRY(product.bind(addresses));
  product.use(CUDAXX_TRY(product.heuristics(site, 1)).front());
  product.rounds_early_ = CUDAXX_TRY(product.may_round_early(product.algorithm()));
  return product;
}

Result<void> LtProduct::describe() {
  CUDAXX_TRY(make_descriptor(operation_, api::cublasLtMatmulDescCreate, compute_type_of(problem_),
                             c_type(problem_.accumulator())));
  const auto flag = [&](const MatrixForm& input) {
    return input.layout == problem_.d.layout ? CUBLAS_OP_N : CUBLAS_OP_T;
  };
  CUDAXX_TRY(set(CUBLASLT_MATMUL_DESC_TRANSA, flag(left())));
  CUDAXX_TRY(set(CUBLASLT_MATMUL_DESC_TRANSB, flag(right())));
  CUDAXX_TRY(set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(problem_)));
  CUDAXX_TRY(make_layout(left_, left()));
  CUDAXX_TRY(make_layout(right_, right()));
  return make_layout(result_, problem_.d);
}

Result<void> LtProduct::bind(const LtAddresses& addresses) {
  constexpr auto first = CUBLASLT_MATMUL_DESC_A_SCALE_POINTER;
  constexpr auto second = CUBLASLT_MATMUL_DESC_B_SCALE_POINTER;
  const bool is_on_host = problem_.scalars == PointerMode::host && !addresses.has_moved_factors;
  CUDAXX_TRY(
      set(CUBLASLT_MATMUL_DESC_POINTER_MODE, is_on_host ? CUBLASLT_POINTER_MODE_HOST : CUBLASLT_POINTER_MODE_DEVICE));
  if (problem_.bias) CUDAXX_TRY(set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, addresses.bias));
  if (problem_.scales_a) CUDAXX_TRY(set(is_swapped() ? second : first, addresses.a_scale));
  if (problem_.scales_b) CUDAXX_TRY(set(is_swapped() ? first : second, addresses.b_scale));
  return {};
}

Result<void> LtProduct::run(const LtSite& site, const LtAddresses& addresses) {
  CUDAXX_TRY(bind(addresses));
  return api::cublasLtMatmul(site.handle, operation_.get(), addresses.alpha, is_swapped() ? addresses.b : addresses.a,
                             left_.get(), is_swapped() ? addresses.a : addresses.b, right_.get(), addresses.beta,
                             addresses.d, result_.get(), addresses.d, result_.get(), &algorithm_, site.workspace.data(),
                             site.workspace.size(), site.stream);
}

Result<std::vector<LtProduct::Algorithm>> LtProduct::heuristics(const LtSite& site, int count) const {
  Descriptor<cublasLtMatmulPreference_t> preference;
  CUDAXX_TRY(make_descriptor(preference, api::cublasLtMatmulPreferenceCreate));
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    return api::cublasLtMatmulPreferenceSetAttribute(preference.get(), attribute, &value, sizeof(value));
  };
  CUDAXX_TRY(prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{site.workspace.size()}));
  CUDAXX_TRY(prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, left().alignment));
  CUDAXX_TRY(prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, right().alignment));
  CUDAXX_TRY(prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, problem_.d.alignment));
  CUDAXX_TRY(prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, problem_.d.alignment));
  // The other schemes add the parts of a split sum in the result's own type.
  if (problem_.d.type != problem_.accumulator()) {
    CUDAXX_TRY(
        prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}));
  }

  std::vector<cublasLtMatmulHeuristicResult_t> results(static_cast<std::size_t>(count));
  int found = 0;
  const auto asked = cudaxx::detail::beside_captures([&] {
    return api::cublasLtMatmulAlgoGetHeuristic(site.handle, operation_.get(), left_.get(), right_.get(), result_.get(),
                                               result_.get(), preference.get(), count, results.data(), &found);
  });
  if (!asked && asked.error().code() != loader::status_code(Library::cublas_lt, CUBLAS_STATUS_NOT_SUPPORTED)) {
    return unexpected(asked.error());
  }
  auto algorithms = usable_algorithms(std::span(results).first(asked ? static_cast<std::size_t>(found) : 0));
  if (!algorithms.empty()) return algorithms;
  return unexpected(Error(Errc::not_supported, cudaxx::detail::concat({"cuBLASLt has no algorithm for ", problem_})));
}

Result<bool> LtProduct::may_round_early(const Algorithm& algorithm) const {
  // A bias may cancel the leading digits of a sum, and GELU makes NaN of one that has overflowed half.
  const bool matters = problem_.bias ? problem_.d.type != problem_.accumulator()
                                     : problem_.d.type == DataType::f16 && problem_.activation == Activation::gelu;
  if (!matters) return false;
  // cuBLASLt does not say which algorithms do so. On an H100 they are most of those that take unaligned operands, and
  // no other that it suggests.
  std::uint32_t needed = 0;
  std::size_t written = 0;
  CUDAXX_TRY(api::cublasLtMatmulAlgoCapGetAttribute(&algorithm, CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES, &needed,
                                                    sizeof(needed), &written));
  return needed < best_alignment;
}

Result<std::optional<LtProduct::Algorithm>> LtProduct::split(const LtSite& site, Algorithm algorithm,
                                                             std::int32_t parts) const {
  const std::uint32_t scheme = parts == 1 ? CUBLASLT_REDUCTION_SCHEME_NONE : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  CUDAXX_TRY(
      api::cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &parts, sizeof(parts)));
  CUDAXX_TRY(api::cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, &scheme,
                                                       sizeof(scheme)));
  cublasLtMatmulHeuristicResult_t needs{};
  const cublasStatus_t verdict = CUDAXX_TRY(api::cublasLtMatmulAlgoCheck.invoke(
      site.handle, operation_.get(), left_.get(), right_.get(), result_.get(), result_.get(), &algorithm, &needs));
  if (verdict != CUBLAS_STATUS_SUCCESS || needs.workspaceSize > site.workspace.size())
    return std::optional<Algorithm>();
  return std::optional(algorithm);
}

Result<std::vector<LtProduct::Algorithm>> LtProduct::candidates(const LtSite& site, const LtAddresses& addresses) {
  CUDAXX_TRY(bind(addresses));
  std::vector<Algorithm> algorithms = CUDAXX_TRY(heuristics(site, 1));
  const auto add = [&](const Algorithm& algorithm) -> Result<void> {
    const auto is_it = [&](const Algorithm& known) { return std::ranges::equal(known.data, algorithm.data); };
    if (std::ranges::none_of(algorithms, is_it) && !CUDAXX_TRY(may_round_early(algorithm)))
      algorithms.push_back(algorithm);
    return {};
  };
  // The heuristics offer each kernel with one guess at how far to split the inner sum.
  for (const Algorithm& suggested : CUDAXX_TRY(heuristics(site, heuristics_to_time))) {
    CUDAXX_TRY(add(suggested));
    for (std::int32_t parts = 1; parts <= most_parts && parts * shortest_part <= problem_.a.cols; parts *= 2) {
      if (const auto variant = CUDAXX_TRY(split(site, suggested, parts))) CUDAXX_TRY(add(*variant));
    }
  }
  return algorithms;
}

}  // namespace cudaxx::cublas::detail
