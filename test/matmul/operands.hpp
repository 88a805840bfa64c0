#pragma once

// Random matrices of any precision inside larger ones, mirrored on the host, and the plain loops to hold products to.

#include "support/reference.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <numbers>
#include <sstream>

namespace matmul_test {

using cublas::Activation;
using cublas::Layout;
using reference::Draw;
using Index = std::int64_t;

/// The distance from 1 to the next number.
template <class T>
inline constexpr long double spacing = std::numeric_limits<T>::epsilon();
template <>
inline constexpr long double spacing<__half> = 0x1p-10L;
template <>
inline constexpr long double spacing<__nv_bfloat16> = 0x1p-7L;

template <class T>
long double widen(T value) {
  return static_cast<std::conditional_t<std::is_arithmetic_v<T>, long double, float>>(value);
}

/// The host's copy of a matrix and of the memory around it.
class Mirror {
 public:
  /// The matrix's address and leading dimension are multiples of `step` elements.
  Mirror(Draw& draw, Index rows, Index cols, Layout layout, Index step) : rows_(rows), cols_(cols), layout_(layout) {
    const auto [length, lines] = layout == Layout::column_major ? std::pair(rows, cols) : std::pair(cols, rows);
    pitch_ = std::max<Index>((length + step - 1) / step + draw.between(0, 2), 1) * step;
    offset_ = draw.between(0, 3) * step;
    values_.resize(static_cast<std::size_t>(offset_ + pitch_ * lines + 8));
    allowed_.resize(values_.size());
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  long double operator()(Index i, Index j) const { return values_[index(i, j)]; }
  /// The element should now hold `value`, give or take `error`.
  void expect(Index i, Index j, long double value, long double error = 0) {
    values_[index(i, j)] = value;
    allowed_[index(i, j)] = error;
  }
  void fill(long double value) {
    for (Index i = 0; i < rows_; ++i) {
      for (Index j = 0; j < cols_; ++j) expect(i, j, value);
    }
  }

  friend std::ostream& operator<<(std::ostream& out, const Mirror& m) {
    return out << m.rows_ << " x " << m.cols_ << (m.layout_ == Layout::row_major ? " row" : " column") << "-major at "
               << m.offset_ << " with leading dimension " << m.pitch_;
  }

 protected:
  [[nodiscard]] std::size_t index(Index i, Index j) const {
    return static_cast<std::size_t>(offset_ + (layout_ == Layout::column_major ? i + j * pitch_ : i * pitch_ + j));
  }

  /// Says which element is the first that is not as it should be; nothing if all are. NaN matches only NaN.
  [[nodiscard]] std::string first_difference(const std::vector<long double>& actual) const {
    for (std::size_t i = 0; i < actual.size(); ++i) {
      if (std::abs(actual[i] - values_[i]) <= allowed_[i] || (std::isnan(actual[i]) && std::isnan(values_[i])))
        continue;
      std::ostringstream text;
      text << "element " << i << " is " << actual[i] << ", not " << values_[i] << " within " << allowed_[i]
           << ": off by " << actual[i] - values_[i];
      return text.str();
    }
    return {};
  }

  Index rows_;
  Index cols_;
  Layout layout_;
  Index pitch_;
  Index offset_;
  std::vector<long double> values_;
  std::vector<long double> allowed_;
};

/// A mirrored matrix of values in [-1, 1), or over the range of `int8_t` for integers.
template <class T>
class Block : public Mirror {
 public:
  Block(const Gpu& gpu, Draw& draw, Index rows, Index cols, Layout layout, Index step = 1)
      : Mirror(draw, rows, cols, layout, step),
        buffer_(REQUIRE_OK(cudaxx::DeviceBuffer<T>::allocate(gpu.stream, values_.size()))) {
    for (long double& value : values_)
      value = std::is_integral_v<T> ? widen(draw.between(-128, 127)) : draw.value<double>();
    upload();
  }

  cublas::MatrixView<T> view() {
    const auto offset = static_cast<std::size_t>(offset_);
    return cublas::as_matrix(buffer_.span().subspan(offset, buffer_.size() - offset).value(), rows_, cols_, layout_,
                             pitch_)
        .value();
  }

  /// Rounds the mirror's values to `T`, and sends them to the device.
  void upload() {
    std::vector<T> host(values_.size());
    for (std::size_t i = 0; i < host.size(); ++i) {
      host[i] = static_cast<T>(static_cast<double>(values_[i]));
      values_[i] = widen(host[i]);
      allowed_[i] = 0;
    }
    REQUIRE_OK(buffer_.copy_from(host));
  }
  void upload(long double value) {
    fill(value);
    upload();
  }

  /// Checks the matrix and the memory around it.
  void verify() const {
    const std::vector<T> actual = REQUIRE_OK(buffer_.to_vector());
    std::vector<long double> wide(actual.size());
    std::ranges::transform(actual, wide.begin(), widen<T>);
    if (const std::string difference = first_difference(wide); difference.empty()) {
      SUCCEED();
    } else {
      FAIL_CHECK(difference);
    }
  }

 private:
  cudaxx::DeviceBuffer<T> buffer_;
};

/// `activation(alpha * a * b + beta * d + bias)`, and how precisely it is to be computed.
struct Formula {
  long double alpha = 1;
  long double beta = 0;
  const Mirror* bias = nullptr;  ///< One row, whichever the axis.
  cublas::BiasAxis axis = cublas::BiasAxis::per_column;
  Activation activation = Activation::none;
  long double sum_spacing = 0;
  long double result_spacing = 0;
};

inline long double activate(Activation activation, long double x) {
  if (activation == Activation::none) return x;
  if (activation == Activation::relu) return std::max(x, 0.L);
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<long double>) * (x + 0.044715L * x * x * x)));
}

/// Tells `d` what to expect, with the usual bound for a sum in any order.
inline void expect_product(const Mirror& a, const Mirror& b, Mirror& d, const Formula& f) {
  constexpr long double steepest_gelu = 1.13L;
  constexpr long double hardware_tanh_error = 0x1p-11L;
  constexpr long double least_half = 0x1p-24L;
  for (Index i = 0; i < d.rows(); ++i) {
    for (Index j = 0; j < d.cols(); ++j) {
      const long double old = f.beta == 0 ? 0 : f.beta * d(i, j);
      const long double bias = f.bias == nullptr ? 0 : (*f.bias)(0, f.axis == cublas::BiasAxis::per_row ? i : j);
      long double sum = old + bias;
      long double magnitude = std::abs(old) + std::abs(bias);
      for (Index p = 0; p < a.cols() && f.alpha != 0; ++p) {
        sum += f.alpha * a(i, p) * b(p, j);
        magnitude += std::abs(f.alpha * a(i, p) * b(p, j));
      }
      long double error = widen(a.cols() + 4) * f.sum_spacing * magnitude +
                          f.result_spacing * (std::abs(sum) + least_half / spacing<__half>);
      if (f.activation == Activation::gelu) error = steepest_gelu * error + hardware_tanh_error * std::abs(sum);
      d.expect(i, j, activate(f.activation, sum), error);
    }
  }
}

/// The formula `a * b` for a result of `Out`.
template <class Out>
Formula plain_product() {
  return {.sum_spacing = spacing<cublas::Accumulator<Out>>, .result_spacing = spacing<Out>};
}

}  // namespace matmul_test
