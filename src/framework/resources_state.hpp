#pragma once

#include <cudaxx/framework.hpp>

#include <optional>

namespace cudaxx::detail {

/// What a `DeviceResources` holds. Each library context is made from the stream, so the device context is up by then.
struct ResourcesState {
  explicit ResourcesState(Stream own) noexcept : stream(std::move(own)) {}

  const Stream stream;
  std::vector<Module> modules;
  std::optional<cublas::Context> blas;
  std::optional<cudnn::Context> dnn;
};

}  // namespace cudaxx::detail
