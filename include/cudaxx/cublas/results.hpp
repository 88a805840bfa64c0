#pragma once

/// @file
/// Every routine and every `as_` function takes a `Result` in place of a span, a view or a scalar.
///
/// If one holds an error, the call gives the first such error and does nothing.
///
/// ```cpp
/// CUDAXX_TRY(cublas::gemm(blas, -1, a.block(1, 0, 3, 1), a.block(0, 1, 1, 3), 1, a.block(1, 1, 3, 3)));
/// ```

#include <cudaxx/cublas/detail/results.hpp>

#include <bit>

namespace cudaxx::cublas {

/// What converts to a `T`, or a `Result` of such a thing.
template <class Operand, class T>
concept GivesOperand = std::is_convertible_v<detail::Unwrapped<Operand>, T>;

namespace detail {

/// It shows in the compiler's message.
struct element_types_must_match;

/// The elements of a parameter that is a view, or a batch of views.
template <class T>
auto elements_in(const T* view) -> typename T::value_type;
template <class T>
auto elements_in(const T* batch) -> typename decltype(batch->first)::value_type;

template <class Operand, class T>
concept HasOtherElements =
    !std::is_same_v<typename Plain<Operand>::value_type, decltype(detail::elements_in(static_cast<T*>(nullptr)))>;

}  // namespace detail

/// A parameter that is a `T`. It also takes a `Result`, whose error the call then gives.
template <class T>
class OrResult : public T {
 public:
  OrResult() = default;
  OrResult(const T& value) noexcept : T(value) {}
  template <class Operand>
    requires(!std::is_same_v<std::remove_cvref_t<Operand>, OrResult> && GivesOperand<Operand, T>)
  OrResult(Operand&& given) noexcept
      // NOLINTNEXTLINE(bugprone-use-after-move): taking the value leaves the error as it was
      : T(value_of(std::forward<Operand>(given))), status_(status_of(detail::error_in(given))) {}
  /// @cond
  template <detail::HasOtherElements<T> Operand, class Slip = detail::element_types_must_match>
    requires(!GivesOperand<Operand, T>)
  OrResult(Operand&&) = delete;  // This operand's element type differs from the output's. Convert one with a formula.
  /// @endcond

  [[nodiscard]] const Result<void>& status() const noexcept { return status_; }

 private:
  static Result<void> status_of(const Error* error) noexcept {
    return error != nullptr ? unexpected(*error) : Result<void>();
  }
  template <class Operand>
  static T value_of(Operand&& given) noexcept {
    if constexpr (detail::has_result<Operand>) {
      struct Zeros {
        unsigned char bytes[sizeof(T)];
      };
      if (!given) return std::bit_cast<T>(Zeros{});
    }
    return detail::unwrapped(std::forward<Operand>(given));
  }

  Result<void> status_;
};

}  // namespace cudaxx::cublas
