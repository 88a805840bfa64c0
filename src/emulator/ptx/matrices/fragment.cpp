#include "emulator/ptx/matrices/fragment.hpp"

namespace cudaxx::emulator::ptx {
namespace {

constexpr unsigned lane_bits = 5;

Position sum_of_steps(std::span<const Position> steps, unsigned number) {
  Position position;
  for_each_lane(number, [&](unsigned bit) { position = position + steps[bit]; });
  return position;
}

/// A lane holds `run` neighbours in a line. After its first come those 8 lines on, or with `depth_first` those further
/// along the same line.
std::vector<Position> tiled_steps(unsigned lines, unsigned depth, unsigned run, bool depth_first = false) {
  std::vector<Position> steps{{0, run}, {0, 2 * run}, {1, 0}, {2, 0}, {4, 0}};
  for (unsigned step = 1; step < run; step *= 2) steps.push_back({0, step});
  if (lines > 8 && !depth_first) steps.push_back({8, 0});
  for (unsigned step = 4 * run; step < depth; step *= 2) steps.push_back({0, step});
  for (unsigned step = depth_first ? 8 : 16; step < lines; step *= 2) steps.push_back({step, 0});
  return steps;
}

unsigned run_of(Type factor) { return std::max(4 / stored_bytes(factor), 1U); }

}  // namespace

Fragment::Fragment(Type type, unsigned lines, unsigned depth, std::span<const Position> steps)
    : type_(type), lines_(lines), depth_(depth) {
  for (unsigned lane = 0; lane < lane_count; ++lane) of_lane_[lane] = sum_of_steps(steps, lane);
  for (unsigned element = 0; element < lines * depth / lane_count; ++element)
    of_element_.push_back(sum_of_steps(steps.subspan(lane_bits), element));
}

Fragment Fragment::of_factor(Type type, unsigned lines, unsigned depth) {
  return {type, lines, depth, tiled_steps(lines, depth, run_of(type))};
}

Fragment Fragment::of_sums(Type type, unsigned lines, unsigned depth) {
  return {type, lines, depth, tiled_steps(lines, depth, 2)};
}

Fragment Fragment::transposed() const {
  Fragment result = *this;
  std::swap(result.lines_, result.depth_);
  for (Position& position : result.of_lane_) std::swap(position.line, position.depth);
  for (Position& position : result.of_element_) std::swap(position.line, position.depth);
  return result;
}

void Fragment::repeat_to(unsigned registers) {
  for (std::size_t i = 0; elements() < registers * per_register(); ++i) of_element_.push_back(of_element_[i]);
}

Matrix Fragment::gather(const Warp& warp, std::span<const Operand> operands) const {
  Matrix matrix(lines_, depth_);
  const unsigned width = 8 * stored_bytes(type_);
  for (unsigned element = 0; element < lines_ * depth_ / lane_count; ++element) {
    const Operand operand = operands[element / per_register()];
    const Row& row = warp.in(operand);
    const Lanes unwritten = warp.unwritten(operand);
    const unsigned shift = element % per_register() * width;
    for (unsigned lane = 0; lane < lane_count; ++lane)
      matrix[position(lane, element)] = {row[lane] >> shift & low_mask(width), has(unwritten, lane)};
  }
  return matrix;
}

void Fragment::scatter(const Warp& warp, std::span<const Operand> operands, const Matrix& matrix) const {
  const unsigned width = 8 * stored_bytes(type_);
  const unsigned parts = per_register();
  for (unsigned index = 0; index < registers(); ++index) {
    Row& row = warp.out(operands[index]);
    Lanes written = 0;
    for (unsigned lane = 0; lane < lane_count; ++lane) {
      row[lane] = 0;
      for (unsigned part = 0; part < parts; ++part) {
        const Matrix::Element& element = matrix[position(lane, index * parts + part)];
        row[lane] |= (element.bits & low_mask(width)) << part * width;
        if (!element.is_unwritten) written |= only(lane);
      }
    }
    warp.mark(operands[index], all_lanes, ~written);
  }
}

Fragment wmma_fragment(Role role, Type type, unsigned m, unsigned n, unsigned k) {
  constexpr unsigned registers_of_halves = 8;
  // The widest shape is the tallest one turned round.
  if (role == Role::sums) return n > m ? Fragment::of_sums(type, n, m).transposed() : Fragment::of_sums(type, m, n);
  const unsigned lines = role == Role::a ? m : n;
  Fragment fragment(type, lines, k, tiled_steps(lines, k, run_of(type), role == Role::b && n == m));
  if (type == f16) fragment.repeat_to(registers_of_halves);
  return fragment;
}

}  // namespace cudaxx::emulator::ptx
