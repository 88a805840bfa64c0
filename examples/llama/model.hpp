#pragma once

// A Llama-like model that decodes a token at a time. Products are gemv, attention is one kernel, and all else is
// formulas.

#include <cudaxx/cublas.hpp>
#include <cudaxx/formula.hpp>
#include <cudaxx/nvrtc.hpp>

#include <cuda_bf16.h>

#include <cmath>

namespace llama {

namespace cublas = cudaxx::cublas;
using cudaxx::DeviceBuffer;
using cudaxx::DeviceScalar;
using cudaxx::Result;
using Bfloat16 = __nv_bfloat16;
using Weights = cublas::Matrix<Bfloat16>;

constexpr int head_width = 64;

struct Sizes {
  [[nodiscard]] int width() const { return heads * head_width; }
  /// Of a token's queries, keys and values together.
  [[nodiscard]] int projected() const { return (heads + 2 * cached_heads) * head_width; }

  int layers;
  int heads;
  int cached_heads;  ///< Several heads share each one's keys and values.
  int hidden;
  int vocabulary;
  int context;  ///< The most tokens.
};

/// A block takes a head. It turns the new query and key by their position, and adds the key and the value to the cache.
/// Eight lanes then share each earlier token, and keep a softmax of those that they have seen.
constexpr const char* attention_source = R"(
#include <cuda_bf16.h>

struct alignas(16) Part { __nv_bfloat16 element[8]; };
struct Entry { Part key[8], value[8]; };

extern "C" __global__ void __launch_bounds__(256)
attend(int cached_heads, int context, const int* position, const float* projected, __nv_bfloat16* cache, __nv_bfloat16* mixed) {
  const int heads = gridDim.x, sharing = heads / cached_heads, cached = blockIdx.x / sharing;
  const int i = threadIdx.x % 64, lane = threadIdx.x % 8, group = threadIdx.x / 8;
  const float frequency = exp2f(i % 32 * (-log2f(10000) / 32));
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  cudaGridDependencySynchronize();
#endif
  __shared__ float query[64], tops[32], totals[32], sums[32][65];
  __shared__ Entry newest;
  const int now = min(*position, context - 1), role = threadIdx.x / 64;
  Entry* const entries = reinterpret_cast<Entry*>(cache) + cached * context;
  if (role < 3) {
    const float* own = projected + 64 * (role == 0 ? blockIdx.x : heads + (role - 1) * cached_heads + cached);
    const float plain = own[i], partner = i < 32 ? -own[i + 32] : own[i - 32];
    float sine, cosine;
    sincosf(now * frequency, &sine, &cosine);
    const float turned = plain * cosine + partner * sine;
    if (role == 0) query[i] = turned / 8;
    if (role == 1) newest.key[i / 8].element[lane] = turned;
    if (role == 2) newest.value[i / 8].element[lane] = plain;
  }
  __syncthreads();
  if (blockIdx.x % sharing == 0 && threadIdx.x < 16) (group == 0 ? entries[now].key : entries[now].value)[lane] = (group == 0 ? newest.key : newest.value)[lane];

  float top = -1e30f, total = 0, sum[8] = {};
#pragma unroll 2
  for (int first = 0; first <= now; first += 32) {
    const Entry& entry = first + group < now ? entries[first + group] : newest;
    const Part key = entry.key[lane], value = entry.value[lane];
    float score = 0;
    for (int k = 0; k < 8; ++k) score += query[8 * lane + k] * float(key.element[k]);
    for (int distance = 4; distance > 0; distance /= 2) score += __shfl_xor_sync(~0u, score, distance);
    const bool counts = first + group <= now;
    const float higher = counts ? fmaxf(top, score) : top, kept = __expf(top - higher), weight = counts ? __expf(score - higher) : 0;
    total = total * kept + weight;
    for (int k = 0; k < 8; ++k) sum[k] = sum[k] * kept + weight * float(value.element[k]);
    top = higher;
  }
  if (lane == 0) tops[group] = top, totals[group] = total;
  for (int k = 0; k < 8; ++k) sums[group][8 * lane + k] = sum[k];
  __syncthreads();
  if (role > 0) return;
  for (const float other : tops) top = fmaxf(top, other);
  float all = 0, result = 0;
  for (int other = 0; other < 32; ++other) {
    const float kept = __expf(tops[other] - top);
    all += kept * totals[other];
    result += kept * sums[other][i];
  }
  mixed[64 * blockIdx.x + i] = result / all;
})";

/// Its functions throw what `Result::value` does, but for `step`.
class Model {
 public:
  struct Layer {
    Weights gains;  ///< A row for each of its two norms.
    Weights project;
    Weights combine;
    Weights expand;  ///< The gates' rows, and then as many more.
    Weights contract;
    DeviceBuffer<Bfloat16> cache;
  };

  /// With seeded weights.
  Model(cublas::Context& context, const Sizes& of_model) : blas(context), sizes(of_model) {
    const int width = sizes.width();
    for (int layer = 0; layer < sizes.layers; ++layer) {
      layers.push_back({seeded(2, width, 1), seeded(sizes.projected(), width), seeded(width, width),
                        seeded(2 * sizes.hidden, width), seeded(width, sizes.hidden),
                        zeros<Bfloat16>(sizes.cached_heads * sizes.context * 2 * head_width)});
    }
  }

  /// Enqueues replacing `token` by the likeliest next one, and adding 1 to `length`.
  Result<void> step() {
    using namespace cudaxx::formula;
    const auto normalize = [&](const auto& gain) {
      return evaluate(blas, "y = x * rsqrtf(row_sum(x * x) / n + 1e-5f) * g;", in("x", state_), in("n", sizes.width()),
                      in("g", gain), out("y", narrow_));
    };
    const auto half = static_cast<std::size_t>(sizes.hidden);
    CUDAXX_TRY(evaluate(blas, "x = embedding[token * n + i];", table("embedding", embedding.elements()),
                        in("token", token), in("n", sizes.width()), position("i"), out("x", state_)));
    for (Layer& layer : layers) {
      CUDAXX_TRY(normalize(layer.gains.view().row(0)));
      CUDAXX_TRY(cublas::gemv(blas, 1, layer.project, narrow_, 0, projected_));
      CUDAXX_TRY(cudaxx::launch(
          stream, attend_, {.grid = {static_cast<unsigned>(sizes.heads)}, .block = {256}, .overlap_previous = true},
          sizes.cached_heads, sizes.context, length, projected_, layer.cache, narrow_));
      CUDAXX_TRY(cublas::gemv(blas, 1, layer.combine, narrow_, 1, state_));
      CUDAXX_TRY(normalize(layer.gains.view().row(1)));
      CUDAXX_TRY(cublas::gemv(blas, 1, layer.expand, narrow_, 0, expanded_));
      CUDAXX_TRY(evaluate(blas, "y = gate / (1 + expf(-gate)) * x;", in("gate", expanded_.subspan(0, half)),
                          in("x", expanded_.subspan(half, half)), out("y", gated_)));
      CUDAXX_TRY(cublas::gemv(blas, 1, layer.contract, gated_, 1, state_));
    }
    CUDAXX_TRY(normalize(last_gain.elements()));
    CUDAXX_TRY(cublas::gemv(blas, 1, unembedding, narrow_, 0, logits));
    CUDAXX_TRY(evaluate(blas, "best = x;", in("x", logits), largest("best", best_, token)));
    return evaluate(blas, "length += 1;", inout("length", length));
  }

  cublas::Context& blas;
  const Sizes sizes;
  const cudaxx::Stream stream = blas.stream();
  std::uint64_t seeds_used = 0;
  const Weights embedding = seeded(sizes.vocabulary, sizes.width());
  const Weights unembedding = seeded(sizes.vocabulary, sizes.width());
  const Weights last_gain = seeded(1, sizes.width(), 1);
  std::vector<Layer> layers;

  DeviceScalar<std::int64_t> token = DeviceScalar<std::int64_t>::create(stream, 0).value();
  DeviceScalar<int> length = DeviceScalar<int>::create(stream, 0).value();
  DeviceBuffer<float> logits = zeros<float>(sizes.vocabulary);

 private:
  template <class T>
  DeviceBuffer<T> zeros(int size) const {
    return DeviceBuffer<T>::zeros(stream, static_cast<std::size_t>(size)).value();
  }
  /// Spread evenly around `mean`, so widely that a product keeps a vector's length.
  Weights seeded(int rows, int cols, float mean = 0) {
    using namespace cudaxx::formula;
    auto weights = Weights::allocate(stream, rows, cols, cublas::Layout::row_major).value();
    evaluate(blas,
             "uint64_t z = (i + seed) * 0x9e3779b97f4a7c15; z = (z ^ z >> 31) * 0xbf58476d1ce4e5b9;"
             "w = mean + reach * ((z >> 40) * 0x1p-23f - 1);",
             position("i"), in("seed", ++seeds_used << 32U), in("mean", mean),
             in("reach", std::sqrt(3.F / static_cast<float>(cols))), out("w", weights.elements()))
        .value();
    return weights;
  }

  const cudaxx::TypedKernel<int, int, const int*, const float*, Bfloat16*, Bfloat16*> attend_ =
      cudaxx::Module::load(stream.context(), cudaxx::nvrtc::compile(stream.device(), attention_source).value())
          .value()
          .kernel<int, int, const int*, const float*, Bfloat16*, Bfloat16*>("attend")
          .value();
  DeviceBuffer<float> state_ = zeros<float>(sizes.width());
  DeviceBuffer<Bfloat16> narrow_ = zeros<Bfloat16>(sizes.width());
  DeviceBuffer<float> projected_ = zeros<float>(sizes.projected());
  DeviceBuffer<float> expanded_ = zeros<float>(2 * sizes.hidden);
  DeviceBuffer<Bfloat16> gated_ = zeros<Bfloat16>(sizes.hidden);
  DeviceScalar<float> best_ = DeviceScalar<float>::create(stream).value();
};

}  // namespace llama
