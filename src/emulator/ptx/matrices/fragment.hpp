// How the lanes of a warp hold a matrix in their registers, as on an H100.
#pragma once

#include <cstring>

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Both factors of a product are lines that run along its sum: the rows of `a`, and the columns of `b`. The lines of
/// `c` and `d` are their rows.
struct Position {
  unsigned line = 0;
  unsigned depth = 0;

  Position operator+(Position other) const { return {line + other.line, depth + other.depth}; }
};

struct Matrix {
  struct Element {
    static Element at(Place place, unsigned size) {
      Element element{0, !place.is_written(size)};
      std::memcpy(&element.bits, place.data, size);
      return element;
    }

    Bits bits = 0;
    bool is_unwritten = false;
  };

  Matrix(unsigned line_count, unsigned line_depth)
      : lines(line_count), depth(line_depth), elements(std::size_t{lines} * depth) {}

  Element& operator[](Position at) { return elements[std::size_t{at.line} * depth + at.depth]; }
  const Element& operator[](Position at) const { return elements[std::size_t{at.line} * depth + at.depth]; }

  unsigned lines;
  unsigned depth;
  std::vector<Element> elements;
};

/// The bytes that an element takes in a register or in memory. TF32 takes a float's.
constexpr unsigned stored_bytes(Type type) { return std::bit_ceil(unsigned{type.width}) / 8; }

class Fragment {
 public:
  /// Each bit of a lane's number, and then of an element's number in that lane, moves it by one of `steps`.
  Fragment(Type type, unsigned lines, unsigned depth, std::span<const Position> steps);

  /// The usual layouts. Each four lanes share a line, and each of them has a register's worth of a factor, or two sums.
  static Fragment of_factor(Type type, unsigned lines, unsigned depth);
  static Fragment of_sums(Type type, unsigned lines, unsigned depth);

  Fragment transposed() const;
  /// Repeats each lane's elements until they take that many registers.
  void repeat_to(unsigned registers);

  Type type() const { return type_; }
  unsigned lines() const { return lines_; }
  unsigned depth() const { return depth_; }
  unsigned elements() const { return static_cast<unsigned>(of_element_.size()); }  ///< In each lane.
  unsigned registers() const { return elements() / per_register(); }
  Position position(unsigned lane, unsigned element) const { return of_lane_[lane] + of_element_[element]; }

  /// Both take the first `registers()` operands.
  Matrix gather(const Warp& warp, std::span<const Operand> operands) const;
  void scatter(const Warp& warp, std::span<const Operand> operands, const Matrix& matrix) const;

 private:
  unsigned per_register() const { return std::max(4 / stored_bytes(type_), 1U); }

  Type type_;
  unsigned lines_;
  unsigned depth_;
  std::array<Position, lane_count> of_lane_{};
  std::vector<Position> of_element_;
};

enum class Role : std::uint8_t { a, b, sums };

/// `wmma`'s layouts, which NVIDIA does not publish.
Fragment wmma_fragment(Role role, Type type, unsigned m, unsigned n, unsigned k);

}  // namespace cudaxx::emulator::ptx
