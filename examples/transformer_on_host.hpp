#pragma once

// The sizes and weights of transformer.cpp, and its block in plain loops, to check it against.

#include <cmath>
#include <random>
#include <vector>

namespace example {

inline constexpr int tokens = 48;
inline constexpr int heads = 4;
inline constexpr int head_width = 16;
inline constexpr int width = heads * head_width;

/// A row-major matrix.
struct Table {
  Table(int row_count, int col_count)
      : rows(row_count), cols(col_count), values(static_cast<std::size_t>(row_count * col_count)) {}

  static Table random(int rows, int cols, float deviation) {
    Table table(rows, cols);
    std::mt19937 engine(static_cast<unsigned>(rows * 1000 + cols));
    std::normal_distribution<float> draw(0, deviation);
    for (float& value : table.values) value = draw(engine);
    return table;
  }

  float& operator()(int i, int j) { return values[index(i, j)]; }
  float operator()(int i, int j) const { return values[index(i, j)]; }
  [[nodiscard]] std::size_t index(int i, int j) const {
    return static_cast<std::size_t>(i) * static_cast<std::size_t>(cols) + static_cast<std::size_t>(j);
  }

  int rows;
  int cols;
  std::vector<float> values;
};

struct Weights {
  Table project = Table::random(width, 3 * width, 0.125F);  ///< To queries, keys and values.
  Table combine = Table::random(width, width, 0.125F);
  Table expand = Table::random(width, 4 * width, 0.125F);
  Table bias = Table::random(1, 4 * width, 0.5F);
  Table contract = Table::random(4 * width, width, 0.0625F);
};

/// `sum + a * b`.
inline Table add_product(Table sum, const Table& a, const Table& b) {
  for (int i = 0; i < a.rows; ++i) {
    for (int k = 0; k < a.cols; ++k) {
      for (int j = 0; j < b.cols; ++j) sum(i, j) += a(i, k) * b(k, j);
    }
  }
  return sum;
}

inline Table normalized(Table x) {
  for (int i = 0; i < tokens; ++i) {
    float mean = 0;
    float variance = 1e-5F;
    for (int j = 0; j < width; ++j) mean += x(i, j) / width;
    for (int j = 0; j < width; ++j) variance += (x(i, j) - mean) * (x(i, j) - mean) / width;
    for (int j = 0; j < width; ++j) x(i, j) = (x(i, j) - mean) / std::sqrt(variance);
  }
  return x;
}

inline Table attended(const Table& qkv) {
  Table result(tokens, width);
  for (int i = 0; i < tokens; ++i) {
    for (int first = 0; first < width; first += head_width) {
      float total = 0;
      for (int seen = 0; seen <= i; ++seen) {
        float score = 0;
        for (int j = first; j < first + head_width; ++j) score += qkv(i, j) * qkv(seen, width + j);
        const float share = std::exp(score / std::sqrt(float{head_width}));
        total += share;
        for (int j = first; j < first + head_width; ++j) result(i, j) += share * qkv(seen, 2 * width + j);
      }
      for (int j = first; j < first + head_width; ++j) result(i, j) /= total;
    }
  }
  return result;
}

inline Table transform_on_host(const Weights& weights, Table x) {
  x = add_product(x, attended(add_product({tokens, 3 * width}, normalized(x), weights.project)), weights.combine);
  Table hidden = add_product({tokens, 4 * width}, normalized(x), weights.expand);
  for (int i = 0; i < hidden.rows; ++i) {
    for (int j = 0; j < hidden.cols; ++j) {
      const float h = hidden(i, j) + weights.bias(0, j);
      hidden(i, j) = h / 2 * (1 + std::tanh(0.7978845608F * (h + 0.044715F * h * h * h)));
    }
  }
  return add_product(x, hidden, weights.contract);
}

inline double relative_distance(const std::vector<float>& actual, const std::vector<float>& expected) {
  double differences = 0;
  double squares = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    differences += std::pow(actual[i] - expected[i], 2);
    squares += std::pow(expected[i], 2);
  }
  return std::sqrt(differences / squares);
}

}  // namespace example
