#pragma once

#include "driver/state.hpp"
#include "loader/cublas_api.hpp"

#include <mutex>
#include <vector>

namespace cudaxx::cublas::detail {

/// A device context's idle cuBLAS handles. Destroying one waits for the device and spoils every capture in the
/// process, so they are reused, and destroyed only with the context.
class HandlePool {
 public:
  explicit HandlePool(cudaxx::detail::ContextState& context) noexcept : context_(context) {}
  ~HandlePool();

  /// Sets `handle` to an idle or new one, with whatever settings it has. The context must be current.
  Result<void> take(cublasHandle_t& handle);
  void give_back(cublasHandle_t handle);

 private:
  cudaxx::detail::ContextState& context_;
  std::mutex mutex_;
  std::vector<cublasHandle_t> idle_;
};

}  // namespace cudaxx::cublas::detail
