#pragma once

// One seeded draw of a property test: random operands of every kind of view, each mirrored as an `Exact`.

#include "cublas/exact.hpp"
#include "support/own_kernels.hpp"
#include "support/reference.hpp"

#include <catch2/catch_template_test_macros.hpp>

#include <algorithm>
#include <deque>
#include <functional>
#include <sstream>

namespace model {

using cublas::Diagonal;
using cublas::Layout;
using cublas::Side;
using cublas::Storage;
using cublas::Structure;
using cublas::Triangle;

/// The device memory of one operand.
template <class T>
struct Place {
  reference::Memory<T> memory;
  cudaxx::DeviceSpan<T> span;
  /// The address of element (i, j), or null if it is not stored.
  std::function<const T*(Index, Index)> address;
  Index rows = 0;
  Index cols = 0;
};

/// What to pass to the routine, and what it stands for. A vector is one column; a batch's members stand side by side.
template <class View>
struct Operand {
  View view;
  Exact value;
  std::size_t place;
};

template <class T>
struct Factor {
  cublas::Scalar<T> scalar;
  Wide value;
};

template <class T>
class Trial {
 public:
  static constexpr bool is_complex = cublas::ComplexElement<T>;
  using Real = cublas::Real<T>;

  Trial(Gpu& gpu, unsigned seed) : blas(gpu.blas), draw(seed), gpu_(gpu) {
    story_ << "seed " << seed << (on_device_ ? ", device scalars, " : ", host scalars, ") << blas.engine() << " engine";
  }

  cublas::Context& blas;
  reference::Draw draw;
  Index narrowest_band = 0;
  Index widest_band = 3;

  /// Mostly 0 to 4, where the corner cases are.
  Index extent() { return draw.between(0, draw.between(0, 3) == 0 ? 20 : 4); }
  /// Mostly the trial's own, since some routines cannot mix them.
  Layout layout() { return draw.between(0, 3) == 0 ? flipped(layout_) : layout_; }
  Side side() {
    const bool left = draw.coin();
    story_ << (left ? "\nleft side" : "\nright side");
    return left ? Side::left : Side::right;
  }

  /// Often 0 or 1.
  template <class Number = T>
  Factor<Number> factor() {
    const Index kind = draw.between(0, 5);
    const Number value = kind < 2 ? Number(static_cast<Real>(kind)) : draw.value<Number>();
    story_ << "\nfactor " << value;
    if (!on_device_) return {value, value};
    // A real factor is the first half of a complex one.
    const auto& owner = scalars_.emplace_back(REQUIRE_OK(cudaxx::DeviceScalar<T>::create(gpu_.stream, value)));
    const auto* address = reinterpret_cast<const Number*>(owner.data());
    return {cudaxx::DeviceSpan<const Number>::from_raw_unchecked(address, 1, gpu_.device).at(0).value(), value};
  }

  Operand<cublas::VectorView<T>> vector(Index size) {
    const Index stride = draw.between(1, 3);
    Place<T>& place = allocate(size * stride);
    auto view = cublas::as_vector(place.span, size, stride).value();
    if (draw.between(0, 3) == 0) view = view.reversed();
    story_ << "\nvector of " << size << ", stride " << view.stride();
    place.address = [view](Index i, Index) { return view.data() + i * view.stride(); };
    return {view, settle(size, 1), places_.size() - 1};
  }

  Operand<cublas::MatrixView<T>> matrix(Index rows, Index cols) {
    const auto view = place_matrix(rows, cols);
    return {view, settle(rows, cols), places_.size() - 1};
  }

  /// A matrix, or the adjoint of one.
  Operand<cublas::MatrixInput<T>> input(Index rows, Index cols) {
    if (draw.between(0, 2) > 0) {
      const auto a = matrix(rows, cols);
      return {a.view, a.value, a.place};
    }
    const auto a = matrix(cols, rows);
    story_ << ", adjoint";
    return {a.view.adjoint(), adjoint(a.value), a.place};
  }

  Operand<cublas::BandView<T>> band(Index rows, Index cols) {
    const auto view = place_band(rows, cols);
    return {view, settle(rows, cols), places_.size() - 1};
  }

  /// Well conditioned, and perhaps with a unit diagonal, transposed, or adjoint.
  template <Storage storage>
  Operand<cublas::TriangularView<T, storage>> triangular(Index order) {
    const Triangle triangle = draw_triangle();
    const bool unit = draw.coin();
    const auto whole = place_square<storage>(order, triangle, unit);
    const auto view = cublas::as_triangular(whole, triangle, unit ? Diagonal::unit : Diagonal::stored).value();
    const auto shrink = static_cast<long double>(2 * order);
    Exact value =
        settle(order, order, [&](Index i, Index j, Wide drawn) { return i == j ? drawn + 2.L : drawn / shrink; });
    for (Index i = 0; i < order && unit; ++i) value.set(i, i, 1);
    const Index form = draw.between(0, 2);
    story_ << (unit ? ", unit" : "") << (form == 1 ? ", transposed" : form == 2 ? ", adjoint" : "");
    conjugated = is_complex && form == 2;
    if (form == 0) return {view, value, places_.size() - 1};
    if (form == 1) return {view.transposed(), transpose(value), places_.size() - 1};
    return {view.adjoint(), adjoint(value), places_.size() - 1};
  }
  /// Whether the last triangular matrix is a complex adjoint.
  bool conjugated = false;

  enum Role { read, written };

  /// Symmetric or Hermitian. A Hermitian input has imaginary parts on its diagonal, which must be ignored.
  template <Structure structure, Storage storage>
  Operand<cublas::StructuredView<T, structure, storage>> mirrored(Index order, Role role) {
    constexpr bool hermitian = structure == Structure::hermitian;
    const Triangle triangle = draw_triangle();
    const auto whole = place_square<storage>(order, triangle, false);
    Exact half = settle(order, order, [&](Index i, Index j, Wide drawn) {
      return hermitian && i == j && role == written ? drawn.real() : drawn;
    });
    Exact value = half + (hermitian ? adjoint(half) : transpose(half));
    for (Index i = 0; i < order; ++i) value.set(i, i, hermitian ? half(i, i).value.real() : half(i, i).value);
    if constexpr (hermitian) {
      return {cublas::as_hermitian(whole, triangle).value(), value, places_.size() - 1};
    } else {
      return {cublas::as_symmetric(whole, triangle).value(), value, places_.size() - 1};
    }
  }

  /// Its members follow each other, or interleave.
  Operand<cublas::MatrixBatch<T>> matrix_batch(Index count, Index rows, Index cols, Layout order) {
    const bool by_columns = order == Layout::column_major;
    const auto [ld, step, size] = space_out(count, by_columns ? cols : rows, by_columns ? rows : cols);
    Place<T>& place = allocate(size);
    story_ << "\n"
           << count << " matrices " << rows << " x " << cols << name(order) << ", ld " << ld << ", step " << step;
    place.address = [=, data = place.span.data(), ld = ld, step = step](Index i, Index j) {
      return data + j / cols * step + (by_columns ? i + j % cols * ld : i * ld + j % cols);
    };
    return {cublas::as_matrix_batch(place.span, count, rows, cols, order, ld, step).value(), settle(rows, cols * count),
            places_.size() - 1};
  }

  Operand<cublas::VectorBatch<T>> vector_batch(Index count, Index length, bool reversed) {
    const auto [stride, step, size] = space_out(count, length, 1);
    Place<T>& place = allocate(size);
    story_ << "\n"
           << count << " vectors of " << length << ", stride " << (reversed ? -stride : stride) << ", step " << step;
    place.address = [=, data = place.span.data(), stride = stride, step = step](Index i, Index j) {
      return data + j * step + (reversed ? length - 1 - i : i) * stride;
    };
    const auto view = cublas::as_vector_batch(place.span, count, length, stride, step).value();
    return {reversed ? view.reversed() : view, settle(length, count), places_.size() - 1};
  }

  /// Fills an operand with NaN if its factor is 0, and so it must not be read.
  template <class View, class Number>
  void spoil_if_zero(const Operand<View>& operand, const Factor<Number>& factor) {
    if (factor.value != Wide(0)) return;
    Place<T>& place = places_[operand.place];
    for_stored(place, [&](const T* address, Index, Index) { place.memory.expect(address, nan); });
    place.memory.upload();
  }

  /// The same for the inputs that `alpha` multiplies, which only a 0 on the host is sure to hide.
  template <class Number, class... Views>
  void hide_behind(const Factor<Number>& alpha, const Operand<Views>&... inputs) {
    if (!on_device_) (spoil_if_zero(inputs, alpha), ...);
  }

  /// Checks that `output` holds `expected` and that no other element of any operand has changed. Unless `supported`,
  /// the call may instead fail as `not_supported`, and change nothing.
  template <class View>
  void check(const Result<void>& done, const Operand<View>& output, const Exact& expected, bool supported = true) {
    INFO(story_.str());
    if (done || supported) {
      REQUIRE_OK(done);
      expect(output, expected);
    } else {
      CHECK_THAT(done, fails_with(Errc::not_supported, "cuBLAS"));
    }
    for (const Place<T>& place : places_) place.memory.verify();
  }

  /// For a second output.
  template <class View>
  void expect(const Operand<View>& output, const Exact& expected) {
    Place<T>& place = places_[output.place];
    for_stored(place, [&](const T* address, Index i, Index j) {
      place.memory.expect(address, expected(i, j).value, allowed_ratio * reference::epsilon<T> * expected(i, j).scale);
    });
  }

  [[nodiscard]] bool has_device_scalars() const { return on_device_; }

 private:
  static constexpr long double allowed_ratio = 16;  // As netlib's testers allow.
  static constexpr long double nan = std::numeric_limits<long double>::quiet_NaN();
  static constexpr Index guard = 8;

  static const char* name(Layout order) { return order == Layout::column_major ? ", column-major" : ", row-major"; }

  template <class Visit>
  static void for_stored(const Place<T>& place, Visit visit) {
    for (Index j = 0; j < place.cols; ++j) {
      for (Index i = 0; i < place.rows; ++i) {
        if (const T* address = place.address(i, j)) visit(address, i, j);
      }
    }
  }

  Place<T>& allocate(Index size) {
    Place<T>& place = places_.emplace_back(Place<T>{{gpu_, draw, size + 2 * guard}, {}, {}});
    place.span = place.memory.span(draw.between(0, guard), size);
    return place;
  }

  /// Draws the newest operand's elements. Half the time all else is NaN, which shows a stray read; otherwise it is
  /// numbers, which show a stray update.
  Exact settle(Index rows, Index cols, const std::function<Wide(Index, Index, Wide)>& adjust = {}) {
    Place<T>& place = places_.back();
    if (draw.coin()) {
      story_ << ", among NaN";
      const auto all = place.memory.span(0, static_cast<Index>(place.span.size()) + 2 * guard);
      for (std::size_t i = 0; i < all.size(); ++i) place.memory.expect(all.data() + i, nan);
    }
    place.rows = rows;
    place.cols = cols;
    Exact value(rows, cols);
    for_stored(place, [&](const T* address, Index i, Index j) {
      const Wide drawn = draw.value<T>();
      value.set(i, j, reference::narrow<T>(adjust ? adjust(i, j, drawn) : drawn));
      place.memory.expect(address, value(i, j).value);
    });
    place.memory.upload();
    return value;
  }

  cublas::MatrixView<T> place_matrix(Index rows, Index cols) {
    const Layout order = layout();
    const Index above = draw.between(0, 2);
    const Index left = draw.between(0, 2);
    Place<T>& place = allocate((rows + above) * (cols + left));
    const auto view =
        cublas::as_matrix(place.span, rows + above, cols + left, order)->block(above, left, rows, cols).value();
    const Index ld = view.leading_dimension();
    story_ << "\nmatrix " << rows << " x " << cols << name(order) << ", ld " << ld;
    place.address = [=](Index i, Index j) {
      return view.data() + (order == Layout::column_major ? i + j * ld : i * ld + j);
    };
    return view;
  }

  cublas::BandView<T> place_band(Index rows, Index cols) {
    const Layout order = layout();
    const Index lower = draw.between(narrowest_band, widest_band);
    const Index upper = draw.between(narrowest_band, widest_band);
    const Index ld = lower + upper + draw.between(1, 2);
    Place<T>& place = allocate(ld * (order == Layout::column_major ? cols : rows));
    story_ << "\nband " << rows << " x " << cols << name(order) << ", widths " << lower << " and " << upper << ", ld "
           << ld;
    place.address = [=, data = place.span.data()](Index i, Index j) -> const T* {
      if (i - j > lower || j - i > upper) return nullptr;
      return data + (order == Layout::column_major ? upper + i - j + j * ld : lower + j - i + i * ld);
    };
    return cublas::as_band(place.span, rows, cols, {lower, upper}, order, ld).value();
  }

  cublas::PackedView<T> place_packed(Index n, Triangle triangle) {
    const Layout order = layout();
    Place<T>& place = allocate(n * (n + 1) / 2);
    story_ << "\npacked of order " << n << name(order);
    place.address = [=, data = place.span.data()](Index i, Index j) {
      const bool by_columns = order == Layout::column_major;
      const Index line = by_columns ? j : i;
      const Index along = by_columns ? i : j;
      const bool lines_grow = by_columns == (triangle == Triangle::upper);
      return data + along + (lines_grow ? line * (line + 1) / 2 : line * n - line * (line + 1) / 2);
    };
    return cublas::as_packed(place.span, n, order).value();
  }

  /// A square matrix of which only `triangle` counts as stored.
  template <Storage storage>
  auto place_square(Index order, Triangle triangle, bool unit) {
    const auto view = [&] {
      if constexpr (storage == Storage::dense) return place_matrix(order, order);
      if constexpr (storage == Storage::band) return place_band(order, order);
      if constexpr (storage == Storage::packed) return place_packed(order, triangle);
    }();
    story_ << (triangle == Triangle::lower ? ", lower" : ", upper");
    places_.back().address = [=, whole = places_.back().address](Index i, Index j) {
      const bool stored = i == j ? !unit : (i > j) == (triangle == Triangle::lower);
      return stored ? whole(i, j) : nullptr;
    };
    return view;
  }

  Triangle draw_triangle() { return draw.coin() ? Triangle::lower : Triangle::upper; }

  struct Spacing {
    Index pitch;
    Index step;
    Index size;
  };
  /// For `count` members of `lines` runs of `width`.
  Spacing space_out(Index count, Index lines, Index width) {
    const Index padded = std::max<Index>(width + draw.between(0, 1), 1);
    const Index members = std::max<Index>(count, 1);
    if (draw.between(0, 2) == 0) return {padded * members, padded, padded * members * lines};
    const Index step = padded * lines + draw.between(0, 1);
    return {padded, step, step * count};
  }

  const Gpu& gpu_;
  bool on_device_ = draw.coin();
  Layout layout_ = draw.layout();
  std::ostringstream story_;
  std::deque<Place<T>> places_;
  std::deque<cudaxx::DeviceScalar<T>> scalars_;
};

enum class Engines { vendor_only, tuned_too };

/// Runs `body` on many trials, as a section of its own.
template <class T>
void property(const std::string& routine, Engines engines, const std::function<void(Trial<T>&)>& body) {
  SECTION(routine) {
    Gpu gpu;
    REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::vendor));
    const bool tuned_too = engines == Engines::tuned_too && own_kernels_must_run();
    for (unsigned seed = 0; seed < (tuned_too ? 96 : 64); ++seed) {
      if (seed == 64) REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::tuned));
      Trial<T> trial(gpu, seed);
      body(trial);
    }
    if (tuned_too) CHECK(gpu.blas.engine_counts().tuned >= 4);
  }
}
template <class T>
void property(const std::string& routine, const std::function<void(Trial<T>&)>& body) {
  property<T>(routine, Engines::tuned_too, body);
}

template <class... Operands>
bool are_forward(const Operands&... vectors) {
  return ((vectors.view.stride() > 0) && ...);
}

inline Exact on_side(Side side, const Exact& a, const Exact& b) { return side == Side::left ? a * b : b * a; }

}  // namespace model

/// A routine as a value.
#define ROUTINE(name) [](auto&&... arguments) { return cublas::name(arguments...); }
