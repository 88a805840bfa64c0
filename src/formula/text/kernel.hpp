#pragma once

// Compiles formulas, and keeps what it has compiled. Their names must be identifiers.

#include "cublas/kernels/fused/arguments.hpp"
#include "driver/module/kernel_cache.hpp"
#include "formula/text/formula.hpp"

#include <vector>

namespace cudaxx::detail {

/// The kernel of a formula that only walks vectors and adds up scalar sums, around cublas/kernels/fused/fused.cuh.
Result<const OwnKernel*> fused_kernel_of(const Formula& formula, cublas::kernels::FusedShape shape, KernelCache& cache);

struct RowCall {
  FormulaUse use;  ///< `sum`, `largest` or `smallest`.
  DataType type;
};

/// What holds for a text with some names and types, at any shape.
struct CheckedText {
  std::string key;
  std::vector<RowCall> calls;
  std::vector<std::string> complaints;  ///< For each operand that is a table, of an index outside it.
};

/// The device context keeps it.
Result<const CheckedText*> checked_text_of(const Formula& formula, ContextState& context);

/// Compiles `kernel`, which is named `formula`, around formula/tiles/run.cuh.
Result<OwnKernel> compile_tiled(const Formula& formula, std::string_view kernel, const DeviceContext& context);

}  // namespace cudaxx::detail
