#pragma once

// How a warp moves small systems between memory and its tile. The host works out all that is the same for each warp.

#include "cublas/kernels/quick_divisor.hpp"
#include "cublas/plan/problem.hpp"

namespace cudaxx::cublas::kernels {

/// From one line or member of an operand to a later one.
struct Step {
  int count;  ///< How much later.
  unsigned in_tile;
  std::int64_t in_memory;  ///< In bytes, like that in the tile.
};

/// For whole members. The lanes stand along a line, then across lines, and then across members.
struct Transfer {
  /// For one of the groups of columns into which the operand is cut.
  [[nodiscard]] constexpr Transfer of_group(const Strided& group) const {
    Transfer part = *this;
    part.data = static_cast<char*>(group.data);
    part.width = static_cast<int>(group.width());
    part.lines = static_cast<int>(group.lines());
    return part;
  }

  char* data;
  int width;
  int lines;
  bool has_members_inside;  ///< Whether the inner loop is that over the members.
  QuickDivisor lanes_along;
  QuickDivisor lanes_across;
  int members_at_once;
  unsigned along;  ///< In the tile, from one element of a line to the next.
  Step line;
  Step member;
  Step outer;
  Step inner;
};

/// For one triangle of each. It counts from the corner with the shortest line, so that line i has i + 1
/// elements. The lanes stand along pairs of a short line and a long one, and then across members.
struct TriangleTransfer {
  struct Steps {
    int along;
    int line;
  };

  char* corner;
  unsigned corner_in_tile;
  Steps in_tile;    ///< In bytes.
  Steps in_memory;  ///< In elements.
  unsigned elements;
  QuickDivisor pair;   ///< The elements of each.
  QuickDivisor lanes;  ///< Of each member.
  Step member;
  Step members;  ///< To a lane's next one.
};

Transfer transfer_of(const Strided& a, TileShape shape);
TriangleTransfer transfer_of(const Strided& a, Written part, TileShape shape);

}  // namespace cudaxx::cublas::kernels
