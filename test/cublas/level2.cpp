#include "cublas/trial.hpp"

namespace model {
namespace {

/// Whether a level-2 routine that would have to conjugate a row-major matrix of that storage can do so.
template <Storage storage, class... Vectors>
bool can_conjugate(const Vectors&... vectors) {
  return storage == Storage::dense && are_forward(vectors...);
}

template <class T, Structure structure>
bool needs_conjugation(Layout layout) {
  return cublas::ComplexElement<T> && structure == Structure::hermitian && layout == Layout::row_major;
}

template <class T, Structure structure, Storage storage>
void mirrored_product(const char* name, auto routine) {
  property<T>(name, [&](Trial<T>& t) {
    const Index n = t.extent();
    const auto a = t.template mirrored<structure, storage>(n, t.read);
    const auto x = t.vector(n);
    const auto y = t.vector(n);
    const auto alpha = t.factor();
    const auto beta = t.factor();
    t.spoil_if_zero(y, beta);
    t.hide_behind(alpha, a, x);
    t.check(routine(t.blas, alpha.scalar, a.view, x.view, beta.scalar, y.view), y,
            alpha.value * a.value * x.value + beta.value * y.value,
            !needs_conjugation<T, structure>(a.view.layout()) || can_conjugate<storage>(x, y));
  });
}

template <class T, Storage storage>
void triangular_product(const char* name, bool solves, auto routine) {
  property<T>(name, [&](Trial<T>& t) {
    const auto a = t.template triangular<storage>(t.extent());
    const auto x = t.vector(a.view.order());
    // The adjoint of a row-major matrix is a column-major view.
    t.check(routine(t.blas, a.view, x.view), x, (solves ? inverse(a.value) : a.value) * x.value,
            !t.conjugated || a.view.layout() == Layout::row_major || can_conjugate<storage>(x));
  });
}

template <class T, Structure structure, Storage storage>
void mirrored_updates(const char* rank1_name, auto rank1, const char* rank2_name, auto rank2) {
  constexpr bool hermitian = structure == Structure::hermitian;
  constexpr auto mirror = hermitian ? adjoint : transpose;
  property<T>(rank1_name, [&](Trial<T>& t) {
    const auto x = t.vector(t.extent());
    const auto a = t.template mirrored<structure, storage>(x.view.size(), t.written);
    const auto alpha = t.template factor<std::conditional_t<hermitian, cublas::Real<T>, T>>();
    t.hide_behind(alpha, x);
    t.check(rank1(t.blas, alpha.scalar, x.view, a.view), a, a.value + alpha.value * x.value * mirror(x.value),
            !needs_conjugation<T, structure>(a.view.layout()) || can_conjugate<storage>(x));
  });
  property<T>(rank2_name, [&](Trial<T>& t) {
    const auto x = t.vector(t.extent());
    const auto y = t.vector(x.view.size());
    const auto a = t.template mirrored<structure, storage>(x.view.size(), t.written);
    const auto alpha = t.factor();
    const Exact term = alpha.value * x.value * mirror(y.value);
    t.hide_behind(alpha, x, y);
    t.check(rank2(t.blas, alpha.scalar, x.view, y.view, a.view), a, a.value + term + mirror(term),
            !needs_conjugation<T, structure>(a.view.layout()) || can_conjugate<storage>(x, y));
  });
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("a band matrix times a vector is right in any layout", "[cublas]", Elements) {
  property<TestType>("gbmv", [](Trial<TestType>& t) {
    const Index rows = t.extent();
    const auto a = t.band(rows, t.extent());
    const Index form = t.draw.between(0, 2);
    const Exact value = form == 0 ? a.value : form == 1 ? transpose(a.value) : adjoint(a.value);
    const auto input = form == 2 ? a.view.adjoint() : form == 1 ? a.view.transposed() : a.view;
    const auto x = t.vector(value.cols());
    const auto y = t.vector(value.rows());
    const auto alpha = t.factor();
    const auto beta = t.factor();
    t.spoil_if_zero(y, beta);
    t.hide_behind(alpha, a, x);
    CAPTURE(form);
    t.check(cublas::gbmv(t.blas, alpha.scalar, input, x.view, beta.scalar, y.view), y,
            alpha.value * value * x.value + beta.value * y.value,
            !t.is_complex || form != 2 || a.view.layout() == Layout::column_major);
  });
}

TEMPLATE_LIST_TEST_CASE("a symmetric or Hermitian matrix times a vector is right in any storage", "[cublas]",
                        Elements) {
  mirrored_product<TestType, Structure::symmetric, Storage::dense>("symv", ROUTINE(symv));
  mirrored_product<TestType, Structure::hermitian, Storage::dense>("hemv", ROUTINE(hemv));
  mirrored_product<TestType, Structure::hermitian, Storage::band>("hbmv", ROUTINE(hbmv));
  mirrored_product<TestType, Structure::hermitian, Storage::packed>("hpmv", ROUTINE(hpmv));
  if constexpr (cublas::RealElement<TestType>) {
    mirrored_product<TestType, Structure::symmetric, Storage::band>("sbmv", ROUTINE(sbmv));
    mirrored_product<TestType, Structure::symmetric, Storage::packed>("spmv", ROUTINE(spmv));
  }
}

TEMPLATE_LIST_TEST_CASE("a triangular matrix multiplies and solves a vector in any storage", "[cublas]", Elements) {
  triangular_product<TestType, Storage::dense>("trmv", false, ROUTINE(trmv));
  triangular_product<TestType, Storage::band>("tbmv", false, ROUTINE(tbmv));
  triangular_product<TestType, Storage::packed>("tpmv", false, ROUTINE(tpmv));
  triangular_product<TestType, Storage::dense>("trsv", true, ROUTINE(trsv));
  triangular_product<TestType, Storage::band>("tbsv", true, ROUTINE(tbsv));
  triangular_product<TestType, Storage::packed>("tpsv", true, ROUTINE(tpsv));
}

TEMPLATE_LIST_TEST_CASE("an outer product updates a matrix in either layout", "[cublas]", Elements) {
  for (const bool conjugates : {false, true}) {
    property<TestType>(conjugates ? "gerc" : "ger", [&](Trial<TestType>& t) {
      const auto x = t.vector(t.extent());
      const auto y = t.vector(t.extent());
      const auto a = t.matrix(x.view.size(), y.view.size());
      const auto alpha = t.factor();
      t.hide_behind(alpha, x, y);
      const auto routine = conjugates ? cublas::gerc<TestType> : cublas::ger<TestType>;
      t.check(routine(t.blas, alpha.scalar, x.view, y.view, a.view), a,
              a.value + alpha.value * x.value * (conjugates ? adjoint(y.value) : transpose(y.value)),
              !t.is_complex || !conjugates || a.view.layout() == Layout::column_major || are_forward(x, y));
    });
  }
}

TEMPLATE_LIST_TEST_CASE("updates of rank 1 and 2 change one triangle", "[cublas]", Elements) {
  mirrored_updates<TestType, Structure::symmetric, Storage::dense>("syr", ROUTINE(syr), "syr2", ROUTINE(syr2));
  mirrored_updates<TestType, Structure::hermitian, Storage::dense>("her", ROUTINE(her), "her2", ROUTINE(her2));
  mirrored_updates<TestType, Structure::hermitian, Storage::packed>("hpr", ROUTINE(hpr), "hpr2", ROUTINE(hpr2));
  if constexpr (cublas::RealElement<TestType>) {
    mirrored_updates<TestType, Structure::symmetric, Storage::packed>("spr", ROUTINE(spr), "spr2", ROUTINE(spr2));
  }
}

}  // namespace model
