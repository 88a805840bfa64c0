#include "cublas/kernels/systems/transfers.hpp"

#include "core/rounding.hpp"

#include <algorithm>

namespace cudaxx::cublas::kernels {
namespace {

unsigned in_bytes(std::int64_t elements, const Strided& a) { return static_cast<unsigned>(elements * a.element_size); }

Step step_over(std::int64_t count, const Strided& a, int in_tile, std::int64_t in_memory) {
  return {static_cast<int>(count), in_bytes(count * in_tile, a), count * in_memory * a.element_size};
}

}  // namespace

Transfer transfer_of(const Strided& a, TileShape shape) {
  using cudaxx::detail::count_of;
  if (a.empty()) return {};
  const auto of_lines = [&](int count) { return step_over(count, a, a.by_columns() ? shape.pitch : 1, a.pitch()); };
  const auto of_members = [&](int count) { return step_over(count, a, shape.spacing, a.member_step); };
  const int width = static_cast<int>(a.width());
  const int lines = static_cast<int>(a.lines());
  const int along = std::min(width, 32);
  const int across = std::min(lines, 32 / along);
  const int at_once = 32 / along / across;
  // The cache serves best if a member's lines follow each other.
  const bool has_members_inside = count_of(lines, across) < std::min(count_of(shape.members, at_once), 3);
  return {.data = static_cast<char*>(a.data),
          .width = width,
          .lines = lines,
          .has_members_inside = has_members_inside,
          .lanes_along = QuickDivisor(along),
          .lanes_across = QuickDivisor(across),
          .members_at_once = at_once,
          .along = in_bytes(a.by_columns() ? 1 : shape.pitch, a),
          .line = of_lines(1),
          .member = of_members(1),
          .outer = has_members_inside ? of_lines(across) : of_members(at_once),
          .inner = has_members_inside ? of_members(at_once) : of_lines(across)};
}

TriangleTransfer transfer_of(const Strided& a, Written part, TileShape shape) {
  const int order = static_cast<int>(a.rows);
  const int sign = (part == Written::lower) == a.by_columns() ? -1 : 1;
  const int corner = sign < 0 ? order - 1 : 0;
  const int down = sign * static_cast<int>(a.element_size);
  const int across = down * shape.pitch;
  const int elements = order * (order + 1) / 2;
  const int lanes = std::min(elements, 32);
  return {.corner = static_cast<char*>(block_of(a, corner, corner, 1, 1).data),
          .corner_in_tile = in_bytes(std::int64_t{corner} * (shape.pitch + 1), a),
          .in_tile = {a.by_columns() ? down : across, a.by_columns() ? across : down},
          .in_memory = {sign, sign * static_cast<int>(a.pitch())},
          .elements = static_cast<unsigned>(elements),
          .pair = QuickDivisor(order + 1),
          .lanes = QuickDivisor(lanes),
          .member = step_over(1, a, shape.spacing, a.member_step),
          .members = step_over(32 / lanes, a, shape.spacing, a.member_step)};
}

}  // namespace cudaxx::cublas::kernels
