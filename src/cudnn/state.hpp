#pragma once

#include <cudaxx/cudnn.hpp>

#include "driver/device/handle_pool.hpp"
#include "loader/cudnn_api.hpp"

namespace cudaxx::cudnn::detail {

using HandlePool = cudaxx::detail::HandlePool<cudnnHandle_t, api::cudnnCreate, api::cudnnDestroy>;

/// What a `Context` holds.
struct State {
  explicit State(Stream bound);
  ~State();

  const Stream stream;
  const cudaxx::detail::StreamState& queue;
  const std::shared_ptr<HandlePool> pool;
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t tensor = nullptr;  ///< Set anew by each call.
};

}  // namespace cudaxx::cudnn::detail
