#pragma once

// The CUDA C++ around a formula's text.

#include "formula/text/formula.hpp"

#include <string>

namespace cudaxx::detail {

/// The type in memory, as a kernel spells it.
std::string stored_type(DataType type);

/// The whole source. `kernel` may call `math::__cudaxx_element(rows, values...)`, and the header `machinery` comes
/// before it. `frozen`, if there is one, is read-only in the text.
std::string source_of(const Formula& formula, std::string_view machinery, std::string_view kernel,
                      const FormulaOperand* frozen = nullptr);

/// A kernel that is never run, for what formula/text/watch.cuh finds out.
std::string watching_kernel(const Formula& formula);

}  // namespace cudaxx::detail
