#pragma once

// The overloads of <cudaxx/cublas/results.hpp>.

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

#define CUDAXX_VIEW_ON_RESULT(function)                                                 \
  template <int = 0, class View, class... Args>                                         \
  auto function(const Result<View>& a, Args... arguments) {                             \
    return a.and_then([&](View view) { return cublas::function(view, arguments...); }); \
  }
