#pragma once

#include "formula/text/kernel.hpp"
#include "formula/tiles/plan.hpp"

namespace cudaxx::tiles {

/// The kernel of one launch. Its operands are the formula's, and then one for each row call.
std::string kernel_source(const Formula& formula, std::span<const detail::RowCall> calls, const Pass& pass);

}  // namespace cudaxx::tiles
