#pragma once

/// @file
/// One line of C++ over vectors and scalars, run as one kernel.
///
/// An operand's elements may be of any type of BLAS, any integer type, half or bfloat16. An operand may be in a
/// `Result`, whose error `evaluate` then gives.
///
/// ```cpp
/// using namespace cudaxx::formula;
/// auto total = CUDAXX_TRY(cudaxx::DeviceScalar<double>::create(stream));
/// CUDAXX_TRY(evaluate(blas, "y = a * x * y; total += y;",
///                     in("a", 2.f), in("x", x), inout("y", y), sum("total", total)));
/// ```

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cudaxx.hpp>
#include <cudaxx/detail/formula.hpp>

#include <string_view>

namespace cudaxx::formula {

/// Names an operand that the text reads: a buffer, span or vector view, a device scalar, or a number.
template <class Operand>
detail::BoundOperand<Operand> in(std::string_view name, Operand&& operand) {
  return detail::bind_operand<detail::FormulaUse::in>(name, std::forward<Operand>(operand));
}

/// Names a vector that the text writes. An element that it does not assign becomes 0. In a formula with no vector, it
/// may be a device scalar.
template <class Operand>
detail::BoundOperand<Operand> out(std::string_view name, Operand&& operand) {
  return detail::bind_operand<detail::FormulaUse::out>(name, std::forward<Operand>(operand));
}

/// As `out`, for an operand that the text also reads.
template <class Operand>
detail::BoundOperand<Operand> inout(std::string_view name, Operand&& operand) {
  return detail::bind_operand<detail::FormulaUse::inout>(name, std::forward<Operand>(operand));
}

/// Names a sum. In the text it starts as 0 for each element, and the device scalar gets the total of what they leave
/// in it. The total repeats bit for bit on one device.
template <class Operand>
detail::BoundOperand<Operand> sum(std::string_view name, Operand&& scalar) {
  return detail::bind_operand<detail::FormulaUse::sum>(name, std::forward<Operand>(scalar));
}

/// Enqueues running `text`, which is CUDA C++, for each element of the vectors, or once if there is none. Each name has
/// its operand's element type, but a 16-bit one is a `float`, which is rounded when it is stored.
///
/// NVRTC compiles each text on first use with those names and types, and the device context keeps the kernel. Bad text
/// is `Errc::compilation_failed`, and a lack of NVRTC `Errc::unavailable`. It is `Errc::invalid_argument` if sizes
/// differ, a name is no identifier or is given twice, an operand is on another device, or the text never assigns an
/// `out` or a `sum`; and if an output overlaps another operand, unless that is the same view as an input.
template <detail::OneOf<detail::FormulaOperand, Result<detail::FormulaOperand>>... Operands>
Result<void> evaluate(cublas::Context& context, std::string_view text, const Operands&... operands) {
  static_assert(sizeof...(Operands) >= 1 && sizeof...(Operands) <= detail::most_formula_operands,
                "a formula takes from 1 to 32 operands");
  if (const Error* error = cublas::detail::first_error(operands...)) return unexpected(*error);
  const detail::FormulaOperand all[]{cublas::detail::unwrapped(operands)...};
  return detail::evaluate_formula(context, text, all);
}

}  // namespace cudaxx::formula
