// Formulas: their bandwidth beside a copy's, their cost beside a launch's, and the vector part of conjugate gradients.

#include "harness.hpp"

#include <cuda_bf16.h>
#include <cudaxx/cublas.hpp>
#include <cudaxx/formula.hpp>
#include <cudaxx/nvrtc.hpp>

namespace {

namespace cublas = cudaxx::cublas;
using namespace cudaxx::formula;
using cudaxx::Result;
using Scalar = cudaxx::DeviceScalar<float>;

template <class T>
cudaxx::DeviceBuffer<T> random_buffer(const cudaxx::Stream& stream, std::size_t size) {
  auto buffer = cudaxx::DeviceBuffer<T>::allocate(stream, size).value();
  bench::randomize(stream, buffer.span());
  return buffer;
}

template <class T>
void compare_with_copy(const bench::Run& run, const std::string& type) {
  constexpr std::size_t bytes = std::size_t{1} << 30U;
  constexpr std::size_t n = bytes / sizeof(T);
  auto blas = cublas::Context::create(run.stream()).value();
  auto memory = random_buffer<T>(run.stream(), 3 * n + 3);
  auto total = Scalar::create(run.stream()).value();
  for (const std::size_t skew : {0U, 1U}) {
    const auto x = memory.subspan(skew, n).value();
    const auto y = memory.subspan(n + 2 * skew, n).value();
    const auto z = memory.subspan(2 * n + 3 * skew, n).value();
    const auto report = [&](const std::string& text, std::size_t passes, const auto&... operands) {
      const bench::Contender ours{"cudaxx", [&] { evaluate(blas, text, operands...).value(); }};
      run.report({.group = "formula",
                  .name = std::string(text).append(" ").append(type).append(skew == 0 ? "" : " unaligned"),
                  .timings = bench::beside_a_copy(run.stream(), ours, passes * bytes),
                  .target = 0.95,
                  .size = n,
                  .bytes = passes * bytes});
    };
    report("z = x * y;", 3, in("x", x), in("y", y), out("z", z));
    const T product = x.at(n - 1).value().read(run.stream()).value() * y.at(n - 1).value().read(run.stream()).value();
    bench::require(z.at(n - 1).value().read(run.stream()).value() == product, "a formula is wrong");
    report("z = x + b * z;", 3, in("x", x), in("b", 0.5F), inout("z", z));
    report("s += x * x;", 1, in("x", x), sum("s", total));
    report("z = x - z; s += z * z;", 3, in("x", x), inout("z", z), sum("s", total));
  }
}

void compare_with_launch(const bench::Run& run) {
  constexpr int n = 256;
  const cudaxx::Stream& stream = run.stream();
  auto blas = cublas::Context::create(stream).value();
  const auto x = random_buffer<float>(stream, n);
  auto y = random_buffer<float>(stream, n);
  const auto image = cudaxx::nvrtc::compile(stream.device(), R"(
      extern "C" __global__ void scale(float a, const float* x, float* y) { y[threadIdx.x] = a * x[threadIdx.x]; })");
  const auto kernel = cudaxx::Module::load(stream.context(), image.value().bytes()).value().kernel("scale").value();
  const auto timings = bench::take_turns(
      stream,
      {{"cudaxx", [&] { evaluate(blas, "y = a * x;", in("a", 2.F), in("x", x), out("y", y)).value(); }},
       {"launch", [&] { cudaxx::launch(stream, kernel, {.block = {n}}, 2.F, x, y).value(); }}},
      {.turns = 201});
  const double launch = timings[1].median();
  run.report({"formula", "a repeated call, at most 1 us over a launch", timings, launch / (launch + 1e-6)});
}

/// All of a step but the product, whose result `q` stays as it is. Each contender starts afresh.
class VectorPart {
 public:
  VectorPart(const cudaxx::Stream& stream, std::size_t n)
      : blas_(cublas::Context::create(stream).value()),
        b_(random_buffer<float>(stream, n)),
        q_(random_buffer<float>(stream, n)),
        x_(random_buffer<float>(stream, n)),
        r_(random_buffer<float>(stream, n)),
        p_(random_buffer<float>(stream, n)) {
    blas_.set_engine(cublas::Engine::vendor).value();
    evaluate(blas_, "q = b * (2 + q);", in("b", b_), inout("q", q_)).value();
  }

  void restart() {
    evaluate(blas_, "x = 0; r = p = b; rr += b * b;", out("x", x_), out("r", r_), out("p", p_), in("b", b_),
             sum("rr", rr_))
        .value();
  }
  float length_of_x() { return cublas::nrm2(blas_, x_).value(); }

  /// A loop with a test after every step, or as in examples/graph_solver.cpp after every second. The condition holds
  /// whatever the numbers come to.
  cudaxx::Graph in_formulas(int steps, int steps_of_round) {
    const auto step = [&](const Scalar& before, Scalar& after) -> Result<void> {
      CUDAXX_TRY(evaluate(blas_, "pq += p * q;", in("p", p_), in("q", q_), sum("pq", pq_)));
      CUDAXX_TRY(evaluate(blas_, "if (pq != 0) r -= rr / pq * q; next += r * r;", inout("r", r_), in("q", q_),
                          in("rr", before), in("pq", pq_), sum("next", after)));
      return evaluate(blas_, "if (pq != 0) { x += rr / pq * p; p = r + next / rr * p; }", inout("x", x_),
                      inout("p", p_), in("r", r_), in("rr", before), in("pq", pq_), in("next", after));
    };
    const auto round = [&]() -> Result<void> {
      CUDAXX_TRY(step(rr_, next_));
      if (steps_of_round == 1)
        return evaluate(blas_, "rr = next; go = !(next < 0);", out("rr", rr_), out("go", go_), in("next", next_));
      CUDAXX_TRY(step(next_, rr_));
      return evaluate(blas_, "go = !(rr < 0);", out("go", go_), in("rr", rr_));
    };
    const auto record = [&] { return cudaxx::repeat_while(blas_.stream(), go_, steps / steps_of_round, round); };
    return cudaxx::Graph::capture(blas_.stream(), record).value();
  }

  /// One graph of all the steps, with no test between them.
  cudaxx::Graph in_cublas(int steps) {
    const auto record = [&]() -> Result<void> {
      cudaxx::DeviceRef<float> rr = rr_;
      cudaxx::DeviceRef<float> next = next_;
      for (int step = 0; step < steps; ++step, std::swap(rr, next)) {
        CUDAXX_TRY(cublas::dot_into(blas_, p_, q_, pq_));
        CUDAXX_TRY(
            evaluate(blas_, "a = rr / minus; minus = -a;", out("a", factor_), inout("minus", pq_), in("rr", rr)));
        CUDAXX_TRY(cublas::axpy(blas_, factor_, p_, x_));
        CUDAXX_TRY(cublas::axpy(blas_, pq_, q_, r_));
        CUDAXX_TRY(cublas::dot_into(blas_, r_, r_, next));
        CUDAXX_TRY(evaluate(blas_, "b = next / rr;", out("b", factor_), in("next", next), in("rr", rr)));
        CUDAXX_TRY(cublas::scal(blas_, factor_, p_));
        CUDAXX_TRY(cublas::axpy(blas_, 1, r_, p_));
      }
      return {};
    };
    return cudaxx::Graph::capture(blas_.stream(), record).value();
  }

 private:
  cublas::Context blas_;
  cudaxx::DeviceBuffer<float> b_, q_, x_, r_, p_;
  Scalar rr_ = Scalar::create(blas_.stream()).value();
  Scalar next_ = Scalar::create(blas_.stream()).value();
  Scalar pq_ = Scalar::create(blas_.stream()).value();
  Scalar factor_ = Scalar::create(blas_.stream()).value();
  cudaxx::DeviceScalar<int> go_ = cudaxx::DeviceScalar<int>::create(blas_.stream(), 1).value();
};

void compare_vector_parts(const bench::Run& run, unsigned power, double target) {
  constexpr int steps = 50;
  VectorPart part(run.stream(), std::size_t{1} << power);
  const auto length_after = [&](const cudaxx::Graph& graph) {
    part.restart();
    graph.launch(run.stream()).value();
    return part.length_of_x();
  };
  const auto running = [&](const cudaxx::Graph& graph) {
    return [&] {
      part.restart();
      graph.launch(run.stream()).value();
    };
  };
  const cudaxx::Graph theirs = part.in_cublas(steps);
  // With q fixed, a second step divides by rounding errors, so only the same kernels agree on it.
  bench::require(std::abs(length_after(part.in_formulas(1, 1)) / length_after(part.in_cublas(1)) - 1) < 1e-3F &&
                     length_after(part.in_formulas(2, 2)) == length_after(part.in_formulas(2, 1)),
                 "the solvers disagree");
  for (const int each : {2, 1}) {
    const cudaxx::Graph ours = part.in_formulas(steps, each);
    auto timings = bench::take_turns(run.stream(), {{"cudaxx", running(ours)}, {"cuBLAS graph", running(theirs)}});
    for (bench::Timing& timing : timings) {
      for (double& seconds : timing.turns) seconds /= steps;
    }
    const std::string name = each == 2 ? "the vector part of a step, float, n = 2^" + std::to_string(power)
                                       : "the same, with a test after every step";
    run.report({"formula", name, timings, each == 2 ? target : 0});
  }
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("formula")) return 0;
  compare_with_copy<float>(run, "float");
  compare_with_copy<double>(run, "double");
  compare_with_copy<__nv_bfloat16>(run, "bfloat16");
  compare_with_launch(run);
  compare_vector_parts(run, 12, 0);
  compare_vector_parts(run, 20, 1.7);
  compare_vector_parts(run, 26, 1.45);
}
