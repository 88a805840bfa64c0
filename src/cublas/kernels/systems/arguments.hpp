#pragma once

// What the kernels for small systems and the code that launches them agree on. A block is one warp.

#include "cublas/kernels/systems/transfers.hpp"
#include "cublas/plan/problem.hpp"

namespace cudaxx::cublas::kernels {

/// What each block asks the cache for: the members of a later one. The memory then has work while warps compute.
struct Lookahead {
  const char* first = nullptr;
  unsigned bytes = 0;   ///< Of one block's members.
  unsigned blocks = 0;  ///< How many have all their members.
};

/// Whether the members have no gaps, and are whole squares or single columns of that order.
constexpr bool is_plain(const Strided& a, int order) {
  return a.rows == order && (a.cols == order || a.cols == 1) && a.pitch() == a.width() &&
         a.member_step == order * a.cols;
}

struct SystemsLaunch {
  Systems systems;
  int lanes;        ///< How many share a member.
  TileShape shape;  ///< Of the tile of `a`.
  Transfer a{};
  Transfer b{};
  TriangleTransfer triangle{};  ///< In place of `a`, if only a part of that counts.
  Lookahead ahead[3]{};         ///< For `a`, `b` and the pivots, where those are read.
  unsigned distance = 0;        ///< How much later that block is.
  /// For `a` and `b`: how many blocks have all their members, if the batch `is_plain`, and otherwise 0.
  unsigned plain_blocks[2]{};
  /// A bad pivot stores the message in the flag; see driver/bad_index.hpp.
  const char** flag = nullptr;
  const char* message = nullptr;
};

/// With few sides, a lane keeps its rows of one side at a time. With more, it keeps whole sides.
constexpr bool has_few_sides(std::int64_t sides, int order) { return sides <= 1 || 4 * sides <= order; }

/// Of the sides that one block takes, for systems of at most that order.
constexpr TileShape shape_of_sides(std::size_t size, std::int64_t sides, int order, int lanes) {
  return {size, order, has_few_sides(sides, order) ? static_cast<int>(sides) : order, lanes};
}

/// Copies each member whose number in `skips` is 0, or all if there are none.
struct MemberCopy {
  Strided to;
  Strided from;
  const int* skips = nullptr;
};

/// Systems that cuBLAS has worked on.
struct SavedSystems {
  Systems systems;
  Strided saved;  ///< Each member as it was, with any sides as its last columns.
};

/// Solves that cuBLAS gets wrong if a diagonal element is extreme. Only `solve_all` touches the other members.
struct DoubtfulSolves {
  enum class Step : unsigned char { save, solve, solve_all };

  Systems systems;
  std::int64_t bandwidth;  ///< How many diagonals a triangle has beside the main one.
  int curve = 0;           ///< As in `Banded`.
  Strided saved{};         ///< The sides as they were.
  unsigned warps = 1;      ///< How many share a member's sides.
  Step step = Step::save;
};

}  // namespace cudaxx::cublas::kernels
