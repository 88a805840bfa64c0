#pragma once

#include <concepts>
#include <type_traits>

namespace cudaxx::detail {

template <class Signature>
class FunctionRef;

/// Refers to a callable that outlives it. Unlike `std::function`, it never allocates.
template <class R, class... Args>
class FunctionRef<R(Args...)> {
 public:
  template <std::invocable<Args...> F>
  FunctionRef(const F& callable) noexcept
      : callable_(&callable),
        call_([](const void* f, Args... args) -> R { return (*static_cast<const F*>(f))(args...); }) {}

  R operator()(Args... args) const { return call_(callable_, args...); }

 private:
  const void* callable_;
  R (*call_)(const void*, Args...);
};

}  // namespace cudaxx::detail
