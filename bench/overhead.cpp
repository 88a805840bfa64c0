// What the wrapper itself costs: a BLAS call, a launch and a pooled allocation, each beside the C call.

#include <cudaxx/cublas.hpp>

#include "harness.hpp"

#include <cublas_v2.h>
#include <cuda.h>

#include <limits>

namespace {

namespace cublas = cudaxx::cublas;
using Buffer = cudaxx::DeviceBuffer<float>;

constexpr bench::Effort many_turns{201, 5e-4};

/// Adds the difference in time, which is the figure of interest for a call that does next to nothing.
bench::Row with_difference(bench::Row row) {
  const double difference = row.timings[0].median() - row.timings[1].median();
  row.note = std::to_string(std::lround(difference * 1e9)) + " ns over";
  return row;
}

void blas_calls(const bench::Run& run) {
  const cudaxx::Stream& stream = run.stream();
  auto blas = cublas::Context::create(stream).value();
  blas.set_engine(cublas::Engine::vendor).value();
  cublasHandle_t handle = blas.native_handle();
  auto x = Buffer::zeros(stream, 1024).value();
  auto y = Buffer::zeros(stream, 1024).value();
  const auto saxpy = RAW(cublas, cublasSaxpy_v2);

  // With alpha 0 every check runs, and then cuBLAS launches nothing.
  for (const float alpha : {0.F, 2.F}) {
    const auto raw = [&] {
      bench::require(saxpy(handle, 1024, &alpha, x.data(), 1, y.data(), 1) == CUBLAS_STATUS_SUCCESS, "axpy failed");
    };
    const auto wrapped = [&] { cublas::axpy(blas, alpha, x, y).value(); };
    run.report(with_difference(
        {"overhead", alpha == 0 ? "axpy of 1024 by 0, vendor engine" : "axpy of 1024, vendor engine",
         bench::take_turns(stream, {{"cudaxx", wrapped}, {"cuBLAS", raw}}, many_turns), alpha == 0 ? 0 : 0.98}));
  }
}

void launches(const bench::Run& run) {
  constexpr std::string_view ptx = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry nothing(.param .s32 n, .param .f32 factor, .param .u64 x) { ret; }
)";
  const cudaxx::Stream& stream = run.stream();
  const auto kernel = cudaxx::Module::load(stream.context(), ptx).value().kernel("nothing").value();
  auto x = Buffer::zeros(stream, 1024).value();
  const auto launch_kernel = RAW(driver, cuLaunchKernel);
  CUfunction function = kernel.native_handle();
  CUstream queue = stream.native_handle();

  const auto raw = [&] {
    int n = 1024;
    float factor = 2;
    float* data = x.data();
    void* arguments[] = {&n, &factor, &data};
    bench::require(launch_kernel(function, 4, 1, 1, 256, 1, 1, 0, queue, arguments, nullptr) == CUDA_SUCCESS,
                   "the launch failed");
  };
  const auto wrapped = [&] { cudaxx::launch(stream, kernel, {.grid = {4}, .block = {256}}, 1024, 2.F, x).value(); };
  run.report(
      with_difference({"overhead", "launch with three arguments",
                       bench::take_turns(stream, {{"cudaxx", wrapped}, {"driver", raw}}, many_turns), 1 / 1.03}));
}

void allocations(const bench::Run& run) {
  const cudaxx::Stream& stream = run.stream();
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, stream.device().id()};
  CUmemoryPool pool = nullptr;
  cuuint64_t keep_all = std::numeric_limits<cuuint64_t>::max();
  bench::require(
      RAW(driver, cuMemPoolCreate)(&pool, &properties) == CUDA_SUCCESS &&
          RAW(driver, cuMemPoolSetAttribute)(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all) == CUDA_SUCCESS,
      "no pool");
  const auto allocate = RAW(driver, cuMemAllocFromPoolAsync);
  const auto free = RAW(driver, cuMemFreeAsync);
  CUstream queue = stream.native_handle();

  constexpr std::size_t bytes = std::size_t{64} << 20U;
  const auto raw = [&] {
    CUdeviceptr address = 0;
    bench::require(allocate(&address, bytes, pool, queue) == CUDA_SUCCESS && free(address, queue) == CUDA_SUCCESS,
                   "the allocation failed");
  };
  const auto wrapped = [&] { static_cast<void>(Buffer::allocate(stream, bytes / sizeof(float)).value()); };
  run.report(with_difference({"overhead", "allocate and free 64 MiB",
                              bench::take_turns(stream, {{"cudaxx", wrapped}, {"driver", raw}}, many_turns), 1 / 1.1}));
  bench::require(RAW(driver, cuMemPoolDestroy)(pool) == CUDA_SUCCESS, "the pool stayed");
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("overhead")) return 0;
  blas_calls(run);
  launches(run);
  allocations(run);
}
