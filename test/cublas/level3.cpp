#include "cublas/trial.hpp"

namespace model {
namespace {

/// The layout of the matrix that was given, before any adjoint was taken.
template <class T>
Layout given_layout(const cublas::MatrixInput<T>& a) {
  return a.conjugated ? flipped(a.view.layout()) : a.view.layout();
}

template <class T, Structure structure>
void mirrored_matrix_product(const char* name, auto routine) {
  property<T>(name, [&](Trial<T>& t) {
    const Side side = t.side();
    const Index rows = t.extent();
    const Index cols = t.extent();
    const auto a = t.template mirrored<structure, Storage::dense>(side == Side::left ? rows : cols, t.read);
    const auto b = t.matrix(rows, cols);
    const auto c = t.matrix(rows, cols);
    const auto alpha = t.factor();
    const auto beta = t.factor();
    t.spoil_if_zero(c, beta);
    t.hide_behind(alpha, a, b);
    const bool a_suits = !t.is_complex || structure == Structure::symmetric || a.view.layout() == c.view.layout();
    t.check(routine(t.blas, side, alpha.scalar, a.view, b.view, beta.scalar, c.view), c,
            alpha.value * on_side(side, a.value, b.value) + beta.value * c.value,
            a_suits && b.view.layout() == c.view.layout());
  });
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("a symmetric or Hermitian matrix multiplies from either side", "[cublas]", Elements) {
  mirrored_matrix_product<TestType, Structure::symmetric>("symm", ROUTINE(symm));
  mirrored_matrix_product<TestType, Structure::hermitian>("hemm", ROUTINE(hemm));
}

TEMPLATE_LIST_TEST_CASE("symmetric updates of rank k and 2k change one triangle", "[cublas]", Elements) {
  for (const bool twice : {false, true}) {
    property<TestType>(twice ? "syr2k" : "syrk", [&](Trial<TestType>& t) {
      const auto c = t.template mirrored<Structure::symmetric, Storage::dense>(t.extent(), t.written);
      const auto a = t.matrix(c.view.order(), t.extent());
      const auto b = twice ? t.matrix(a.view.rows(), a.view.cols()) : a;
      const auto alpha = t.factor();
      const auto beta = t.factor();
      t.spoil_if_zero(c, beta);
      t.hide_behind(alpha, a, b);
      const Exact term = alpha.value * a.value * transpose(b.value);
      t.check(twice ? cublas::syr2k(t.blas, alpha.scalar, a.view, b.view, beta.scalar, c.view)
                    : cublas::syrk(t.blas, alpha.scalar, a.view, beta.scalar, c.view),
              c, (twice ? term + transpose(term) : term) + beta.value * c.value, a.view.layout() == b.view.layout());
    });
  }
}

TEMPLATE_LIST_TEST_CASE("Hermitian updates of rank k and 2k change one triangle", "[cublas]", Elements) {
  using Real = cublas::Real<TestType>;
  property<TestType>("herk", [](Trial<TestType>& t) {
    const auto c = t.template mirrored<Structure::hermitian, Storage::dense>(t.extent(), t.written);
    const auto a = t.input(c.view.order(), t.extent());
    const auto alpha = t.template factor<Real>();
    const auto beta = t.template factor<Real>();
    t.spoil_if_zero(c, beta);
    t.hide_behind(alpha, a);
    t.check(cublas::herk(t.blas, alpha.scalar, a.view, beta.scalar, c.view), c,
            alpha.value * a.value * adjoint(a.value) + beta.value * c.value,
            !t.is_complex || given_layout(a.view) == c.view.layout());
  });
  property<TestType>("her2k", [](Trial<TestType>& t) {
    const auto c = t.template mirrored<Structure::hermitian, Storage::dense>(t.extent(), t.written);
    const auto a = t.input(c.view.order(), t.extent());
    const auto b = t.input(c.view.order(), a.value.cols());
    const auto alpha = t.factor();
    const auto beta = t.template factor<Real>();
    t.spoil_if_zero(c, beta);
    t.hide_behind(alpha, a, b);
    const Exact term = alpha.value * a.value * adjoint(b.value);
    const bool alike = a.view.view.layout() == b.view.view.layout() && a.view.conjugated == b.view.conjugated;
    t.check(cublas::her2k(t.blas, alpha.scalar, a.view, b.view, beta.scalar, c.view), c,
            term + adjoint(term) + beta.value * c.value,
            alike && (!t.is_complex || given_layout(a.view) == c.view.layout()));
  });
}

TEMPLATE_LIST_TEST_CASE("a triangular matrix multiplies and solves from either side", "[cublas]", Elements) {
  for (const std::string name : {"trmm", "trmm in place", "trsm"}) {
    property<TestType>(name, [&](Trial<TestType>& t) {
      const Side side = t.side();
      const Index rows = t.extent();
      const auto b = t.matrix(rows, t.extent());
      const auto c = name == "trmm" && t.draw.between(0, 3) > 0 ? t.matrix(rows, b.view.cols()) : b;
      const auto a = t.template triangular<Storage::dense>(side == Side::left ? rows : b.view.cols());
      const auto alpha = t.factor();
      if (c.place != b.place) t.spoil_if_zero(c, Factor<TestType>{0, 0});
      t.hide_behind(alpha, a, b);
      const auto done = name == "trmm"   ? cublas::trmm(t.blas, side, alpha.scalar, a.view, b.view, c.view)
                        : name == "trsm" ? cublas::trsm(t.blas, side, alpha.scalar, a.view, b.view)
                                         : cublas::trmm(t.blas, side, alpha.scalar, a.view, b.view);
      t.check(done, c, alpha.value * on_side(side, name == "trsm" ? inverse(a.value) : a.value, b.value),
              b.view.layout() == c.view.layout() && (!t.conjugated || a.view.layout() != b.view.layout()));
    });
  }
}

TEMPLATE_LIST_TEST_CASE("elementwise matrix routines are right, in place too", "[cublas]", Elements) {
  property<TestType>("geam", [](Trial<TestType>& t) {
    const Index rows = t.extent();
    const auto c = t.matrix(rows, t.extent());
    const Operand<cublas::MatrixInput<TestType>> itself{c.view, c.value, c.place};
    const auto a = t.draw.between(0, 3) == 0 ? itself : t.input(rows, c.view.cols());
    const auto b = t.draw.between(0, 3) == 0 ? itself : t.input(rows, c.view.cols());
    const auto alpha = t.factor();
    const auto beta = t.factor();
    if (a.place != c.place) t.hide_behind(alpha, a);
    if (b.place != c.place) t.hide_behind(beta, b);
    const auto suits = [&](const auto& term) { return !term.conjugated || given_layout(term) == c.view.layout(); };
    t.check(cublas::geam(t.blas, alpha.scalar, a.view, beta.scalar, b.view, c.view), c,
            alpha.value * a.value + beta.value * b.value, suits(a.view) && suits(b.view));
  });
  property<TestType>("dgmm", [](Trial<TestType>& t) {
    const Side side = t.side();
    const Index rows = t.extent();
    const auto a = t.matrix(rows, t.extent());
    const auto c = t.draw.between(0, 3) == 0 ? a : t.matrix(rows, a.view.cols());
    const auto d = t.vector(side == Side::left ? rows : a.view.cols());
    t.check(cublas::dgmm(t.blas, side, d.view, a.view, c.view), c, on_side(side, diag(d.value), a.value),
            a.view.layout() == c.view.layout());
  });
}

}  // namespace model
