#include "formula/text/source.hpp"

#include "core/message.hpp"
#include "cublas/plan/types.hpp"
#include "formula/text/row_calls.hpp"
#include "formula/text/statements.hpp"

#include <array>
#include <bit>

namespace cudaxx::detail {
namespace {

/// The type in the text.
std::string seen_type(const FormulaOperand& operand) {
  const std::string type = stored_type(operand.type);
  if (operand.kind == FormulaKind::table) return concat({"::cudaxx::tiles::Table<", type, ">"});
  return concat({"::cudaxx::cublas::kernels::Wide<", type, ">"});
}

/// For a text that may only use the header's word in a comment, or as a name of its own.
std::string if_present(std::string_view header, std::string_view lines) {
  return concat({"#if __has_include(<", header, ">)\n#include <", header, ">\n", lines, "#endif\n"});
}

/// The headers that are slow to compile come only with a formula that needs them.
std::string includes_for(const Formula& formula) {
  const auto mentions = [&](std::string_view part) { return formula.text.find(part) != std::string_view::npos; };
  std::string lines =
      "#include \"formula/text/math.cuh\"\n"
      "#include \"formula/text/watch.cuh\"\n";
  // NVRTC makes each of these a variable of the module, even if it is not used.
  if (std::ranges::any_of(std::array{"M_", "_MAX", "_MIN", "FLT_", "DBL_", "CHAR_BIT"}, mentions)) {
    lines += "#include \"formula/text/constants.cuh\"\n";
  }
  constexpr std::string_view complex = "#include \"formula/text/complex.cuh\"\n";
  if (std::ranges::any_of(formula.operands, cublas::detail::is_complex, &FormulaOperand::type)) {
    lines += complex;
  } else if (mentions("complex") || mentions("polar")) {
    lines += if_present("cuda/std/complex", complex);
  }
  if (mentions("half")) lines += if_present("cuda_fp16.h", "");
  if (mentions("bfloat16")) lines += if_present("cuda_bf16.h", "");
  if (mentions("numeric_limits"))
    lines += if_present("cuda/std/limits", "namespace math { using ::cuda::std::numeric_limits; }\n");
  return lines;
}

}  // namespace

std::string stored_type(DataType type) {
  switch (type) {
    case DataType::boolean: return "bool";
    case DataType::f32: return "float";
    case DataType::f64: return "double";
    case DataType::c32: return "::cuda::std::complex<float>";
    case DataType::c64: return "::cuda::std::complex<double>";
    case DataType::f16: return "::cudaxx::cublas::kernels::Half";
    case DataType::bf16: return "::cudaxx::cublas::kernels::Bfloat16";
    case DataType::e4m3: return "::cudaxx::cublas::kernels::Fp8<3>";
    case DataType::e5m2: return "::cudaxx::cublas::kernels::Fp8<2>";
    default: break;
  }
  constexpr std::array integers{"char", "short", "int", "long long"};
  const bool is_signed =
      std::ranges::count(std::array{DataType::i8, DataType::i16, DataType::i32, DataType::i64}, type) > 0;
  return concat({is_signed ? "signed " : "unsigned ",
                 integers.at(static_cast<std::size_t>(std::countr_zero(cublas::detail::size_of(type))))});
}

/// The user's text is the body of the last function, so that nothing in it can change or upset what comes before.
std::string source_of(const Formula& formula, std::string_view machinery, std::string_view kernel,
                      const FormulaOperand* frozen) {
  // Only a text with row calls is a template, whose errors are longer.
  const NumberedText numbered(formula);
  std::string parameters = numbered.count > 0 ? "auto&" : "::cudaxx::NoRows";
  std::string named = parameters + " __cudaxx_rows";
  std::string undefined;
  for (const FormulaOperand& operand : formula.operands) {
    if (operand.use == FormulaUse::places) continue;
    const std::string type = seen_type(operand);
    const std::string parameter = operand.use == FormulaUse::in || &operand == frozen ? "const " + type : type + '&';
    parameters += concat({", ", parameter});
    named += concat({", ", parameter, " ", operand.name});
    undefined += concat({"#undef ", operand.name, "\n"});
  }
  const std::string text = numbered.count > 0 ? between_statements(numbered.text, " __cudaxx_stop ") : numbered.text;
  // clang-format off
  // NOLINTBEGIN(bugprone-suspicious-missing-comma)
  return concat({
      "#include \"", machinery, "\"\n",
      includes_for(formula),
      "namespace math { __device__ __forceinline__ void __cudaxx_element(", parameters, "); }\n",
      kernel,
      numbered.macros,
      "#define __cudaxx_stop { if (__cudaxx_rows.has_gathered) return; }\n",
      undefined,
      "__device__ __forceinline__ void math::__cudaxx_element(", named, ")\n"
      "#line 1\n"
      "{\n"
      "#line 1\n",
      text, "\n\n;}\n"});
  // NOLINTEND(bugprone-suspicious-missing-comma)
  // clang-format on
}

std::string watching_kernel(const Formula& formula) {
  std::string watched;
  for (const FormulaOperand& operand : formula.operands) {
    if (operand.use == FormulaUse::places) continue;
    watched += concat(
        {", cudaxx::Watched<", &operand - formula.operands.data(), ", ", seen_type(operand), ">(unknown).value()"});
  }
  return concat({"__global__ void __cudaxx_watch(const void* const* unknown) {\n  cudaxx::WatchedRows rows(unknown + ",
                 formula.operands.size(), ", ", NumberedText(formula).count, ");\n  math::__cudaxx_element(rows",
                 watched, ");\n}\n"});
}

}  // namespace cudaxx::detail
