#pragma once

// A formula's operands, as the library takes them.

#include <cudaxx/cublas/bias.hpp>
#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/matrix_view.hpp>
#include <cudaxx/detail/data_type.hpp>

#include <span>
#include <string_view>

namespace cudaxx::detail {

inline constexpr std::size_t most_formula_operands = 32;

/// `places` has no name in the text. It gets the places of the operand before it.
enum class FormulaUse : char { in, out, inout, sum, largest, smallest, places };
enum class FormulaKind : char { vector, device_scalar, number, matrix, per_row, per_column, table, index, row, column };

template <class T>
concept FormulaElement = cublas::Element<T> || OneOf<T, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2> ||
                         (std::is_integral_v<T> && sizeof(T) <= 8);

/// A vector or a table is one row. Along a side that it lacks, it has one element and a step of 0.
struct FormulaOperand {
  std::string_view name;
  FormulaUse use;
  FormulaKind kind;
  DataType type = DataType::i64;
  unsigned char element_size = sizeof(std::int64_t);
  Residence device{};
  const void* data = nullptr;
  std::int64_t cols = 1;
  std::int64_t col_step = 0;
  std::int64_t rows = 1;
  std::int64_t row_step = 0;
  unsigned char number[16]{};
};

/// One argument of `evaluate` that is two operands.
struct FormulaPair {
  FormulaOperand first;
  FormulaOperand second;
};

template <class Operand>
struct FormulaElementOf {
  using type = cublas::element_t<Operand>;
};
template <class Operand>
  requires requires(Operand bias) { bias.axis; }
struct FormulaElementOf<Operand> {
  using type = cublas::element_t<decltype(std::declval<Operand>().values)>;
};

template <FormulaUse use, class Operand>
FormulaOperand bind_operand(std::string_view name, Operand&& operand) noexcept {
  using Plain = std::remove_cvref_t<Operand>;
  if constexpr (FormulaElement<Plain>) {
    static_assert(use == FormulaUse::in, "a formula cannot write to a number on the host; use a DeviceScalar");
    FormulaOperand bound{name, use, FormulaKind::number, data_type_of<Plain>, sizeof(Plain)};
    __builtin_memcpy(bound.number, &operand, sizeof(Plain));
    return bound;
  } else {
    using T = typename FormulaElementOf<Plain>::type;
    using Seen = std::conditional_t<use == FormulaUse::in, const T, T>;
    static_assert(FormulaElement<T>, "a formula's elements must be real, complex, integer, half, bfloat16 or FP8");
    static_assert(!cublas::ComplexElement<T> || use <= FormulaUse::sum, "complex numbers have no largest or smallest");
    const auto in_memory = [&](FormulaKind kind, const auto& view, auto... sizes_and_steps) {
      return FormulaOperand{
          name, use, kind, data_type_of<T>, sizeof(T), Access::residence(view), view.data(), sizes_and_steps...};
    };
    if constexpr (std::is_convertible_v<Operand, DeviceRef<Seen>>) {
      return in_memory(FormulaKind::device_scalar, DeviceRef<Seen>(operand));
    } else if constexpr (std::is_base_of_v<cublas::Bias<T>, Plain>) {
      static_assert(use != FormulaUse::out && use != FormulaUse::inout,
                    "many elements would write each one of per_row or per_column; use sum, largest or smallest");
      static_assert(use == FormulaUse::in || !std::is_same_v<Plain, cublas::Bias<T>>,
                    "the vector that gets the results must not be const");
      const cublas::VectorView<const T> x = operand.values;
      return operand.axis == cublas::BiasAxis::per_row ? in_memory(FormulaKind::per_row, x, 1, 0, x.size(), x.stride())
                                                       : in_memory(FormulaKind::per_column, x, x.size(), x.stride());
    } else {
      static_assert(use < FormulaUse::sum || use == FormulaUse::places,
                    "a sum, largest or smallest must go to a DeviceScalar or DeviceRef that can be written, or to "
                    "per_row or per_column of a vector");
      if constexpr (cublas::GivesOperand<Operand, cublas::MatrixView<Seen>> && use != FormulaUse::places) {
        const cublas::MatrixView<Seen> a = cublas::detail::unwrapped(operand);
        const bool by_rows = a.layout() == cublas::Layout::row_major;
        return in_memory(FormulaKind::matrix, a, a.cols(), by_rows ? 1 : a.leading_dimension(), a.rows(),
                         by_rows ? a.leading_dimension() : 1);
      } else {
        static_assert(!std::is_same_v<Plain, cublas::AdjointView<T>>,
                      "a formula takes no adjoint; pass transposed(), and write conj in the text");
        static_assert(std::is_convertible_v<Operand, cublas::VectorView<Seen>>,
                      "an operand must be a number, a view, or an owner that is not a temporary; and one that the "
                      "formula writes must not be const");
        const cublas::VectorView<Seen> x = operand;
        return in_memory(FormulaKind::vector, x, x.size(), x.stride());
      }
    }
  }
}

template <FormulaUse use, class Operand>
  requires cublas::detail::has_result<Operand>
Result<FormulaOperand> bind_operand(std::string_view name, Operand&& operand) {
  if (!operand) return unexpected(operand.error());
  return detail::bind_operand<use>(name, *std::forward<Operand>(operand));
}

/// What `bind_operand` gives.
template <class Operand>
using BoundOperand = std::conditional_t<cublas::detail::has_result<Operand>, Result<FormulaOperand>, FormulaOperand>;

template <FormulaUse use, class Target, class Places>
Result<FormulaPair> bind_with_places(std::string_view name, Target&& target, Places&& places) {
  static_assert(std::is_same_v<typename FormulaElementOf<cublas::detail::Plain<Places>>::type, std::int64_t>,
                "the places must be std::int64_t");
  const Result<FormulaOperand> first = detail::bind_operand<use>(name, std::forward<Target>(target));
  const Result<FormulaOperand> second = detail::bind_operand<FormulaUse::places>(name, std::forward<Places>(places));
  if (const Error* error = cublas::detail::first_error(first, second)) return unexpected(*error);
  return FormulaPair{*first, *second};
}

/// The operands of one call, in order.
template <std::size_t Count>
struct FormulaOperands {
  void add(const FormulaOperand& operand) noexcept { all[size++] = operand; }
  void add(const FormulaPair& pair) noexcept {
    add(pair.first);
    add(pair.second);
  }

  FormulaOperand all[Count];
  std::size_t size = 0;
};

CUDAXX_EXPORT Result<void> evaluate_formula(cublas::Context& context, std::string_view text,
                                            std::span<const FormulaOperand> operands);

}  // namespace cudaxx::detail
