#pragma once

// A formula's operands, as the library takes them.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/vector_view.hpp>
#include <cudaxx/detail/data_type.hpp>

#include <span>
#include <string_view>

namespace cudaxx::detail {

inline constexpr std::size_t most_formula_operands = 32;

enum class FormulaUse : char { in, out, inout, sum };
enum class FormulaKind : char { vector, device_scalar, number };

template <class T>
concept FormulaElement =
    cublas::Element<T> || OneOf<T, __half, __nv_bfloat16> || (std::is_integral_v<T> && sizeof(T) <= 8);

struct FormulaOperand {
  std::string_view name;
  FormulaUse use;
  FormulaKind kind;
  DataType type;
  unsigned char element_size;
  Residence device{};
  const void* data = nullptr;
  std::int64_t size = 1;
  std::int64_t stride = 1;
  unsigned char number[16]{};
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
    using T = cublas::element_t<Operand>;
    using Seen = std::conditional_t<use == FormulaUse::in, const T, T>;
    static_assert(FormulaElement<T>, "a formula's elements must be real, complex, integer, half or bfloat16");
    if constexpr (std::is_convertible_v<Operand, DeviceRef<Seen>>) {
      const DeviceRef<Seen> scalar = operand;
      return {name,         use, FormulaKind::device_scalar, data_type_of<T>, sizeof(T), Access::residence(scalar),
              scalar.data()};
    } else {
      static_assert(use != FormulaUse::sum, "a sum must go to a DeviceScalar or DeviceRef that can be written");
      static_assert(std::is_convertible_v<Operand, cublas::VectorView<Seen>>,
                    "an operand must be a number, a view, or a buffer or scalar that is not a temporary; and one that "
                    "the formula writes must not be const");
      const cublas::VectorView<Seen> x = operand;
      return {name,     use,      FormulaKind::vector, data_type_of<T>, sizeof(T), Access::residence(x),
              x.data(), x.size(), x.stride()};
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

CUDAXX_EXPORT Result<void> evaluate_formula(cublas::Context& context, std::string_view text,
                                            std::span<const FormulaOperand> operands);

}  // namespace cudaxx::detail
