#pragma once

#include <cudaxx/module.hpp>
#include <cudaxx/testing/emulator.hpp>

#include "support/scale_ptx.hpp"

/// The kernel of `scale_ptx`, with a stand-in on the emulator.
inline cudaxx::Result<cudaxx::Kernel> load_scale_kernel(const cudaxx::DeviceContext& context) {
  namespace emulator = cudaxx::testing::emulator;
  if (emulator::active()) {
    CUDAXX_TRY(
        emulator::register_kernel("scale", [](const emulator::Launch&, unsigned n, float factor, std::span<float> x) {
          for (float& value : x.first(n)) value *= factor;
        }));
  }
  return CUDAXX_TRY(cudaxx::Module::load(context, scale_ptx)).kernel("scale");
}
