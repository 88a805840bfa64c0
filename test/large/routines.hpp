#pragma once

// One call of every routine that takes a stride or a leading dimension.

#include "large/operands.hpp"

#include <map>
#include <string>

namespace large {

template <class T>
using Routine = cudaxx::Result<void> (*)(Operands<T>&);
template <class T>
using Routines = std::map<std::string, Routine<T>>;

// Each operand is made in a statement of its own, so that the order of the draws is fixed.
template <class T>
void add_level1(Routines<T>& all) {
  static constexpr auto pair = [](Operands<T>& o) {
    const auto x = o.vector(o.extent());
    return std::pair{x, o.vector(x.size())};
  };
  // clang-format off
  all["axpy"] = [](Operands<T>& o) { const auto [x, y] = pair(o); return cublas::axpy(o.blas, 2, x, y); };
  all["copy"] = [](Operands<T>& o) { const auto [x, y] = pair(o); return cublas::copy(o.blas, x, y); };
  all["swap"] = [](Operands<T>& o) { const auto [x, y] = pair(o); return cublas::swap(o.blas, x, y); };
  all["rot"] = [](Operands<T>& o) { const auto [x, y] = pair(o); return cublas::rot(o.blas, x, y, 0.5, T(2)); };
  all["dot"] = [](Operands<T>& o) { const auto [x, y] = pair(o); return o.note(cublas::dot(o.blas, x, y)); };
  all["dotc"] = [](Operands<T>& o) { const auto [x, y] = pair(o); return o.note(cublas::dotc(o.blas, x, y)); };
  // clang-format on
  all["scal"] = [](Operands<T>& o) { return cublas::scal(o.blas, T(2), o.vector(o.extent())); };
  all["asum"] = [](Operands<T>& o) { return o.note(cublas::asum(o.blas, o.vector(o.extent()))); };
  all["nrm2"] = [](Operands<T>& o) { return o.note(cublas::nrm2(o.blas, o.vector(o.extent()))); };
  all["iamax"] = [](Operands<T>& o) { return o.note(cublas::iamax(o.blas, o.vector(o.extent()))); };
  all["iamin"] = [](Operands<T>& o) { return o.note(cublas::iamin(o.blas, o.vector(o.extent()))); };
  if constexpr (cublas::RealElement<T>) {
    all["rotm"] = [](Operands<T>& o) {
      const auto [x, y] = pair(o);
      return cublas::rotm(o.blas, x, y, {-1, 1, 2, 3, 4});
    };
  } else {
    all["real scal"] = [](Operands<T>& o) { return cublas::scal(o.blas, 2, o.vector(o.extent())); };
    all["real rot"] = [](Operands<T>& o) {
      const auto [x, y] = pair(o);
      return cublas::rot(o.blas, x, y, 0.5, 2);
    };
  }
}

/// A matrix, and then vectors as long as its rows and as its columns.
template <class T, class Matrix>
auto with_vectors(Operands<T>& o, Matrix a, Index rows, Index cols) {
  const auto x = o.vector(cols);
  return std::tuple{a, x, o.vector(rows)};
}

template <class T>
auto general(Operands<T>& o) {
  const Index rows = o.extent();
  const Index cols = o.extent();
  return with_vectors(o, o.matrix(rows, cols), rows, cols);
}

/// One triangle of a dense or band matrix, as `half` views it.
template <cublas::Storage storage, class T, class Half>
auto structured(Operands<T>& o, Half half) {
  const Index order = o.extent();
  const cublas::Triangle triangle = o.triangle();
  if constexpr (storage == cublas::Storage::band) {
    return half(o.band(order, order), triangle).value();
  } else {
    return half(o.square(order), triangle).value();
  }
}

inline constexpr auto symmetric = [](auto a, auto triangle) { return cublas::as_symmetric(a, triangle); };
inline constexpr auto hermitian = [](auto a, auto triangle) { return cublas::as_hermitian(a, triangle); };
inline constexpr auto triangular = [](auto a, auto triangle) { return cublas::as_triangular(a, triangle); };

template <cublas::Storage storage, class T, class Half>
auto structured_with_vectors(Operands<T>& o, Half half) {
  const auto a = structured<storage>(o, half);
  return with_vectors(o, a, a.order(), a.order());
}

/// Small, since only its vectors have strides, and they take the lanes that count.
template <class T, class Half>
auto packed_with_vectors(Operands<T>& o, Half half) {
  const Index order = std::min<Index>(o.extent(), 140);
  const auto x = o.vector(order);
  const auto y = o.vector(order);
  const cublas::Triangle triangle = o.triangle();
  return std::tuple{half(o.packed(order, triangle), triangle).value(), x, y};
}

template <class T>
void add_level2(Routines<T>& all) {
  using enum cublas::Storage;
  using O = Operands<T>;
  // clang-format off
  all["gemv"] = [](O& o) { const auto [a, x, y] = general(o); return cublas::gemv(o.blas, 2, a, x, 3, y); };
  all["adjoint gemv"] = [](O& o) { const auto [a, x, y] = general(o); return cublas::gemv(o.blas, 2, a.adjoint(), y, 3, x); };
  all["symv by 0"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<dense>(o, symmetric); return cublas::symv(o.blas, 0, a, x, 3, y); };
  all["ger"] = [](O& o) { const auto [a, x, y] = general(o); return cublas::ger(o.blas, 2, y, x, a); };
  all["gerc"] = [](O& o) { const auto [a, x, y] = general(o); return cublas::gerc(o.blas, 2, y, x, a); };
  all["symv"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<dense>(o, symmetric); return cublas::symv(o.blas, 2, a, x, 3, y); };
  all["hemv"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<dense>(o, hermitian); return cublas::hemv(o.blas, 2, a, x, 3, y); };
  all["hbmv"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<band>(o, hermitian); return cublas::hbmv(o.blas, 2, a, x, 3, y); };
  all["hpmv"] = [](O& o) { const auto [a, x, y] = packed_with_vectors(o, hermitian); return cublas::hpmv(o.blas, 2, a, x, 3, y); };
  all["trmv"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<dense>(o, triangular); return cublas::trmv(o.blas, a, x); };
  all["tbmv"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<band>(o, triangular); return cublas::tbmv(o.blas, a, x); };
  all["tpmv"] = [](O& o) { const auto [a, x, y] = packed_with_vectors(o, triangular); return cublas::tpmv(o.blas, a, x); };
  all["trsv"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<dense>(o, triangular); return cublas::trsv(o.blas, a, x); };
  all["tbsv"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<band>(o, triangular); return cublas::tbsv(o.blas, a, x); };
  all["tpsv"] = [](O& o) { const auto [a, x, y] = packed_with_vectors(o, triangular); return cublas::tpsv(o.blas, a, x); };
  all["syr"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<dense>(o, symmetric); return cublas::syr(o.blas, 2, x, a); };
  all["her"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<dense>(o, hermitian); return cublas::her(o.blas, 2, x, a); };
  all["hpr"] = [](O& o) { const auto [a, x, y] = packed_with_vectors(o, hermitian); return cublas::hpr(o.blas, 2, x, a); };
  all["syr2"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<dense>(o, symmetric); return cublas::syr2(o.blas, 2, x, y, a); };
  all["her2"] = [](O& o) { const auto [a, x, y] = structured_with_vectors<dense>(o, hermitian); return cublas::her2(o.blas, 2, x, y, a); };
  all["hpr2"] = [](O& o) { const auto [a, x, y] = packed_with_vectors(o, hermitian); return cublas::hpr2(o.blas, 2, x, y, a); };
  // clang-format on
  all["gbmv"] = [](O& o) {
    const Index rows = o.extent();
    const Index cols = o.draw(2) == 0 ? rows : o.extent();
    const auto [a, x, y] = with_vectors(o, o.band(rows, cols), rows, cols);
    return cublas::gbmv(o.blas, 2, a, x, 3, y);
  };
}

/// `a`, `b` and `c` for `c = a * b`.
template <class T>
auto product(Operands<T>& o) {
  const Index rows = o.extent();
  const Index inner = o.extent();
  const Index cols = o.extent();
  const auto a = o.matrix(rows, inner);
  const auto b = o.matrix(inner, cols);
  return std::tuple{a, b, o.matrix(rows, cols)};
}

/// A side, a triangle of a square matrix, and two matrices that it can multiply from that side.
template <class T, class Half>
auto beside(Operands<T>& o, Half half, cublas::Side side) {
  const auto a = structured<cublas::Storage::dense>(o, half);
  const Index other = o.extent();
  const auto [rows, cols] = side == cublas::Side::left ? std::pair{a.order(), other} : std::pair{other, a.order()};
  const auto b = o.matrix(rows, cols);
  return std::tuple{side, a, b, o.matrix(rows, cols)};
}

template <class T>
void add_level3(Routines<T>& all) {
  using O = Operands<T>;
  constexpr static auto left = cublas::Side::left;
  // clang-format off
  all["gemm"] = [](O& o) { const auto [a, b, c] = product(o); return cublas::gemm(o.blas, 2, a, b, 3, c); };
  all["symm"] = [](O& o) { const auto [side, a, b, c] = beside(o, symmetric, o.side()); return cublas::symm(o.blas, side, 2, a, b, 3, c); };
  all["hemm"] = [](O& o) { const auto [side, a, b, c] = beside(o, hermitian, o.side()); return cublas::hemm(o.blas, side, 2, a, b, 3, c); };
  all["trmm"] = [](O& o) { const auto [side, a, b, c] = beside(o, triangular, o.side()); return cublas::trmm(o.blas, side, 2, a, b, c); };
  all["trmm in place"] = [](O& o) { const auto [side, a, b, c] = beside(o, triangular, o.side()); return cublas::trmm(o.blas, side, 2, a, b); };
  all["trsm"] = [](O& o) { const auto [side, a, b, c] = beside(o, triangular, o.side()); return cublas::trsm(o.blas, side, 2, a, b); };
  all["syrk"] = [](O& o) { const auto [side, c, a, b] = beside(o, symmetric, left); return cublas::syrk(o.blas, 2, a, 3, c); };
  all["herk"] = [](O& o) { const auto [side, c, a, b] = beside(o, hermitian, left); return cublas::herk(o.blas, 2, a, 3, c); };
  all["syr2k"] = [](O& o) { const auto [side, c, a, b] = beside(o, symmetric, left); return cublas::syr2k(o.blas, 2, a, b, 3, c); };
  all["her2k"] = [](O& o) { const auto [side, c, a, b] = beside(o, hermitian, left); return cublas::her2k(o.blas, 2, a, b, 3, c); };
  // clang-format on
  all["geam"] = [](O& o) {
    const Index rows = o.extent();
    const auto a = o.matrix(rows, o.extent());
    const auto b = o.matrix(rows, a.cols());
    return cublas::geam(o.blas, 2, a, 3, b, o.matrix(rows, a.cols()));
  };
  all["dgmm"] = [](O& o) {
    const cublas::Side side = o.side();
    const Index rows = o.extent();
    const auto a = o.matrix(rows, o.extent());
    const auto d = o.vector(side == left ? rows : a.cols());
    return cublas::dgmm(o.blas, side, d, a, o.matrix(rows, a.cols()));
  };
}

template <class T>
void add_batches(Routines<T>& all) {
  constexpr static auto small = [](Operands<T>& o) { return std::min<Index>(o.extent(), 64); };
  all["gemv_batched"] = [](Operands<T>& o) {
    const Index count = std::min<Index>(o.extent(), 140);
    const Index rows = small(o);
    const Index cols = small(o);
    const auto a = o.matrix_batch(count, rows, cols);
    const auto x = o.vector_batch(count, cols);
    return cublas::gemv_batched(o.blas, 2, a, x, 3, o.vector_batch(count, rows));
  };
  all["gemm_batched"] = [](Operands<T>& o) {
    const Index count = std::min<Index>(o.extent(), 140);
    const Index rows = small(o);
    const Index inner = small(o);
    const Index cols = small(o);
    const auto a = o.matrix_batch(count, rows, inner);
    const auto b = o.matrix_batch(count, inner, cols);
    return cublas::gemm_batched(o.blas, 2, a, b, 3, o.matrix_batch(count, rows, cols));
  };
}

template <class T>
Routines<T> routines() {
  Routines<T> all;
  if constexpr (cublas::Element<T>) {
    add_level1(all);
    add_level2(all);
    add_level3(all);
    add_batches(all);
  } else {
    all["gemm"] = [](Operands<T>& o) {
      const auto [a, b, c] = product(o);
      return cublas::gemm(o.blas, 2, a, b, 3, c);
    };
  }
  if constexpr (!cublas::ComplexElement<T>) {
    all["matmul"] = [](Operands<T>& o) {
      const auto [a, b, d] = product(o);
      return cublas::matmul(o.blas, a, b, d, {.alpha = 2, .beta = 3});
    };
    all["matmul with a bias"] = [](Operands<T>& o) {
      const auto [a, b, d] = product(o);
      const auto bias = o.draw(2) == 0 ? cublas::per_row(o.vector(d.rows())) : cublas::per_column(o.vector(d.cols()));
      return cublas::matmul(o.blas, a, b, d, {.bias = bias, .activation = cublas::Activation::relu});
    };
  }
  return all;
}

}  // namespace large
