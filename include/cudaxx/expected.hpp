#pragma once

/// @file
/// A value or an error, and the macro that passes an error on.
///
/// ```cpp
/// int count = CUDAXX_TRY(cudaxx::Device::num_devices());  // On an error, this function returns it.
/// int or_none = cudaxx::Device::num_devices().value_or(0);
/// ```

#include <cudaxx/detail/expected.hpp>
#include <cudaxx/detail/temporary.hpp>
#include <cudaxx/export.hpp>

#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace cudaxx {

/// Wraps an error so that it converts to any `expected`.
template <class E>
class unexpected {
 public:
  explicit unexpected(E error) : error_(std::move(error)) {}

  [[nodiscard]] const E& error() const& noexcept { return error_; }
  [[nodiscard]] E&& error() && noexcept { return std::move(error_); }

 private:
  E error_;
};

/// Thrown by `expected::value()` on an error. `what()` is the error's message.
template <class E>
class bad_expected_access : public std::runtime_error {
 public:
  explicit bad_expected_access(E error) : std::runtime_error(detail::describe(error)), error_(std::move(error)) {}

  [[nodiscard]] const E& error() const noexcept { return error_; }

 private:
  E error_;
};

/// A value or an error, with the member names of `std::expected`. `T` may be `void`.
///
/// Unlike the standard's, it is the same type in every language mode, no access is undefined, and `value()` and `*`
/// on a temporary return by value, so that `for (auto x : f().value())` is safe.
template <class T, class E>
class [[nodiscard]] expected {
  static constexpr bool is_void = std::is_void_v<T>;
  using Stored = std::conditional_t<is_void, detail::Nothing, T>;
  using Held = detail::Held<Stored>;
  using Reference = std::add_lvalue_reference_t<T>;
  using ConstReference = std::conditional_t<is_void, void, const Stored&>;

 public:
  using value_type = T;
  using error_type = E;

  expected()
    requires std::is_default_constructible_v<Stored>
      : value_(), has_value_(true) {}
  expected(Stored&& value) : value_(std::move(value)), has_value_(true) {}
  template <class U>
    requires(!detail::is_expected_or_unexpected<std::remove_cvref_t<U>> && std::is_convertible_v<U, Stored>)
  expected(U&& value) : value_(std::forward<U>(value)), has_value_(true) {}
  expected(unexpected<E> failure) : error_(std::move(failure).error()), has_value_(false) {}

  expected(const expected& other)
    requires std::is_copy_constructible_v<Stored>
      : has_value_(other.has_value_) {
    if (has_value_) {
      ::new (&value_) Held(other.value_);
    } else {
      ::new (&error_) E(other.error_);
    }
  }
  expected(expected&& other) noexcept { take(other); }
  expected& operator=(expected other) noexcept {
    destroy();
    take(other);
    return *this;
  }
  ~expected() { destroy(); }

  [[nodiscard]] bool has_value() const noexcept { return has_value_; }
  explicit operator bool() const noexcept { return has_value_; }

  /// On an error, throws `bad_expected_access`; without exceptions, prints the message and aborts.
  Reference value() & {
    throw_if_error();
    return **this;
  }
  ConstReference value() const& {  // NOLINT(modernize-use-nodiscard): called for its check too
    throw_if_error();
    return **this;
  }
  T value() && {
    throw_if_error();
    return *std::move(*this);
  }

  /// On an error, prints the message and aborts.
  Reference operator*() & noexcept {
    abort_if_error();
    if constexpr (!is_void) return value_;
  }
  ConstReference operator*() const& noexcept {
    abort_if_error();
    if constexpr (!is_void) return value_;
  }
  T operator*() && noexcept {
    abort_if_error();
    if constexpr (!is_void) return std::move(value_);
  }
  T* operator->() & noexcept { return &**this; }
  const T* operator->() const& noexcept { return &**this; }
  /// On a temporary, a member that gives a view of an owner, such as a buffer, does not compile.
  Held* operator->() && noexcept {
    abort_if_error();
    return &value_;
  }

  /// On a value, aborts.
  [[nodiscard]] const E& error() const& noexcept {
    abort_if_value();
    return error_;
  }
  [[nodiscard]] E error() && noexcept {
    abort_if_value();
    return std::move(error_);
  }

  template <class U = Stored>
  [[nodiscard]] Stored value_or(U&& fallback) const& {
    return has_value_ ? value_of(*this) : static_cast<T>(std::forward<U>(fallback));
  }
  template <class U = Stored>
  [[nodiscard]] Stored value_or(U&& fallback) && {
    return has_value_ ? value_of(std::move(*this)) : static_cast<T>(std::forward<U>(fallback));
  }

  // clang-format off
  /// `f(value)`, which must return an `expected`, or the error.
  template <class F> auto and_then(F&& f) & { return chain(*this, f); }
  template <class F> auto and_then(F&& f) const& { return chain(*this, f); }
  template <class F> auto and_then(F&& f) && { return chain(std::move(*this), f); }
  /// `f(value)` as the new value, or the error.
  template <class F> auto transform(F&& f) & { return map(*this, f); }
  template <class F> auto transform(F&& f) const& { return map(*this, f); }
  template <class F> auto transform(F&& f) && { return map(std::move(*this), f); }
  /// The value, or `f(error)`, which must return an `expected`.
  template <class F> auto or_else(F&& f) const& { return recover(*this, f); }
  template <class F> auto or_else(F&& f) && { return recover(std::move(*this), f); }
  /// The value, or `f(error)` as the new error.
  template <class F> auto transform_error(F&& f) const& { return map_error(*this, f); }
  template <class F> auto transform_error(F&& f) && { return map_error(std::move(*this), f); }
  // clang-format on

 private:
  void take(expected& other) noexcept {
    has_value_ = other.has_value_;
    if (has_value_) {
      ::new (&value_) Held(std::move(other.value_));
    } else {
      ::new (&error_) E(std::move(other.error_));
    }
  }

  void destroy() noexcept {
    if (has_value_) {
      value_.~Held();
    } else {
      error_.~E();
    }
  }

  void throw_if_error() const {
#ifdef __cpp_exceptions
    if (!has_value_) throw bad_expected_access<E>(error_);
#endif
  }
  void abort_if_error() const noexcept {
    if (!has_value_) detail::abort_on(error_);
  }
  void abort_if_value() const noexcept {
    if (has_value_) detail::abort_with("error() was called on a result that holds a value");
  }

  static Stored& value_of(expected& self) noexcept { return self.value_; }
  static const Stored& value_of(const expected& self) noexcept { return self.value_; }
  static Stored&& value_of(expected&& self) noexcept { return std::move(self.value_); }

  template <class Self, class F>
  static decltype(auto) call_with_value([[maybe_unused]] Self&& self, F& f) {
    if constexpr (is_void) {
      return f();
    } else {
      return detail::invoke(f, value_of(std::forward<Self>(self)));
    }
  }

  template <class Self, class F>
  static auto chain(Self&& self, F& f) -> std::remove_cvref_t<decltype(call_with_value(std::declval<Self>(), f))> {
    if (!self.has_value_) return unexpected<E>(std::forward<Self>(self).error_);
    return call_with_value(std::forward<Self>(self), f);
  }

  template <class Self, class F,
            class U = std::remove_cvref_t<decltype(call_with_value(std::declval<Self>(), std::declval<F&>()))>>
  static expected<U, E> map(Self&& self, F& f) {
    if (!self.has_value_) return unexpected<E>(std::forward<Self>(self).error_);
    if constexpr (std::is_void_v<U>) {
      call_with_value(std::forward<Self>(self), f);
      return {};
    } else {
      return call_with_value(std::forward<Self>(self), f);
    }
  }

  template <class Self, class F>
  static auto recover(Self&& self, F& f) -> std::remove_cvref_t<std::invoke_result_t<F&, E>> {
    if (!self.has_value_) return detail::invoke(f, std::forward<Self>(self).error_);
    return value_of(std::forward<Self>(self));
  }

  template <class Self, class F>
  static auto map_error(Self&& self, F& f) -> expected<T, std::remove_cvref_t<std::invoke_result_t<F&, E>>> {
    if (!self.has_value_) return unexpected(detail::invoke(f, std::forward<Self>(self).error_));
    return value_of(std::forward<Self>(self));
  }

  union {
    Held value_;
    E error_;
  };
  bool has_value_;
};

}  // namespace cudaxx

/// Yields the value of an `expected`, or returns its error from the enclosing function.
///
/// To put several owners in a struct, an array or a lambda's captures, name each first and then move them in. A return
/// from inside those braces skips the destructors of the members before it.
#define CUDAXX_TRY(...) CUDAXX_TRY_NUMBERED(__COUNTER__, __VA_ARGS__)

/// @cond
// The number keeps nested uses from shadowing each other.
#define CUDAXX_TRY_NUMBERED(number, ...) CUDAXX_TRY_EXPANDED(number, __VA_ARGS__)
#define CUDAXX_TRY_EXPANDED(number, ...)                                        \
  __extension__({                                                               \
    auto cudaxx_result_##number = (__VA_ARGS__);                                \
    if (!cudaxx_result_##number) [[unlikely]]                                   \
      return ::cudaxx::unexpected(::std::move(cudaxx_result_##number).error()); \
    ::std::move(cudaxx_result_##number).operator*();                            \
  })
/// @endcond
