// BLAS calls in graphs.

#include "bench/dense_step.hpp"
#include "cublas/engines.hpp"

#include <sstream>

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

TEST_CASE("a capture of one stream fails if the context's work went to another", "[cublas]") {
  Gpu gpu;
  const auto other = REQUIRE_OK(cudaxx::Stream::create(gpu.device));
  auto x = gpu.upload<float>({1, 2});
  std::ostringstream named;
  named << "work went to " << gpu.stream;

  CHECK_THAT(Graph::capture(other, [&] { return cublas::scal(gpu.blas, 2, x); }),
             fails_with(Errc::capture_failed, named.str()));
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
