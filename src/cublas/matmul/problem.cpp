#include "cublas/matmul/problem.hpp"

#include <bit>
#include <cstdlib>
#include <ostream>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::concat;

std::uint32_t alignment_of(const void* address) {
  return std::uint32_t{1} << std::countr_zero(reinterpret_cast<std::uintptr_t>(address) | best_alignment);
}

MatrixForm form_of(const Strided& a) { return {a.rows, a.cols, ld(a), a.layout, a.type, alignment_of(a.data)}; }

BiasForm bias_form(const MatmulArguments& arguments) {
  Strided values = arguments.bias;
  if (inc(values) == 1) {
    values.layout = Layout::column_major;
    values.set_pitch(values.rows);
  }
  return {form_of(arguments.bias_axis == BiasAxis::per_row ? values : values.transposed()), arguments.bias_axis};
}

/// A scale is always on the device, whichever side `alpha` and `beta` are on, so it passes as an array.
Strided scale_array(const DeviceRef<const float>* scale) { return scale != nullptr ? Strided(*scale) : Strided(); }

Result<void> check_bias(const Call& call, const Strided& bias, BiasAxis axis, const Strided& d) {
  const bool by_row = axis == BiasAxis::per_row;
  if (bias.rows != (by_row ? d.rows : d.cols)) {
    return cudaxx::detail::refusal(call.routine(), {"the bias has ", bias.rows, " elements, one per ",
                                                    by_row ? "row" : "column", ", but ", Shape("d", d)});
  }
  if (inc(bias) < 0) return call.unsupported({"cuBLASLt cannot read a reversed bias"});
  return {};
}

Result<MathMode> math_mode_for(cublasHandle_t handle, DataType input) {
  if (input != DataType::f32 && input != DataType::f64) return MathMode::full_precision;
  cublasMath_t mode{};
  CUDAXX_TRY(api::cublasGetMathMode(handle, &mode));
  const int base = mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  if (base == CUBLAS_PEDANTIC_MATH) return MathMode::pedantic;
  return base == CUBLAS_TF32_TENSOR_OP_MATH && input == DataType::f32 ? MathMode::tf32 : MathMode::full_precision;
}

const char* type_name(DataType type) {
  switch (type) {
    case DataType::f32: return "float";
    case DataType::f64: return "double";
    case DataType::f16: return "half";
    case DataType::bf16: return "bfloat16";
    case DataType::e4m3: return "FP8 E4M3";
    case DataType::e5m2: return "FP8 E5M2";
    default: return "integer";
  }
}

const char* layout_name(Layout layout) { return layout == Layout::column_major ? "column-major" : "row-major"; }

std::string describe_form(const MatrixForm& a) {
  return concat({a.rows, " x ", a.cols, " ", type_name(a.type), " (", layout_name(a.layout), ", leading dimension ",
                 a.leading_dimension, ", aligned to ", a.alignment, " bytes)"});
}

std::string describe_bias(const std::optional<BiasForm>& bias) {
  if (!bias) return "no bias";
  return concat(
      {"a bias per ", bias->axis == BiasAxis::per_row ? "row" : "column", " of ", describe_form(bias->values)});
}

/// One phrase for each part of the problem.
std::array<std::string, 9> phrases(const Problem& problem) {
  const auto input = [&](const char* name, const MatrixForm& form) {
    return concat({name, problem.vanishes ? "empty" : describe_form(form)});
  };
  return {input("a ", problem.a),
          input("b ", problem.b),
          "d " + describe_form(problem.d),
          describe_bias(problem.bias),
          problem.activation == Activation::none   ? "no activation"
          : problem.activation == Activation::relu ? "ReLU"
                                                   : "GELU",
          concat({"scalars on the ", problem.scalars}),
          concat({"math mode ", problem.math}),
          problem.scales_a ? "an a_scale" : "no a_scale",
          problem.scales_b ? "a b_scale" : "no b_scale"};
}

unexpected<Error> broken_rule(cudaxx::detail::Parts rule) {
  return unexpected(Error(Errc::not_supported, concat(rule)));
}

Result<void> require_fp8_alignment(const char* name, const MatrixForm& a) {
  const auto is_whole = [&](std::int64_t elements) { return elements * size_of(a.type) % best_alignment == 0; };
  if (a.alignment == best_alignment && is_whole(a.leading_dimension) && is_whole(a.width())) return {};
  return broken_rule(
      {"FP8 needs every address, leading dimension and contiguous extent to be a multiple of 16 bytes, but ", name,
       " is ", describe_form(a)});
}

}  // namespace

Result<Call> check_matmul(const char* routine, Context& context, const MatmulArguments& arguments) {
  const auto& [a, b, d, alpha, beta, bias, bias_axis, activation, a_scale, b_scale] = arguments;
  Call call = CUDAXX_TRY(Call::check(routine, context, in("alpha", alpha), in("a", a), in("b", b), in("beta", beta),
                                     out("d", d), in("the bias", bias), in("a_scale", scale_array(a_scale)),
                                     in("b_scale", scale_array(b_scale))));
  CUDAXX_TRY(require_product(routine, Shape("a", a), Shape("b", b), Shape("d", d)));
  if (arguments.has_bias()) CUDAXX_TRY(check_bias(call, bias, bias_axis, d));
  if ((a_scale || b_scale) && size_of(a.type) != 1) {
    return cudaxx::detail::refusal(routine, {"scales are for FP8, but a and b are ", type_name(a.type), "; use alpha"});
  }
  return call;
}

Result<Problem> problem_of(cublasHandle_t handle, const MatmulArguments& arguments, bool ignores_inputs) {
  const Strided& d = arguments.d;
  Problem problem{.d = form_of(d), .a = MatrixForm::column(d.type, d.rows), .b = MatrixForm::row(d.type, d.cols)};
  if (arguments.has_bias()) problem.bias = bias_form(arguments);
  problem.activation = arguments.activation;
  problem.scalars = arguments.alpha.mode;
  problem.vanishes = ignores_inputs || arguments.a.cols == 0;
  if (problem.vanishes) return problem;
  problem.a = form_of(arguments.a);
  problem.b = form_of(arguments.b);
  problem.math = CUDAXX_TRY(math_mode_for(handle, problem.a.type));
  problem.scales_a = arguments.a_scale != nullptr;
  problem.scales_b = arguments.b_scale != nullptr;
  return problem;
}

Result<void> require_fp8_rules(const Problem& problem, Device device) {
  CUDAXX_TRY(require_fp8_alignment("a", problem.a));
  CUDAXX_TRY(require_fp8_alignment("b", problem.b));
  CUDAXX_TRY(require_fp8_alignment("d", problem.d));
  const ComputeCapability capability = CUDAXX_TRY(device.compute_capability());
  if (capability < ComputeCapability{8, 9}) {
    return broken_rule({"FP8 needs compute capability 8.9 or more, but ", device, " has ", capability});
  }
  const bool has_one_layout = capability.major <= 9 || capability.major == 12;
  if (has_one_layout && (problem.a.layout != Layout::row_major || problem.b.layout != Layout::column_major)) {
    return broken_rule({"at compute capability ", capability,
                        ", FP8 needs a row-major a and a column-major b, but a is ", layout_name(problem.a.layout),
                        " and b is ", layout_name(problem.b.layout)});
  }
  return {};
}

Result<void> require_same_problem(const Problem& planned, Problem given) {
  const auto forgive = [](MatrixForm& form, const MatrixForm& needed) {
    form.alignment = std::min(form.alignment, needed.alignment);
  };
  forgive(given.a, planned.a);
  forgive(given.b, planned.b);
  forgive(given.d, planned.d);
  if (given.bias && planned.bias) forgive(given.bias->values, planned.bias->values);
  if (given == planned) return {};
  const auto wanted = phrases(planned);
  const auto found = phrases(given);
  const auto difference = std::mismatch(wanted.begin(), wanted.end() - 1, found.begin());
  return unexpected(Error(Errc::invalid_argument,
                          concat({"the plan has ", *difference.first, " but the call has ", *difference.second})));
}

std::ostream& operator<<(std::ostream& out, const Problem& problem) {
  const char* separator = "";
  for (const std::string& phrase : phrases(problem)) out << std::exchange(separator, "; ") << phrase;
  return out;
}

}  // namespace cudaxx::cublas::detail
