// Runs the kernels of gemms.cu through the CUDA runtime. With no GPU:
//
//   cudaxx-nvcc -std=c++17 -gencode=arch=compute_90a,code=sm_90a main.cu -o gemms
//   cudaxx-run ./gemms

#include <cudaTypedefs.h>

#include <cstdio>
#include <cstdlib>

#include "gemms.cu"

namespace {

constexpr unsigned m = 256;
constexpr unsigned n = 128;
constexpr unsigned k = 448;
constexpr int skipped = 77;

void check(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "a CUDA call failed with status %d\n", status);
  std::exit(EXIT_FAILURE);
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(T)));
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

template <class T>
CUtensorMap map_of(T* matrix, unsigned rows, unsigned columns) {
  constexpr bool is_factor = sizeof(T) == 2;
  void* encode = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault));
#else
  check(cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &encode, cudaEnableDefault));
#endif
  const cuuint64_t sides[]{columns, rows};
  const cuuint64_t pitch = columns * sizeof(T);
  const cuuint32_t box[]{is_factor ? WgmmaGemm::depth : WgmmaGemm::tile, WgmmaGemm::box_rows};
  const cuuint32_t steps[]{1, 1};
  CUtensorMap map{};
  check(reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(encode)(
      &map, is_factor ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, matrix, sides, &pitch,
      box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, is_factor ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
      CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return map;
}

/// Also clears `c` for the next kernel.
bool is_right(const char* kernel, float* c, const std::vector<float>& expected) {
  std::vector<float> found(expected.size());
  check(cudaGetLastError());
  check(cudaMemcpy(found.data(), c, found.size() * sizeof(float), cudaMemcpyDeviceToHost));
  check(cudaMemset(c, 0, found.size() * sizeof(float)));
  std::printf("%s %s the host's product\n", kernel, found == expected ? "matches" : "differs from");
  return found == expected;
}

}  // namespace

int main() {
  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, 0));
  if (device.major != 9) {
    std::puts("skipped: tensor_cores (needs compute capability 9.0)");
    return skipped;
  }
  const GemmProblem problem(m, n, k);
  __half* const a = upload(problem.a);
  __half* const b = upload(problem.b);
  float* const c = upload(std::vector<float>(m * n));

  mma_gemm<<<dim3(m / MmaGemm::tile, n / MmaGemm::tile), MmaGemm::threads>>>(a, b, c, n, k);
  const bool first = is_right("mma_gemm", c, problem.c);

  check(cudaFuncSetAttribute(wgmma_gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, WgmmaGemm::shared_bytes));
  const dim3 grid(WgmmaGemm::whole_clusters(WgmmaGemm::blocks_along(m)), WgmmaGemm::blocks_along(n));
  wgmma_gemm<<<grid, WgmmaGemm::threads, WgmmaGemm::shared_bytes>>>(map_of(a, m, k), map_of(b, n, k), map_of(c, m, n),
                                                                    k);
  const bool second = is_right("wgmma_gemm", c, problem.c);

  for (void* memory : std::initializer_list<void*>{a, b, c}) check(cudaFree(memory));
  return first && second ? EXIT_SUCCESS : EXIT_FAILURE;
}
