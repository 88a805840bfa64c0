// Level 1, as plain loops: its quirks are cuBLAS's and not OpenBLAS's.
#include <cmath>
#include <limits>
#include <utility>

#include "emulator/cublas/export.hpp"
#include "emulator/cublas/openblas.hpp"

namespace cudaxx::emulator {
namespace {

/// Sums are kept wider than any element, so that they neither overflow nor drift.
using Wide = long double;

template <class T>
Wide magnitude(T value) {
  return std::abs(std::real(value)) + Wide{std::abs(std::imag(value))};
}

/// A routine of one vector takes an increment below 1 to mean no elements, and succeeds.
Index usable(Index n, Index inc) { return inc > 0 ? n : 0; }

/// Enqueues `*result = reduce(elements of x, n)`.
template <class T, class R, class Reduce>
void reduction(Call& call, Index n, const T* x, Index inc, R* result, Reduce reduce) {
  n = usable(n, inc);
  const auto xs = call.vector("x", x, n, inc);
  const auto to = call.output("the result", result);
  if (n > 0) call.use_workspace();
  if (n <= 0 && call.clear_on_device(to)) return;
  call.enqueue([=] { *to = static_cast<R>(reduce(xs.elements(), n)); });
}

/// Enqueues `step(x[i], y[i])` for each i. `make_step` reads the scalars when the work runs.
template <class X, class Y, class MakeStep>
void elementwise(Call& call, Index n, X* x, Index incx, Y* y, Index incy, const MakeStep& make_step) {
  call.allow_in_place();
  call.enqueue([=, xs = call.vector("x", x, n, incx), ys = call.vector("y", y, n, incy)] {
    const auto step = make_step();
    const auto from = xs.elements();
    const auto to = ys.elements();
    for (Index i = 0; i < n; ++i) step(from[i], to[i]);
  });
}

template <class T>
void asum(Call& call, Index n, const T* x, Index inc, Real<T>* result) {
  reduction(call, n, x, inc, result, [](Strided<const T> values, Index count) {
    Wide sum = 0;
    for (Index i = 0; i < count; ++i) sum += magnitude(values[i]);
    return sum;
  });
}

/// In single precision an infinity wins over NaN, and subnormals count as 0.
template <class T>
void nrm2(Call& call, Index n, const T* x, Index inc, Real<T>* result) {
  reduction(call, n, x, inc, result, [](Strided<const T> values, Index count) {
    Wide sum = 0;
    for (Index i = 0; i < count; ++i) {
      for (const Real<T> part : {std::real(values[i]), std::imag(values[i])}) {
        if (sizeof part == sizeof(float) && std::isinf(part)) return std::numeric_limits<Wide>::infinity();
        if (sizeof part > sizeof(float) || std::fpclassify(part) != FP_SUBNORMAL) sum += Wide{part} * part;
      }
    }
    return std::sqrt(sum);
  });
}

/// Counts from 1, takes the first of a tie, and skips NaN, unless the largest of the others is 0.
template <int sign, class T, class Place>
void extreme(Call& call, Index n, const T* x, Index inc, Place* result) {
  reduction(call, n, x, inc, result, [](Strided<const T> values, Index count) {
    const auto rank = [&](Index i) { return sign * static_cast<Real<T>>(magnitude(values[i])); };
    Index best = 0;
    for (Index i = 1; i < count; ++i) {
      const bool beats_nan = sign > 0 ? rank(i) > 0 : !std::isnan(rank(i));
      if (std::isnan(rank(best)) ? beats_nan : rank(i) > rank(best)) best = i;
    }
    return count > 0 ? best + 1 : 0;
  });
}

template <class T>
constexpr bool is_16_bit = sizeof(T) == 2;

template <bool conjugates, class T>
auto sum_of_products(Strided<const T> left, Strided<const T> right, Index n) {
  using Element = std::conditional_t<is_16_bit<T>, float, T>;
  using Sum = std::conditional_t<is_complex<Element>, std::complex<Wide>, Wide>;
  Sum sum = 0;
  for (Index i = 0; i < n; ++i) {
    const auto first = static_cast<Element>(left[i]);
    sum += Sum(conjugates ? conjugate(first) : first) * Sum(static_cast<Element>(right[i]));
  }
  return static_cast<std::conditional_t<is_16_bit<T>, double, T>>(sum);
}

template <bool conjugates, class T>
void dot(Call& call, Index n, const T* x, Index incx, const T* y, Index incy, T* result) {
  const auto xs = call.vector("x", x, n, incx);
  const auto ys = call.vector("y", y, n, incy);
  const auto to = call.output("the result", result);
  if (n > 0) call.use_workspace();
  if (n <= 0 && call.clear_on_device(to)) return;
  call.enqueue([=] { *to = static_cast<T>(sum_of_products<conjugates>(xs.elements(), ys.elements(), n)); });
}

/// It multiplies even by 0, so NaN stays.
template <class Factor, class T>
void scal(Call& call, Index n, const Factor* alpha, T* x, Index inc) {
  if (usable(n, inc) <= 0) return;
  call.enqueue([n, factor = call.scalar("alpha", alpha), xs = call.vector("x", x, n, inc)] {
    const Factor a = *factor;
    const auto values = xs.elements();
    for (Index i = 0; i < n; ++i) values[i] *= a;
  });
}

template <class T>
void axpy(Call& call, Index n, const T* alpha, const T* x, Index incx, T* y, Index incy) {
  if (n <= 0) return;
  elementwise(call, n, x, incx, y, incy, [factor = call.scalar("alpha", alpha)] {
    return [a = *factor](T from, T& to) {
      if (a != T{0}) to += a * from;
    };
  });
}

template <class T>
void copy(Call& call, Index n, const T* x, Index incx, T* y, Index incy) {
  if (n > 0) elementwise(call, n, x, incx, y, incy, [] { return [](const T& from, T& to) { to = from; }; });
}

template <class T>
void exchange(Call& call, Index n, T* x, Index incx, T* y, Index incy) {
  if (n > 0) elementwise(call, n, x, incx, y, incy, [] { return [](T& a, T& b) { std::swap(a, b); }; });
}

template <class T, class Sine>
void rot(Call& call, Index n, T* x, Index incx, T* y, Index incy, const Real<T>* cosine, const Sine* sine) {
  if (n <= 0) return;
  elementwise(call, n, x, incx, y, incy, [cs = call.scalar("c", cosine), sn = call.scalar("s", sine)] {
    return [s = *sn, c = *cs](T& a, T& b) {
      const T turned = c * a + s * b;
      b = c * b - conjugate(s) * a;
      a = turned;
    };
  });
}

/// The five parameters are a flag and the matrix by columns; the flag says which entries are implied.
template <class T>
void rotm(Call& call, Index n, T* x, Index incx, T* y, Index incy, const T* parameters) {
  if (n <= 0) return;
  std::array<Scalar<T>, 5> p{call.scalar("param", parameters)};
  for (std::size_t i = 1; i < p.size(); ++i) p[i] = call.scalar("param", parameters + i);
  elementwise(call, n, x, incx, y, incy, [p] {
    const T flag = *p[0];
    const std::array<T, 4> h{flag == 0 ? 1 : *p[1], flag > 0 ? -1 : *p[2], flag > 0 ? 1 : *p[3], flag == 0 ? 1 : *p[4]};
    return [flag, h](T& a, T& b) {
      if (flag != -2) b = h[3] * b + h[1] * std::exchange(a, h[0] * a + h[2] * b);
    };
  });
}

/// Leaves r in a; for real types, also the number in b from which c and s can be rebuilt.
template <class T>
void make_rotation(T& a, T& b, Real<T>& c, T& s) {
  const Real<T> length = std::hypot(std::abs(a), std::abs(b));
  if constexpr (is_complex<T>) {
    const T phase = a == T{0} ? T{0} : a / std::abs(a);
    c = a == T{0} ? 0 : std::abs(a) / length;
    s = a == T{0} ? T{1} : phase * std::conj(b) / length;
    a = a == T{0} ? b : phase * length;
  } else {
    const bool a_leads = std::abs(a) > std::abs(b);
    const T r = std::copysign(length, a_leads ? a : b);
    c = length == 0 ? 1 : a / r;
    s = length == 0 ? 0 : b / r;
    a = r;
    b = a_leads || length == 0 ? s : c != 0 ? 1 / c : 1;
  }
}

template <class T>
void rotg(Call& call, T* a, T* b, Real<T>* c, T* s) {
  call.enqueue([as = call.output("a", a), bs = call.output("b", b), cs = call.output("c", c),
                ss = call.output("s", s)] { make_rotation(*as, *bs, *cs, *ss); });
}

template <class T>
void rotmg(Call& call, T* d1, T* d2, T* x1, const T* y1, T* parameters) {
  call.enqueue([first = call.output("d1", d1), second = call.output("d2", d2), x = call.output("x1", x1),
                y = call.scalar("y1", y1), p = call.output("param", parameters, 5)] {
    openblas<T>("rotmg", first.data(), second.data(), x.data(), *y, p.data());
  });
}

// The routines whose types are given at run time. 16-bit elements are worked on as floats.

/// The type that arithmetic on such elements has.
cudaDataType working_type(cudaDataType type) { return type == CUDA_R_16F || type == CUDA_R_16BF ? CUDA_R_32F : type; }

cudaDataType real_type(cudaDataType type) {
  return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}

/// Calls `routine` with an element of that type, if the call's other types suit it.
template <class Routine>
void with_element(cudaDataType type, bool others_suit, Routine routine) {
  switch (others_suit ? type : CUDA_R_8I) {
    case CUDA_R_16F: return routine(__half{});
    case CUDA_R_16BF: return routine(__nv_bfloat16{});
    case CUDA_R_32F: return routine(float{});
    case CUDA_R_64F: return routine(double{});
    case CUDA_C_32F: return routine(Complex{});
    case CUDA_C_64F: return routine(DoubleComplex{});
    default: throw BlasFailure{CUBLAS_STATUS_NOT_SUPPORTED};
  }
}

void axpy_ex(Call& call, Index n, const void* alpha, cudaDataType alpha_type, const void* x, cudaDataType type,
             Index incx, void* y, cudaDataType y_type, Index incy, cudaDataType execution) {
  with_element(type, y_type == type && alpha_type == execution && execution == working_type(type), [&]<class T>(T) {
    if constexpr (!is_16_bit<T>) {
      axpy(call, n, static_cast<const T*>(alpha), static_cast<const T*>(x), incx, static_cast<T*>(y), incy);
    } else if (n > 0) {
      const auto factor = call.scalar("alpha", static_cast<const float*>(alpha));
      elementwise(call, n, static_cast<const T*>(x), incx, static_cast<T*>(y), incy, [factor] {
        return [a = *factor](T from, T& to) { to = T(std::fma(a, static_cast<float>(from), static_cast<float>(to))); };
      });
    }
  });
}

void scal_ex(Call& call, Index n, const void* alpha, cudaDataType alpha_type, void* x, cudaDataType type, Index inc,
             cudaDataType execution) {
  with_element(type, alpha_type == execution && execution == working_type(type), [&]<class T>(T) {
    if constexpr (!is_16_bit<T>) {
      scal(call, n, static_cast<const T*>(alpha), static_cast<T*>(x), inc);
    } else if (usable(n, inc) > 0) {
      call.enqueue([n, factor = call.scalar("alpha", static_cast<const float*>(alpha)),
                    xs = call.vector("x", static_cast<T*>(x), n, inc)] {
        const auto values = xs.elements();
        for (Index i = 0; i < n; ++i) values[i] = T(*factor * static_cast<float>(values[i]));
      });
    }
  });
}

template <bool conjugates>
void dot_ex(Call& call, Index n, const void* x, cudaDataType type, Index incx, const void* y, cudaDataType y_type,
            Index incy, void* result, cudaDataType result_type, cudaDataType execution) {
  with_element(type, y_type == type && result_type == type && execution == working_type(type), [&]<class T>(T) {
    dot<conjugates>(call, n, static_cast<const T*>(x), incx, static_cast<const T*>(y), incy, static_cast<T*>(result));
  });
}

void nrm2_ex(Call& call, Index n, const void* x, cudaDataType type, Index inc, void* result, cudaDataType result_type,
             cudaDataType execution) {
  const bool suit = result_type == real_type(type) && real_type(execution) == working_type(real_type(type));
  with_element(type, suit, [&]<class T>(T) {
    if constexpr (!is_16_bit<T>) {
      nrm2(call, n, static_cast<const T*>(x), inc, static_cast<Real<T>*>(result));
    } else {
      reduction(call, n, static_cast<const T*>(x), inc, static_cast<T*>(result),
                [](Strided<const T> values, Index count) {
                  return static_cast<float>(std::sqrt(sum_of_products<false>(values, values, count)));
                });
    }
  });
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUDAXX_ROUTINE_4(asum, cublasSasum_v2, cublasDasum_v2, cublasScasum_v2, cublasDzasum_v2)
CUDAXX_ROUTINE_4(nrm2, cublasSnrm2_v2, cublasDnrm2_v2, cublasScnrm2_v2, cublasDznrm2_v2)
CUDAXX_ROUTINE_4(extreme<1>, cublasIsamax_v2, cublasIdamax_v2, cublasIcamax_v2, cublasIzamax_v2)
CUDAXX_ROUTINE_4(extreme<-1>, cublasIsamin_v2, cublasIdamin_v2, cublasIcamin_v2, cublasIzamin_v2)
CUDAXX_ROUTINE_4(dot<false>, cublasSdot_v2, cublasDdot_v2, cublasCdotu_v2, cublasZdotu_v2)
CUDAXX_ROUTINE_2(dot<true>, cublasCdotc_v2, cublasZdotc_v2)
CUDAXX_ROUTINE_4(scal, cublasSscal_v2, cublasDscal_v2, cublasCscal_v2, cublasZscal_v2)
CUDAXX_ROUTINE_4(axpy, cublasSaxpy_v2, cublasDaxpy_v2, cublasCaxpy_v2, cublasZaxpy_v2)
CUDAXX_ROUTINE_4(copy, cublasScopy_v2, cublasDcopy_v2, cublasCcopy_v2, cublasZcopy_v2)
CUDAXX_ROUTINE_4(exchange, cublasSswap_v2, cublasDswap_v2, cublasCswap_v2, cublasZswap_v2)
CUDAXX_ROUTINE_4(rot, cublasSrot_v2, cublasDrot_v2, cublasCrot_v2, cublasZrot_v2)
CUDAXX_ROUTINE_2(rot, cublasCsrot_v2, cublasZdrot_v2)
CUDAXX_ROUTINE_2(rotm, cublasSrotm_v2, cublasDrotm_v2)
CUDAXX_SYMBOL(rotg, cublasSrotg_v2)
CUDAXX_SYMBOL(rotg, cublasDrotg_v2)
CUDAXX_SYMBOL(rotg, cublasCrotg_v2)
CUDAXX_SYMBOL(rotg, cublasZrotg_v2)
CUDAXX_SYMBOL(rotmg, cublasSrotmg_v2)
CUDAXX_SYMBOL(rotmg, cublasDrotmg_v2)
CUDAXX_ROUTINE(axpy_ex, cublasAxpyEx)
CUDAXX_ROUTINE(scal_ex, cublasScalEx)
CUDAXX_ROUTINE(dot_ex<false>, cublasDotEx)
CUDAXX_ROUTINE(dot_ex<true>, cublasDotcEx)
CUDAXX_ROUTINE(nrm2_ex, cublasNrm2Ex)
