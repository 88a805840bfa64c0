#include "cublas/call/pieces.hpp"

#include "core/rounding.hpp"
#include "driver/memory/copy.hpp"

#include <bit>
#include <cstdlib>

namespace cudaxx::cublas::detail {
namespace {

bool is_empty(const Lines& operand) { return operand.width == 0 || operand.lines == 0; }

bool counts_tiles(Reach reach) { return reach == Reach::padded_lines || reach == Reach::one_tile; }

/// Whether kernels of that reach would count past the limit in `operand`.
bool reaches_too_far(const IndexLimits& limits, Reach reach, const Lines& operand) {
  if (operand.lines < 2 || operand.width == 0) return false;
  std::int64_t counted = counts_tiles(reach) ? operand.lines + limits.tile : operand.lines;
  if (reach == Reach::one_tile && operand.width > 1) counted = limits.tile;
  std::int64_t index = 0;
  return __builtin_mul_overflow(counted, std::abs(operand.pitch), &index) || index >= limits.index;
}

/// The operand with no gaps but those that keep each line aligned to 16 bytes, as FP8 and the fastest kernels need.
Lines packed(Lines operand) {
  const std::int64_t unit = operand.width > 1 || operand.element_size == 1 ? 16 / operand.element_size : 1;
  const std::int64_t pitch = cudaxx::detail::round_up(operand.width, unit);
  operand.pitch = operand.pitch < 0 ? -pitch : pitch;
  return operand;
}

std::size_t bytes_in(const Lines& operand, std::int64_t elements) {
  return static_cast<std::size_t>(elements * operand.element_size);
}

bool may_copy(const IndexLimits& limits, const Lines& operand) {
  return operand.width == 1 || bytes_in(operand, std::abs(packed(operand).pitch) * operand.lines) <= limits.copy_bytes;
}

/// Whether one tile of such lines would pass the limit. cuBLAS refuses some of those calls, however few the lines.
bool is_far_apart(const IndexLimits& limits, const Lines& operand) {
  return operand.lines > 1 && operand.width > 0 && std::abs(operand.pitch) >= limits.index / limits.tile;
}

/// How far element 0 lies above the lowest address, in bytes.
std::size_t start_of(const Lines& operand) {
  return bytes_in(operand, std::max<std::int64_t>(-operand.pitch, 0) * (operand.lines - 1));
}

Result<void> copy_lines(CUstream stream, const Lines& to, const Lines& from) {
  const auto end = [](const Lines& operand) {
    return cudaxx::detail::Pitched{CU_MEMORYTYPE_DEVICE,
                                   cudaxx::detail::device_address(operand.data) - start_of(operand),
                                   bytes_in(operand, std::abs(operand.pitch))};
  };
  return cudaxx::detail::copy_rows(stream, end(to), end(from), bytes_in(to, to.width),
                                   static_cast<std::size_t>(to.lines));
}

/// What to do next about a call's operands.
struct Step {
  enum class Kind { run, halve, pack } kind = Kind::run;
  Axis axis = Axis::whole;  ///< To halve.
  std::int64_t size = 0;    ///< Of that axis.
  std::size_t operand = 0;  ///< To pack.
};

Step step_for(const IndexLimits& limits, Reach reach, const Lines& operand, std::size_t index) {
  const Step halve_lines{Step::Kind::halve, operand.line_axis, operand.lines};
  const Step halve_width{Step::Kind::halve, operand.width_axis, operand.width};
  const bool can_halve_lines = operand.line_axis != Axis::whole;
  const bool can_halve_width = operand.width_axis != Axis::whole && operand.width > 1;
  if (can_halve_lines && operand.lines > limits.dimension) return halve_lines;
  if (can_halve_width && operand.width > limits.dimension) return halve_width;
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

Step next_step(const IndexLimits& limits, Reach reach, const AllLines& operands) {
  Step packing;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Step step = step_for(limits, reach, operands[i], i);
    if (step.kind == Step::Kind::halve) return step;  // It may spare another operand its copy.
    if (step.kind == Step::Kind::pack) packing = step;
  }
  return packing;
}

/// The operands with `size` places of `axis` from `offset`.
AllLines part_of(AllLines operands, Axis axis, std::int64_t offset, std::int64_t size) {
  for (Lines& operand : operands) {
    const std::int64_t skipped = is_empty(operand) ? 0 : offset * operand.element_size;
    if (operand.width_axis == axis) {
      operand.data += skipped;
      operand.width = size;
    } else if (operand.line_axis == axis) {
      operand.data += skipped * operand.pitch;
      operand.lines = size;
    }
  }
  return operands;
}

/// The two halves of a step. A power of two keeps the second as well aligned as the first.
std::array<AllLines, 2> halves_of(const AllLines& operands, const Step& step) {
  const auto first = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(step.size - 1)));
  return {part_of(operands, step.axis, 0, first), part_of(operands, step.axis, first, step.size - first)};
}

/// The scratch memory that a packed copy takes, so that the next is as well aligned as an allocation.
std::size_t room_for(const Lines& copy) {
  return cudaxx::detail::round_up(bytes_in(copy, std::abs(copy.pitch) * copy.lines), 256);
}

/// The most bytes of packed copies that `run_part` needs at once.
std::size_t packed_bytes(const IndexLimits& limits, Reach reach, AllLines operands) {
  const Step step = next_step(limits, reach, operands);
  if (step.kind == Step::Kind::run) return 0;
  if (step.kind == Step::Kind::halve) {
    const auto [first, second] = halves_of(operands, step);
    return std::max(packed_bytes(limits, reach, first), packed_bytes(limits, reach, second));
  }
  const Lines copy = operands[step.operand] = packed(operands[step.operand]);
  return room_for(copy) + packed_bytes(limits, reach, operands);
}

Result<void> run_part(Piece piece, Reach reach, const AllLines& operands, std::byte* scratch, PieceBody body) {
  State& state = piece.state;
  const Step step = next_step(state.limits, reach, operands);
  if (step.kind == Step::Kind::run) return body(piece, operands);

  if (step.kind == Step::Kind::halve) {
    const auto [first, second] = halves_of(operands, step);
    CUDAXX_TRY(run_part(piece, reach, first, scratch, body));
    piece.continues_sum |= step.axis == Axis::k;
    return run_part(piece, reach, second, scratch, body);
  }

  const Lines& original = operands[step.operand];
  AllLines with_copy = operands;
  Lines& copy = with_copy[step.operand] = packed(original);
  copy.data = scratch + start_of(copy);
  CUDAXX_TRY(copy_lines(state.queue.handle, copy, original));
  CUDAXX_TRY(run_part(piece, reach, with_copy, scratch + room_for(copy), body));
  return original.is_written ? copy_lines(state.queue.handle, original, copy) : Result<void>();
}

}  // namespace

bool is_one_piece(const IndexLimits& limits, Reach reach, const AllLines& operands) noexcept {
  return next_step(limits, reach, operands).kind == Step::Kind::run;
}

Result<void> run_in_pieces(const Call& call, Reach reach, const AllLines& operands, PieceBody body) {
  State& state = call.state();
  for (const Lines& operand : operands) {
    if (operand.width_axis == Axis::whole) CUDAXX_TRY(call.require_int_size(operand.width));
    if (operand.line_axis == Axis::whole) CUDAXX_TRY(call.require_int_size(operand.lines));
  }
  return call.vendor_steps([&](cublasHandle_t handle) -> Result<void> {
    // It is all taken before the first piece, so that a lack of memory changes nothing.
    const auto scratch = CUDAXX_TRY(call.allocate(packed_bytes(state.limits, reach, operands)));
    return run_part({state, handle, false}, reach, operands, scratch.data, body);
  });
}

}  // namespace cudaxx::cublas::detail
