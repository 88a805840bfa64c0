#pragma once

// Small matrices on the host in a wide type, and batches of them on the device.

#include "support/reference.hpp"

namespace host_matrix {

using reference::Wide;
using Index = std::int64_t;

struct Dense {
  template <class Element>
  Dense(Index row_count, Index col_count, Element element) : rows(row_count), cols(col_count) {
    for (Index k = 0; k < rows * cols; ++k) values.push_back(element(k % rows, k / rows));
  }
  static Dense identity(Index order) {
    return {order, order, [](Index i, Index j) { return Wide(i == j ? 1 : 0); }};
  }

  Wide& operator()(Index i, Index j) { return values[static_cast<std::size_t>(i + j * rows)]; }
  Wide operator()(Index i, Index j) const { return values[static_cast<std::size_t>(i + j * rows)]; }

  [[nodiscard]] Dense adjoint() const {
    return {cols, rows, [&](Index i, Index j) { return std::conj((*this)(j, i)); }};
  }
  [[nodiscard]] Dense transposed() const {
    return {cols, rows, [&](Index i, Index j) { return (*this)(j, i); }};
  }
  [[nodiscard]] Dense top(Index count) const { return {count, cols, *this}; }
  /// With zeros in the other triangle.
  [[nodiscard]] Dense half(cublas::Triangle triangle, bool is_unit = false) const {
    return {rows, cols, [&](Index i, Index j) {
              if (i == j) return is_unit ? Wide(1) : (*this)(i, j);
              return (i > j) == (triangle == cublas::Triangle::lower) ? (*this)(i, j) : Wide();
            }};
  }
  /// The largest sum of a column's magnitudes, or NaN.
  [[nodiscard]] long double norm() const {
    long double largest = 0;
    for (Index j = 0; j < cols && !std::isnan(largest); ++j) {
      long double sum = 0;
      for (Index i = 0; i < rows; ++i) sum += std::abs((*this)(i, j));
      largest = sum <= largest ? largest : sum;
    }
    return largest;
  }

  friend Dense operator*(const Dense& a, const Dense& b) {
    return {a.rows, b.cols, [&](Index i, Index j) {
              long double re = 0;
              long double im = 0;
              const Wide* left = a.values.data() + i;
              const Wide* right = b.values.data() + j * b.rows;
              for (Index k = 0; k < a.cols; ++k, left += a.rows, ++right) {
                re += left->real() * right->real() - left->imag() * right->imag();
                im += left->real() * right->imag() + left->imag() * right->real();
              }
              return Wide(re, im);
            }};
  }
  friend Dense operator*(long double factor, const Dense& a) {
    return {a.rows, a.cols, [&](Index i, Index j) { return factor * a(i, j); }};
  }
  friend Dense operator-(const Dense& a, const Dense& b) {
    return {a.rows, a.cols, [&](Index i, Index j) { return a(i, j) - b(i, j); }};
  }
  friend bool operator==(const Dense&, const Dense&) = default;

  Index rows;
  Index cols;
  std::vector<Wide> values;
};

/// A batch, packed or with gaps around each member.
template <class T>
class OnDevice {
 public:
  OnDevice(const Gpu& gpu, const std::vector<Dense>& members, cublas::Layout layout, bool has_gaps = true)
      : count_(std::ssize(members)),
        rows_(members[0].rows),
        cols_(members[0].cols),
        gap_(has_gaps ? 1 : 0),
        layout_(layout),
        memory_(gpu.upload(laid_out(members))) {}

  cublas::MatrixBatch<T> batch() {
    return cublas::as_matrix_batch(memory_, count_, rows_ + gap_, cols_ + gap_, layout_)
        ->block(gap_, gap_, rows_, cols_)
        .value();
  }
  /// Fails the test if a gap has changed.
  [[nodiscard]] std::vector<Dense> members() const {
    std::vector<T> held = REQUIRE_OK(memory_.to_vector());
    std::vector<Dense> all;
    all.reserve(static_cast<std::size_t>(count_));
    for (Index m = 0; m < count_; ++m)
      all.emplace_back(rows_, cols_, [&](Index i, Index j) { return Wide(std::exchange(held[at(m, i, j)], filler)); });
    CHECK(std::ranges::count(held, filler) == std::ssize(held));
    return all;
  }

 private:
  static constexpr T filler = T(-77);

  [[nodiscard]] std::size_t at(Index member, Index i, Index j) const {
    const bool by_columns = layout_ == cublas::Layout::column_major;
    const Index within = by_columns ? i + gap_ + (j + gap_) * (rows_ + gap_) : j + gap_ + (i + gap_) * (cols_ + gap_);
    return static_cast<std::size_t>(member * (rows_ + gap_) * (cols_ + gap_) + within);
  }
  [[nodiscard]] std::vector<T> laid_out(const std::vector<Dense>& members) const {
    std::vector<T> host(static_cast<std::size_t>(count_ * (rows_ + gap_) * (cols_ + gap_)), filler);
    for (Index m = 0; const Dense& member : members) {
      for (Index k = 0; k < rows_ * cols_; ++k)
        host[at(m, k % rows_, k / rows_)] = reference::narrow<T>(member(k % rows_, k / rows_));
      ++m;
    }
    return host;
  }

  Index count_;
  Index rows_;
  Index cols_;
  Index gap_;
  cublas::Layout layout_;
  cudaxx::DeviceBuffer<T> memory_;
};

}  // namespace host_matrix
