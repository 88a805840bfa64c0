// Mixes cudaxx with the CUDA runtime, a <<<>>> kernel, Thrust and a raw cuBLAS handle, on the same streams and memory.
// No step waits for the one before: only the shared stream orders them.

#include <cudaxx/cublas.hpp>
#include <cudaxx/interop/cuda_mdspan.hpp>

#include <cublas_v2.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

#include <cstdlib>
#include <iostream>
#include <utility>
#include <vector>

namespace {

namespace cublas = cudaxx::cublas;
using cudaxx::Result;

#define EXPECT(...)                                                     \
  if (!(__VA_ARGS__))                                                   \
  return cudaxx::unexpected(cudaxx::Error(cudaxx::Errc::vendor_failure, \
                                          "not "                        \
                                          "true: " #__VA_ARGS__))

// The emulator finds work on a wrong stream at any size and speed.
const bool is_emulated = cudaxx::backend().value() == cudaxx::Backend::emulator;
const int n = is_emulated ? 1 << 12 : 1 << 20;
const long long delay = is_emulated ? 0 : 1'000'000;
const double sum_of_indices = n * (n - 1.0) / 2;

/// Dawdles first, so that work on any other stream would overtake it.
__global__ void add_one(double* x, long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  x[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

__global__ void write_indices(cudaxx::CudaMdspan<double, 2> matrix) {
  matrix(threadIdx.x, threadIdx.y) = 10 * threadIdx.x + threadIdx.y;
}

Result<void> the_runtime_and_thrust_work_on_a_buffer() {
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(cudaxx::Device()));
  auto blas = CUDAXX_TRY(cublas::Context::create(stream));
  auto x = CUDAXX_TRY(cudaxx::DeviceBuffer<double>::allocate(stream, n));
  const auto on_stream = thrust::cuda::par_nosync.on(stream.native_handle());

  thrust::sequence(on_stream, x.data(), x.data() + n);
  add_one<<<n / 256, 256, 0, stream.native_handle()>>>(x.data(), delay);
  EXPECT(cudaGetLastError() == cudaSuccess);
  CUDAXX_TRY(cublas::scal(blas, 2, x));

  EXPECT(thrust::reduce(on_stream, x.data(), x.data() + n) == 2 * (sum_of_indices + n));
  return {};
}

Result<void> cudaxx_works_on_the_memory_of(cudaStream_t lent) {
  thrust::device_vector<double> theirs(n);
  double* data = thrust::raw_pointer_cast(theirs.data());
  {
    const auto stream = CUDAXX_TRY(cudaxx::Stream::borrow(lent));
    EXPECT(stream.context() == CUDAXX_TRY(cudaxx::DeviceContext::create(cudaxx::Device())));
    auto blas = CUDAXX_TRY(cublas::Context::create(stream));
    const auto x = CUDAXX_TRY(cudaxx::DeviceSpan<double>::from_raw(data, n));

    thrust::sequence(thrust::cuda::par_nosync.on(lent), theirs.begin(), theirs.end());
    add_one<<<n / 256, 256, 0, lent>>>(data, delay);
    CUDAXX_TRY(cublas::scal(blas, 3, x));
    const double sum = CUDAXX_TRY(cublas::asum(blas, x));
    EXPECT(sum == 3 * (sum_of_indices + n));
  }
  // The stream and the memory outlive the loan.
  add_one<<<n / 256, 256, 0, lent>>>(data, delay);
  EXPECT(cudaStreamSynchronize(lent) == cudaSuccess);
  EXPECT(theirs[1] == 7);
  return {};
}

Result<void> cudaxx_works_on_a_runtime_stream() {
  cudaStream_t lent = nullptr;
  EXPECT(cudaStreamCreateWithFlags(&lent, cudaStreamNonBlocking) == cudaSuccess);
  CUDAXX_TRY(cudaxx_works_on_the_memory_of(lent));
  EXPECT(cudaStreamDestroy(lent) == cudaSuccess);
  return {};
}

Result<void> cudaxx_works_on_the_default_stream() { return cudaxx_works_on_the_memory_of(nullptr); }

Result<void> a_kernel_takes_a_view_as_an_mdspan() {
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(cudaxx::Device()));
  auto buffer = CUDAXX_TRY(cudaxx::DeviceBuffer<double>::zeros(stream, 8));
  const auto matrix = CUDAXX_TRY(cublas::as_matrix(buffer, 2, 3, cublas::Layout::row_major, 4));

  write_indices<<<1, dim3(2, 3), 0, stream.native_handle()>>>(cudaxx::to_cuda_mdspan(matrix));

  const auto written = CUDAXX_TRY(buffer.to_vector());
  EXPECT(written == std::vector<double>{0, 1, 2, 0, 10, 11, 12, 0});
  return {};
}

Result<void> a_borrowed_handle_comes_back_as_it_was_lent() {
  cudaStream_t lent_stream = nullptr;
  cublasHandle_t lent = nullptr;
  EXPECT(cudaStreamCreate(&lent_stream) == cudaSuccess);
  EXPECT(cublasCreate(&lent) == CUBLAS_STATUS_SUCCESS);
  EXPECT(cublasSetStream(lent, lent_stream) == CUBLAS_STATUS_SUCCESS);
  EXPECT(cublasSetPointerMode(lent, CUBLAS_POINTER_MODE_DEVICE) == CUBLAS_STATUS_SUCCESS);
  EXPECT(cublasSetMathMode(lent, CUBLAS_TF32_TENSOR_OP_MATH) == CUBLAS_STATUS_SUCCESS);
  EXPECT(cublasSetAtomicsMode(lent, CUBLAS_ATOMICS_ALLOWED) == CUBLAS_STATUS_SUCCESS);
  thrust::device_vector<double> theirs(4, 1);
  double* data = thrust::raw_pointer_cast(theirs.data());
  {
    auto blas = CUDAXX_TRY(cublas::Context::borrow(lent));
    EXPECT(blas.native_handle() == lent && blas.stream().native_handle() == lent_stream);
    CUDAXX_TRY(blas.set_engine(cublas::Engine::vendor));
    const auto x = CUDAXX_TRY(cudaxx::DeviceSpan<double>::from_raw(data, 3));
    CUDAXX_TRY(cublas::scal(blas, 2, x));  // a host scalar, so the pointer mode changes for the call
    EXPECT(blas.engine_counts().vendor == 1);
  }

  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode{};
  cublasMath_t math_mode{};
  cublasAtomicsMode_t atomics_mode{};
  EXPECT(cublasGetStream(lent, &stream) == CUBLAS_STATUS_SUCCESS && stream == lent_stream);
  EXPECT(cublasGetPointerMode(lent, &pointer_mode) == CUBLAS_STATUS_SUCCESS);
  EXPECT(cublasGetMathMode(lent, &math_mode) == CUBLAS_STATUS_SUCCESS);
  EXPECT(cublasGetAtomicsMode(lent, &atomics_mode) == CUBLAS_STATUS_SUCCESS);
  EXPECT(pointer_mode == CUBLAS_POINTER_MODE_DEVICE);
  EXPECT(math_mode == CUBLAS_TF32_TENSOR_OP_MATH);
  EXPECT(atomics_mode == CUBLAS_ATOMICS_ALLOWED);
  EXPECT(cublasDasum(lent, 3, data, 1, data + 3) == CUBLAS_STATUS_SUCCESS);
  EXPECT(theirs[3] == 6);
  EXPECT(cublasDestroy(lent) == CUBLAS_STATUS_SUCCESS);
  EXPECT(cudaStreamDestroy(lent_stream) == cudaSuccess);
  return {};
}

}  // namespace

int main() {
  cudaxx::set_destructor_error_handler([](const cudaxx::Error& error) {
    std::cerr << "a destructor failed: " << error << '\n';
    std::abort();
  });
  const std::vector<std::pair<const char*, Result<void> (*)()>> cases{
      {"the runtime and Thrust work on a buffer", the_runtime_and_thrust_work_on_a_buffer},
      {"cudaxx works on a runtime stream", cudaxx_works_on_a_runtime_stream},
      {"cudaxx works on the default stream", cudaxx_works_on_the_default_stream},
      {"a kernel takes a view as an mdspan", a_kernel_takes_a_view_as_an_mdspan},
      {"a borrowed handle comes back as it was lent", a_borrowed_handle_comes_back_as_it_was_lent},
  };
  std::size_t failed = 0;
  for (const auto& [name, run] : cases) {
    const Result<void> result = run();
    std::cout << name << ": " << (result ? "ok" : result.error().message()) << std::endl;
    if (!result) ++failed;
  }
  std::cout << "cases: " << cases.size() - failed << " passed, " << failed << " failed, 0 skipped\n";
  return failed == 0 ? 0 : 1;
}
