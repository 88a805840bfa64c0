#pragma once

#include <cudaxx/module.hpp>

#include "support/scale_ptx.hpp"

/// The kernel of `scale_ptx`.
inline cudaxx::Result<cudaxx::Kernel> load_scale_kernel(const cudaxx::DeviceContext& context) {
  return CUDAXX_TRY(cudaxx::Module::load(context, scale_ptx)).kernel("scale");
}
