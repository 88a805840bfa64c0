#pragma once

// What `expected` is made of.

#include <cudaxx/export.hpp>

#include <string>
#include <type_traits>
#include <utility>

namespace cudaxx {

template <class E>
class unexpected;
template <class T, class E>
class expected;

namespace detail {

struct Nothing {};

template <class>
inline constexpr bool is_expected_or_unexpected = false;
template <class T, class E>
inline constexpr bool is_expected_or_unexpected<expected<T, E>> = true;
template <class E>
inline constexpr bool is_expected_or_unexpected<unexpected<E>> = true;

/// `std::invoke` for one argument. `<functional>` would slow down every program's build.
template <class F, class Argument>
decltype(auto) invoke(F& f, Argument&& argument) {
  if constexpr (!std::is_member_pointer_v<F>) {
    return f(std::forward<Argument>(argument));
  } else if constexpr (requires { std::forward<Argument>(argument).*f; } && std::is_member_object_pointer_v<F>) {
    return std::forward<Argument>(argument).*f;
  } else if constexpr (requires { (std::forward<Argument>(argument).*f)(); }) {
    return (std::forward<Argument>(argument).*f)();
  } else {
    return detail::invoke(f, *argument);
  }
}

[[noreturn]] CUDAXX_EXPORT void abort_with(const char* message) noexcept;

template <class E>
std::string describe(const E& error) {
  if constexpr (requires { error.message(); }) {
    return error.message();
  } else {
    return "the result holds an error, not a value";
  }
}

template <class E>
[[noreturn, gnu::noinline, gnu::cold]] void abort_on(const E& error) noexcept {
  abort_with(describe(error).c_str());
}

}  // namespace detail
}  // namespace cudaxx
