#pragma once

// Lets a call take a `Result` in place of an argument.

#include <cudaxx/cublas/context.hpp>

namespace cudaxx::cublas::detail {

template <class>
inline constexpr bool is_result = false;
template <class T>
inline constexpr bool is_result<Result<T>> = true;

template <class... Args>
inline constexpr bool has_result = (is_result<std::remove_cvref_t<Args>> || ...);  // NOLINT(misc-redundant-expression)

template <class Argument>
decltype(auto) unwrapped(Argument&& argument) noexcept {
  if constexpr (has_result<Argument>) {
    return *std::forward<Argument>(argument);
  } else {
    return std::forward<Argument>(argument);
  }
}

/// What `unwrapped` gives.
template <class Argument>
using Unwrapped = decltype(detail::unwrapped(std::declval<Argument>()));

template <class... Args>
const Error* first_error(const Args&... arguments) noexcept {
  const Error* first = nullptr;
  const auto look = [&]<class Argument>([[maybe_unused]] const Argument& argument) {
    if constexpr (has_result<Argument>) {
      if (first == nullptr && !argument) first = &argument.error();
    }
  };
  (look(arguments), ...);
  return first;
}

/// `make(value)` as a `Result`, or the error.
template <class Argument, class Make>
auto made_from(Argument&& result, Make make) {
  using Made = decltype(make(*std::forward<Argument>(result)));
  using Outcome = std::conditional_t<is_result<Made>, Made, Result<Made>>;
  if (!result) return Outcome(unexpected(result.error()));
  return Outcome(make(*std::forward<Argument>(result)));
}

}  // namespace cudaxx::cublas::detail

// The first parameter keeps these out of the way of `routine<float>`.
#define CUDAXX_ROUTINE_ON_RESULTS(routine)                                                                   \
  template <int = 0, class... Args>                                                                          \
    requires detail::has_result<Args...>                                                                     \
  auto routine(Context& context, Args&&... arguments) {                                                      \
    using Outcome = decltype(cublas::routine(context, detail::unwrapped(std::forward<Args>(arguments))...)); \
    if (const Error* error = detail::first_error(arguments...)) return Outcome(unexpected(*error));          \
    return cublas::routine(context, detail::unwrapped(std::forward<Args>(arguments))...);                    \
  }

#define CUDAXX_VIEW_ON_RESULT(function)                                                    \
  template <int = 0, class First, class... Args>                                           \
    requires detail::has_result<First>                                                     \
  auto function(First&& first, Args... arguments) {                                        \
    return detail::made_from(std::forward<First>(first), [&]<class Value>(Value&& value) { \
      return cublas::function(std::forward<Value>(value), arguments...);                   \
    });                                                                                    \
  }
