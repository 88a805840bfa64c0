// What the matrix products of every precision share.
#pragma once

#include "emulator/cublas/openblas.hpp"

namespace cudaxx::emulator {

struct GemmShape {
  cublasOperation_t op_a;
  cublasOperation_t op_b;
  Index m, n, k;
  Index lda, ldb, ldc;
  Index stride_a, stride_b, stride_c;
  Index count;
  bool has_pointer_arrays = false;  ///< Whether A, B and C each point to the members' addresses, on the device.

  /// Returns whether there is anything to do.
  bool check(const Call& call) const {
    call.check({{is_legal(op_a), 1}, {is_legal(op_b), 2}, {m >= 0, 3}, {n >= 0, 4}, {k >= 0, 5}});
    call.check(
        {{lda >= at_least_1(op_a == CUBLAS_OP_N ? m : k), 8}, {ldb >= at_least_1(op_b == CUBLAS_OP_N ? k : n), 10}});
    call.check({{ldc >= at_least_1(m), 13}, {count >= 0, 18}});
    return m > 0 && n > 0 && count > 0;
  }
};

/// An input that is `rows` by `cols` once `op` is applied.
template <class T>
Operand<const T> input(Call& call, const char* name, cublasOperation_t op, const T* pointer, Index rows, Index cols,
                       Index ld, Batch batch = {}) {
  if (op != CUBLAS_OP_N) std::swap(rows, cols);
  return call.matrix(name, pointer, rows, cols, ld, batch);
}

template <class Factor, class In, class Out, class Multiply>
void enqueue_gemm_on_members(Call& call, const GemmShape& s, const Factor* alpha, const In* const* a,
                             const In* const* b, const Factor* beta, Out* const* c, Multiply multiply) {
  call.enqueue_on_members([=, alphas = call.scalar("alpha", alpha), betas = call.scalar("beta", beta),
                           as = call.vector("Aarray", a, s.count, 1), bs = call.vector("Barray", b, s.count, 1),
                           cs = call.vector("Carray", c, s.count, 1)](Members& members) {
    const bool unread = s.k == 0 || (*alphas == Factor{0} && !alphas.is_on_device() && sizeof(In) > 2);
    const auto read = [&](const char* name, const In* member, cublasOperation_t op, Index rows, Index cols, Index ld) {
      if (op != CUBLAS_OP_N) std::swap(rows, cols);
      return unread ? nullptr : members.at(name, member, {.rows = rows, .cols = cols, .ld = ld});
    };
    for (Index i = 0; i < s.count; ++i) {
      multiply(*alphas, read("A", as.data()[i], s.op_a, s.m, s.k, s.lda),
               read("B", bs.data()[i], s.op_b, s.k, s.n, s.ldb), *betas,
               members.at("C", cs.data()[i], {.rows = s.m, .cols = s.n, .ld = s.ldc}));
    }
  });
}

/// Enqueues `multiply(alpha, A, B, beta, C)` for each member of a batch. A and B are null if they take no part: when
/// k is 0, or alpha is 0 on the host. With a device alpha of 0, or 16-bit inputs, they do, so that their NaN
/// reaches C.
template <class Factor, class In, class Out, class Multiply>
void enqueue_gemm(Call& call, const GemmShape& s, const Factor* alpha, const In* a, const In* b, const Factor* beta,
                  Out* c, Multiply multiply) {
  if (!s.check(call)) return;
  if (s.has_pointer_arrays) {
    return enqueue_gemm_on_members(call, s, alpha, reinterpret_cast<const In* const*>(a),
                                   reinterpret_cast<const In* const*>(b), beta, reinterpret_cast<Out* const*>(c),
                                   multiply);
  }
  if (s.count > 1 && s.stride_c == 0) refuse(CUDA_ERROR_INVALID_VALUE, "every member of the batch writes the same C");
  call.use_workspace();
  call.enqueue([=, alphas = call.scalar("alpha", alpha), betas = call.scalar("beta", beta),
                as = input(call, "A", s.op_a, a, s.m, s.k, s.lda, {s.count, s.stride_a}),
                bs = input(call, "B", s.op_b, b, s.k, s.n, s.ldb, {s.count, s.stride_b}),
                cs = call.matrix("C", c, s.m, s.n, s.ldc, {s.count, s.stride_c})] {
    const Factor factor = *alphas;
    const Factor keep = *betas;
    const bool unread = factor == Factor{0} && !alphas.is_on_device() && sizeof(In) > 2;
    for (Index i = 0; i < s.count; ++i) {
      multiply(factor, unread ? nullptr : as.data(i), unread ? nullptr : bs.data(i), keep, cs.data(i));
    }
  });
}

/// A float product whose inputs are rounded to TF32's 10 bits of fraction.
void gemm_tf32(Call& call, const GemmShape& shape, const float* alpha, const float* a, const float* b,
               const float* beta, float* c);

template <class T>
void gemm_exact(Call& call, const GemmShape& s, const T* alpha, const T* a, const T* b, const T* beta, T* c) {
  enqueue_gemm(call, s, alpha, a, b, beta, c, [s](T factor, const T* left, const T* right, T keep, T* to) {
    if (left && factor != T{0}) {
      return openblas_gemm<T>(s.op_a, s.op_b, s.m, s.n, s.k, factor, left, s.lda, right, s.ldb, keep, to, s.ldc);
    }
    std::vector<T> product(static_cast<std::size_t>(s.m * s.n));
    if (left)
      openblas_gemm<T>(s.op_a, s.op_b, s.m, s.n, s.k, T{1}, left, s.lda, right, s.ldb, T{0}, product.data(), s.m);
    for (Index j = 0; j < s.n; ++j) {
      for (Index i = 0; i < s.m; ++i) {
        T& value = to[i + j * s.ldc];
        value = scaled(value, keep);
        if (left) value += factor * product.data()[i + j * s.m];
      }
    }
  });
}

}  // namespace cudaxx::emulator
