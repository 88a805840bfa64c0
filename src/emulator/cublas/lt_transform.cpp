// cuBLASLt's sum of two matrices, which also converts and transposes them.
#include "emulator/cublas/lt_operand.hpp"

namespace cudaxx::emulator {
namespace {

void require_covered_type(cudaDataType type) {
  const auto element = element_type(type);
  if (!element || element->bytes() == 1) lack(format("cuBLASLt's transforms of type %d", type));
}

template <class Sum>
void enqueue_member(Call call, const std::vector<LtTerm>& terms, void* result, const LtLayout& layout, Index member) {
  struct Input {
    Scalar<Sum> factor;
    AnyOperand matrix;
    bool transposes;
  };
  std::vector<Input> inputs;
  for (const LtTerm& term : terms) {
    inputs.push_back({call.scalar(term.factor_name, static_cast<const Sum*>(term.factor)),
                      {call, term.name, member_of(term.matrix, term.layout, member), term.layout, false},
                      term.transposes});
    if (term.matrix == result && !term.transposes) call.allow_in_place();
  }
  const AnyOperand c(call, "C", member_of(result, layout, member), layout, true);
  call.enqueue([=, rows = layout.rows, cols = layout.cols] {
    std::vector sums(static_cast<std::size_t>(rows * cols), Sum{-0.F});  // Adding to -0 keeps the sign of a zero.
    for (const auto& [factor, matrix, transposes] : inputs) {
      const Sum by = *factor;
      const auto values = matrix.template values<Sum>(by != 0 ? rows : 0, cols, transposes);
      for (std::size_t at = 0; at < values.size(); ++at) sums[at] += by * values[at];
    }
    for (Index at = 0; at < rows * cols; ++at) c.store(at % rows, at / rows, sums.data()[at]);
  });
}

}  // namespace

void enqueue_transform(const Call& call, cudaDataType scale_type, const std::vector<LtTerm>& terms, void* c,
                       const LtLayout& layout) {
  if (scale_type != CUDA_R_32F && scale_type != CUDA_R_64F)
    lack(format("cuBLASLt's transforms with factors of type %d", scale_type));
  require_covered_type(layout.type);
  require_valid(layout.ld >= layout.rows && layout.batch > 0);
  for (const LtTerm& term : terms) {
    const LtLayout& given = term.layout;
    require_covered_type(given.type);
    const auto shape = term.transposes ? std::pair(given.cols, given.rows) : std::pair(given.rows, given.cols);
    require_valid(given.ld >= given.rows && given.batch == layout.batch &&
                  shape == std::pair(layout.rows, layout.cols));
  }
  for (Index member = 0; member < layout.batch; ++member)
    (scale_type == CUDA_R_64F ? enqueue_member<double> : enqueue_member<float>)(call, terms, c, layout, member);
}

}  // namespace cudaxx::emulator
