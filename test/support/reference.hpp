#pragma once

// For property tests: random operands with guard zones, mirrored on the host in a wider type.

#include "support/common.hpp"

#include <complex>
#include <cstdint>
#include <limits>
#include <random>
#include <tuple>
#include <vector>

using Elements = std::tuple<float, double, std::complex<float>, std::complex<double>>;

namespace reference {

/// What the plain loops compute in.
using Wide = std::complex<long double>;

template <class T>
inline constexpr long double epsilon = std::numeric_limits<cublas::Real<T>>::epsilon();

template <class T>
T narrow(Wide value) {
  if constexpr (cublas::ComplexElement<T>) {
    return T(value);
  } else {
    return static_cast<T>(value.real());
  }
}

/// Seeded draws.
class Draw {
 public:
  explicit Draw(unsigned seed) : engine_(seed) {}

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }
  bool coin() { return between(0, 1) == 1; }
  cublas::Layout layout() { return coin() ? cublas::Layout::column_major : cublas::Layout::row_major; }
  /// Each part is in [-1, 1).
  template <class T>
  T value() {
    std::uniform_real_distribution<double> part(-1, 1);
    return narrow<T>(Wide{part(engine_), cublas::ComplexElement<T> ? part(engine_) : 0});
  }

 private:
  std::mt19937_64 engine_;
};

/// Random device memory, with what it should hold. Every element must stay exactly so until `expect` says otherwise.
template <class T>
class Memory {
 public:
  Memory(const Gpu& gpu, Draw& draw, std::int64_t size)
      : values_(random(draw, size)), allowed_(values_.size()), buffer_(gpu.upload(narrowed())) {}

  /// `size` elements from `offset`.
  cudaxx::DeviceSpan<T> span(std::int64_t offset, std::int64_t size) {
    return buffer_.span().subspan(static_cast<std::size_t>(offset), static_cast<std::size_t>(size)).value();
  }
  /// What the element at a device address should hold.
  Wide at(const T* address) const { return values_[index(address)]; }
  /// It should now hold `value`, give or take `error`.
  void expect(const T* address, Wide value, long double error = 0) {
    values_[index(address)] = value;
    allowed_[index(address)] = error;
  }
  /// Sends what `expect` has said to the device, to set up an input.
  void upload() {
    const std::vector<T> host = narrowed();
    values_.assign(host.begin(), host.end());
    REQUIRE_OK(buffer_.copy_from(host));
  }

  /// Fails the test at the first element that is not as it should be. NaN matches only NaN.
  void verify() const {
    const std::vector<T> actual = REQUIRE_OK(buffer_.to_vector());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const Wide got = actual[i];
      if (got == values_[i] || std::abs(got - values_[i]) <= allowed_[i]) continue;
      if (got != got && values_[i] != values_[i]) continue;  // NOLINT(misc-redundant-expression)
      FAIL("element " << i << " of " << actual.size() << " is " << got << ", not " << values_[i] << " within "
                      << allowed_[i]);
    }
  }

 private:
  static std::vector<Wide> random(Draw& draw, std::int64_t size) {
    std::vector<Wide> values(static_cast<std::size_t>(size));
    for (Wide& value : values) value = draw.value<T>();
    return values;
  }
  std::vector<T> narrowed() const {
    std::vector<T> host(values_.size());
    for (std::size_t i = 0; i < host.size(); ++i) host[i] = narrow<T>(values_[i]);
    return host;
  }
  std::size_t index(const T* address) const { return static_cast<std::size_t>(address - buffer_.data()); }

  std::vector<Wide> values_;
  std::vector<long double> allowed_;
  cudaxx::DeviceBuffer<T> buffer_;
};

/// The most elements that lie before a view, and after it.
inline constexpr std::int64_t guard = 40;

/// A random vector at a random offset. Unless given, its stride is drawn too; a negative one reverses it.
template <class T>
struct Vector {
  Vector(const Gpu& gpu, Draw& draw, std::int64_t size)
      : Vector(gpu, draw, size, draw.between(1, 3) * (draw.between(0, 3) == 0 ? -1 : 1)) {}
  Vector(const Gpu& gpu, Draw& draw, std::int64_t size, std::int64_t stride)
      : memory(gpu, draw, size * std::abs(stride) + 2 * guard),
        view(cublas::as_vector(memory.span(draw.between(0, guard), size * std::abs(stride)), size, std::abs(stride))
                 .value()) {
    if (stride < 0) view = view.reversed();
  }

  Wide operator[](std::int64_t i) const { return memory.at(address(i)); }
  void expect(std::int64_t i, Wide value, long double error = 0) { memory.expect(address(i), value, error); }
  const T* address(std::int64_t i) const { return view.data() + i * view.stride(); }

  Memory<T> memory;
  cublas::VectorView<T> view;
};

/// A random block of a larger matrix. Unless given, its layout is drawn too.
template <class T>
struct Matrix {
  Matrix(const Gpu& gpu, Draw& draw, std::int64_t rows, std::int64_t cols)
      : Matrix(gpu, draw, rows, cols, draw.layout()) {}
  Matrix(const Gpu& gpu, Draw& draw, std::int64_t rows, std::int64_t cols, cublas::Layout layout)
      : memory(gpu, draw, (rows + 2) * (cols + 2) + 2 * guard), view(place(draw, rows, cols, layout)) {}

  Wide operator()(std::int64_t i, std::int64_t j) const { return memory.at(address(i, j)); }
  void expect(std::int64_t i, std::int64_t j, Wide value, long double error = 0) {
    memory.expect(address(i, j), value, error);
  }
  const T* address(std::int64_t i, std::int64_t j) const {
    const std::int64_t ld = view.leading_dimension();
    return view.data() + (view.layout() == cublas::Layout::column_major ? i + j * ld : i * ld + j);
  }

  Memory<T> memory;
  cublas::MatrixView<T> view;

 private:
  cublas::MatrixView<T> place(Draw& draw, std::int64_t rows, std::int64_t cols, cublas::Layout layout) {
    const std::int64_t above = draw.between(0, 2);
    const std::int64_t left = draw.between(0, 2);
    const auto span = memory.span(draw.between(0, guard), (rows + above) * (cols + left));
    return cublas::as_matrix(span, rows + above, cols + left, layout).value().block(above, left, rows, cols).value();
  }
};

/// A factor on the host or on the device: pass `scalar()` to the routine, and compute with `value`.
template <class T>
struct Factor {
  Factor(const Gpu& gpu, T number, bool is_on_device)
      : value(number),
        on_device(is_on_device),
        stored(REQUIRE_OK(cudaxx::DeviceScalar<T>::create(gpu.stream, number))) {}

  cublas::Scalar<T> scalar() const {
    return on_device ? cublas::Scalar<T>(stored) : cublas::Scalar<T>(narrow<T>(value));
  }

  Wide value;
  bool on_device;
  cudaxx::DeviceScalar<T> stored;
};

}  // namespace reference
