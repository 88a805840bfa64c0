// Defines cuBLAS's symbols from routines written once. The parameter types come from the vendor's header.
#pragma once

#include "emulator/cublas/call.hpp"

namespace cudaxx::emulator {

template <class T>
T from_vendor(T value) {
  return value;
}
inline Complex* from_vendor(cuComplex* pointer) { return reinterpret_cast<Complex*>(pointer); }
inline const Complex* from_vendor(const cuComplex* pointer) { return reinterpret_cast<const Complex*>(pointer); }
inline DoubleComplex* from_vendor(cuDoubleComplex* pointer) { return reinterpret_cast<DoubleComplex*>(pointer); }
inline const DoubleComplex* from_vendor(const cuDoubleComplex* pointer) {
  return reinterpret_cast<const DoubleComplex*>(pointer);
}
template <class T>
  requires std::is_class_v<T>
auto from_vendor(T* const* pointers) {
  return reinterpret_cast<decltype(from_vendor(*pointers)) const*>(pointers);
}

}  // namespace cudaxx::emulator

/// Defines `symbol`, of that function type, as `routine(call, arguments...)`. Its calls are logged as `name`.
///
/// Only a template can list the parameters of a function type, and only as its friend can a template define a function
/// that is not one itself.
#define CUDAXX_DEFINE_SYMBOL(routine, symbol, name, ...)                                   \
  template <class Function>                                                                \
  struct Defines_##symbol;                                                                 \
  template <class... Parameters>                                                           \
  struct Defines_##symbol<cublasStatus_t(cublasHandle_t, Parameters...)> {                 \
    [[gnu::used]] friend cublasStatus_t symbol(cublasHandle_t handle, Parameters... all) { \
      return enter_blas(name, [&] {                                                        \
        Call call(handle);                                                                 \
        routine(call, from_vendor(all)...);                                                \
      });                                                                                  \
    }                                                                                      \
    static auto instantiate() { return static_cast<__VA_ARGS__*>(symbol); }                \
  };                                                                                       \
  template struct Defines_##symbol<__VA_ARGS__>;

/// Defines a symbol that has no 64-bit form.
#define CUDAXX_SYMBOL(routine, symbol) CUDAXX_DEFINE_SYMBOL(routine, symbol, #symbol, decltype(symbol))

/// Defines `symbol` and its 64-bit form, which cudaxx calls. Both go by the second's name.
#define CUDAXX_ROUTINE(routine, symbol)                                  \
  CUDAXX_DEFINE_SYMBOL(routine, symbol, #symbol "_64", decltype(symbol)) \
  CUDAXX_SYMBOL(routine, symbol##_64)

#define CUDAXX_ROUTINE_2(routine, a, b) CUDAXX_ROUTINE(routine, a) CUDAXX_ROUTINE(routine, b)
#define CUDAXX_ROUTINE_4(routine, a, b, c, d) CUDAXX_ROUTINE_2(routine, a, b) CUDAXX_ROUTINE_2(routine, c, d)
