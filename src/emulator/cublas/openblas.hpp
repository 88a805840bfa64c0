// Calls into OpenBLAS through its own handle, so that a preloaded library with the same symbols is never reached.
#pragma once

#include <algorithm>
#include <climits>
#include <vector>

#include "emulator/cublas/call.hpp"

namespace cudaxx::emulator {

/// Refuses if OpenBLAS is not installed, and throws `std::bad_alloc` if the host has no room for it.
void load_openblas();

/// Throws `std::bad_alloc` unless the host could allocate that much now. OpenBLAS checks none of its own allocations.
void require_host_room(std::size_t bytes);

void* openblas_routine(char type, const char* name);

template <class T>
constexpr char type_letter = is_complex<T> ? (sizeof(T) == 8 ? 'c' : 'z') : (sizeof(T) == 4 ? 's' : 'd');

/// Fortran takes every argument by address, its sizes in 32 bits, and its flags as letters.
template <class T>
T fortran_value(T value) {
  return value;
}
inline int fortran_value(Index size) {
  if (size > INT_MAX) refuse(CUDA_ERROR_NOT_SUPPORTED, "a matrix dimension needs more than 32 bits");
  return static_cast<int>(size);
}
inline char fortran_value(cublasOperation_t op) { return op == CUBLAS_OP_N ? 'N' : op == CUBLAS_OP_T ? 'T' : 'C'; }
inline char fortran_value(cublasFillMode_t fill) { return fill == CUBLAS_FILL_MODE_UPPER ? 'U' : 'L'; }
inline char fortran_value(cublasDiagType_t diagonal) { return diagonal == CUBLAS_DIAG_UNIT ? 'U' : 'N'; }
inline char fortran_value(cublasSideMode_t side) { return side == CUBLAS_SIDE_LEFT ? 'L' : 'R'; }

template <class T>
const void* fortran_address(const T& value) {
  if constexpr (std::is_pointer_v<T>) {
    return value;
  } else {
    return &value;
  }
}

template <class... Addresses>
void call_fortran(void* routine, Addresses... addresses) {
  reinterpret_cast<void (*)(Addresses...)>(routine)(addresses...);
}

/// Calls the routine `name` for elements of type `T`.
template <class T, class... Arguments>
void openblas(const char* name, Arguments... arguments) {
  call_fortran(openblas_routine(type_letter<T>, name), fortran_address(fortran_value(arguments))...);
}

/// With AVX-512, a product of up to a million terms first copies up to 8 rows of `a` to the heap.
template <class T, class... Arguments>
void openblas_gemm(cublasOperation_t op_a, cublasOperation_t op_b, Index m, Index n, Index k, Arguments... rest) {
  const Index copied = std::min<Index>(std::min<Index>(m, 8) * k, 1'000'000);
  require_host_room(2 * static_cast<std::size_t>(copied) * sizeof(T));
  openblas<T>("gemm", op_a, op_b, m, n, k, rest...);
}

inline bool is_legal(cublasOperation_t op) { return op == CUBLAS_OP_N || op == CUBLAS_OP_T || op == CUBLAS_OP_C; }
inline bool is_legal(cublasFillMode_t fill) { return fill == CUBLAS_FILL_MODE_UPPER || fill == CUBLAS_FILL_MODE_LOWER; }
inline Index at_least_1(Index n) { return std::max<Index>(1, n); }

/// `value * beta` as BLAS means it: a beta of 0 overwrites even NaN, and a beta of 1 changes nothing.
template <class T, class Factor>
T scaled(T value, Factor beta) {
  return beta == Factor{0} ? T{0} : beta == Factor{1} ? value : value * beta;
}

/// Runs `routine(alpha, c, ldc)`, which updates the m x n matrix `c`. BLAS reads no input for an alpha of 0, but most
/// of cuBLAS does, so that NaN and infinities come out as NaN. `in_place` says that `c` is an input too.
template <class Factor, class T, class Routine>
void always_reading(Factor alpha, T* c, Index m, Index n, Index ldc, bool in_place, Routine routine) {
  if (alpha != Factor{0}) return routine(alpha, c, ldc);
  std::vector<T> product(static_cast<std::size_t>(m * n));
  for (Index j = 0; j < n && in_place; ++j) std::copy_n(c + j * ldc, m, product.data() + j * m);
  routine(Factor{1}, product.data(), m);
  routine(alpha, c, ldc);
  for (Index i = 0; i < m * n; ++i) {
    if (const T term = product.data()[i] * alpha; term != T{0}) c[i % m + i / m * ldc] = term;
  }
}

}  // namespace cudaxx::emulator
