#pragma once

// Every routine at random shapes and layouts.

#include "tune/jobs.hpp"

#include <bit>
#include <cmath>

namespace tune {

/// Sizes are even on a logarithmic scale.
class Draw {
 public:
  explicit Draw(unsigned seed) : engine_(seed) {}

  double fraction() { return static_cast<double>(engine_()) / 0x1p32; }
  int size(int most = 1 << 27) {
    const auto drawn = static_cast<unsigned>(std::lround(std::pow(most, reach_ * fraction())));
    const unsigned spare_bits = is_round_ && drawn >= 8 ? static_cast<unsigned>(std::bit_width(drawn)) - 3 : 0;
    return static_cast<int>(drawn >> spare_bits << spare_bits);
  }
  Form form() {
    return {either(Layout::column_major, Layout::row_major), either(Layout::column_major, Layout::row_major),
            either(Triangle::lower, Triangle::upper), either(Side::left, Side::right)};
  }

  /// Makes the next sizes more like those of real programs: often all small, and often round, which suits cuBLAS.
  void vary() {
    reach_ = std::min(0.3 + fraction(), 1.);
    is_round_ = either(false, true);
  }

  // cuBLAS's band products take quadratic time. Its syrk adds one term after another, which is slow and rough.
  int longest_band = 1 << 17;
  int longest_update = 1 << 21;

 private:
  template <class Choice>
  Choice either(Choice first, Choice second) {
    return engine_() % 2 == 0 ? first : second;
  }

  std::mt19937 engine_;
  double reach_ = 1;
  bool is_round_ = false;
};

struct Routine {
  int surveyed;  ///< How many of its shapes `bench-survey` takes.
  int weight;    ///< Its share of `cudaxx-tune`'s time.
  std::function<Job()> draw;
};

/// A routine with more sizes has more shapes to try.
template <class T>
std::vector<Routine> routines(Jobs<T>& jobs, Draw& draw) {
  using J = Jobs<T>;
  std::vector<Routine> all;
  // Braces evaluate in order, so a seed draws the same with any compiler.
  const auto add = [&](int surveyed, int weight, auto arguments, auto... makers) {
    for (const auto maker : {makers...})
      all.push_back({surveyed, weight, [=, &jobs] { return std::apply(std::bind_front(maker, &jobs), arguments()); }});
  };
  const auto two_sizes = [&draw] { return std::tuple{draw.size(), draw.size(), draw.form()}; };
  const auto three_sizes = [&draw] { return std::tuple{draw.size(), draw.size(), draw.size(), draw.form()}; };
  const auto vectors = [&draw] { return std::tuple{draw.size(), draw.size(4096), draw.size(4096), draw.form()}; };
  const auto matrices = [&draw] {
    return std::tuple{draw.size(), draw.size(512), draw.size(512), draw.size(512), draw.form()};
  };
  add(15, 20, two_sizes, &J::gemv);
  add(15, 50, three_sizes, &J::gemm);
  add(5, 10, vectors, &J::gemv_batched);
  add(5, 20, matrices, &J::gemm_batched);
  if constexpr (sizeof(T) == 2) {  // Padding pays only where all three sizes are large.
    const auto alike = [&draw] {
      return std::tuple{draw.size(1 << 16), draw.size(1 << 14), draw.size(1 << 14), draw.form()};
    };
    add(0, 50, alike, &J::gemm);
  } else {
    const auto length = [&draw] { return std::tuple{draw.size()}; };
    const auto order = [&draw] { return std::tuple{draw.size(1 << 14), draw.form()}; };
    const auto band = [&draw] {
      const int rows = draw.size(draw.longest_band);
      return std::tuple{rows, draw.size(rows) - 1, draw.form()};
    };
    const auto update = [&draw] { return std::tuple{draw.size(1 << 14), draw.size(draw.longest_update), draw.form()}; };
    add(1, 1, length, &J::axpy, &J::scal, &J::copy, &J::swap, &J::dot, &J::asum, &J::iamax, &J::iamin);
    add(1, 0, length, &J::rot, &J::nrm2);
    add(0, 1, length, &J::divide, &J::waiting_dot, &J::waiting_asum, &J::waiting_iamax, &J::waiting_iamin);
    add(2, 2, order, &J::hemv, &J::hpmv, &J::trmv, &J::tpmv, &J::trsv, &J::tpsv, &J::her, &J::hpr, &J::her2, &J::hpr2);
    add(5, 4, band, &J::gbmv, &J::hbmv, &J::tbmv, &J::tbsv);
    add(5, 12, update, &J::syrk);
    add(5, 8, update, &J::syr2k, &J::her2k);
    add(5, 6, two_sizes, &J::ger, &J::geam, &J::dgmm);
    add(5, 10, two_sizes, &J::symm);
    add(5, 16, two_sizes, &J::trmm);
    add(5, 14, two_sizes, &J::trsm);
    const auto systems = [&draw] {
      return std::tuple{draw.size(1 << 24), draw.size(31) + 1, draw.size(32), draw.form()};
    };
    const auto tall_systems = [&draw] {
      return std::tuple{draw.size(1 << 24), draw.size(31) + 1, draw.size(32) - 1, draw.size(32), draw.form()};
    };
    add(3, 5, systems, &J::getrf, &J::getrs, &J::getri, &J::solve, &J::trsm_batched);
    add(3, 0, systems, &J::potrf);
    add(3, 2, tall_systems, &J::gels);
  }
  return all;
}

}  // namespace tune
