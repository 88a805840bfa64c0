#pragma once

// The same model in plain loops. It rounds to bfloat16 where the device does: the inputs of products, and the cache.

#include "model.hpp"

#include <algorithm>
#include <numeric>

namespace llama {

class ModelOnHost {
 public:
  using Vector = std::vector<float>;

  explicit ModelOnHost(const Model& model) : model_(model), seen_(model.layers.size()) {}

  /// The logits of the token after this one.
  Vector step(std::int64_t token) {
    Vector x = row(model_.embedding, token);
    for (std::size_t number = 0; const Model::Layer& layer : model_.layers) {
      std::vector<Vector>& seen = seen_[number++];
      seen.push_back(turned(times(layer.project, normalized(x, row(layer.gains, 0))), seen.size()));
      add(x, times(layer.combine, attention(seen)));
      Vector wide = times(layer.expand, normalized(x, row(layer.gains, 1)));
      const std::size_t half = wide.size() / 2;
      for (std::size_t i = 0; i < half; ++i) wide[i] *= wide[half + i] / (1 + std::exp(-wide[i]));
      wide.resize(half);
      add(x, times(layer.contract, wide));
    }
    return times(model_.unembedding, normalized(x, row(model_.last_gain, 0)));
  }

 private:
  static constexpr std::size_t width = head_width;

  static Vector row(const Weights& a, std::int64_t i) {
    const auto values = a.view().row(i).value().to_vector(a.stream()).value();
    return {values.begin(), values.end()};
  }
  static Vector rounded(Vector x, std::size_t first = 0) {
    for (float& value : std::span(x).subspan(first)) value = Bfloat16(value);
    return x;
  }
  static Vector times(const Weights& a, const Vector& input) {
    const Vector x = rounded(input);
    const auto values = a.elements().to_vector(a.stream()).value();
    Vector y(values.size() / x.size());
    for (std::size_t i = 0; i < values.size(); i += x.size())
      y[i / x.size()] = std::inner_product(x.begin(), x.end(), &values[i], 0.F, std::plus(), std::multiplies<float>());
    return y;
  }
  static void add(Vector& x, const Vector& more) { std::ranges::transform(x, more, x.begin(), std::plus()); }
  static Vector normalized(Vector x, const Vector& gain) {
    const float mean = std::inner_product(x.begin(), x.end(), x.begin(), 0.F) / static_cast<float>(x.size());
    std::ranges::transform(x, gain, x.begin(),
                           [&](float value, float by) { return value / std::sqrt(mean + 1e-5F) * by; });
    return x;
  }

  /// The rotary embedding of the queries and the keys.
  [[nodiscard]] Vector turned(Vector all, std::size_t position) const {
    for (std::size_t i = 0; i < (heads_ + cached_heads_) * width; ++i) {
      if (i % width >= width / 2) continue;
      const float angle = static_cast<float>(position) * std::pow(10000.F, -2 * static_cast<float>(i % width) / width);
      const std::complex<float> pair = std::complex(all[i], all[i + width / 2]) * std::polar(1.F, angle);
      all[i] = pair.real();
      all[i + width / 2] = pair.imag();
    }
    return rounded(all, heads_ * width);
  }
  [[nodiscard]] Vector attention(const std::vector<Vector>& seen) const {
    Vector mixed(heads_ * width);
    for (std::size_t head = 0; head < heads_; ++head) {
      const float* query = &seen.back()[head * width];
      const std::size_t key = (heads_ + head / (heads_ / cached_heads_)) * width;
      float total = 0;
      for (const Vector& token : seen) {
        const float weight = std::exp(std::inner_product(query, query + width, &token[key], 0.F) / 8);
        for (std::size_t i = 0; i < width; ++i)
          mixed[head * width + i] += weight * token[key + cached_heads_ * width + i];
        total += weight;
      }
      for (std::size_t i = 0; i < width; ++i) mixed[head * width + i] /= total;
    }
    return mixed;
  }

  const Model& model_;
  const std::size_t heads_ = static_cast<std::size_t>(model_.sizes.heads);
  const std::size_t cached_heads_ = static_cast<std::size_t>(model_.sizes.cached_heads);
  std::vector<std::vector<Vector>> seen_;  ///< For each layer and token: the queries, keys and values.
};

/// Replays the step, and gives the largest error of any logit. It is infinite if the token is not the likeliest.
inline float checked_step(const cudaxx::Graph& step, const Model& model, ModelOnHost& host) {
  const ModelOnHost::Vector expected = host.step(model.token.read().value());
  step.launch(model.stream).value();
  const std::vector<float> logits = model.logits.to_vector().value();
  float error = model.token.read().value() == std::ranges::max_element(logits) - logits.begin() ? 0 : INFINITY;
  for (std::size_t i = 0; i < logits.size(); ++i)
    error = std::isnan(logits[i]) ? INFINITY : std::max(error, std::abs(logits[i] - expected[i]));
  return error;
}

}  // namespace llama
