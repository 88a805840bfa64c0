// Lists the devices, then solves A X = B by conjugate gradients, for a dense positive definite A and several
// right-hand sides at once.

#include <cudaxx/cublas.hpp>

#include "positive_definite.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

namespace cublas = cudaxx::cublas;
using cudaxx::Result;
using Buffer = cudaxx::DeviceBuffer<double>;
using Matrix = cublas::MatrixView<double>;

constexpr std::int64_t right_hand_sides = 4;
constexpr double tolerance = 1e-10;

Result<void> list_devices() {
  for (const cudaxx::Device device : CUDAXX_TRY(cudaxx::Device::devices())) {
    std::cout << device << ": " << CUDAXX_TRY(device.name()) << ", compute capability "
              << CUDAXX_TRY(device.compute_capability()) << ", " << CUDAXX_TRY(device.compute_units())
              << " compute units, " << (CUDAXX_TRY(device.total_memory()) >> 20U) << " MiB\n";
  }
  return {};
}

std::vector<double> random_values(std::size_t count) {
  std::mt19937 engine(1);
  std::vector<double> values(count);
  std::ranges::generate(values, [&] { return std::normal_distribution()(engine); });
  return values;
}

/// Adds the solution to `x`, which starts at zero, and gives the number of steps. One gemm a step serves all columns.
Result<int> solve(cublas::Context& blas, Matrix a, Matrix b, Matrix x) {
  const std::int64_t n = a.rows();
  auto work = CUDAXX_TRY(Buffer::allocate(blas.stream(), static_cast<std::size_t>(n * 3 * b.cols())));
  const auto all = CUDAXX_TRY(cublas::as_matrix(work, n, 3 * b.cols()));
  const auto residuals = CUDAXX_TRY(all.block(0, 0, n, b.cols()));
  const auto directions = CUDAXX_TRY(all.block(0, b.cols(), n, b.cols()));
  const auto products = CUDAXX_TRY(all.block(0, 2 * b.cols(), n, b.cols()));

  struct Unsolved {
    std::int64_t column;
    double residual;
    double goal;
  };
  std::vector<Unsolved> unsolved;
  for (std::int64_t j = 0; j < b.cols(); ++j) {
    const auto column = CUDAXX_TRY(b.column(j));
    CUDAXX_TRY(cublas::copy(blas, column, CUDAXX_TRY(residuals.column(j))));
    CUDAXX_TRY(cublas::copy(blas, column, CUDAXX_TRY(directions.column(j))));
    const double norm = CUDAXX_TRY(cublas::nrm2(blas, column));
    unsolved.push_back({j, norm, tolerance * norm});
  }

  int steps = 0;
  for (; !unsolved.empty() && steps < n; ++steps) {
    CUDAXX_TRY(cublas::gemm(blas, 1, a, directions, 0, products));
    for (auto& [j, residual, goal] : unsolved) {
      const auto r = CUDAXX_TRY(residuals.column(j));
      const auto p = CUDAXX_TRY(directions.column(j));
      const auto ap = CUDAXX_TRY(products.column(j));
      const double alpha = residual * residual / CUDAXX_TRY(cublas::dot(blas, p, ap));
      CUDAXX_TRY(cublas::axpy(blas, alpha, p, CUDAXX_TRY(x.column(j))));
      CUDAXX_TRY(cublas::axpy(blas, -alpha, ap, r));
      const double previous = std::exchange(residual, CUDAXX_TRY(cublas::nrm2(blas, r)));
      CUDAXX_TRY(cublas::scal(blas, std::pow(residual / previous, 2), p));
      CUDAXX_TRY(cublas::axpy(blas, 1, r, p));
    }
    std::erase_if(unsolved, [](const Unsolved& system) { return system.residual <= system.goal; });
  }
  return steps;
}

Result<bool> run() {
  CUDAXX_TRY(list_devices());
  const std::int64_t n = CUDAXX_TRY(cudaxx::backend()) == cudaxx::Backend::emulator ? 512 : 8192;
  const auto size = static_cast<std::size_t>(n);

  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(CUDAXX_TRY(cudaxx::Device::get_device(0))));
  auto blas = CUDAXX_TRY(cublas::Context::create(stream));
  auto a_memory = CUDAXX_TRY(cudaxx::to_device(stream, example::positive_definite(size, 0.9)));
  auto b_memory = CUDAXX_TRY(cudaxx::to_device(stream, random_values(size * right_hand_sides)));
  auto x_memory = CUDAXX_TRY(Buffer::zeros(stream, b_memory.size()));
  const auto a = CUDAXX_TRY(cublas::as_matrix(a_memory, n, n));
  const auto b = CUDAXX_TRY(cublas::as_matrix(b_memory, n, right_hand_sides));
  const auto x = CUDAXX_TRY(cublas::as_matrix(x_memory, n, right_hand_sides));

  const auto start = std::chrono::steady_clock::now();
  const int steps = CUDAXX_TRY(solve(blas, a, b, x));
  CUDAXX_TRY(stream.synchronize());
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

  // The recurrence's residual drifts, so measure the true one. Then leave the solution in B, as LAPACK's solvers do.
  const double b_size = CUDAXX_TRY(cublas::asum(blas, b_memory));
  CUDAXX_TRY(cublas::gemm(blas, -1, a, x, 1, b));
  CUDAXX_TRY(cublas::swap(blas, b_memory, x_memory));
  const double residual = CUDAXX_TRY(cublas::asum(blas, x_memory)) / b_size;

  std::cout << "conjugate gradients, n = " << n << ", " << right_hand_sides << " right-hand sides: " << steps
            << " steps in " << elapsed.count() << " ms\n"
            << "true residual |B - A X| / |B| = " << residual << '\n'
            << "calls by engine: " << blas.engine_counts() << '\n';
  return residual < 10 * tolerance;
}

int main() {
  const Result<bool> converged = run();
  if (!converged) std::cerr << converged.error() << '\n';
  return converged.value_or(false) ? 0 : 1;
}
