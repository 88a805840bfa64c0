#pragma once

// The operands that a tiled formula reads and writes. NVRTC compiles this file, so it includes no standard header.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/merge.cuh"
#include "cublas/kernels/narrow.cuh"
#include "formula/tiles/arguments.hpp"

namespace cudaxx::tiles {

using namespace cublas::kernels;

/// A thread's share of a tile. `y` counts its lines, and `x` its places in each.
template <Tiling t>
struct Spot {
  __device__ static unsigned along() {
    return t.threads_go_across ? threadIdx.x / t.threads_across : threadIdx.x % t.threads_along;
  }
  __device__ static unsigned across() {
    return t.threads_go_across ? threadIdx.x % t.threads_across : threadIdx.x / t.threads_along;
  }

  __device__ long long line(int y) const { return first_line + y * t.threads_across; }
  __device__ long long place(int x) const { return first_place + (x / t.pack * t.threads_along * t.pack + x % t.pack); }
  __device__ bool has_line(int y) const { return t.is_whole || y * t.threads_across < lines_left; }
  __device__ bool has_place(int x) const { return t.is_whole || x / t.pack * t.pack * t.threads_along < places_left; }

  /// The same share of the tile whose first line is `top`.
  __device__ Spot in_tile(long long top) const {
    Spot moved = *this;
    moved.first_line = top + across();
    moved.lines_left = min(lines - moved.first_line, static_cast<long long>(t.height()));
    return moved;
  }

  __device__ long long row(int y, int x) const { return t.lines_are_rows ? line(y) : place(x); }
  __device__ long long column(int y, int x) const { return t.lines_are_rows ? place(x) : line(y); }
  __device__ long long index(int y, int x) const {
    return row(y, x) * (t.lines_are_rows ? width : lines) + column(y, x);
  }

  /// Calls `visit(y, x)` for each of its elements that exists.
  template <class Visit>
  __device__ void each(Visit visit) const {
#pragma unroll
    for (int n = 0; n < t.lines * t.packs; ++n) {
      if (!has_line(n / t.packs) || !has_place(n % t.packs * t.pack)) continue;
#pragma unroll
      for (int i = 0; i < t.pack; ++i) visit(n / t.packs, n % t.packs * t.pack + i);
    }
  }

  long long lines;
  long long width;
  unsigned strips;
  unsigned bands;
  unsigned strip;
  unsigned band;
  long long first_place;
  long long first_line;
  /// From its first on, within the tile.
  int places_left;
  int lines_left;
};

/// The steps that every kind of operand goes through. A kind overrides those that mean something to it, and has
/// `at(spot, y, x, is_last_pass)`.
struct Steps {
  /// What it merges the terms of, if anything.
  static constexpr Per merges = Per::element;

  /// With a tile that the block will take. It is the only step that may come before the previous kernel has ended.
  __device__ void expect_tile(const auto&) {}
  __device__ void start_block() {}
  __device__ void start_tile(const auto&) {}
  __device__ void start_pass(const auto&) {}
  /// These come only in the last pass, and after it.
  __device__ void end_element(const auto&, int, int) {}
  __device__ void end_tile(const auto&) {}
  __device__ void end_block(const auto&) {}
  /// In the last block to end, of those that share its results.
  __device__ void end_grid(const auto&, Per) {}
};

/// A matrix, or a vector that is spread over one. An element that is not read starts as 0.
template <Tiling t, class T, Per per, bool reads, bool writes>
class Elements : public Steps {
 public:
  __device__ explicit Elements(const TiledOperand* given)
      : data_(static_cast<T*>(given->data)),
        place_step_(t.is_dense ? 1 : given->place_step),
        line_step_(given->line_step) {}

  __device__ Wide<T>& at(const Spot<t>&, int y, int x, bool) { return values_[y % lines][x % places]; }

  /// A vector along the lines is in the cache, so it need not take registers until a pass uses it.
  __device__ void start_tile(const Spot<t>& spot) {
    if (per != Per::place) load(spot);
  }
  __device__ void expect_tile(const Spot<t>& spot) {
    if constexpr (per == Per::element && reads) for_each(spot, [](auto*, const auto& place) { prefetch(&place); });
  }
  __device__ void start_pass(const Spot<t>& spot) {
    if (per == Per::place) load(spot);
  }
  __device__ void end_tile(const Spot<t>& spot) {
    if constexpr (writes) {
      for_each(spot, [&](Wide<T>* values, Pack<T, pack>& place) {
        Pack<T, pack> stored;
#pragma unroll
        for (int i = 0; i < pack; ++i) narrow(stored.element[i], values[i]);
        place = stored;
      });
    }
  }

 private:
  static constexpr int lines = per == Per::place ? 1 : t.lines;
  static constexpr int places = per == Per::line ? 1 : t.places();
  static constexpr int pack = per == Per::line ? 1 : t.pack;

  __device__ void load(const Spot<t>& spot) {
#pragma unroll
    for (int n = 0; n < lines * places; ++n) values_[n / places][n % places] = Wide<T>{};
    if constexpr (reads) {
      for_each(spot, [&](Wide<T>* values, const Pack<T, pack>& place) {
        const Pack<T, pack> loaded = place;
#pragma unroll
        for (int i = 0; i < pack; ++i) values[i] = widen(loaded.element[i]);
      });
    }
  }

  template <class Visit>
  __device__ void for_each(const Spot<t>& spot, Visit visit) {
    T* line = data_ + (per == Per::place ? 0 : spot.first_line * line_step_) +
              (per == Per::line ? 0 : spot.first_place * place_step_);
#pragma unroll
    for (int y = 0; y < lines; ++y, move_by(line, t.threads_across * line_step_)) {
      T* place = line;
#pragma unroll
      for (int x = 0; x < places; x += pack) {
        if ((per == Per::place || spot.has_line(y)) && (per == Per::line || spot.has_place(x)))
          visit(&values_[y][x], *reinterpret_cast<Pack<T, pack>*>(t.is_dense ? line + x * t.threads_along : place));
        if (!t.is_dense) move_by(place, t.threads_along * place_step_);
      }
    }
  }

  T* data_;
  long long place_step_;
  long long line_step_;
  Wide<T> values_[lines][places];
};

/// The same value for every element, from the device or the host.
template <class T>
class Constant : public Steps {
 public:
  __device__ explicit Constant(const TiledOperand* given) : given_(given) {}

  __device__ void start_block() {
    T stored;
    memcpy(&stored, given_->number, sizeof(T));
    value_ = widen(given_->data != nullptr ? *static_cast<const T*>(given_->data) : stored);
  }
  __device__ Wide<T> at(const auto&, int, int, bool) const { return value_; }

 private:
  const TiledOperand* given_;
  Wide<T> value_;
};

enum class Coordinate { index, row, column };

template <Coordinate coordinate>
struct Position : Steps {
  __device__ explicit Position(const TiledOperand*) {}

  __device__ long long at(const auto& spot, int y, int x, bool) const {
    return coordinate == Coordinate::row      ? spot.row(y, x)
           : coordinate == Coordinate::column ? spot.column(y, x)
                                              : spot.index(y, x);
  }
};

/// A table as the text sees it.
template <class T>
class Table {
 public:
  /// With no `flag`, it reports nothing.
  __device__ Table(const TiledOperand* given, const void** flag) : given_(given), flag_(flag) {}

  __device__ long long size() const { return given_->line_step; }
  template <class Index>
  __device__ Wide<T> operator[](Index index) const {
    static_assert(Index(0.5) == 0 || sizeof(Index) == 1, "a table's index must be an integer");
    if (static_cast<unsigned long long>(index) < size())
      return widen(static_cast<const T*>(given_->data)[static_cast<long long>(index) * given_->place_step]);
    if (flag_ != nullptr) *const_cast<const void* volatile*>(flag_) = given_->extra;
    return Wide<T>{};
  }

 private:
  const TiledOperand* given_;
  const void** flag_;
};

/// Only the last pass reports a bad index, since an earlier one may compute some from row calls that are yet to come.
template <class T>
struct CheckedTable : Steps {
  __device__ CheckedTable(const TiledOperand* table, const void** bad_index_flag)
      : given(table), flag(bad_index_flag) {}

  __device__ Table<T> at(const auto&, int, int, bool is_last_pass) const {
    return {given, is_last_pass ? flag : nullptr};
  }

  const TiledOperand* given;
  const void** flag;
};

}  // namespace cudaxx::tiles
