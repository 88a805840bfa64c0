#include "cublas/call/pieces.hpp"

#include "core/rounding.hpp"
#include "driver/memory/copy.hpp"

#include <bit>
#include <cstdlib>

namespace cudaxx::cublas::detail {
namespace {

bool counts_tiles(Reach reach) { return reach == Reach::padded_lines || reach == Reach::one_tile; }

/// Whether kernels of that reach would count past the limit in `a`.
bool reaches_too_far(const IndexLimits& limits, Reach reach, const Strided& a) {
  if (a.lines() < 2 || a.empty()) return false;
  std::int64_t counted = counts_tiles(reach) ? a.lines() + limits.tile : a.lines();
  if (reach == Reach::one_tile && a.width() > 1) counted = limits.tile;
  std::int64_t index = 0;
  return __builtin_mul_overflow(counted, std::abs(a.pitch()), &index) || index >= limits.index;
}

/// `a` with no gaps but those that keep each line aligned to 16 bytes, as FP8 and the fastest kernels need.
Strided packed(Strided a) {
  const std::int64_t unit = a.width() > 1 || a.element_size == 1 ? 16 / a.element_size : 1;
  const std::int64_t pitch = cudaxx::detail::round_up(a.width(), unit);
  a.set_pitch(a.pitch() < 0 ? -pitch : pitch);
  return a;
}

std::size_t bytes_in(const Strided& a, std::int64_t elements) {
  return static_cast<std::size_t>(std::abs(elements) * a.element_size);
}

bool may_copy(const IndexLimits& limits, const Strided& a) {
  return a.width() == 1 || bytes_in(a, packed(a).pitch() * a.lines()) <= limits.copy_bytes;
}

Result<void> copy_lines(CUstream stream, const Strided& to, const Strided& from) {
  const auto end = [](const Strided& a) {
    return cudaxx::detail::Pitched{CU_MEMORYTYPE_DEVICE, cudaxx::detail::device_address(ascending(a).data),
                                   bytes_in(a, a.pitch())};
  };
  return cudaxx::detail::copy_rows(stream, end(to), end(from), bytes_in(to, to.width()),
                                   static_cast<std::size_t>(to.lines()));
}

/// What to do next about a call's operands.
struct Step {
  enum class Kind { run, halve, pack } kind = Kind::run;
  Axis axis = Axis::whole;  ///< To halve.
  std::int64_t size = 0;    ///< Of that axis.
  std::size_t operand = 0;  ///< To pack.
};

Step step_for(const IndexLimits& limits, Reach reach, const Cuttable& given, std::size_t index) {
  const Strided& operand = given.matrix;
  const Step halve_lines{Step::Kind::halve, given.line_axis(), operand.lines()};
  const Step halve_width{Step::Kind::halve, given.width_axis(), operand.width()};
  const bool can_halve_lines = given.line_axis() != Axis::whole;
  const bool can_halve_width = given.width_axis() != Axis::whole && operand.width() > 1;
  if (can_halve_lines && operand.lines() > limits.dimension) return halve_lines;
  if (can_halve_width && operand.width() > limits.dimension) return halve_width;
  const Step pack{.kind = Step::Kind::pack, .operand = index};
  if (reach != Reach::members && is_far_apart(limits, operand) && may_copy(limits, operand) &&
      !is_far_apart(limits, packed(operand))) {
    return pack;
  }
  if (!reaches_too_far(limits, reach, operand)) return {};

  if (can_halve_lines && (!counts_tiles(reach) || !is_far_apart(limits, operand))) return halve_lines;
  if (may_copy(limits, operand) && !reaches_too_far(limits, reach, packed(operand))) return pack;
  // What remains is a large triangle or band. cuBLAS is right there: its faults are in the kernels for small orders.
  return can_halve_width ? halve_width : Step{};
}

Step next_step(const IndexLimits& limits, Reach reach, const Cuttables& operands) {
  Step packing;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Step step = step_for(limits, reach, operands[i], i);
    if (step.kind == Step::Kind::halve) return step;  // It may spare another operand its copy.
    if (step.kind == Step::Kind::pack) packing = step;
  }
  return packing;
}

/// The operands with `size` places of `axis` from `offset`.
Cuttables part_of(Cuttables operands, Axis axis, std::int64_t offset, std::int64_t size) {
  for (auto& [a, rows, cols, is_written] : operands) {
    if (rows != axis && cols != axis) continue;
    if (!a.empty()) a.data = bytes_of(a.data) + offset * (rows == axis ? a.row_step : a.col_step) * a.element_size;
    (rows == axis ? a.rows : a.cols) = size;
    a.set_pitch(a.pitch());
  }
  return operands;
}

/// The two halves of a step. A power of two keeps the second as well aligned as the first.
std::array<Cuttables, 2> halves_of(const Cuttables& operands, const Step& step) {
  const auto first = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(step.size - 1)));
  return {part_of(operands, step.axis, 0, first), part_of(operands, step.axis, first, step.size - first)};
}

/// The scratch memory that a packed copy takes, so that the next is as well aligned as an allocation.
std::size_t room_for(const Strided& copy) {
  return cudaxx::detail::round_up(bytes_in(copy, copy.pitch() * copy.lines()), 256);
}

/// The most bytes of packed copies that `run_part` needs at once.
std::size_t packed_bytes(const IndexLimits& limits, Reach reach, Cuttables operands) {
  const Step step = next_step(limits, reach, operands);
  if (step.kind == Step::Kind::run) return 0;
  if (step.kind == Step::Kind::halve) {
    const auto [first, second] = halves_of(operands, step);
    return std::max(packed_bytes(limits, reach, first), packed_bytes(limits, reach, second));
  }
  const Strided copy = operands[step.operand].matrix = packed(operands[step.operand].matrix);
  return room_for(copy) + packed_bytes(limits, reach, operands);
}

Result<void> run_part(Piece piece, Reach reach, const Cuttables& operands, std::byte* scratch, PieceBody body) {
  const Step step = next_step(piece.call.limits(), reach, operands);
  if (step.kind == Step::Kind::run) return body(piece, operands);

  if (step.kind == Step::Kind::halve) {
    const auto [first, second] = halves_of(operands, step);
    CUDAXX_TRY(run_part(piece, reach, first, scratch, body));
    piece.continues_sum |= step.axis == Axis::k;
    return run_part(piece, reach, second, scratch, body);
  }

  const Cuttable& original = operands[step.operand];
  Cuttables with_copy = operands;
  Strided& copy = with_copy[step.operand].matrix = packed(original.matrix);
  copy.data = scratch + (copy.pitch() < 0 ? bytes_in(copy, copy.pitch() * (copy.lines() - 1)) : 0);
  CUstream stream = piece.call.state().queue.handle;
  CUDAXX_TRY(copy_lines(stream, copy, original.matrix));
  CUDAXX_TRY(run_part(piece, reach, with_copy, scratch + room_for(copy), body));
  return original.is_written ? copy_lines(stream, original.matrix, copy) : Result<void>();
}

}  // namespace

bool is_one_piece(const IndexLimits& limits, Reach reach, const Cuttables& operands) noexcept {
  return next_step(limits, reach, operands).kind == Step::Kind::run;
}

Result<void> run_in_pieces(const Call& call, Reach reach, const Cuttables& operands, PieceBody body) {
  for (const Cuttable& operand : operands) {
    if (operand.rows == Axis::whole) CUDAXX_TRY(call.require_int_size(operand.matrix.rows));
    if (operand.cols == Axis::whole) CUDAXX_TRY(call.require_int_size(operand.matrix.cols));
  }
  return call.vendor_steps([&](cublasHandle_t handle) -> Result<void> {
    // It is all taken before the first piece, so that a lack of memory changes nothing.
    const auto scratch = CUDAXX_TRY(call.allocate(packed_bytes(call.limits(), reach, operands)));
    return run_part({call, handle, false}, reach, operands, scratch.data, body);
  });
}

}  // namespace cudaxx::cublas::detail
