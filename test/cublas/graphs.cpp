// BLAS calls in graphs.

#include "bench/dense_step.hpp"
#include "cublas/engines.hpp"

#include <cudaxx/testing/emulator.hpp>

using cudaxx::Graph;

TEST_CASE("a graph reads device scalars at each launch, and refuses a returned number", "[cublas]") {
  EachEngine gpu;
  auto x = gpu.upload<float>({1, 2});
  auto alpha = gpu.scalar<float>(2);
  auto sum = gpu.scalar<float>();

  const auto graph = REQUIRE_OK(Graph::capture(gpu.stream, [&]() -> Result<void> {
    CUDAXX_TRY(cublas::scal(gpu.blas, alpha, x));
    CHECK_THAT(cublas::dot(gpu.blas, x, x), is_refused("dot: this call waits"));
    CHECK_THAT(cublas::iamax(gpu.blas, x), is_refused("iamax: this call waits"));
    return cublas::asum_into(gpu.blas, x, sum);
  }));
  CHECK_THAT(x, holds({1, 2}));

  REQUIRE_OK(graph.launch(gpu.stream));
  CHECK(sum.read().value() == 6);
  REQUIRE_OK(alpha.write(10));
  REQUIRE_OK(graph.launch(gpu.stream));
  CHECK(sum.read().value() == 60);
  gpu.check_served();
}

TEST_CASE("a graph outlives the context whose calls it recorded", "[cublas]") {
  EachEngine gpu;
  const auto x = gpu.upload(std::vector(100'000, 1.F));
  auto sum = gpu.scalar<float>();
  const auto graph = REQUIRE_OK(Graph::capture(gpu.stream, [&] { return cublas::dot_into(gpu.blas, x, x, sum); }));

  // If the workspace were freed, the new context would get its memory.
  gpu.blas = REQUIRE_OK(cublas::Context::create(gpu.stream));
  auto litter = gpu.upload(std::vector(1U << 20U, 7.F));
  REQUIRE_OK(graph.launch(gpu.stream));

  CHECK(sum.read().value() == 100'000);
  CHECK(cublas::asum(gpu.blas, litter).value() == 7 << 20);
}

TEST_CASE("graphs that cuBLAS serves are right beside each other and beside direct calls", "[cublas]") {
  Gpu gpu;
  REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::vendor));
  // cuBLAS keeps the partial results of both in its workspace.
  const std::int64_t terms = cudaxx::testing::emulator::active() ? 64 : 65'536;
  struct Job {
    Result<void> run(cublas::Context& blas, std::int64_t size) {
      const auto gapped = CUDAXX_TRY(cublas::as_vector(x, 32 * size, 2));
      CUDAXX_TRY(cublas::dot_into(blas, gapped, gapped, dot));
      const auto a = CUDAXX_TRY(cublas::as_matrix(x, 64, size));
      return cublas::gemm(blas, 1, a, a.transposed(), 0, cublas::as_matrix(product, 64, 64));
    }

    float value;
    cudaxx::DeviceBuffer<float> x;
    cudaxx::DeviceBuffer<float> product;
    cudaxx::DeviceScalar<float> dot;
    cudaxx::Stream stream;
    std::optional<Graph> graph{};
  };
  std::vector<Job> jobs;
  for (const float value : {1.F, 2.F, 4.F}) {
    Job& job = jobs.emplace_back(Job{value, gpu.upload(std::vector(static_cast<std::size_t>(64 * terms), value)),
                                     gpu.upload(std::vector(4096, 0.F)),
                                     REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream)), gpu.stream});
    if (value == 4) break;
    job.stream = REQUIRE_OK(cudaxx::Stream::create(gpu.device));
    job.graph = REQUIRE_OK(Graph::capture(gpu.stream, [&] { return job.run(gpu.blas, terms); }));
  }
  REQUIRE_OK(gpu.stream.synchronize());

  for (int round = 0; round < 40; ++round) {
    for (Job& job : jobs) REQUIRE_OK(job.graph ? job.graph->launch(job.stream) : job.run(gpu.blas, terms));
    for (const Job& job : jobs) {
      const float sum = job.value * job.value * static_cast<float>(terms);
      REQUIRE_THAT(job.product, holds(job.stream, std::vector(4096, sum)));
      REQUIRE(job.dot.read().value() == 32 * sum);
    }
  }
}

TEST_CASE("graphs of one context run at the same time, each with its own scratch memory", "[cublas][racecheck]") {
  Gpu gpu;
  if (!own_kernels_must_run()) SKIP("needs cudaxx's own kernels");
  REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::tuned));
  struct Job {
    cudaxx::Stream stream;
    cudaxx::DeviceBuffer<float> x;
    cudaxx::DeviceBuffer<float> sums;
    std::optional<Graph> graph{};
  };
  constexpr std::size_t rounds = 50;
  std::vector<Job> jobs;
  for (const std::size_t size : {300'000U, 500'000U}) {
    Job& job = jobs.emplace_back(Job{REQUIRE_OK(cudaxx::Stream::create(gpu.device)), gpu.upload(std::vector(size, 1.F)),
                                     gpu.upload(std::vector(rounds, 0.F))});
    job.graph = REQUIRE_OK(Graph::capture(gpu.stream, [&]() -> Result<void> {
      for (std::size_t i = 0; i < rounds; ++i) CUDAXX_TRY(cublas::asum_into(gpu.blas, job.x, job.sums.at(i).value()));
      return {};
    }));
  }

  for (int launch = 0; launch < 5; ++launch) {
    for (const Job& job : jobs) REQUIRE_OK(job.graph->launch(job.stream));
    CHECK(cublas::asum(gpu.blas, jobs[0].x).value() == 300'000);
    for (const Job& job : jobs) CHECK_THAT(job.sums, holds(job.stream, std::vector(rounds, job.x.size())));
  }
}

TEST_CASE("a step of the benchmark's solver changes nothing once it has converged", "[cublas]") {
  EachEngine gpu;
  const auto identity = gpu.upload<float>({1, 0, 0, 1});
  auto x = gpu.upload<float>({0, 0});
  auto r = gpu.upload<float>({1, 2});
  auto p = gpu.upload<float>({1, 2});
  auto rr = gpu.scalar<float>(5);
  const auto step = REQUIRE_OK(bench::record_step(gpu.blas, cublas::as_matrix(identity, 2, 2).value(), x, r, p, rr));

  for (int launch = 0; launch < 3; ++launch) {
    REQUIRE_OK(step.launch(gpu.stream));
    CHECK_THAT(x, holds({1, 2}));
    CHECK(rr.read().value() == 0);
  }
}
