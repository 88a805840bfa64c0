// Compiles a kernel template while the program runs, with a polynomial's degree built in, and launches it.

#include <cudaxx/nvrtc.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <vector>

using cudaxx::Result;

/// Replaces each x by the Taylor polynomial of exp(x).
constexpr const char* source = R"(
template <class T, int degree>
__global__ void taylor_exp(unsigned n, T* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  T sum = 1;
  for (int k = degree; k > 0; --k) sum = 1 + sum * x[i] / k;
  x[i] = sum;
})";

Result<bool> run() {
  const auto device = CUDAXX_TRY(cudaxx::Device::get_device(0));
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(device));

  const std::string instance = "taylor_exp<double, 16>";
  const auto image = CUDAXX_TRY(cudaxx::nvrtc::compile(device, source, {.instantiations = {instance}}));
  const auto code = CUDAXX_TRY(cudaxx::Module::load(stream.context(), image));
  const auto kernel = CUDAXX_TRY(code.kernel<unsigned, double*>(CUDAXX_TRY(image.symbol(instance))));

  constexpr unsigned n = 1000;
  std::vector<double> inputs(n);
  for (unsigned i = 0; i < n; ++i) inputs[i] = double(i) / n;
  auto x = CUDAXX_TRY(cudaxx::to_device(stream, inputs));
  CUDAXX_TRY(cudaxx::launch(stream, kernel, cudaxx::LaunchConfig::covering(n), n, x));

  const std::vector<double> outputs = CUDAXX_TRY(x.to_vector());
  const auto is_close = [](double input, double output) { return std::abs(output - std::exp(input)) < 1e-13; };
  const bool right = std::ranges::equal(inputs, outputs, is_close);
  std::cout << instance << ", compiled to " << image.bytes().size() << " bytes, "
            << (right ? "matches" : "differs from") << " std::exp\n";
  return right;
}

int main() {
  const Result<bool> right = run();
  if (!right) std::cerr << right.error() << '\n';
  return right.value_or(false) ? 0 : 1;
}
