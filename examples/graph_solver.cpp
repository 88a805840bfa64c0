// Solves a positive definite system by replaying the graph in graph_solver.hpp: plain C++, with no nvcc.

#include "graph_solver.hpp"
#include "positive_definite.hpp"

#include <iostream>

namespace cublas = cudaxx::cublas;

cudaxx::Result<bool> run() {
  constexpr int n = 1024;
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(cudaxx::Device()));
  auto blas = CUDAXX_TRY(cublas::Context::create(stream));
  const auto a_memory = CUDAXX_TRY(cudaxx::to_device(stream, example::positive_definite(n, 0.8F)));
  const auto a = CUDAXX_TRY(cublas::as_matrix(a_memory, n, n));
  const std::vector<float> ones(n, 1);
  auto b = CUDAXX_TRY(cudaxx::to_device(stream, ones));
  auto r = CUDAXX_TRY(cudaxx::to_device(stream, ones));
  auto p = CUDAXX_TRY(cudaxx::to_device(stream, ones));
  auto x = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::zeros(stream, n));
  auto rr = CUDAXX_TRY(cudaxx::DeviceScalar<float>::create(stream, n));

  // The host looks at the residual only once in eight steps.
  const auto step = CUDAXX_TRY(example::record_step(blas, a, x, r, p, rr));
  int steps = 0;
  for (; steps < n && (steps % 8 != 0 || CUDAXX_TRY(rr.read()) > 1e-12F * n); ++steps) CUDAXX_TRY(step.launch(stream));

  CUDAXX_TRY(cublas::gemv(blas, -1, a, x, 1, b));
  const float residual = CUDAXX_TRY(cublas::nrm2(blas, b)) / std::sqrt(float{n});
  std::cout << steps << " launches of a graph of " << step.size() << " operations; true residual " << residual << '\n';
  return residual < 1e-4F;
}

int main() {
  const cudaxx::Result<bool> converged = run();
  if (!converged) std::cerr << converged.error() << '\n';
  return converged.value_or(false) ? 0 : 1;
}
