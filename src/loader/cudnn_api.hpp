#pragma once

// Every cuDNN entry point that cudaxx calls, by its exact exported name.

#include "loader/entry.hpp"

#include <cudnn.h>

namespace cudaxx::api {

CUDAXX_ENTRY(cudnn, cudnnCreate);
CUDAXX_ENTRY(cudnn, cudnnDestroy);
CUDAXX_ENTRY(cudnn, cudnnGetStream);
CUDAXX_ENTRY(cudnn, cudnnSetStream);
CUDAXX_ENTRY(cudnn, cudnnCreateTensorDescriptor);
CUDAXX_ENTRY(cudnn, cudnnDestroyTensorDescriptor);
CUDAXX_ENTRY(cudnn, cudnnSetTensor4dDescriptor);
CUDAXX_ENTRY(cudnn, cudnnSoftmaxForward);
CUDAXX_ENTRY(cudnn, cudnnSoftmaxBackward);

}  // namespace cudaxx::api
