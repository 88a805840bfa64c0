// One block of a transformer in bfloat16: causal attention over all heads in two batched products, and a perceptron.

#include "transformer_on_host.hpp"

#include <cudaxx/cublas.hpp>
#include <cudaxx/formula.hpp>
#include <cudaxx/nvrtc.hpp>

#include <cuda_bf16.h>

#include <iostream>

namespace cublas = cudaxx::cublas;
namespace formula = cudaxx::formula;
using namespace example;
using cudaxx::Result;
using Bfloat16 = __nv_bfloat16;
using Matrix = cublas::Matrix<Bfloat16>;

constexpr cublas::Layout by_rows = cublas::Layout::row_major;

/// Each kernel takes one row in each block, which is a single warp.
constexpr const char* source = R"(
#include <cuda_bf16.h>

template <class Merge>
__device__ float over_warp(float value, Merge merge) {
  for (int distance = 16; distance > 0; distance /= 2) value = merge(value, __shfl_xor_sync(~0u, value, distance));
  return value;
}
__device__ float warp_sum(float value) { return over_warp(value, [](float a, float b) { return a + b; }); }

extern "C" __global__ void normalize(int width, const float* x, __nv_bfloat16* y) {
  x += blockIdx.x * width;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < width; i += 32) sum += x[i];
  const float mean = warp_sum(sum) / width;
  for (int i = threadIdx.x; i < width; i += 32) squares += (x[i] - mean) * (x[i] - mean);
  const float scale = rsqrtf(warp_sum(squares) / width + 1e-5f);
  for (int i = threadIdx.x; i < width; i += 32) y[blockIdx.x * width + i] = (x[i] - mean) * scale;
}

extern "C" __global__ void causal_softmax(int tokens, const float* scores, __nv_bfloat16* weights) {
  scores += blockIdx.x * tokens;
  const int seen = blockIdx.x % tokens + 1;
  float most = scores[0], sum = 0;
  for (int i = threadIdx.x; i < seen; i += 32) most = fmaxf(most, scores[i]);
  most = over_warp(most, [](float a, float b) { return fmaxf(a, b); });
  for (int i = threadIdx.x; i < seen; i += 32) sum += expf(scores[i] - most);
  sum = warp_sum(sum);
  for (int i = threadIdx.x; i < tokens; i += 32) weights[blockIdx.x * tokens + i] = i < seen ? expf(scores[i] - most) / sum : 0;
})";

Result<Matrix> upload(cublas::Context& blas, const Table& table) {
  const auto values = CUDAXX_TRY(cudaxx::to_device(blas.stream(), table.values));
  auto matrix = CUDAXX_TRY(Matrix::allocate(blas.stream(), table.rows, table.cols, by_rows));
  CUDAXX_TRY(formula::evaluate(blas, "y = x;", formula::in("x", values), formula::out("y", matrix.elements())));
  return matrix;
}

/// Each head is a range of the columns of `all`, from `first` on.
Result<cublas::MatrixBatch<Bfloat16>> heads_of(Matrix& all, int first) {
  const auto skipped = static_cast<std::size_t>(first);
  const auto rest = CUDAXX_TRY(all.elements().subspan(skipped, all.elements().size() - skipped));
  return cublas::as_matrix_batch(rest, heads, tokens, head_width, by_rows, all.cols(), head_width);
}

/// Enqueues the block on `x`, a row for each token. The running sum stays in float.
Result<void> transform(cublas::Context& blas, const cudaxx::Module& code, const Weights& weights,
                       cublas::Matrix<float>& x) {
  const cudaxx::Stream stream = blas.stream();
  const auto normalize = CUDAXX_TRY(code.kernel<int, const float*, Bfloat16*>("normalize"));
  const auto softmax = CUDAXX_TRY(code.kernel<int, const float*, Bfloat16*>("causal_softmax"));
  const auto project = CUDAXX_TRY(upload(blas, weights.project));
  const auto combine = CUDAXX_TRY(upload(blas, weights.combine));
  const auto expand = CUDAXX_TRY(upload(blas, weights.expand));
  const auto bias = CUDAXX_TRY(upload(blas, weights.bias));
  const auto contract = CUDAXX_TRY(upload(blas, weights.contract));
  auto narrow = CUDAXX_TRY(Matrix::allocate(stream, tokens, width, by_rows));
  auto qkv = CUDAXX_TRY(Matrix::allocate(stream, tokens, project.cols(), by_rows));
  auto hidden = CUDAXX_TRY(Matrix::allocate(stream, tokens, expand.cols(), by_rows));
  constexpr unsigned score_rows = heads * tokens;
  auto scores = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::allocate(stream, std::size_t{score_rows} * tokens));
  auto shares = CUDAXX_TRY(cudaxx::DeviceBuffer<Bfloat16>::allocate(stream, scores.size()));
  const auto by_head = [](auto& square) { return cublas::as_matrix_batch(square, heads, tokens, tokens, by_rows); };
  const cudaxx::LaunchConfig each_token{.grid = {tokens}, .block = {32}};

  CUDAXX_TRY(cudaxx::launch(stream, normalize, each_token, width, x.elements(), narrow.elements()));
  CUDAXX_TRY(cublas::gemm(blas, 1, narrow.view(), project.view(), 0, qkv.view()));
  const auto keys = CUDAXX_TRY(heads_of(qkv, width));
  CUDAXX_TRY(
      cublas::gemm_batched(blas, 1 / std::sqrt(head_width), heads_of(qkv, 0), keys.transposed(), 0, by_head(scores)));
  CUDAXX_TRY(cudaxx::launch(stream, softmax, {.grid = {score_rows}, .block = {32}}, tokens, scores, shares));
  CUDAXX_TRY(cublas::gemm_batched(blas, 1, by_head(shares), heads_of(qkv, 2 * width), 0, heads_of(narrow, 0)));
  CUDAXX_TRY(cublas::gemm(blas, 1, narrow.view(), combine.view(), 1, x.view()));

  CUDAXX_TRY(cudaxx::launch(stream, normalize, each_token, width, x.elements(), narrow.elements()));
  CUDAXX_TRY(cublas::matmul(blas, narrow.view(), expand.view(), hidden.view(),
                            {.bias = cublas::per_column(bias.elements()), .activation = cublas::Activation::gelu}));
  return cublas::gemm(blas, 1, hidden.view(), contract.view(), 1, x.view());
}

Result<bool> run() {
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(cudaxx::Device()));
  auto blas = CUDAXX_TRY(cublas::Context::create(stream));
  const auto image = CUDAXX_TRY(cudaxx::nvrtc::compile(stream.device(), source));
  const auto code = CUDAXX_TRY(cudaxx::Module::load(stream.context(), image));

  const Weights weights;
  const Table input = Table::random(tokens, width, 1);
  auto x = CUDAXX_TRY(cublas::Matrix<float>::allocate(stream, tokens, width, by_rows));
  CUDAXX_TRY(x.view().copy_from(stream, input.values));
  CUDAXX_TRY(transform(blas, code, weights, x));

  const double error =
      relative_distance(CUDAXX_TRY(x.view().to_vector(stream)), transform_on_host(weights, input).values);
  std::cout << tokens << " tokens and " << heads << " heads; relative distance from float on the host " << error
            << '\n';
  return error < 1.0 / 128;  // bfloat16's epsilon
}

int main() {
  const Result<bool> right = run();
  if (!right) std::cerr << right.error() << '\n';
  return right.value_or(false) ? 0 : 1;
}
