#include "formula/text/kernel.hpp"

#include <cudaxx/nvrtc.hpp>

#include "core/message.hpp"
#include "formula/formula_headers.hpp"
#include "formula/text/row_calls.hpp"
#include "formula/text/source.hpp"

#include <cstdio>

namespace cudaxx::detail {
namespace {

constexpr std::string_view fused_header = "cublas/kernels/fused/fused.cuh";
constexpr std::string_view tiled_header = "formula/tiles/run.cuh";

/// C++'s keywords, each between two spaces.
constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
    " default defined delete do double dynamic_cast else enum explicit export extern false float for friend goto if"
    " inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
    " register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq ";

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

Result<nvrtc::Image> image_of(const Formula& formula, std::string_view header, std::string_view kernel, Device device,
                              const FormulaOperand* frozen = nullptr) {
  // If one pass rounded a product and another fused it with a sum, `s - row_max(s)` could be positive, and huge.
  const char* const fusing = mentions_rows(formula) ? "--fmad=false" : "--fmad=true";
  const nvrtc::Options options{
      .name = "formula", .flags = {"-std=c++20", "-default-device", "-w", fusing}, .headers = formula_headers()};
  return nvrtc::compile(device, source_of(formula, header, kernel, frozen), options);
}

/// An error quotes the text.
Result<nvrtc::Image> compile_text(const Formula& formula, std::string_view header, std::string_view kernel,
                                  Device device) {
  auto image = image_of(formula, header, kernel, device);
  if (image || image.error().code() != Errc::compilation_failed) return image;
  const std::string_view message = image.error().message();
  return unexpected(Error(Errc::compilation_failed,
                          concat({"\"", formula.text, "\" does not compile:", message.substr(message.find('\n'))})));
}

/// Refuses an output or sum that the text cannot change, if the text also compiles with that name read-only. The first
/// test alone would refuse `count += x < 0` for an unsigned `x`; the second alone would refuse a write through a cast,
/// and cost every formula a compilation for each output.
Result<void> check_assigned(const Formula& formula, Device device, std::string_view ptx) {
  for (const FormulaOperand& operand : formula.operands) {
    if (operand.use != FormulaUse::out && !is_reduction(operand)) continue;
    if (ptx.find(concat({"// may change operand ", &operand - formula.operands.data(), ";"})) != std::string_view::npos)
      continue;
    const auto frozen = image_of(formula, tiled_header, watching_kernel(formula), device, &operand);
    if (frozen) {
      const bool is_sum = operand.use == FormulaUse::sum;
      return bad_formula({"\"", formula.text, "\" never assigns the ", is_sum ? "sum " : "output ", operand.name,
                          "; write ", operand.name, is_sum ? " += ..." : " = ..."});
    }
    if (frozen.error().code() != Errc::compilation_failed) return unexpected(frozen.error());
  }
  return {};
}

/// Compiles `kernel` beside the watching one, and checks the text by that.
Result<nvrtc::Image> compile_checked(const Formula& formula, std::string_view header, const std::string& kernel,
                                     Device device) {
  CUDAXX_TRY(check_words(formula));
  auto image = CUDAXX_TRY(compile_text(formula, header, kernel + watching_kernel(formula), device));
  CUDAXX_TRY(check_assigned(formula, device, image.ptx()));
  return image;
}

/// From the comments that formula/text/watch.cuh leaves.
Result<std::vector<RowCall>> row_calls_in(const Formula& formula, const std::string& ptx) {
  if (ptx.find("// row calls vary;") != std::string::npos) {
    return bad_formula({"\"", formula.text,
                        "\" has a row call that not every element makes exactly once; take it out of its loop or "
                        "condition, and keep its value in a variable"});
  }
  using enum DataType;
  constexpr DataType types[][2]{{i32, i64}, {u32, u64}, {f32, f64}, {c32, c64}};
  std::vector<RowCall> calls;
  for (std::size_t at; (at = ptx.find(concat({"// row call ", calls.size(), " is "}))) != std::string::npos;) {
    int operation = 0;
    int size = 0;
    int kind = 0;
    if (std::sscanf(&ptx[at], "// row call %*d is %d of %d bytes, kind %d;", &operation, &size, &kind) != 3)
      break;  // NOLINT(cert-err34-c)
    calls.push_back({operation == 's'   ? FormulaUse::sum
                     : operation == '>' ? FormulaUse::largest
                                        : FormulaUse::smallest,
                     types[kind & 3][size == (kind == 3 ? 16 : 8) ? 1 : 0]});
  }
  if (calls.size() <= most_row_calls) return calls;
  return bad_formula(
      {"\"", formula.text, "\" has ", calls.size(), " row calls, but at most ", most_row_calls, " are allowed"});
}

std::string fused_kernel(const Formula& formula, cublas::kernels::FusedShape shape) {
  const auto spelled = [](bool holds) { return holds ? "true" : "false"; };
  std::string operands;
  for (const FormulaOperand& operand : formula.operands) {
    const std::string type = stored_type(operand.type);
    operands += operand.use == FormulaUse::sum ? concat({", FusedSum<shape, ", type, ">"})
                : is_walked(operand)
                    ? concat({", FusedVector<shape, ", type, ", ", spelled(operand.use != FormulaUse::out), ", ",
                              spelled(operand.use != FormulaUse::in), ">"})
                    : concat({", FusedScalar<", type, ">"});
    operands += concat({"(given.operands[", &operand - formula.operands.data(), "])"});
  }
  // clang-format off
  // NOLINTBEGIN(bugprone-suspicious-missing-comma)
  return concat({
      "namespace cudaxx::cublas::kernels {\n"
      "extern \"C\" __global__ void __launch_bounds__(", shape.block, ")\n"
      "formula(const FusedArguments<", formula.operands.size(), "> given) {\n"
      "  constexpr FusedShape shape{", shape.block, ", ", shape.width, ", ", shape.unroll, "};\n"
      "  if (gridDim.x <= 32) start_next_kernel();\n"
      "  follow_previous_kernel();\n"
      "  run_fused<shape>(given, [](auto&... values) { math::__cudaxx_element(0, values...); }", operands, ");\n"
      "}\n"
      "}\n"});
  // NOLINTEND(bugprone-suspicious-missing-comma)
  // clang-format on
}

/// All that a text's source depends on. No other kernel's key has a space. It lasts until the thread's next.
const std::string& key_of(const Formula& formula) {
  thread_local std::string key;  // so that a repeated call allocates nothing
  key.assign(1, static_cast<char>(formula.operands.size()));
  for (const FormulaOperand& operand : formula.operands) {
    // A number and a device scalar share a kernel.
    const FormulaKind kind = operand.kind == FormulaKind::number ? FormulaKind::device_scalar : operand.kind;
    key.append(operand.name);
    key.append({' ', static_cast<char>(operand.use), static_cast<char>(kind), static_cast<char>(operand.type)});
  }
  return key.append(formula.text);
}

/// A device context's attachment.
struct CheckedTexts {
  explicit CheckedTexts(const ContextState& /*context*/) {}

  std::mutex mutex;
  std::map<std::string, CheckedText> all;
};

}  // namespace

Result<const OwnKernel*> fused_kernel_of(const Formula& formula, cublas::kernels::FusedShape shape,
                                         KernelCache& cache) {
  return cache.find(key_of(formula), [&](const DeviceContext& context) -> Result<OwnKernel> {
    const auto image =
        CUDAXX_TRY(compile_checked(formula, fused_header, fused_kernel(formula, shape), context.device()));
    return OwnKernel::find(CUDAXX_TRY(Module::load(context, image.bytes())), "formula");
  });
}

Result<const CheckedText*> checked_text_of(const Formula& formula, ContextState& context) {
  const auto texts = context.attachment<CheckedTexts>();
  const std::string& key = key_of(formula);
  std::unique_lock lock(texts->mutex);
  if (const auto found = texts->all.find(key); found != texts->all.end()) return &found->second;
  lock.unlock();
  const auto image = CUDAXX_TRY(compile_checked(formula, tiled_header, "", context.device));
  auto calls = CUDAXX_TRY(row_calls_in(formula, std::string(image.ptx())));
  CheckedText text{key, std::move(calls), {}};
  for (const FormulaOperand& operand : formula.operands) {
    text.complaints.push_back(
        operand.kind != FormulaKind::table
            ? ""
            : concat({"evaluate: \"", formula.text, "\" has read outside the table ", operand.name, ", and got 0"}));
  }
  lock.lock();
  return &texts->all.try_emplace(key, std::move(text)).first->second;
}

Result<OwnKernel> compile_tiled(const Formula& formula, std::string_view kernel, const DeviceContext& context) {
  const auto image = CUDAXX_TRY(compile_text(formula, tiled_header, kernel, context.device()));
  if (image.ptx().find("// uses a row call too early;") != std::string_view::npos) {
    return bad_formula({"\"", formula.text,
                        "\" has a loop, trap or other effect that depends on a row call in the same statement; first "
                        "keep the call's value in a variable, outside any braces. Some math functions hold a loop, "
                        "such as sin, cos and tan of a float"});
  }
  return OwnKernel::find(CUDAXX_TRY(Module::load(context, image.bytes())), "formula");
}

}  // namespace cudaxx::detail
