#include "driver/device/initialize.hpp"

#include "loader/driver_api.hpp"
#include "loader/status.hpp"

namespace cudaxx::detail {

Result<void> initialize() {
  static constinit std::atomic<bool> done{false};
  if (done && !loader::is_forked_child()) return {};
  const Result<void> started = api::cuInit(0);
  if (loader::failed_with(started, CUDA_ERROR_NOT_INITIALIZED)) {
    const Error& error = started.error();
    return unexpected(Error(error.code(), error.message() + "; was this process forked after its parent used CUDA?"));
  }
  CUDAXX_TRY(started);
  loader::refuse_forked_children();
  done = true;
  return {};
}

}  // namespace cudaxx::detail
