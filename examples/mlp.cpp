// A row-major two-layer perceptron in bfloat16, one matmul a layer, checked against the host.

#include <cudaxx/cublas.hpp>

#include <cuda_bf16.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

namespace cublas = cudaxx::cublas;
using cudaxx::Result;
using Values = std::vector<__nv_bfloat16>;

constexpr std::size_t batch = 64;
constexpr std::size_t inputs = 784;
constexpr std::size_t hidden = 256;
constexpr std::size_t outputs = 10;

/// `weights` has a row for each input and a column for each output.
struct Layer {
  Values weights;
  Values bias;
  cublas::Activation activation;
};

Values random_values(std::size_t count, double spread) {
  std::mt19937 engine(count);
  Values values(count);
  std::ranges::generate(values, [&] { return std::normal_distribution(0., spread)(engine); });
  return values;
}

/// Enqueues `activation(x * weights + bias)`.
Result<cudaxx::DeviceBuffer<__nv_bfloat16>> forward(cublas::Context& blas, const cudaxx::DeviceBuffer<__nv_bfloat16>& x,
                                                    const Layer& layer) {
  const auto weights = CUDAXX_TRY(cudaxx::to_device(blas.stream(), layer.weights));
  const auto bias = CUDAXX_TRY(cudaxx::to_device(blas.stream(), layer.bias));
  auto y = CUDAXX_TRY(cudaxx::DeviceBuffer<__nv_bfloat16>::allocate(blas.stream(), batch * bias.size()));
  const std::int64_t width = std::ssize(bias);
  const std::int64_t depth = std::ssize(weights) / width;
  constexpr auto row_major = cublas::Layout::row_major;
  CUDAXX_TRY(cublas::matmul(blas, CUDAXX_TRY(cublas::as_matrix(x, batch, depth, row_major)),
                            CUDAXX_TRY(cublas::as_matrix(weights, depth, width, row_major)),
                            CUDAXX_TRY(cublas::as_matrix(y, batch, width, row_major)),
                            {.bias = cublas::per_column(bias), .activation = layer.activation}));
  return y;
}

Values forward_on_host(const Values& x, const Layer& layer) {
  const std::size_t width = layer.bias.size();
  const std::size_t depth = layer.weights.size() / width;
  Values y;
  for (std::size_t i = 0; i < batch; ++i) {
    for (std::size_t j = 0; j < width; ++j) {
      double sum = float(layer.bias[j]);
      for (std::size_t p = 0; p < depth; ++p) sum += float(x[i * depth + p]) * float(layer.weights[p * width + j]);
      y.emplace_back(layer.activation == cublas::Activation::relu ? std::max(sum, 0.) : sum);
    }
  }
  return y;
}

Result<bool> run() {
  const Values x = random_values(batch * inputs, 1);
  const Layer first{random_values(inputs * hidden, 0.05), random_values(hidden, 0.5), cublas::Activation::relu};
  const Layer second{random_values(hidden * outputs, 0.1), random_values(outputs, 0.5), cublas::Activation::none};

  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(CUDAXX_TRY(cudaxx::Device::get_device(0))));
  auto blas = CUDAXX_TRY(cublas::Context::create(stream));
  const auto features = CUDAXX_TRY(forward(blas, CUDAXX_TRY(cudaxx::to_device(stream, x)), first));
  const Values scores = CUDAXX_TRY(CUDAXX_TRY(forward(blas, features, second)).to_vector());

  const Values expected = forward_on_host(forward_on_host(x, first), second);
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error = std::hypot(error, float(scores[i]) - float(expected[i]));
    norm = std::hypot(norm, float(expected[i]));
  }
  std::cout << batch << " samples through " << inputs << " -> " << hidden << " -> " << outputs
            << ", relative error against the host: " << error / norm << '\n';
  return error / norm < 0x1p-8;  // one rounding to bfloat16
}

int main() {
  const Result<bool> right = run();
  if (!right) std::cerr << right.error() << '\n';
  return right.value_or(false) ? 0 : 1;
}
