// Writes and compiles a formula's kernel, around cublas/kernels/fused/fused.cuh.

#include "formula/kernel.hpp"

#include <cudaxx/nvrtc.hpp>

#include "core/message.hpp"
#include "core/text.hpp"
#include "cublas/plan/types.hpp"
#include "formula/formula_headers.hpp"

#include <bit>

namespace cudaxx::detail {
namespace {

constexpr std::size_t longest_text = std::size_t{1} << 16U;

/// C++'s keywords, each between two spaces.
constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype "
    "default"
    " defined delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int"
    " long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t "
    "while"
    " xor xor_eq ";

unexpected<Error> bad_formula(Parts why) { return unexpected(Error(Errc::invalid_argument, concat(why))); }

Result<void> check_words(const Formula& formula) {
  if (const std::size_t zero = formula.text.find('\0'); zero != std::string_view::npos) {
    return bad_formula({"the text holds a zero byte at offset ", zero});
  }
  for (const FormulaOperand& operand : formula.operands) {
    const std::string_view name = operand.name;
    if (name.starts_with("__") || keywords.find(concat({" ", name, " "})) != std::string_view::npos) {
      return bad_formula({"the name ", name, " is no identifier, but a word that C++ reserves"});
    }
  }
  return {};
}

/// The type in memory, as the kernel spells it.
std::string stored_type(const FormulaOperand& operand) {
  switch (operand.type) {
    case DataType::boolean: return "bool";
    case DataType::f32: return "float";
    case DataType::f64: return "double";
    case DataType::c32: return "::cuda::std::complex<float>";
    case DataType::c64: return "::cuda::std::complex<double>";
    case DataType::f16: return "Half";
    case DataType::bf16: return "Bfloat16";
    default: break;
  }
  constexpr std::array integers{"char", "short", "int", "long long"};
  const bool is_signed =
      std::ranges::count(std::array{DataType::i8, DataType::i16, DataType::i32, DataType::i64}, operand.type) > 0;
  return concat({is_signed ? "signed " : "unsigned ",
                 integers.at(static_cast<std::size_t>(std::countr_zero(operand.element_size)))});
}

/// The type in the text.
std::string seen_type(const FormulaOperand& operand) {
  const bool is_narrow = operand.type == DataType::f16 || operand.type == DataType::bf16;
  return is_narrow ? "float" : stored_type(operand);
}

std::string operand_class(const FormulaOperand& operand) {
  const std::string type = stored_type(operand);
  if (operand.use == FormulaUse::sum) return concat({"FusedSum<shape, ", type, ">"});
  if (!Formula::is_walked(operand)) return concat({"FusedScalar<", type, ">"});
  const auto spelled = [](bool holds) { return holds ? "true" : "false"; };
  return concat({"FusedVector<shape, ", type, ", ", spelled(operand.use != FormulaUse::out), ", ",
                 spelled(operand.use != FormulaUse::in), ">"});
}

/// The headers that are slow to compile come only with a formula that needs them.
std::string includes_for(const Formula& formula) {
  const auto mentions = [&](std::string_view part) { return formula.text.find(part) != std::string_view::npos; };
  std::string lines =
      "#include \"cublas/kernels/fused/fused.cuh\"\n"
      "#include \"formula/math.cuh\"\n"
      "#include \"formula/watch.cuh\"\n";
  // NVRTC makes each of these a variable of the module, even if it is not used.
  if (std::ranges::any_of(std::array{"M_", "_MAX", "_MIN", "FLT_", "DBL_", "CHAR_BIT"}, mentions)) {
    lines += "#include \"formula/constants.cuh\"\n";
  }
  if (std::ranges::any_of(formula.operands, cublas::detail::is_complex, &FormulaOperand::type) || mentions("complex")) {
    lines += "#include \"formula/complex.cuh\"\n";
  }
  if (mentions("half")) lines += "#include <cuda_fp16.h>\n";
  if (mentions("bfloat16")) lines += "#include <cuda_bf16.h>\n";
  if (mentions("numeric_limits")) {
    lines += "#include <cuda/std/limits>\nnamespace math { using ::cuda::std::numeric_limits; }\n";
  }
  return lines;
}

/// The user's text is the body of the last function, so that nothing in it can change or upset what comes before.
/// `frozen`, if there is one, is read-only in it.
std::string source_of(const Formula& formula, const FormulaOperand* frozen) {
  std::string parameters;
  std::string operands;
  std::string watched;
  std::string undefined;
  std::string named;
  for (const FormulaOperand& operand : formula.operands) {
    const char* const comma = parameters.empty() ? "" : ", ";
    const auto index = &operand - formula.operands.data();
    const std::string type = seen_type(operand);
    const std::string parameter = operand.use == FormulaUse::in || &operand == frozen ? "const " + type : type + '&';
    parameters += concat({comma, parameter});
    named += concat({comma, parameter, " ", operand.name});
    operands += concat({", ", operand_class(operand), "(given.operands[", index, "])"});
    watched += concat({comma, "cudaxx::Watched<", index, ", ", type, ">(unknown).value()"});
    undefined += concat({"#undef ", operand.name, "\n"});
  }
  const auto [block, width, unroll] = formula.shape();
  // clang-format off
  // NOLINTBEGIN(bugprone-suspicious-missing-comma)
  return concat({
      includes_for(formula),
      "namespace math { __device__ __forceinline__ void __cudaxx_element(", parameters, "); }\n"
      "namespace cudaxx::cublas::kernels {\n"
      "extern \"C\" __global__ void __launch_bounds__(", block, ")\n"
      "formula(const FusedArguments<", formula.operands.size(), "> given) {\n"
      "  constexpr FusedShape shape{", block, ", ", width, ", ", unroll, "};\n"
      "  follow_previous_kernel();\n"
      "  run_fused<shape>(given, [](auto&... values) { math::__cudaxx_element(values...); }", operands, ");\n"
      "}\n"
      "}\n"
      "__global__ void __cudaxx_watch(const void* const* unknown) { math::__cudaxx_element(", watched, "); }\n",
      undefined,
      "__device__ __forceinline__ void math::__cudaxx_element(", named, ")\n"
      "#line 1\n"
      "{\n"
      "#line 1\n",
      without_byte_order_mark(formula.text), "\n\n;}\n"});
  // NOLINTEND(bugprone-suspicious-missing-comma)
  // clang-format on
}

Result<nvrtc::Image> image_of(const Formula& formula, Device device, const FormulaOperand* frozen = nullptr) {
  const nvrtc::Options options{
      .name = "formula", .flags = {"-std=c++20", "-default-device", "-w"}, .headers = formula_headers()};
  return nvrtc::compile(device, source_of(formula, frozen), options);
}

/// Refuses an output or sum that the text cannot change, if the text also compiles with that name read-only. The first
/// test alone would refuse `count += x < 0` for an unsigned `x`; the second alone would refuse a write through a cast,
/// and cost every formula a compilation for each output.
Result<void> check_assigned(const Formula& formula, Device device, std::string_view ptx) {
  for (const FormulaOperand& operand : formula.operands) {
    if (operand.use != FormulaUse::out && operand.use != FormulaUse::sum) continue;
    if (ptx.find(concat({"// may change operand ", &operand - formula.operands.data(), ";"})) != std::string_view::npos)
      continue;
    const auto frozen = image_of(formula, device, &operand);
    if (frozen) {
      const bool is_sum = operand.use == FormulaUse::sum;
      return bad_formula({"\"", formula.text, "\" never assigns the ", is_sum ? "sum " : "output ", operand.name,
                          "; write ", operand.name, is_sum ? " += ..." : " = ..."});
    }
    if (frozen.error().code() != Errc::compilation_failed) return unexpected(frozen.error());
  }
  return {};
}

Result<OwnKernel> compile_formula(const Formula& formula, const DeviceContext& context) {
  CUDAXX_TRY(check_words(formula));
  const auto image = image_of(formula, context.device());
  if (image) {
    CUDAXX_TRY(check_assigned(formula, context.device(), image->ptx()));
    return OwnKernel::find(CUDAXX_TRY(Module::load(context, image->bytes())), "formula");
  }
  const Error& error = image.error();
  if (error.code() != Errc::compilation_failed) return unexpected(error);
  const std::string_view log = std::string_view(error.message()).substr(error.message().find('\n'));
  return unexpected(Error(error.code(), concat({"\"", formula.text, "\" does not compile:", log})));
}

}  // namespace

Result<const OwnKernel*> kernel_of(const Formula& formula, KernelCache& cache) {
  if (formula.text.size() > longest_text) {
    return bad_formula({"the text has ", formula.text.size(), " bytes, but at most ", longest_text, " are allowed"});
  }
  // All that the source depends on. No other kernel's key has a space.
  thread_local std::string key;  // so that a repeated call allocates nothing
  key.assign(1, static_cast<char>(formula.operands.size()));
  for (const FormulaOperand& operand : formula.operands) {
    key.append(operand.name);
    key.append({' ', static_cast<char>(operand.use), operand.kind == FormulaKind::vector ? 'v' : 's',
                static_cast<char>(operand.type)});
  }
  key.append(formula.text);
  return cache.find(key, [&](const DeviceContext& context) { return compile_formula(formula, context); });
}

}  // namespace cudaxx::detail
