#pragma once

// Lets a call take a `Result` in place of an argument, and a `Matrix` in place of its view.

#include <cudaxx/error.hpp>

#include <type_traits>
#include <utility>

namespace cudaxx::cublas {

template <class T>
class OrResult;

namespace detail {

template <class>
inline constexpr bool is_result = false;
template <class T>
inline constexpr bool is_result<Result<T>> = true;

/// Of a reference to one.
template <class>
inline constexpr bool is_matrix = false;

template <class... Args>
inline constexpr bool has_result = (is_result<std::remove_cvref_t<Args>> || ...);  // NOLINT(misc-redundant-expression)

/// The value in a `Result`, and the view of a `Matrix` that is no temporary.
template <class Argument>
decltype(auto) unwrapped(Argument&& argument) noexcept {
  if constexpr (has_result<Argument>) {
    if constexpr (is_matrix<decltype(*std::forward<Argument>(argument))>) {
      return argument->view();
    } else {
      return *std::forward<Argument>(argument);
    }
  } else if constexpr (is_matrix<Argument>) {
    return argument.view();
  } else {
    return std::forward<Argument>(argument);
  }
}

/// What `unwrapped` gives.
template <class Argument>
using Unwrapped = decltype(detail::unwrapped(std::declval<Argument>()));

/// The type of an argument, or of the value in it.
template <class Argument>
using Plain = std::remove_cvref_t<Unwrapped<Argument>>;

template <class Argument>
const Error* error_in(const Argument&) noexcept {
  return nullptr;
}
template <class T>
const Error* error_in(const Result<T>& argument) noexcept {
  return argument ? nullptr : &argument.error();
}
template <class T>
const Error* error_in(const OrResult<T>& argument) noexcept {
  return detail::error_in(argument.status());
}

template <class... Args>
const Error* first_error(const Args&... arguments) noexcept {
  const Error* first = nullptr;
  static_cast<void>((((first = detail::error_in(arguments)) != nullptr) || ...));
  return first;
}

/// `routine` of the arguments' values, or the first error among them.
template <class Routine, class... Args>
auto on_values(Routine& routine, Args&&... arguments) -> decltype(routine(detail::unwrapped(arguments)...)) {
  if (const Error* error = detail::first_error(arguments...)) return unexpected(*error);
  return routine(detail::unwrapped(arguments)...);
}

/// `make(argument)`; or for a `Result`, a `Result` of `make(value)`.
template <class Argument, class Make>
auto made_from(Argument&& argument, Make make) {
  if constexpr (has_result<Argument>) {
    using Made = decltype(make(detail::unwrapped(argument)));
    using Outcome = std::conditional_t<is_result<Made>, Made, Result<Made>>;
    return argument ? Outcome(make(detail::unwrapped(argument))) : Outcome(unexpected(argument.error()));
  } else {
    return make(detail::unwrapped(argument));
  }
}

}  // namespace detail
}  // namespace cudaxx::cublas
