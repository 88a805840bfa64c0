#include "driver/initialize.hpp"

#include "loader/driver_api.hpp"

namespace cudaxx::detail {

Result<void> initialize() {
  static constinit std::atomic<bool> done{false};
  if (done) return {};
  CUDAXX_TRY(api::cuInit(0));
  loader::refuse_forked_children();
  done = true;
  return {};
}

}  // namespace cudaxx::detail
