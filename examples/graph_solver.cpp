// Solves a sparse system by preconditioned conjugate gradients, in one launch of a graph. The product is a kernel of
// its own, the vector work is formulas, and the device decides when to stop.

#include <cudaxx/cublas.hpp>
#include <cudaxx/formula.hpp>
#include <cudaxx/nvrtc.hpp>

#include <cmath>
#include <iostream>
#include <vector>

namespace cublas = cudaxx::cublas;
using namespace cudaxx::formula;
using cudaxx::Result;
using Scalar = cudaxx::DeviceScalar<double>;
using Vector = cudaxx::DeviceBuffer<double>;

constexpr const char* product_source = R"(
extern "C" __global__ void multiply(int rows, const int* starts, const int* columns, const double* values,
                                    const double* x, double* y) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
})";

/// A matrix in compressed rows, and `b = a * solution`.
struct System {
  std::vector<int> starts{0}, columns;
  std::vector<double> values, diagonal, solution, b;
};

/// Heat flow through a square of cells whose conductivities differ a thousandfold.
System heat_flow(int side) {
  const auto conductivity = [](int cell) { return std::pow(10, cell * 7 % 13 / 4.0); };
  const auto temperature = [](int cell) { return std::sin(cell * 0.1); };
  System system;
  for (int cell = 0; cell < side * side; ++cell) {
    double own = conductivity(cell);
    double b = 0;
    const auto add = [&](int column, double value) {
      system.columns.push_back(column);
      system.values.push_back(value);
      b += value * temperature(column);
    };
    for (const int other : {cell - side, cell - 1, cell + 1, cell + side}) {
      const bool is_beside = other / side == cell / side || other % side == cell % side;
      if (other < 0 || other >= side * side || !is_beside) continue;
      const double link = std::sqrt(conductivity(cell) * conductivity(other));
      add(other, -link);
      own += link;
    }
    add(cell, own);
    system.starts.push_back(static_cast<int>(system.columns.size()));
    system.diagonal.push_back(own);
    system.solution.push_back(temperature(cell));
    system.b.push_back(b);
  }
  return system;
}

/// Records all of the solution of `a x = b`, where `multiply(p, q)` enqueues `q = a p` and `d` is the diagonal.
template <class Multiply>
Result<void> record_solve(cublas::Context& blas, Multiply multiply, const Vector& d, const Vector& b, Vector& x,
                          cudaxx::DeviceScalar<int>& steps) {
  // The graph keeps what is dropped during its capture.
  const cudaxx::Stream stream = blas.stream();
  auto r = CUDAXX_TRY(Vector::allocate(stream, b.size()));
  auto p = CUDAXX_TRY(Vector::allocate(stream, b.size()));
  auto q = CUDAXX_TRY(Vector::allocate(stream, b.size()));
  auto bb = CUDAXX_TRY(Scalar::create(stream));
  auto rr = CUDAXX_TRY(Scalar::create(stream));
  auto rz = CUDAXX_TRY(Scalar::create(stream));
  auto pq = CUDAXX_TRY(Scalar::create(stream));
  auto next = CUDAXX_TRY(Scalar::create(stream));
  auto go = CUDAXX_TRY(cudaxx::DeviceScalar<int>::create(stream));

  CUDAXX_TRY(evaluate(blas, "x = 0; r = b; p = b / d; rz += b * p; bb += b * b;", out("x", x), out("r", r), out("p", p),
                      in("b", b), in("d", d), sum("rz", rz), sum("bb", bb)));
  CUDAXX_TRY(evaluate(blas, "steps = 0; go = bb > 0;", out("steps", steps), out("go", go), in("bb", bb)));
  // Once the solution is exact, pq is 0, and a step changes nothing.
  const auto step = [&](const Scalar& before, Scalar& after) -> Result<void> {
    CUDAXX_TRY(multiply(p, q));
    CUDAXX_TRY(evaluate(blas, "pq += p * q;", in("p", p), in("q", q), sum("pq", pq)));
    CUDAXX_TRY(evaluate(blas, "if (pq > 0) r -= rz / pq * q; rr += r * r; next += r * r / d;", inout("r", r),
                        in("q", q), in("d", d), in("rz", before), in("pq", pq), sum("rr", rr), sum("next", after)));
    return evaluate(blas, "if (pq > 0) { x += rz / pq * p; p = r / d + next / rz * p; }", inout("x", x), inout("p", p),
                    in("r", r), in("d", d), in("rz", before), in("pq", pq), in("next", after));
  };
  // A round is two steps, in which rz and next change places. That halves the cost of the test.
  return cudaxx::repeat_while(stream, go, 500, [&]() -> Result<void> {
    CUDAXX_TRY(step(rz, next));
    CUDAXX_TRY(step(next, rz));
    return evaluate(blas, "steps += 2; go = rr > 1e-24 * bb;", inout("steps", steps), out("go", go), in("rr", rr),
                    in("bb", bb));
  });
}

Result<bool> run() {
  constexpr int side = 48;
  constexpr int n = side * side;
  const System system = heat_flow(side);
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(cudaxx::Device()));
  auto blas = CUDAXX_TRY(cublas::Context::create(stream));
  const auto starts = CUDAXX_TRY(cudaxx::to_device(stream, system.starts));
  const auto columns = CUDAXX_TRY(cudaxx::to_device(stream, system.columns));
  const auto values = CUDAXX_TRY(cudaxx::to_device(stream, system.values));
  const auto d = CUDAXX_TRY(cudaxx::to_device(stream, system.diagonal));
  const auto b = CUDAXX_TRY(cudaxx::to_device(stream, system.b));
  auto x = CUDAXX_TRY(Vector::allocate(stream, n));
  auto steps = CUDAXX_TRY(cudaxx::DeviceScalar<int>::create(stream));

  const auto image = CUDAXX_TRY(cudaxx::nvrtc::compile(stream.device(), product_source));
  const auto code = CUDAXX_TRY(cudaxx::Module::load(stream.context(), image));
  const auto kernel =
      CUDAXX_TRY(code.kernel<int, const int*, const int*, const double*, const double*, double*>("multiply"));
  const auto multiply = [&](const Vector& p, Vector& q) {
    return cudaxx::launch(stream, kernel, cudaxx::LaunchConfig::covering(n), n, starts, columns, values, p, q);
  };
  const auto solve =
      CUDAXX_TRY(cudaxx::Graph::capture(stream, [&] { return record_solve(blas, multiply, d, b, x, steps); }));
  CUDAXX_TRY(solve.launch(stream));

  const std::vector<double> found = CUDAXX_TRY(x.to_vector());
  double squares = 0;
  for (std::size_t i = 0; i < found.size(); ++i) squares += std::pow(found[i] - system.solution[i], 2);
  const double error = std::sqrt(squares / n);
  std::cout << n << " unknowns in " << CUDAXX_TRY(steps.read()) << " steps of one launch; error " << error << '\n';
  return error < 1e-9;
}

int main() {
  const Result<bool> converged = run();
  if (!converged) std::cerr << converged.error() << '\n';
  return converged.value_or(false) ? 0 : 1;
}
