// Whole kernels are right on both backends, and draw no report on any seed.

#include "debug_gemms_image.hpp"
#include "examples/tensor_cores/launches.hpp"
#include "gemms_image.hpp"
#include "libraries_image.hpp"
#include "ptx/differential.hpp"

#include <catch2/generators/catch_generators_range.hpp>

namespace ptx_test {
namespace {

struct SeededHopper : Gpu {
  explicit SeededHopper(std::uint64_t seed) {
    require_hopper(*this);
    if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::set_schedule_seed(seed));
  }

  template <class Image>
  void check_gemm(decltype(launch_mma_gemm) launch, const Image& image, unsigned m, unsigned n, unsigned k) const {
    CAPTURE(m, n, k);
    const GemmProblem problem(m, n, k);
    const auto a = upload(problem.a);
    const auto b = upload(problem.b);
    auto c = upload(std::vector<float>(problem.c.size()));
    const auto rows_of = [](auto& memory, unsigned rows, unsigned columns) {
      return REQUIRE_OK(cublas::as_matrix(memory, rows, columns, cublas::Layout::row_major));
    };
    const auto code = REQUIRE_OK(cudaxx::Module::load(stream.context(), image));
    REQUIRE_OK(launch(stream, code, {rows_of(a, m, k), rows_of(b, n, k), rows_of(c, m, n)}));
    CHECK((REQUIRE_OK(c.to_vector()) == problem.c));
  }

  [[nodiscard]] std::vector<int> results_of(const char* kernel, const cudaxx::LaunchConfig& shape) const {
    std::vector<int> values(4096);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int>(i % 4);
    const auto in = upload(values);
    auto out = upload(std::vector<int>(values.size()));
    const auto code = REQUIRE_OK(cudaxx::Module::load(stream.context(), libraries_image()));
    REQUIRE_OK(cudaxx::launch(stream, REQUIRE_OK(code.kernel(kernel)), shape, in, out));
    return REQUIRE_OK(out.to_vector());
  }
};

}  // namespace

TEST_CASE("pipelined products by mma and by wgmma are right", "[tensor]") {
  const SeededHopper gpu(GENERATE(range(0U, 4U)));
  gpu.check_gemm(launch_mma_gemm, gemms_image(), 128, 64, 160);
  gpu.check_gemm(launch_wgmma_gemm, gemms_image(), 136, 36, 456);
}

TEST_CASE("they are right in fewer steps than stages, over several clusters, and compiled with -G", "[tensor]") {
  const SeededHopper gpu(0);
  gpu.check_gemm(launch_mma_gemm, gemms_image(), 64, 128, 32);
  gpu.check_gemm(launch_wgmma_gemm, gemms_image(), 300, 132, 8);
  gpu.check_gemm(launch_mma_gemm, debug_gemms_image(), 64, 64, 128);
  gpu.check_gemm(launch_wgmma_gemm, debug_gemms_image(), 130, 128, 256);
}

TEST_CASE("the toolkit's wmma, barriers and cluster groups work", "[tensor]") {
  const SeededHopper gpu(GENERATE(range(0U, 3U)));
  const auto squared = gpu.results_of("square_by_wmma", {.block = {32}});
  const auto doubled = gpu.results_of("double_through_a_barrier", {.grid = {2}, .block = {96}});
  const auto counted = gpu.results_of("count_in_a_cluster", {.grid = {4, 4}, .block = {64}});
  for (std::size_t i = 0; i < doubled.size(); i += 29) {
    CAPTURE(i);
    const auto value = static_cast<int>(i % 4);
    CHECK(squared[i] == (i < 256 ? 24 * value : 0));
    CHECK(doubled[i] == 2 * value);
  }
  CHECK(std::vector(counted.begin(), counted.begin() + 4) == std::vector{0, 1024, 2048, 3072});
}

}  // namespace ptx_test
