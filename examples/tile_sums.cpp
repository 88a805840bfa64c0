// Sums the tiles of a matrix, which the copy engine of compute capability 9.0 brings into shared memory.

#include <cudaxx/cublas.hpp>
#include <cudaxx/nvrtc.hpp>

#include <iostream>
#include <vector>

namespace cublas = cudaxx::cublas;
using cudaxx::Result;

constexpr unsigned rows = 100;
constexpr unsigned cols = 50;
constexpr unsigned tile_rows = 32;
constexpr unsigned tile_cols = 16;
constexpr int skipped = 77;

/// A block is one warp and takes one tile. The engine fills what lies beyond the matrix with zeros.
constexpr const char* source = R"cuda(
struct alignas(64) TensorMap { char bytes[128]; };

extern "C" __global__ void sum_tiles(const __grid_constant__ TensorMap map, float* sums) {
  alignas(128) __shared__ float tile[16][32];
  __shared__ unsigned long long arrival;
  const unsigned barrier = __cvta_generic_to_shared(&arrival);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(unsigned(sizeof tile)));
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(unsigned(__cvta_generic_to_shared(tile))), "l"(&map), "r"(blockIdx.x * 32), "r"(blockIdx.y * 16),
                 "r"(barrier) : "memory");
  }
  __syncthreads();
  for (unsigned arrived = 0; !arrived;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(arrived) : "r"(barrier) : "memory");
  }
  float sum = 0;
  for (const auto& column : tile) sum += column[threadIdx.x];
  atomicAdd(&sums[blockIdx.x + blockIdx.y * gridDim.x], sum);
})cuda";

Result<int> run() {
  const auto image = CUDAXX_TRY(cudaxx::nvrtc::compile(cudaxx::ComputeCapability{9, 0}, source));
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(cudaxx::Device()));
  if (CUDAXX_TRY(stream.device().compute_capability()).major < 9) {
    std::cout
        << "skipped: tile_sums (needs compute capability 9.0; on the emulator, set CUDAXX_EMULATOR_CAPABILITY=9.0)\n";
    return skipped;
  }
  const auto code = CUDAXX_TRY(cudaxx::Module::load(stream.context(), image.ptx()));
  const auto sum_tiles = CUDAXX_TRY(code.kernel<cublas::TiledTensorMap, float*>("sum_tiles"));

  constexpr cudaxx::Dim3 grid{(rows + tile_rows - 1) / tile_rows, (cols + tile_cols - 1) / tile_cols};
  std::vector<float> values(std::size_t{rows} * cols);
  std::vector<float> expected(std::size_t{grid.x} * grid.y);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(i % 13);
    expected[i % rows / tile_rows + i / rows / tile_cols * grid.x] += values[i];
  }
  const auto memory = CUDAXX_TRY(cudaxx::to_device(stream, values));
  const auto matrix = CUDAXX_TRY(cublas::as_matrix(memory, rows, cols));
  const auto tiles = CUDAXX_TRY(cublas::TiledTensorMap::create(stream.context(), matrix, {tile_rows, tile_cols}));
  auto sums = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::zeros(stream, expected.size()));
  CUDAXX_TRY(cudaxx::launch(stream, sum_tiles, {.grid = grid, .block = {tile_rows}}, tiles, sums));

  const bool right = CUDAXX_TRY(sums.to_vector()) == expected;
  std::cout << "the sums of " << expected.size() << " tiles " << (right ? "match" : "differ from") << " the host's\n";
  return right ? 0 : 1;
}

int main() {
  const Result<int> status = run();
  if (!status) std::cerr << status.error() << '\n';
  return status.value_or(1);
}
