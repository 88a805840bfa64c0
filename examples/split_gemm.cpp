// Splits C = A B over all devices: each gets A and a band of B's columns.

#include <cudaxx/framework.hpp>

#include <algorithm>
#include <iostream>
#include <random>
#include <span>
#include <vector>

namespace cublas = cudaxx::cublas;
using cudaxx::Result;

constexpr std::size_t m = 200;
constexpr std::size_t n = 301;
constexpr std::size_t k = 100;

/// Small whole numbers, so that the product is exact in any order.
std::vector<float> random_values(std::size_t count) {
  std::mt19937 engine(count);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return static_cast<float>(std::uniform_int_distribution(-8, 8)(engine)); });
  return values;
}

/// Enqueues one band of the product. The inputs' buffers are freed in order on the stream, after the gemm.
Result<cudaxx::DeviceBuffer<float>> start_band(cudaxx::DeviceResources& gpu, std::span<const float> a,
                                               std::span<const float> b) {
  const auto columns = std::ssize(b) / std::int64_t{k};
  const auto a_memory = CUDAXX_TRY(cudaxx::to_device(gpu.stream(), a));
  const auto b_memory = CUDAXX_TRY(cudaxx::to_device(gpu.stream(), b));
  auto c_memory = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::allocate(gpu.stream(), m * b.size() / k));
  CUDAXX_TRY(cublas::gemm(CUDAXX_TRY(gpu.cublas()), 1, CUDAXX_TRY(cublas::as_matrix(a_memory, m, k)),
                          CUDAXX_TRY(cublas::as_matrix(b_memory, k, columns)), 0,
                          CUDAXX_TRY(cublas::as_matrix(c_memory, m, columns))));
  return c_memory;
}

Result<bool> run() {
  const auto framework = CUDAXX_TRY(cudaxx::Framework::create());
  std::cout << framework << '\n';
  auto gpus = CUDAXX_TRY(framework.open(framework.devices()));
  const std::vector<float> a = random_values(m * k);
  const std::vector<float> b = random_values(k * n);

  // Every device is set going before any is waited for.
  std::vector<cudaxx::DeviceBuffer<float>> bands;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const std::size_t first = n * i / gpus.size();
    const std::size_t end = n * (i + 1) / gpus.size();
    bands.push_back(CUDAXX_TRY(start_band(gpus[i], a, std::span(b).subspan(first * k, (end - first) * k))));
    std::cout << gpus[i].device() << " has " << end - first << " columns from " << first << '\n';
  }
  std::vector<float> c;
  for (const auto& band : bands) {
    const std::vector<float> part = CUDAXX_TRY(band.to_vector());
    c.insert(c.end(), part.begin(), part.end());
  }

  std::vector<float> expected(m * n);
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t p = 0; p < k; ++p) {
      for (std::size_t i = 0; i < m; ++i) expected[i + j * m] += a[i + p * m] * b[p + j * k];
    }
  }
  std::cout << "the product " << (c == expected ? "matches" : "differs from") << " the host's\n";
  return c == expected;
}

int main() {
  const Result<bool> right = run();
  if (!right) std::cerr << right.error() << '\n';
  return right.value_or(false) ? 0 : 1;
}
