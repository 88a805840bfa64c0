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
constexpr double call_limit = 200e-9;
constexpr double allocation_limit = 300e-9;

/// Adds the difference in time, which is the figure of interest for a call that does next to nothing. The
/// target is the speed-up at which that difference is `limit` seconds.
bench::Row with_difference(bench::Row row, double limit) {
  row.target = row.timings[1].median() / (row.timings[1].median() + limit);
  const double difference = row.timings[0].median() - row.timings[1].median();
  row.note = std::to_string(std::lround(difference * 1e9)) + " ns over";
  return row;
}

void blas_calls(const bench::Run& run) {
  const cudaxx::Stream& stream = run.stream();
  auto own = cublas::Context::create(stream).value();
  auto lent = cublas::Context::create(stream).value();
  cublasHandle_t handle = lent.native_handle();
  auto x = Buffer::zeros(stream, 1024).value();
  auto y = Buffer::zeros(stream, 1024).value();
  const auto check = [](cublasStatus_t status) { bench::require(status == CUBLAS_STATUS_SUCCESS, "axpy failed"); };
  const float alpha = 2;
  const auto saxpy = RAW(cublas, cublasSaxpy_v2);
  const auto saxpy_64 = RAW(cublas, cublasSaxpy_v2_64);
  const bench::Contender raw{"cuBLAS", [&] { check(saxpy(handle, 1024, &alpha, x.data(), 1, y.data(), 1)); }};
  const bench::Contender raw_64{"_64", [&] { check(saxpy_64(handle, 1024, &alpha, x.data(), 1, y.data(), 1)); }};

  for (cublas::Context* blas : {&own, &lent}) {
    blas->set_engine(cublas::Engine::vendor).value();
    const bench::Contender wrapped{"cudaxx", [&] { cublas::axpy(*blas, alpha, x, y).value(); }};
    run.report(with_difference({"overhead", blas == &own ? "vendor axpy of 1024" : "the same after native_handle()",
                                bench::take_turns(stream, {wrapped, raw, raw_64}, many_turns)},
                               call_limit));
  }
}

/// Level 3 has the most to check. At this size the host sets the time.
void products(const bench::Run& run) {
  constexpr int n = 64;
  const cudaxx::Stream& stream = run.stream();
  auto blas = cublas::Context::create(stream).value();
  blas.set_engine(cublas::Engine::vendor).value();
  auto lent = cublas::Context::create(stream).value();
  cublasHandle_t handle = lent.native_handle();
  auto a = cublas::Matrix<float>::zeros(stream, n, n).value();
  auto c = cublas::Matrix<float>::zeros(stream, n, n).value();
  const float* const in = a.view().data();
  float* const out = c.view().data();
  const float one = 1;
  const auto through = [&](auto sgemm) {
    return [&, sgemm] {
      const auto status = sgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, in, n, in, n, &one, out, n);
      bench::require(status == CUBLAS_STATUS_SUCCESS, "gemm failed");
    };
  };
  const auto timings =
      bench::take_turns(stream,
                        {{"cudaxx", [&] { cublas::gemm(blas, one, a.view(), a.view(), one, c.view()).value(); }},
                         {"cuBLAS", through(RAW(cublas, cublasSgemm_v2))},
                         {"_64", through(RAW(cublas, cublasSgemm_v2_64))}},
                        many_turns);
  run.report(with_difference({"overhead", "vendor gemm of order 64", timings}, call_limit));
}

void launches(const bench::Run& run) {
  constexpr std::string_view ptx = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry nothing(.param .s32 n, .param .f32 factor, .param .u64 x) { ret; }
)";
  const cudaxx::Stream& stream = run.stream();
  const auto kernel = cudaxx::Module::load(stream.context(), ptx).value().kernel<int, float, float*>("nothing").value();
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
  run.report(with_difference({"overhead", "launch with three arguments",
                              bench::take_turns(stream, {{"cudaxx", wrapped}, {"driver", raw}}, many_turns)},
                             call_limit));

  float factor = 0;
  const auto record = [&]() -> cudaxx::Result<void> {
    factor += 1;
    for (int node = 0; node < 128; ++node) CUDAXX_TRY(cudaxx::launch(stream, kernel, {}, node, factor, x));
    return {};
  };
  auto graph = cudaxx::Graph::capture(stream, record).value();
  const auto update = [&] { graph.update(stream, record).value(); };
  const auto capture = [&] { graph = cudaxx::Graph::capture(stream, record).value(); };
  run.report({"overhead", "Graph::update of 128 nodes",
              bench::take_turns(stream, {{"cudaxx", update}, {"a new capture", capture}}), 2.5});
  const auto then_launch = [&](auto renew) {
    return [&, renew] {
      renew();
      graph.launch(stream).value();
    };
  };
  run.report({"overhead", "the same, with each launched once",
              bench::take_turns(stream, {{"cudaxx", then_launch(update)}, {"a new capture", then_launch(capture)}}),
              2.5});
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

  // What cudaxx asks the driver around each of the two calls, so that they spoil no capture on any thread.
  const auto get_current = RAW(driver, cuCtxGetCurrent);
  const auto is_capturing = RAW(driver, cuStreamIsCapturing);
  const auto exchange_mode = RAW(driver, cuThreadExchangeStreamCaptureMode);
  const auto guarded = [&] {
    for (int call = 0; call < 2; ++call) {
      CUcontext context = nullptr;
      CUstreamCaptureStatus status{};
      CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
      bench::require(get_current(&context) == CUDA_SUCCESS && is_capturing(queue, &status) == CUDA_SUCCESS &&
                         exchange_mode(&mode) == CUDA_SUCCESS && exchange_mode(&mode) == CUDA_SUCCESS,
                     "a guard failed");
    }
    raw();
  };
  const auto timings =
      bench::take_turns(stream, {{"cudaxx", wrapped}, {"driver", raw}, {"with guards", guarded}}, many_turns);
  run.report(with_difference({"overhead", "allocate and free 64 MiB", timings}, allocation_limit));
  const auto wait = RAW(driver, cuStreamSynchronize);
  const auto then_wait = [&](auto job) {
    return [=] {
      job();
      bench::require(wait(queue) == CUDA_SUCCESS, "the wait failed");
    };
  };
  run.report(with_difference(
      {"overhead", "the same, then a raw wait",
       bench::take_turns(stream, {{"cudaxx", then_wait(wrapped)}, {"driver", then_wait(raw)}}, many_turns)},
      allocation_limit));
  bench::require(RAW(driver, cuMemPoolDestroy)(pool) == CUDA_SUCCESS, "the pool stayed");
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("overhead")) return 0;
  blas_calls(run);
  products(run);
  launches(run);
  allocations(run);
}
