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

template <class T>
void check_gemm(Trial<T>& t, Shape shape) {
  const auto a = t.matrix(shape.rows, shape.terms);
  const auto b = t.matrix(shape.terms, shape.cols);
  const auto c = t.matrix(shape.rows, shape.cols);
  const auto alpha = scale(t);
  const auto beta = t.factor();
  t.spoil_if_zero(c, beta);
  t.check(cublas::gemm(t.blas, alpha.scalar, a.view, b.view, beta.scalar, c.view), c,
          alpha.value * (a.value * b.value) + beta.value * c.value);
}

template <class T>
void check_gemm_batched(Trial<T>& t, Shape shape) {
  constexpr Index count = 3;
  const auto a = t.matrix_batch(count, shape.rows, shape.terms, t.layout());
  const auto b = t.matrix_batch(count, shape.terms, shape.cols, t.layout());
  const auto c = t.matrix_batch(count, shape.rows, shape.cols, t.layout());
  const auto alpha = scale(t);
  Exact products(shape.rows, 0);
  for (Index i = 0; i < count; ++i)
    products.append(a.value.columns(i * shape.terms, shape.terms) * b.value.columns(i * shape.cols, shape.cols));
  t.check(cublas::gemm_batched(t.blas, alpha.scalar, a.view, b.view, 1, c.view), c, alpha.value * products + c.value);
}

template <class T>
void check_herk(Trial<T>& t, Shape shape) {
  const auto c = t.template mirrored<Structure::hermitian, Storage::dense>(shape.rows, t.written);
  const auto a = t.input(shape.rows, shape.terms);
  const auto alpha = scale<T, cublas::Real<T>>(t);
  const auto beta = t.template factor<cublas::Real<T>>();
  t.spoil_if_zero(c, beta);
  t.check(cublas::herk(t.blas, alpha.scalar, a.view, beta.scalar, c.view), c,
          alpha.value * (a.value * adjoint(a.value)) + beta.value * c.value, !t.is_complex);
}

/// If it `has_like_terms`, its factors are real and on the host.
template <class T, bool has_like_terms = false>
void check_her2k(Trial<T>& t, Shape shape) {
  const auto c = t.template mirrored<Structure::hermitian, Storage::dense>(shape.rows, t.written);
  const auto operand = [&] {
    for (;;) {
      if (auto a = t.matrix(shape.rows, shape.terms); a.view.layout() == c.view.layout()) return a;
    }
  };
  const auto a = operand();
  const auto b = operand();
  const Factor<T> alpha = has_like_terms ? Factor<T>{T(-1.5), -1.5L} : scale(t);
  using Real = cublas::Real<T>;
  const Real on_host = t.draw.coin() ? 0 : 2;
  const Factor<Real> beta = has_like_terms ? Factor<Real>{on_host, on_host} : t.template factor<Real>();
  t.spoil_if_zero(c, beta);
  const Exact term = alpha.value * (a.value * adjoint(b.value));
  t.check(cublas::her2k(t.blas, alpha.scalar, a.view, b.view, beta.scalar, c.view), c,
          term + adjoint(term) + beta.value * c.value);
}

}  // namespace model
