// How fast the emulator runs kernels, with all its checks on. It needs no GPU.

#include <cudaxx/cudaxx.hpp>
#include <cudaxx/testing/emulator.hpp>

#include "examples/tensor_cores/launches.hpp"
#include "tensor_gemms_image.hpp"
#include "workloads_image.hpp"

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace {

namespace emulator = cudaxx::testing::emulator;

struct Workload {
  const char* kernel;
  cudaxx::LaunchConfig shape;
  int n;
  int elements;
  float answer;  ///< In the first element of the result, when both inputs are all ones.
};

/// Prints a row as the other benchmarks do, from the best of three launches. `is_right` also readies the next one.
template <class Launch, class IsRight>
void measure(const cudaxx::Stream& stream, const char* kernel, int n, Launch launch, IsRight is_right) {
  double best = HUGE_VAL;
  std::uint64_t instructions = 0;
  for (int round = 0; round < 3; ++round) {
    stream.synchronize().value();
    const std::uint64_t before = emulator::thread_instruction_count();
    const auto start = std::chrono::steady_clock::now();
    launch().value();
    stream.synchronize().value();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    instructions = emulator::thread_instruction_count() - before;
    if (!is_right() || !emulator::take_kernel_faults().empty()) {
      std::fprintf(stderr, "%s is wrong\n", kernel);
      std::exit(EXIT_FAILURE);
    }
  }
  std::printf(R"({"group": "emulator", "name": "%s, n = %d", "note": "%.0f million thread-instructions a second", )"
              R"("size": %d, "bytes": 0, "target": 0, "speedup": 0, "seconds": {"cudaxx": %g}})"
              "\n",
              kernel, n, static_cast<double>(instructions) / best / 1e6, n, best);
}

void measure_workload(const cudaxx::Stream& stream, const cudaxx::Module& code, const Workload& work) {
  const auto ones = cudaxx::to_device(stream, std::vector(static_cast<std::size_t>(work.elements), 1.F)).value();
  auto result = cudaxx::DeviceBuffer<float>::zeros(stream, ones.size()).value();
  measure(
      stream, work.kernel, work.n,
      [&] { return cudaxx::launch(stream, code.kernel(work.kernel).value(), work.shape, ones, ones, result, work.n); },
      [&] { return result.at(0)->read(stream).value() == work.answer && result.fill(0); });
}

void measure_tensor_cores(const cudaxx::Stream& stream) {
  constexpr int n = 256;
  emulator::set_compute_capability({9, 0}).value();
  const auto code = cudaxx::Module::load(stream.context(), tensor_gemms_image()).value();
  const GemmProblem problem(n, n, n);
  const auto a = cudaxx::to_device(stream, problem.a).value();
  const auto b = cudaxx::to_device(stream, problem.b).value();
  auto c = cudaxx::DeviceBuffer<float>::zeros(stream, problem.c.size()).value();
  const auto square = [](auto& memory) {
    return cudaxx::cublas::as_matrix(memory, n, n, cudaxx::cublas::Layout::row_major).value();
  };
  const GemmOperands operands{square(a), square(b), square(c)};
  const auto is_right = [&] { return c.to_vector().value() == problem.c && c.fill(0); };
  measure(stream, "mma_gemm", n, [&] { return launch_mma_gemm(stream, code, operands); }, is_right);
  measure(stream, "wgmma_gemm", n, [&] { return launch_wgmma_gemm(stream, code, operands); }, is_right);
}

}  // namespace

int main() {
  setenv("CUDAXX_BACKEND", "emulator", 1);
  const auto stream = cudaxx::Stream::create(cudaxx::Device()).value();
  const auto code = cudaxx::Module::load(stream.context(), workloads_image()).value();
  constexpr int n = 1 << 22;
  constexpr cudaxx::LaunchConfig tiles{.grid = {16, 16}, .block = {16, 16}};
  constexpr cudaxx::LaunchConfig line{.grid = {n / 256}, .block = {256}};
  for (const Workload& work :
       {Workload{"tiled_product", tiles, 256, 256 * 256, 256}, Workload{"plain_product", tiles, 256, 256 * 256, 256},
        Workload{"add", line, n, n, 2}, Workload{"dot", line, n, n, n}}) {
    measure_workload(stream, code, work);
  }
  measure_tensor_cores(stream);
}
