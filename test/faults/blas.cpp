#include <complex>

#include "cublas/state/state.hpp"
#include "faults/sweep.hpp"
#include "support/own_kernels.hpp"

namespace blas_sweeps {
namespace {

using Complex = std::complex<float>;
constexpr auto left = cublas::Side::left;
constexpr auto row_major = cublas::Layout::row_major;

auto triangular(auto a) { return cublas::as_triangular(a, cublas::Triangle::lower).value(); }
auto symmetric(auto a) { return cublas::as_symmetric(a, cublas::Triangle::lower).value(); }
auto hermitian(auto a) { return cublas::as_hermitian(a, cublas::Triangle::lower).value(); }
auto band(Scene& s) { return cublas::as_band(s.slot<float>(2), 4, 4, {1, 1}).value(); }
auto packed(Scene& s) { return cublas::as_packed(s.slot<float>(2), 4).value(); }
auto matrices(Scene& s, std::size_t slot) { return cublas::as_matrix_batch(s.slot<float>(slot), 2, 4, 4).value(); }
auto vectors(Scene& s, std::size_t slot) { return cublas::as_vector_batch(s.slot<float>(slot), 2, 4).value(); }

}  // namespace

SWEEP("rot") { return cublas::rot(s.blas, s.x, s.y, s.alpha, s.alpha); }
SWEEP("rot by a real sine") { return cublas::rot(s.blas, s.vector<Complex>(0), s.vector<Complex>(1), 0, 1); }
SWEEP("rotg") { return cublas::rotg(s.blas, 3., 4.); }
SWEEP("rotg_into") { return cublas::rotg_into(s.blas, s.alpha, s.result, s.scalar<float>(0), s.scalar<float>(1)); }
SWEEP("rotm") { return cublas::rotm(s.blas, s.x, s.y, {.flag = 0}); }
SWEEP("rotmg") {
  float d1 = 1;
  float d2 = 2;
  float x1 = 3;
  return cublas::rotmg(s.blas, d1, d2, x1, 4);
}
SWEEP("rotmg_into and rotm") {
  const auto h = s.scalar<cublas::ModifiedRotation<float>>(7);
  CUDAXX_TRY(cublas::rotmg_into(s.blas, s.alpha, s.result, s.scalar<float>(2), s.scalar<float>(3), h));
  return cublas::rotm(s.blas, s.x, s.y, h);
}

SWEEP("gbmv") { return cublas::gbmv(s.blas, 1, band(s), s.x, 0, s.y); }
SWEEP("symv") { return cublas::symv(s.blas, 1, symmetric(s.a), s.x, 0, s.y); }
SWEEP("sbmv") { return cublas::sbmv(s.blas, 1, symmetric(band(s)), s.x, 0, s.y); }
SWEEP("spmv") { return cublas::spmv(s.blas, 1, symmetric(packed(s)), s.x, 0, s.y); }
SWEEP("hemv, row-major") {
  return cublas::hemv(s.blas, 1, hermitian(s.matrix<Complex>(2, row_major)), s.vector<Complex>(0), 0,
                      s.vector<Complex>(1));
}
SWEEP("hbmv") { return cublas::hbmv(s.blas, s.alpha, hermitian(band(s)), s.x, s.alpha, s.y); }
SWEEP("hpmv") { return cublas::hpmv(s.blas, s.alpha, hermitian(packed(s)), s.x, s.alpha, s.y); }
SWEEP("trmv") { return cublas::trmv(s.blas, triangular(s.a), s.x); }
SWEEP("tbmv") { return cublas::tbmv(s.blas, triangular(band(s)), s.x); }
SWEEP("tpmv") { return cublas::tpmv(s.blas, triangular(packed(s)), s.x); }
SWEEP("trsv with a row-major adjoint") {
  return cublas::trsv(s.blas, triangular(s.matrix<Complex>(2, row_major)).adjoint(), s.vector<Complex>(0));
}
SWEEP("tbsv") { return cublas::tbsv(s.blas, triangular(band(s)), s.x); }
SWEEP("tpsv") { return cublas::tpsv(s.blas, triangular(packed(s)), s.x); }
SWEEP("ger") { return cublas::ger(s.blas, 1, s.x, s.y, s.a); }
SWEEP("gerc, row-major") {
  return cublas::gerc(s.blas, s.scalar<Complex>(5), s.vector<Complex>(0), s.vector<Complex>(1),
                      s.matrix<Complex>(2, row_major));
}
SWEEP("syr") { return cublas::syr(s.blas, 1, s.x, symmetric(s.a)); }
SWEEP("spr") { return cublas::spr(s.blas, 1, s.x, symmetric(packed(s))); }
SWEEP("her, row-major") {
  return cublas::her(s.blas, s.alpha, s.vector<Complex>(0), hermitian(s.matrix<Complex>(2, row_major)));
}
SWEEP("hpr") { return cublas::hpr(s.blas, s.alpha, s.x, hermitian(packed(s))); }
SWEEP("syr2") { return cublas::syr2(s.blas, 1, s.x, s.y, symmetric(s.a)); }
SWEEP("spr2") { return cublas::spr2(s.blas, 1, s.x, s.y, symmetric(packed(s))); }
SWEEP("her2, row-major") {
  return cublas::her2(s.blas, s.scalar<Complex>(5), s.vector<Complex>(0), s.vector<Complex>(1),
                      hermitian(s.matrix<Complex>(2, row_major)));
}
SWEEP("hpr2") { return cublas::hpr2(s.blas, s.alpha, s.x, s.y, hermitian(packed(s))); }

SWEEP("symm") { return cublas::symm(s.blas, left, 1, symmetric(s.a), s.b, 0, s.c); }
SWEEP("hemm") { return cublas::hemm(s.blas, left, s.alpha, hermitian(s.a), s.b, s.alpha, s.c); }
SWEEP("syrk") { return cublas::syrk(s.blas, 1, s.a, 0, symmetric(s.c)); }
SWEEP("herk") { return cublas::herk(s.blas, s.alpha, s.a, s.alpha, hermitian(s.c)); }
SWEEP("syr2k") { return cublas::syr2k(s.blas, 1, s.a, s.b, 0, symmetric(s.c)); }
SWEEP("her2k") { return cublas::her2k(s.blas, s.alpha, s.a, s.b, s.alpha, hermitian(s.c)); }
SWEEP("trmm") { return cublas::trmm(s.blas, left, 1, triangular(s.a), s.b, s.c); }
SWEEP("trmm in place") { return cublas::trmm(s.blas, left, s.alpha, triangular(s.a), s.b); }
SWEEP("trsm") { return cublas::trsm(s.blas, left, 1, triangular(s.a), s.b); }
SWEEP("geam") { return cublas::geam(s.blas, 1, s.a, 1, s.b.transposed(), s.c); }
SWEEP("dgmm") { return cublas::dgmm(s.blas, left, s.x, s.a, s.c); }

SWEEP("gemv_batched") { return cublas::gemv_batched(s.blas, 1, matrices(s, 2), s.x, 0, vectors(s, 1)); }
SWEEP("gemm_batched") { return cublas::gemm_batched(s.blas, s.alpha, s.a, matrices(s, 3), s.alpha, matrices(s, 4)); }

SWEEP_BRIEFLY("the own kernels of levels 2 and 3") {
  skip_without_own_kernels();
  CUDAXX_TRY(s.blas.set_engine(cublas::Engine::tuned));
  CUDAXX_TRY(cublas::tbmv(s.blas, triangular(band(s)), s.x));
  CUDAXX_TRY(cublas::syrk(s.blas, 1, s.a, 0, symmetric(s.c)));
  return cublas::ger(s.blas, 1, s.x, s.y, s.a);
}
SWEEP_BRIEFLY("an own product of two launches") {
  skip_without_own_kernels();
  CUDAXX_TRY(s.blas.set_engine(cublas::Engine::tuned));
  const auto row = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::zeros(s.stream, 1100));
  auto sum = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::zeros(s.stream, 1));
  return cublas::gemv(s.blas, 1, cublas::as_matrix(row, 1, 1100), row, 0, sum);
}
SWEEP_BRIEFLY("the first product that the automatic engine takes") {
  skip_without_own_kernels();
  cublas::detail::Access::state(s.blas)->planner.table.least_win = cublas::detail::Win::some;
  return cublas::gemv(s.blas, 1, s.a, s.x, 0, s.y);
}
SWEEP_BRIEFLY("a split gemm") {
  skip_without_own_kernels();
  cublas::detail::Access::state(s.blas)->planner.table.split.least_side = 4;
  CUDAXX_TRY(s.blas.set_math_mode(cublas::MathMode::split));
  return cublas::gemm(s.blas, s.alpha, s.a, s.b, 0, s.c);
}

}  // namespace blas_sweeps
