#pragma once

// Trials on the own kernels of levels 2 and 3.

#include "cublas/engines.hpp"
#include "cublas/trial.hpp"
#include "support/contests.hpp"

namespace model {

struct Tuned : Gpu {
  Tuned() {
    skip_without_own_kernels();
    REQUIRE_OK(blas.set_engine(cublas::Engine::tuned));
  }
};

/// Runs `body` on a few trials for each size, and checks that cuBLAS served none.
template <class T, class Size>
void at_sizes(const char* routine, std::initializer_list<Size> sizes, std::function<void(Trial<T>&, Size)> body,
              std::optional<Contest> way = {}) {
  SECTION(routine) {
    Tuned gpu;
    if (way) favour(gpu.blas, *way);
    unsigned seed = 0;
    for (const Size size : sizes) {
      for (int round = 0; round < 2; ++round) {
        Trial<T> trial(gpu, seed++);
        trial.widest_band = 70;
        body(trial, size);
      }
    }
    CHECK(gpu.blas.engine_counts().vendor == 0);
  }
}

/// Never 0, since the kernels do not see one that is on the host.
template <class T, class Number = T>
Factor<Number> scale(Trial<T>& t) {
  for (;;) {
    if (const auto factor = t.template factor<Number>(); factor.value != Wide(0)) return factor;
  }
}

struct Shape {
  Index rows;
  Index cols;
  Index terms;
};

}  // namespace model
