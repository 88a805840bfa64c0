#pragma once

// Seeded operands whose lines lie either side by side or so far apart that an index passes 2^31 or 2^32.

#include <cudaxx/cublas.hpp>

#include <algorithm>
#include <random>
#include <sstream>
#include <vector>

namespace large {

namespace cublas = cudaxx::cublas;
using Index = std::int64_t;

/// Operands share one buffer. Every pitch is nearly a multiple of `period`, and each operand has a lane of that to
/// itself, so that none meet.
inline constexpr Index period = 1 << 16;
inline constexpr Index lane = period / 4;

/// Where the last line of a stretched operand starts: a little below `index`, or a little above.
struct Reach {
  Index index;
  bool above;
};

/// Makes the same operands, with the same values, for the same seed. Only their pitches depend on `reach`.
template <class T>
class Operands {
 public:
  /// With a `reach` of 0 nothing is stretched. No extent is above `most`.
  Operands(cublas::Context& context, cudaxx::DeviceSpan<std::byte> memory, unsigned seed, Reach reach, Index most)
      : blas(context),
        memory_(cudaxx::DeviceSpan<T>::from_raw_unchecked(reinterpret_cast<T*>(memory.data()),
                                                          memory.size() / sizeof(T), memory.device())),
        engine_(seed),
        reach_(reach),
        most_(most) {
    story_ << "seed " << seed << ", reach " << reach.index << (reach.above ? "+" : "-");
  }

  cublas::Context& blas;

  /// cuBLAS picks its kernel by the shape, so these come from every class of size.
  Index extent() {
    constexpr std::array<Index, 12> extents{1, 2, 3, 3, 4, 6, 16, 17, 40, 64, 140, 520};
    const Index drawn = extents[engine_() % extents.size()];
    return std::min(drawn * (draw(12) == 0 ? 2 : 1), most_);
  }
  Index draw(Index choices) { return static_cast<Index>(engine_()) % choices; }
  cublas::Side side() { return tell(draw(2) == 0, "left", "right") ? cublas::Side::left : cublas::Side::right; }
  cublas::Triangle triangle() {
    return tell(draw(2) == 0, "lower", "upper") ? cublas::Triangle::lower : cublas::Triangle::upper;
  }
  /// Mostly that of the other operands, since some routines cannot mix them.
  cublas::Layout layout() {
    const bool by_columns = tell((draw(4) == 0) != mostly_by_columns_, "column-major", "row-major");
    return by_columns ? cublas::Layout::column_major : cublas::Layout::row_major;
  }

  cublas::VectorView<T> vector(Index size) {
    const auto lines = place(size, 1);
    const auto view = cublas::as_vector(rest(lines), size, lines.leading_dimension()).value();
    return tell(draw(4) == 0, "reversed", "forward") ? view.reversed() : view;
  }
  cublas::MatrixView<T> matrix(Index rows, Index cols) {
    return layout() == cublas::Layout::column_major ? place(cols, rows) : place(rows, cols).transposed();
  }
  /// A square matrix whose diagonal dominates.
  cublas::MatrixView<T> square(Index order) {
    const auto a = place(order, order, 0);
    return layout() == cublas::Layout::column_major ? a : a.transposed();
  }
  /// Its diagonal dominates too.
  cublas::BandView<T> band(Index rows, Index cols) {
    const cublas::Layout order = layout();
    const Index side = draw(3) * draw(8);
    const auto lines = place(order == cublas::Layout::column_major ? cols : rows, 2 * side + 1, side, 0);
    return cublas::as_band(rest(lines), rows, cols, {side, side}, order, lines.leading_dimension()).value();
  }
  /// It has no pitch to stretch. Its diagonal dominates.
  cublas::PackedView<T> packed(Index order, cublas::Triangle triangle) {
    const cublas::Layout lines = layout();
    const bool lines_grow = (lines == cublas::Layout::column_major) == (triangle == cublas::Triangle::upper);
    std::vector<T> host;
    for (Index j = 0; j < order; ++j) {
      for (Index i = lines_grow ? 0 : j; i < (lines_grow ? j + 1 : order); ++i) {
        host.push_back(i == j ? T(2.F) : value(1 / static_cast<float>(order)));
      }
    }
    return cublas::as_packed(rest(upload(host, 1, period)), order, lines).value();
  }
  /// Either its members or their lines are stretched.
  cublas::MatrixBatch<T> matrix_batch(Index count, Index rows, Index cols) {
    const cublas::Layout order = layout();
    const auto [lines, width] = order == cublas::Layout::column_major ? std::pair{cols, rows} : std::pair{rows, cols};
    const auto [memory, pitch, step] = place_batch(count, lines, width);
    return cublas::as_matrix_batch(memory, count, rows, cols, order, pitch, step).value();
  }
  cublas::VectorBatch<T> vector_batch(Index count, Index size) {
    const auto [memory, pitch, step] = place_batch(count, size, 1);
    return cublas::as_vector_batch(memory, count, size, pitch, step).value();
  }

  /// Adds a number that the routine returned to `values`.
  template <class Number>
  cudaxx::Result<void> note(const cudaxx::Result<Number>& number) {
    if constexpr (std::is_integral_v<Number>) {
      return number.transform([&](Number index) { values_.emplace_back(static_cast<double>(index)); });
    } else {
      return number.transform([&](Number value) { values_.emplace_back(value); });
    }
  }

  /// The returned numbers, and then what every operand holds.
  cudaxx::Result<std::vector<std::complex<double>>> values() && {
    for (const auto lines : placed_) {
      for (const T& value : CUDAXX_TRY(lines.to_vector(blas.stream()))) values_.push_back(widen(value));
    }
    return std::move(values_);
  }

  [[nodiscard]] std::string story() const { return story_.str(); }

 private:
  static constexpr Index no_diagonal = -1;

  static std::complex<double> widen(const T& value) {
    if constexpr (cublas::Element<T>) {
      return value;
    } else {
      return static_cast<float>(value);
    }
  }

  bool tell(bool first, const char* if_first, const char* otherwise) {
    story_ << ", " << (first ? if_first : otherwise);
    return first;
  }

  /// Multiples of a quarter, whose sums are exact in any order.
  T value(float scale) {
    const auto part = [&] { return scale * static_cast<float>(draw(9) - 4) / 4; };
    if constexpr (cublas::ComplexElement<T>) {
      return T{part(), part()};
    } else {
      return T(part());
    }
  }

  Index pitch_for(Index lines, Index width) {
    const bool stretched = stretched_ == std::ssize(placed_) || stretched_ >= 3;
    if (reach_.index == 0 || !stretched || lines < 2) return period;
    const Index periods = reach_.index / (lines - 1) / period;
    const bool fits_odd = lines + width <= lane;
    return (reach_.above ? periods + 1 : periods - 1) * period + (is_odd_ && fits_odd ? 1 : 0);
  }

  /// Fills the next lane with `lines` columns of `width`. Line j has a dominant element at `diagonal + j * slope`.
  cublas::MatrixView<T> place(Index lines, Index width, Index diagonal = no_diagonal, Index slope = 1) {
    std::vector<T> host(static_cast<std::size_t>(lines * width));
    for (T& element : host) element = value(diagonal == no_diagonal ? 1 : 1 / static_cast<float>(width));
    for (Index j = 0; j < lines && diagonal != no_diagonal; ++j) host.data()[j * width + diagonal + j * slope] = T(2.F);
    return upload(host, lines, pitch_for(lines, width));
  }

  cublas::MatrixView<T> upload(const std::vector<T>& host, Index lines, Index pitch) {
    const Index width = std::ssize(host) / lines;
    story_ << "\n" << lines << " lines of " << width << ", pitch " << pitch;
    const std::size_t offset = placed_.size() * lane;
    const auto memory = memory_.subspan(offset, memory_.size() - offset).value();
    const auto view = cublas::as_matrix(memory, width, lines, cublas::Layout::column_major, pitch).value();
    view.copy_from(blas.stream(), host).value();
    return placed_.emplace_back(view);
  }

  struct BatchPlace {
    cudaxx::DeviceSpan<T> memory;
    Index pitch;
    Index step;
  };
  BatchPlace place_batch(Index count, Index lines, Index width) {
    if (tell(draw(2) == 0, "members apart", "members interleaved")) {
      const auto members = place(count, lines * width);
      return {rest(members), width, members.leading_dimension()};
    }
    const auto all_lines = place(lines, count * width);
    return {rest(all_lines), all_lines.leading_dimension(), width};
  }

  cudaxx::DeviceSpan<T> rest(cublas::MatrixView<T> from) const {
    const auto offset = static_cast<std::size_t>(from.data() - memory_.data());
    return memory_.subspan(offset, memory_.size() - offset).value();
  }

  cudaxx::DeviceSpan<T> memory_;
  std::mt19937 engine_;
  Reach reach_;
  Index most_;
  Index stretched_ = draw(5);  ///< Which operand; from 3 on, all of them.
  bool is_odd_ = draw(2) == 0;
  bool mostly_by_columns_ = draw(2) == 0;
  std::ostringstream story_;
  std::vector<cublas::MatrixView<T>> placed_;
  std::vector<std::complex<double>> values_;
};

}  // namespace large
