// One block of a transformer in bfloat16: causal attention over all heads in two batched products, and a perceptron.

#include "transformer_on_host.hpp"

#include <cudaxx/cublas.hpp>
#include <cudaxx/formula.hpp>

#include <cuda_bf16.h>

#include <iostream>

namespace cublas = cudaxx::cublas;
namespace formula = cudaxx::formula;
using namespace example;
using cudaxx::Result;
using Bfloat16 = __nv_bfloat16;
using Matrix = cublas::Matrix<Bfloat16>;

constexpr cublas::Layout by_rows = cublas::Layout::row_major;

Result<void> normalize(cublas::Context& blas, const cublas::Matrix<float>& x, Matrix& y) {
  return formula::evaluate(blas, "float d = x - row_sum(x) / n; y = d * rsqrtf(row_sum(d * d) / n + 1e-5f);",
                           formula::in("x", x), formula::in("n", width), formula::out("y", y));
}

/// The heads' squares lie one below another. A token sees those up to itself.
Result<void> causal_softmax(cublas::Context& blas, const cublas::Matrix<float>& scores, Matrix& shares) {
  return formula::evaluate(blas,
                           "float s = j <= i % n ? score : -FLT_MAX, e = expf(s - row_max(s)); share = e / row_sum(e);",
                           formula::in("score", scores), formula::in("n", tokens), formula::position("i", "j"),
                           formula::out("share", shares));
}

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
Result<void> transform(cublas::Context& blas, const Weights& weights, cublas::Matrix<float>& x) {
  const cudaxx::Stream stream = blas.stream();
  const auto project = CUDAXX_TRY(upload(blas, weights.project));
  const auto combine = CUDAXX_TRY(upload(blas, weights.combine));
  const auto expand = CUDAXX_TRY(upload(blas, weights.expand));
  const auto bias = CUDAXX_TRY(upload(blas, weights.bias));
  const auto contract = CUDAXX_TRY(upload(blas, weights.contract));
  auto narrow = CUDAXX_TRY(Matrix::allocate(stream, tokens, width, by_rows));
  auto qkv = CUDAXX_TRY(Matrix::allocate(stream, tokens, project.cols(), by_rows));
  auto hidden = CUDAXX_TRY(Matrix::allocate(stream, tokens, expand.cols(), by_rows));
  constexpr int score_rows = heads * tokens;
  auto scores = CUDAXX_TRY(cublas::Matrix<float>::allocate(stream, score_rows, tokens, by_rows));
  auto shares = CUDAXX_TRY(Matrix::allocate(stream, score_rows, tokens, by_rows));
  const auto by_head = [](auto& all) {
    return cublas::as_matrix_batch(all.elements(), heads, tokens, tokens, by_rows);
  };

  CUDAXX_TRY(normalize(blas, x, narrow));
  CUDAXX_TRY(cublas::gemm(blas, 1, narrow, project, 0, qkv));
  const auto keys = CUDAXX_TRY(heads_of(qkv, width));
  CUDAXX_TRY(
      cublas::gemm_batched(blas, 1 / std::sqrt(head_width), heads_of(qkv, 0), keys.transposed(), 0, by_head(scores)));
  CUDAXX_TRY(causal_softmax(blas, scores, shares));
  CUDAXX_TRY(cublas::gemm_batched(blas, 1, by_head(shares), heads_of(qkv, 2 * width), 0, heads_of(narrow, 0)));
  CUDAXX_TRY(cublas::gemm(blas, 1, narrow, combine, 1, x));

  CUDAXX_TRY(normalize(blas, x, narrow));
  CUDAXX_TRY(cublas::matmul(blas, narrow, expand, hidden,
                            {.bias = cublas::per_column(bias.elements()), .activation = cublas::Activation::gelu}));
  return cublas::gemm(blas, 1, hidden, contract, 1, x);
}

Result<bool> run() {
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(cudaxx::Device()));
  auto blas = CUDAXX_TRY(cublas::Context::create(stream));

  const Weights weights;
  const Table input = Table::random(tokens, width, 1);
  auto x = CUDAXX_TRY(cublas::Matrix<float>::allocate(stream, tokens, width, by_rows));
  CUDAXX_TRY(x.view().copy_from(stream, input.values));
  CUDAXX_TRY(transform(blas, weights, x));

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
