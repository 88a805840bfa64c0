#pragma once

// The table that `cudaxx-tune` has left for a GPU in the user's cache folder.

#include "cublas/plan/wins.hpp"
#include "driver/state.hpp"

#include <string>

namespace cudaxx::cublas::detail {

struct TableFile {
  /// Reads it once for each device context. Fails only if the driver or cuBLAS does.
  static Result<std::shared_ptr<const TableFile>> of(cudaxx::detail::ContextState& context);

  std::string path;     ///< Empty if the user has no cache folder.
  std::string heading;  ///< What the file must start with: the GPU, and the software that ran on it.
  std::optional<Wins> wins;
  std::string fault;  ///< Why there are no wins.
};

}  // namespace cudaxx::cublas::detail
