#include "cublas/handle_pool.hpp"

#include "driver/call.hpp"

namespace cudaxx::cublas::detail {

HandlePool::~HandlePool() {
  for (cublasHandle_t handle : idle_) {
    cudaxx::detail::release_beside_captures("a cuBLAS handle", context_, [&] { return api::cublasDestroy_v2(handle); });
  }
}

Result<void> HandlePool::take(cublasHandle_t& handle) {
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    handle = idle_.back();
    idle_.pop_back();
    return {};
  }
  return cudaxx::detail::beside_captures([&] { return api::cublasCreate_v2(&handle); });
}

void HandlePool::give_back(cublasHandle_t handle) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(handle);
}

}  // namespace cudaxx::cublas::detail
