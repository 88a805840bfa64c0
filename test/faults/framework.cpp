#include <cudaxx/framework.hpp>

#include "faults/sweep.hpp"
#include "support/scale_ptx.hpp"

SWEEP_BESIDE_CONTEXT("Framework::create") { return cudaxx::Framework::create(); }
SWEEP("opening several devices") {
  const std::array devices{s.device, Scene::unopened_device()};
  return CUDAXX_TRY(cudaxx::Framework::create()).open(devices);
}
SWEEP("an opened device's cuBLAS context") {
  const cudaxx::Device device = Scene::unopened_device();
  auto gpu = CUDAXX_TRY(CUDAXX_TRY(cudaxx::Framework::create()).open(device));
  return gpu.cublas();
}
SWEEP("an opened device's modules") {
  auto gpu = CUDAXX_TRY(CUDAXX_TRY(cudaxx::Framework::create()).open(s.device));
  CUDAXX_TRY(gpu.load_module(scale_ptx));
  return gpu.kernel("scale");
}
