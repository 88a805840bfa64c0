#pragma once

/// @file
/// One line of C++ over matrices, vectors and scalars, run as one kernel.
///
/// An operand's elements may be of any type of BLAS, any integer type, half, bfloat16 or FP8. An operand may be in a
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

/// Names an operand that the text reads: a matrix; a buffer, span or vector view, or `cublas::per_row` or
/// `cublas::per_column` of one; a device scalar; or a number.
template <class Operand>
detail::BoundOperand<Operand> in(std::string_view name, Operand&& operand) {
  return detail::bind_operand<detail::FormulaUse::in>(name, std::forward<Operand>(operand));
}

/// Names a matrix or vector that the text writes. An element that it does not assign becomes 0. In a formula with
/// neither, it may be a device scalar.
template <class Operand>
detail::BoundOperand<Operand> out(std::string_view name, Operand&& operand) {
  return detail::bind_operand<detail::FormulaUse::out>(name, std::forward<Operand>(operand));
}

/// As `out`, for an operand that the text also reads.
template <class Operand>
detail::BoundOperand<Operand> inout(std::string_view name, Operand&& operand) {
  return detail::bind_operand<detail::FormulaUse::inout>(name, std::forward<Operand>(operand));
}

/// Names a sum. In the text it starts as 0 for each element. A device scalar gets the total of what they leave in it,
/// and `cublas::per_row` or `cublas::per_column` of a vector gets that of each row or column. Totals repeat bit for bit
/// on one device.
template <class Target>
detail::BoundOperand<Target> sum(std::string_view name, Target&& target) {
  return detail::bind_operand<detail::FormulaUse::sum>(name, std::forward<Target>(target));
}

/// As `sum`, for the largest value, passing over NaN. In the text it starts as the least that its type has.
template <class Target>
detail::BoundOperand<Target> largest(std::string_view name, Target&& target) {
  return detail::bind_operand<detail::FormulaUse::largest>(name, std::forward<Target>(target));
}

/// The same, and `places` gets where the first such value is: its column for each row, its row for each column, or its
/// `position` for a scalar; or 0 if there is none. It is a vector or a device scalar of `std::int64_t`.
template <class Target, class Places>
Result<detail::FormulaPair> largest(std::string_view name, Target&& target, Places&& places) {
  return detail::bind_with_places<detail::FormulaUse::largest>(name, std::forward<Target>(target),
                                                               std::forward<Places>(places));
}

/// As `largest`, for the smallest value.
template <class Target>
detail::BoundOperand<Target> smallest(std::string_view name, Target&& target) {
  return detail::bind_operand<detail::FormulaUse::smallest>(name, std::forward<Target>(target));
}

/// The same, with the places.
template <class Target, class Places>
Result<detail::FormulaPair> smallest(std::string_view name, Target&& target, Places&& places) {
  return detail::bind_with_places<detail::FormulaUse::smallest>(name, std::forward<Target>(target),
                                                                std::forward<Places>(places));
}

/// Names the element's index, from 0, as a `std::int64_t`. A matrix counts row by row, whatever its layout.
inline detail::FormulaOperand position(std::string_view index) noexcept {
  return {index, detail::FormulaUse::in, detail::FormulaKind::index};
}

/// Names its row and its column. A vector is one row.
inline detail::FormulaPair position(std::string_view row, std::string_view column) noexcept {
  return {{row, detail::FormulaUse::in, detail::FormulaKind::row},
          {column, detail::FormulaUse::in, detail::FormulaKind::column}};
}

/// Names a buffer, span or vector view that the text reads as `name[k]`. An index outside it gives 0, and makes the
/// next wait for that work `Errc::invalid_argument`.
template <class Values, class T = cublas::element_t<Values>>
  requires cublas::GivesOperand<Values, cublas::VectorView<const T>>
detail::BoundOperand<Values> table(std::string_view name, Values&& values) {
  return cublas::detail::made_from(values, [name](cublas::VectorView<const T> view) {
    detail::FormulaOperand bound = detail::bind_operand<detail::FormulaUse::in>(name, view);
    bound.kind = detail::FormulaKind::table;
    return bound;
  });
}

/// Enqueues running `text`, which is CUDA C++, for each element of the matrices or vectors, or once if there is none.
/// Each name has its operand's element type, but a floating-point one of 8 or 16 bits is a `float`, which is rounded
/// when it is stored. `row_sum(e)`, `row_max(e)` and `row_min(e)` give that of `e` over the element's row.
///
/// NVRTC compiles each text on first use with those names and types, and the device context keeps the kernel. Bad text
/// is `Errc::compilation_failed`, and a lack of NVRTC `Errc::unavailable`. It is `Errc::invalid_argument` if shapes
/// differ, a name is no identifier or is given twice, an operand is on another device, the text never assigns an
/// `out`, a `sum` or its kin, or a row call is in a loop or under a condition; and if an output overlaps another
/// operand, unless that is the same view as an input.
template <class... Operands>
  requires(detail::OneOf<cublas::detail::Plain<Operands>, detail::FormulaOperand, detail::FormulaPair> && ...)
Result<void> evaluate(cublas::Context& context, std::string_view text, const Operands&... operands) {
  static_assert(sizeof...(Operands) >= 1 && sizeof...(Operands) <= detail::most_formula_operands,
                "a formula takes from 1 to 32 operands");
  if (const Error* error = cublas::detail::first_error(operands...)) return unexpected(*error);
  detail::FormulaOperands<((std::is_same_v<cublas::detail::Plain<Operands>, detail::FormulaPair> ? 2 : 1) + ... + 0)>
      flat;
  (flat.add(cublas::detail::unwrapped(operands)), ...);
  return detail::evaluate_formula(context, text, flat.all);
}

}  // namespace cudaxx::formula
