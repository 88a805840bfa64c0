#pragma once

// Builds errors out of line, so that the paths that succeed stay small.

#include <cudaxx/error.hpp>

#include <concepts>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <string_view>

namespace cudaxx::detail {

/// A reference to anything printable.
class Printable {
 public:
  template <class T>
  Printable(const T& value) noexcept
      : value_(&value),
        print_([](std::ostream& out, const void* erased) { print(out, *static_cast<const T*>(erased)); }) {}

  void print_to(std::ostream& out) const { print_(out, value_); }

 private:
  static void print_text(std::ostream& out, std::string_view text);
  static void print_number(std::ostream& out, long long number);
  static void print_number(std::ostream& out, unsigned long long number);
  static void print_address(std::ostream& out, const void* address);

  template <class T>
  static void print(std::ostream& out, const T& value) {
    if constexpr (std::convertible_to<const T&, std::string_view>) {
      print_text(out, value);
    } else if constexpr (std::signed_integral<T>) {
      print_number(out, static_cast<long long>(value));
    } else if constexpr (std::unsigned_integral<T>) {
      print_number(out, static_cast<unsigned long long>(value));
    } else if constexpr (std::is_pointer_v<T>) {
      print_address(out, value);
    } else {
      out << value;
    }
  }

  const void* value_;
  void (*print_)(std::ostream&, const void*);
};

using Parts = std::initializer_list<Printable>;

[[gnu::cold]] std::string concat(Parts parts);

/// An error that reads `routine: parts`.
[[gnu::cold]] unexpected<Error> failure(Errc condition, std::string_view routine, Parts parts);
/// What cudaxx itself refuses: `Errc::invalid_argument`.
[[gnu::cold]] unexpected<Error> refusal(std::string_view routine, Parts parts);
/// The refusal of a call on a moved-from `what`.
[[gnu::cold]] unexpected<Error> moved_from(std::string_view routine, std::string_view what);
/// The same error, reading `parts: message`, unless an inner step has given it that start.
[[gnu::cold]] unexpected<Error> prefixed(Parts parts, const Error& error);
/// The same error, reading `message; advice`.
[[gnu::cold]] unexpected<Error> with_advice(const Error& error, Parts advice);

/// Hands a destructor's failure to the handler.
void report(const Error& error) noexcept;

}  // namespace cudaxx::detail
