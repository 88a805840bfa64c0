// Launches the kernels of gemms.cu through cudaxx, from the image that cudaxx-embed makes of them.
#pragma once

#include <cudaxx/cublas.hpp>
#include <cudaxx/cudaxx.hpp>

#include "gemms.hpp"

struct GemmOperands {
  cudaxx::cublas::MatrixView<const __half> a;
  cudaxx::cublas::MatrixView<const __half> b;
  cudaxx::cublas::MatrixView<float> c;

  [[nodiscard]] unsigned m() const { return static_cast<unsigned>(a.rows()); }
  [[nodiscard]] unsigned n() const { return static_cast<unsigned>(b.rows()); }
  [[nodiscard]] int k() const { return static_cast<int>(a.cols()); }
};

inline cudaxx::Result<void> launch_mma_gemm(const cudaxx::Stream& stream, const cudaxx::Module& code,
                                            const GemmOperands& p) {
  const auto kernel = CUDAXX_TRY(code.kernel<const __half*, const __half*, float*, int, int>("mma_gemm"));
  const cudaxx::LaunchConfig shape{.grid = {p.m() / MmaGemm::tile, p.n() / MmaGemm::tile}, .block = {MmaGemm::threads}};
  return cudaxx::launch(stream, kernel, shape, cudaxx::as_device_pointer(p.a), cudaxx::as_device_pointer(p.b),
                        cudaxx::as_device_pointer(p.c), p.n(), p.k());
}

inline cudaxx::Result<void> launch_wgmma_gemm(const cudaxx::Stream& stream, const cudaxx::Module& code,
                                              const GemmOperands& p) {
  using Map = cudaxx::cublas::TiledTensorMap;
  using Plan = WgmmaGemm;
  constexpr Map::Tile of_factor{Plan::box_rows, Plan::depth, Map::Swizzle::within_128_bytes};
  const Map a = CUDAXX_TRY(Map::create(stream.context(), p.a, of_factor));
  const Map b = CUDAXX_TRY(Map::create(stream.context(), p.b, of_factor));
  const Map c = CUDAXX_TRY(Map::create(stream.context(), p.c, {Plan::box_rows, Plan::tile}));
  const auto kernel = CUDAXX_TRY(code.kernel("wgmma_gemm"));
  CUDAXX_TRY(kernel.set_max_dynamic_shared_memory(Plan::shared_bytes));
  const cudaxx::LaunchConfig shape{.grid = {Plan::whole_clusters(Plan::blocks_along(p.m())), Plan::blocks_along(p.n())},
                                   .block = {Plan::threads},
                                   .shared_memory = Plan::shared_bytes};
  return cudaxx::launch(stream, kernel, shape, a, b, c, p.k());
}
