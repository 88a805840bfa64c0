// Conjugate gradients on a dense matrix: a graph of level-1 calls, beside the same graph on cuBLAS's kernels, and
// beside the plain loop of raw cuBLAS calls in host pointer mode, which waits twice a step.

#include "../examples/positive_definite.hpp"
#include "dense_step.hpp"
#include "harness.hpp"

#include <cublas_v2.h>

namespace {

namespace cublas = cudaxx::cublas;
using Buffer = cudaxx::DeviceBuffer<float>;

/// Each call starts afresh and takes this many steps, which is too few to converge.
constexpr int steps = 100;

void compare(const bench::Run& run, int n) {
  const cudaxx::Stream& stream = run.stream();
  const auto size = static_cast<std::size_t>(n);
  auto blas = cublas::Context::create(stream).value();
  const auto a = cudaxx::to_device(stream, example::positive_definite(size, 0.95F)).value();
  auto b = Buffer::allocate(stream, size).value();
  bench::randomize(stream, b.span());
  const float bb = cublas::dot(blas, b, b).value();
  auto x = Buffer::allocate(stream, size).value();
  auto r = Buffer::allocate(stream, size).value();
  auto p = Buffer::allocate(stream, size).value();
  auto ap = Buffer::allocate(stream, size).value();
  auto device_rr = cudaxx::DeviceScalar<float>::create(stream).value();
  const auto restart = [&] {
    x.fill(0).value();
    r.copy_from(b).value();
    p.copy_from(b).value();
    device_rr.write(bb).value();
  };

  const auto replaying = [&](cublas::Context& context) {
    const auto matrix = cublas::as_matrix(a, n, n).value();
    return
        [&, step = std::make_shared<cudaxx::Graph>(bench::record_step(context, matrix, x, r, p, device_rr).value())] {
          restart();
          for (int i = 0; i < steps; ++i) step->launch(stream).value();
        };
  };
  auto vendor = cublas::Context::create(stream).value();
  vendor.set_engine(cublas::Engine::vendor).value();
  const bench::Contender ours{"cudaxx", replaying(blas)};
  const bench::Contender vendor_graph{"vendor graph", replaying(vendor)};

  cublasHandle_t handle = blas.native_handle();
  const auto gemv = RAW(cublas, cublasSgemv_v2);
  const auto dot = RAW(cublas, cublasSdot_v2);
  const auto axpy = RAW(cublas, cublasSaxpy_v2);
  const auto scal = RAW(cublas, cublasSscal_v2);
  const auto check = [](cublasStatus_t status) { bench::require(status == CUBLAS_STATUS_SUCCESS, "cuBLAS failed"); };
  const auto plain = [&] {
    restart();
    const float one = 1;
    const float zero = 0;
    float rr = bb;
    for (int i = 0; i < steps; ++i) {
      float product = 0;
      check(gemv(handle, CUBLAS_OP_N, n, n, &one, a.data(), n, p.data(), 1, &zero, ap.data(), 1));
      check(dot(handle, n, p.data(), 1, ap.data(), 1, &product));
      float factor = rr / product;
      check(axpy(handle, n, &factor, p.data(), 1, x.data(), 1));
      factor = -factor;
      check(axpy(handle, n, &factor, ap.data(), 1, r.data(), 1));
      check(dot(handle, n, r.data(), 1, r.data(), 1, &product));
      factor = product / std::exchange(rr, product);
      check(scal(handle, n, &factor, p.data(), 1));
      check(axpy(handle, n, &one, r.data(), 1, p.data(), 1));
    }
  };

  plain();
  const float plain_norm = cublas::nrm2(blas, x).value();
  for (const bench::Contender& graph : {ours, vendor_graph}) {
    graph.run();
    bench::require(std::abs(cublas::nrm2(blas, x).value() / plain_norm - 1) < 1e-2F, "the solvers disagree");
  }

  auto timings = bench::take_turns(stream, {ours, vendor_graph, {"waiting loop", plain}});
  for (bench::Timing& timing : timings) {
    for (double& seconds : timing.turns) seconds /= steps;
  }
  run.report({"solver", "one step, float, n = " + std::to_string(n), timings});
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("solver")) return 0;
  compare(run, 1024);
  compare(run, 4096);
}
