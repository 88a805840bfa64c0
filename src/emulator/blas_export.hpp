// Defines cuBLAS's symbols from routines written once. The parameter types come from the vendor's header.
#pragma once

#include <cstddef>
#include <tuple>

#include "blas_call.hpp"

namespace cudaxx::emulator {

template <std::size_t index, class... Parameters>
std::tuple_element_t<index, std::tuple<Parameters...>> parameter_of(cublasStatus_t (*)(Parameters...));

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

}  // namespace cudaxx::emulator

#define CUDAXX_EACH_1(f, symbol) f(symbol, 1)
#define CUDAXX_EACH_2(f, symbol) CUDAXX_EACH_1(f, symbol), f(symbol, 2)
#define CUDAXX_EACH_3(f, symbol) CUDAXX_EACH_2(f, symbol), f(symbol, 3)
#define CUDAXX_EACH_4(f, symbol) CUDAXX_EACH_3(f, symbol), f(symbol, 4)
#define CUDAXX_EACH_5(f, symbol) CUDAXX_EACH_4(f, symbol), f(symbol, 5)
#define CUDAXX_EACH_6(f, symbol) CUDAXX_EACH_5(f, symbol), f(symbol, 6)
#define CUDAXX_EACH_7(f, symbol) CUDAXX_EACH_6(f, symbol), f(symbol, 7)
#define CUDAXX_EACH_8(f, symbol) CUDAXX_EACH_7(f, symbol), f(symbol, 8)
#define CUDAXX_EACH_9(f, symbol) CUDAXX_EACH_8(f, symbol), f(symbol, 9)
#define CUDAXX_EACH_10(f, symbol) CUDAXX_EACH_9(f, symbol), f(symbol, 10)
#define CUDAXX_EACH_11(f, symbol) CUDAXX_EACH_10(f, symbol), f(symbol, 11)
#define CUDAXX_EACH_12(f, symbol) CUDAXX_EACH_11(f, symbol), f(symbol, 12)
#define CUDAXX_EACH_13(f, symbol) CUDAXX_EACH_12(f, symbol), f(symbol, 13)
#define CUDAXX_EACH_14(f, symbol) CUDAXX_EACH_13(f, symbol), f(symbol, 14)
#define CUDAXX_EACH_15(f, symbol) CUDAXX_EACH_14(f, symbol), f(symbol, 15)
#define CUDAXX_EACH_16(f, symbol) CUDAXX_EACH_15(f, symbol), f(symbol, 16)
#define CUDAXX_EACH_17(f, symbol) CUDAXX_EACH_16(f, symbol), f(symbol, 17)
#define CUDAXX_EACH_18(f, symbol) CUDAXX_EACH_17(f, symbol), f(symbol, 18)
#define CUDAXX_EACH_19(f, symbol) CUDAXX_EACH_18(f, symbol), f(symbol, 19)
#define CUDAXX_EACH_20(f, symbol) CUDAXX_EACH_19(f, symbol), f(symbol, 20)
#define CUDAXX_EACH_21(f, symbol) CUDAXX_EACH_20(f, symbol), f(symbol, 21)
#define CUDAXX_EACH_22(f, symbol) CUDAXX_EACH_21(f, symbol), f(symbol, 22)
#define CUDAXX_PARAMETER(symbol, i) decltype(parameter_of<i>(symbol)) argument##i
#define CUDAXX_ARGUMENT(symbol, i) from_vendor(argument##i)

/// Defines `symbol`, which has `count` parameters after the handle, as `routine(call, arguments...)`.
#define CUDAXX_ROUTINE(routine, count, symbol)                                                  \
  cublasStatus_t symbol(cublasHandle_t handle, CUDAXX_EACH_##count(CUDAXX_PARAMETER, symbol)) { \
    return enter_blas(#symbol, [&] {                                                            \
      Call call(handle);                                                                        \
      routine(call, CUDAXX_EACH_##count(CUDAXX_ARGUMENT, symbol));                              \
    });                                                                                         \
  }

#define CUDAXX_ROUTINE_2(routine, count, a, b) CUDAXX_ROUTINE(routine, count, a) CUDAXX_ROUTINE(routine, count, b)
#define CUDAXX_ROUTINE_4(routine, count, a, b, c, d) \
  CUDAXX_ROUTINE_2(routine, count, a, b) CUDAXX_ROUTINE_2(routine, count, c, d)
