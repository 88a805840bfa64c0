#pragma once

// Runs a formula over a matrix. NVRTC compiles this file, so it includes no standard header.
//
// The text runs once for each row call, to the end of the statement that makes it, to gather its terms. It runs once
// more for its results. The compiler drops what a pass does not use. If a block holds whole rows, it makes all the
// passes on them. If not, each pass is a launch, and a call's results go through memory.

#include "formula/tiles/reductions.cuh"

namespace cudaxx::tiles {

/// One `row_sum`, `row_max` or `row_min` of the text.
template <Tiling t, class Accumulator>
struct RowCall {
  using T = decltype(Accumulator::value);
  static constexpr Per per = t.lines_are_rows ? Per::line : Per::place;

  __device__ explicit RowCall(const TiledOperand* given) : gathering(given), known(given) {}

  /// Makes the results known to the threads of a block that holds whole rows.
  __device__ void share(const Spot<t>& spot) {
#pragma unroll
    for (int y = 0; y < t.lines; ++y) {
      gathering.merge_sharers(gathering.own(y, 0), GivenTo::each);
      known.at(spot, y, 0, false) = gathering.own(y, 0).value;
    }
  }

  Reduction<t, T, Accumulator, per> gathering;
  Elements<t, T, per, true, false> known;
};

/// The row calls, from number `id` on.
template <int id, class... Calls>
struct RowCalls {
  static constexpr int end = id;
  __device__ explicit RowCalls(const TiledOperand*) {}
  template <int>
  __device__ void load_before(const auto&) {}
};
template <int id, class First, class... Rest>
struct RowCalls<id, First, Rest...> {
  static constexpr int end = id + 1 + sizeof...(Rest);
  __device__ explicit RowCalls(const TiledOperand* given) : first(given), rest(given + 1) {}

  template <int wanted>
  __device__ auto& get() {
    if constexpr (wanted == id) {
      return first;
    } else {
      return rest.template get<wanted>();
    }
  }
  /// Loads the results of earlier launches.
  template <int pass>
  __device__ void load_before(const auto& spot) {
    if constexpr (id < pass) {
      first.known.start_tile(spot);
      first.known.start_pass(spot);
      rest.template load_before<pass>(spot);
    }
  }

  First first;
  RowCalls<id + 1, Rest...> rest;
};

/// Stands for a result that is yet to be gathered. Unless the compiler drops every use, the PTX has this comment.
template <class T>
__device__ T unknown_result() {
  Words<T> words;
#pragma unroll
  for (unsigned& word : words.word) asm("mov.b32 %0, 0; // uses a row call too early;" : "=r"(word));
  return words.value();
}

/// What the text's row calls go to, for one element in one pass.
template <Tiling t, int pass, class Calls>
struct RowsInPass {
  template <int id, char, class Term>
  __device__ auto call(const Term& term) {
    using T = decltype(+term);
    auto& own = calls.template get<id>();
    if constexpr (id == pass) {
      own.gathering.own(y, x).merge({+term});
      has_gathered = true;
    }
    if constexpr (id < pass) {
      return static_cast<T>(own.known.at(spot, y, x, false));
    } else {
      return unknown_result<T>();
    }
  }

  Calls& calls;
  const Spot<t>& spot;
  int y;
  int x;
  bool has_gathered = false;  ///< If so, the text stops before its next statement.
};

/// The text gets copies, so that it changes nothing but the call's terms.
template <int pass, Tiling t, class Calls, class Text, class... Operands>
__device__ __forceinline__ void gather(const Spot<t>& spot, Calls& calls, Text text, Operands&... operands) {
  (operands.start_pass(spot), ...);
  calls.template get<pass>().gathering.start_tile(spot);
  spot.each([&](int y, int x) {
    RowsInPass<t, pass, Calls> rows{calls, spot, y, x};
    [&](auto... copies) { text(rows, copies...); }(operands.at(spot, y, x, false)...);
  });
}

template <int pass, Tiling t, class Calls, class Text, class... Operands>
__device__ __forceinline__ void gather_in_block(const Spot<t>& spot, Calls& calls, Text text, Operands&... operands) {
  if constexpr (pass < Calls::end) {
    gather<pass>(spot, calls, text, operands...);
    calls.template get<pass>().share(spot);
    gather_in_block<pass + 1>(spot, calls, text, operands...);
  }
}

/// The memory is idle while the last blocks merge, so they let the next kernel start.
template <Tiling t, class... Operands>
__device__ __forceinline__ void finish(const Spot<t>& spot, Scratch* scratch, Operands&... operands) {
  (operands.end_block(spot), ...);
  const auto merge_if_last = [&](Per per, unsigned& arrivals, unsigned rank, unsigned count) {
    if (((Operands::merges != per) && ...) || count == 1) return;
    __syncthreads();
    if (!arrives_last(arrivals, rank, count)) return;
    start_next_kernel();
    (operands.end_grid(spot, per), ...);
  };
  merge_if_last(Per::place, scratch->arrivals_of_part[0][spot.strip], spot.band, spot.bands);
  merge_if_last(Per::line, scratch->arrivals_of_part[1][spot.band], spot.strip, spot.strips);
  merge_if_last(Per::all, scratch->arrivals, blockIdx.x, gridDim.x);
}

/// Makes the passes from `first_pass` on if the block `holds_rows`, and otherwise only that one. Every load of a tile
/// comes before its first store.
template <Tiling t, int first_pass, bool holds_rows, class Arguments, class Calls, class Text, class... Operands>
__device__ __forceinline__ void run_tiled(const Arguments& given, Calls calls, Text text, Operands... operands) {
  constexpr bool is_last_launch = holds_rows || first_pass == Calls::end;
  Spot<t> spot{given.lines, given.width, holds_rows ? 1 : given.strips, given.bands};
  spot.strip = blockIdx.x % spot.strips;
  spot.band = blockIdx.x / spot.strips;
  spot.first_place = static_cast<long long>(spot.strip) * t.width() + spot.along() * t.pack;
  spot.places_left = min(spot.width - spot.first_place, static_cast<long long>(t.width()));
  constexpr long long height = t.height();
  const long long stride = spot.bands * height;
  // The requests of all a streaming kernel's blocks would hold up the previous one's last merges.
  if constexpr (((Operands::merges == Per::place || Operands::merges == Per::all) || ...)) {
    if ((holds_rows || blockIdx.x < gridDim.x / 4) && spot.lines > 0)
      (operands.expect_tile(spot.in_tile(spot.band * height)), ...);
  }
  follow_previous_kernel();
  (operands.start_block(), ...);
#pragma unroll 1
  for (long long top = spot.band * height; top < spot.lines; top += stride) {
    spot = spot.in_tile(top);
    calls.template load_before<first_pass>(spot);
    (operands.start_tile(spot), ...);
    if constexpr (holds_rows) {
      // The memory has work while the block waits at its barriers.
      if (top + stride < spot.lines) (operands.expect_tile(spot.in_tile(top + stride)), ...);
      gather_in_block<0>(spot, calls, text, operands...);
    }
    if constexpr (is_last_launch) {
      (operands.start_pass(spot), ...);
      spot.each([&](int y, int x) {
        RowsInPass<t, Calls::end, Calls> rows{calls, spot, y, x};
        text(rows, operands.at(spot, y, x, true)...);
        (operands.end_element(spot, y, x), ...);
      });
      (operands.end_tile(spot), ...);
    } else {
      gather<first_pass>(spot, calls, text, operands...);
      calls.template get<first_pass>().gathering.end_tile(spot);
    }
  }
  if constexpr (is_last_launch) {
    finish(spot, given.scratch, operands...);
  } else {
    finish(spot, given.scratch, calls.template get<first_pass>().gathering);
  }
}

}  // namespace cudaxx::tiles
