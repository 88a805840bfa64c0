// cuBLASLt's product, for every type, with its bias, activation and scales.
#include <cmath>
#include <numbers>

#include "emulator/cublas/lt_operand.hpp"
#include "emulator/cublas/openblas.hpp"

namespace cudaxx::emulator {
namespace {

bool is_fp8(const LtLayout& a) { return a.type == CUDA_R_8F_E4M3 || a.type == CUDA_R_8F_E5M2; }
bool has_bias(const LtOperation& operation) { return (operation.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0; }

cudaDataType bias_type_of(const LtProblem& problem) {
  if (problem.operation.bias_type >= 0) return static_cast<cudaDataType>(problem.operation.bias_type);
  return is_fp8(problem.a) && problem.d.type == CUDA_R_32F ? CUDA_R_16BF : problem.d.type;
}

void check_fp8(const LtProblem& problem) {
  const int architecture = state().settings.architecture;
  const auto& [operation, a, b, c, d, rounds_early] = problem;
  require_supported(architecture >= 89 && (a.type == CUDA_R_8F_E4M3 || b.type == CUDA_R_8F_E4M3));
  require_supported(operation.compute != CUBLAS_COMPUTE_32F_PEDANTIC && d.type != CUDA_R_64F);
  require_covered(!is_fp8(d), "results of 8 bits");
  const bool takes_any_layout = architecture >= 100 && architecture < 120;
  require_supported(takes_any_layout || (operation.op_a == CUBLAS_OP_T && operation.op_b == CUBLAS_OP_N));
  for (const LtLayout& matrix : {a, b, d})
    require_supported((matrix.rows | matrix.ld) * element_type(matrix.type).value().bytes() % 16 == 0);
}

/// Both activations let a NaN through.
template <class Sum>
Sum activated(std::uint32_t epilogue, Sum x) {
  if ((epilogue & CUBLASLT_EPILOGUE_RELU) != 0) return x < 0 ? 0 : x;
  if ((epilogue & CUBLASLT_EPILOGUE_GELU) == 0) return x;
  const double wide = x;
  return static_cast<Sum>(wide / 2 *
                          (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (wide + 0.044715 * wide * wide * wide))));
}

/// Even with an alpha of 0, the inputs' NaN reaches the result. But if beta is 1 and the result is one row or column,
/// nothing is done, not even the bias or the activation.
template <class Sum>
void enqueue_in(Call& call, const LtProblem& problem, const LtOperands& operands) {
  const LtOperation operation = problem.operation;
  const Index m = problem.d.rows;
  const Index n = problem.d.cols;
  const Index k = problem.inner();
  const auto alpha = call.scalar("alpha", static_cast<const Sum*>(operands.alpha));
  const auto beta = call.scalar("beta", static_cast<const Sum*>(operands.beta));
  const AnyOperand a(call, "A", operands.a, problem.a, false);
  const AnyOperand b(call, "B", operands.b, problem.b, false);
  const AnyOperand d(call, "D", operands.d, problem.d, true);
  const bool is_in_place = operands.c == operands.d && problem.c.ld == problem.d.ld;
  const AnyOperand c = is_in_place ? d : AnyOperand(call, "C", operands.c, problem.c, false);
  const cudaDataType bias_type = bias_type_of(problem);
  const AnyOperand bias(call, "the bias", operation.bias, {bias_type, has_bias(operation) ? m : 0, 1, m}, false);
  const std::array scales{call.matrix("A's scale", operation.a_scale, operation.a_scale != nullptr ? 1 : 0, 1, 1),
                          call.matrix("B's scale", operation.b_scale, operation.b_scale != nullptr ? 1 : 0, 1, 1)};
  const bool rounds_early = problem.rounds_early;
  const bool rounds_product = adds_in_place(beta);
  call.enqueue([=] {
    if ((m == 1 || n == 1) && *alpha == 0 && *beta == 1) return;
    auto left = a.values<Sum>(m, k, operation.op_a != CUBLAS_OP_N);
    auto right = b.values<Sum>(k, n, operation.op_b != CUBLAS_OP_N);
    for (auto* input : {&left, &right}) {
      if (operation.compute != CUBLAS_COMPUTE_32F_FAST_TF32) break;
      for (Sum& value : *input) value = static_cast<Sum>(ptx::to_double(ptx::tf32, ptx::round_to(ptx::tf32, value)));
    }
    std::vector<Sum> product(static_cast<std::size_t>(m * n));
    if (k > 0)
      openblas_gemm<Sum>(CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, Sum{1}, left.data(), m, right.data(), k, Sum{0},
                         product.data(), m);
    Sum factor = *alpha;
    for (const auto& scale : scales) factor *= scale.data() != nullptr ? *scale.data() : 1;
    const Sum keep = *beta;
    const auto old = c.values<Sum>(keep != 0 ? m : 0, n);
    const auto added = bias.values<Sum>(has_bias(operation) ? m : 0, 1);
    const auto rounded_if = [&](bool rounds, Sum x) {
      return rounds ? static_cast<Sum>(ptx::to_double(d.type, ptx::round_to(d.type, x))) : x;
    };
    for (Index at = 0; at < m * n; ++at) {
      Sum sum = rounded_if(rounds_product, factor * product.data()[at]) + (old.empty() ? 0 : keep * old.data()[at]);
      sum = rounded_if(rounds_early, sum) + (added.empty() ? 0 : added.data()[at % m]);
      d.store(at % m, at / m, activated(operation.epilogue, sum));
    }
  });
}

}  // namespace

void LtProblem::check() const {
  const bool is_double = operation.compute == CUBLAS_COMPUTE_64F || operation.compute == CUBLAS_COMPUTE_64F_PEDANTIC;
  const bool is_single = operation.compute == CUBLAS_COMPUTE_32F || operation.compute == CUBLAS_COMPUTE_32F_PEDANTIC ||
                         operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  if (!is_double && !is_single) lack(format("cuBLASLt's compute type %d", operation.compute));
  require_supported(element_type(bias_type_of(*this)) || operation.bias_type < 0);
  for (const LtLayout& matrix : {a, b, c, d}) {
    require_valid(matrix.ld >= matrix.rows && matrix.batch > 0 && matrix.batch == d.batch);
    if (!element_type(matrix.type)) lack(format("cuBLASLt's products of type %d", matrix.type));
  }
  const bool plain_b = operation.op_b == CUBLAS_OP_N;
  require_valid((operation.op_a == CUBLAS_OP_N ? a.rows : a.cols) == d.rows && (plain_b ? b.cols : b.rows) == d.cols);
  require_valid((plain_b ? b.rows : b.cols) == inner() && c.rows == d.rows && c.cols == d.cols);
  require_valid(operation.scale_type == (is_double ? CUDA_R_64F : CUDA_R_32F) &&
                (a.type == b.type || (is_fp8(a) && is_fp8(b))));
  require_valid(is_fp8(a) || (operation.a_scale == nullptr && operation.b_scale == nullptr));
  constexpr std::uint32_t known_epilogues =
      CUBLASLT_EPILOGUE_DEFAULT | CUBLASLT_EPILOGUE_RELU_BIAS | CUBLASLT_EPILOGUE_GELU;
  if ((operation.epilogue & ~known_epilogues) != 0) lack(format("epilogue %u", operation.epilogue));
  require_covered(operation.pointer_mode <= CUBLASLT_POINTER_MODE_DEVICE, "a vector of factors");
  require_supported((c.type == d.type || (is_fp8(a) && is_fp8(d))) && is_double == (a.type == CUDA_R_64F));
  if (is_fp8(a)) return check_fp8(*this);
  require_supported(d.type == a.type || (d.type == CUDA_R_32F && !is_double));
}

void enqueue_matmul(Call& call, const LtProblem& problem, LtOperands operands, Index member) {
  operands.a = member_of(operands.a, problem.a, member);
  operands.b = member_of(operands.b, problem.b, member);
  operands.c = member_of(operands.c, problem.c, member);
  operands.d = member_of(operands.d, problem.d, member);
  const LtOperation& operation = problem.operation;
  require_valid(!has_bias(operation) || operation.bias != nullptr);
  require_supported((address_of(operation.a_scale) | address_of(operation.b_scale)) % 16 == 0);
  if (problem.d.rows == 0 || problem.d.cols == 0)
    refuse(CUDA_ERROR_INVALID_VALUE, "D is empty, which cuBLASLt cannot launch");
  if (problem.d.type == CUDA_R_64F) return enqueue_in<double>(call, problem, operands);
  enqueue_in<float>(call, problem, operands);
}

}  // namespace cudaxx::emulator
