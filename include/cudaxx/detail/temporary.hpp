#pragma once

// Refuses a view that would outlive its owner within one statement: `auto x = to_device(stream, values)->span();`.
//
// An owner gives no view of itself when it is a temporary, but `->` yields a pointer, which hides that. So a `Result`
// holds an owner as the class below, and only `->` on a temporary `Result` shows it as such.

#include <type_traits>
#include <utility>

namespace cudaxx::detail {

/// True of each class that frees what its views refer to.
template <class>
inline constexpr bool owns_viewed_memory = false;

/// `Owner`, less each member that gives a view. To use one of those, give the owner a name.
template <class Owner>
struct Temporary : Owner {
  explicit Temporary(const Owner& owner) : Owner(owner) {}
  explicit Temporary(Owner&& owner) noexcept : Owner(std::move(owner)) {}

  void at(...) = delete;
  void begin() = delete;
  void bytes() = delete;
  void cublas() = delete;
  void cudnn() = delete;
  void data() = delete;
  void devices() = delete;
  void elements() = delete;
  void end() = delete;
  template <class T>
  void global(...) = delete;
  void host() = delete;
  void log() = delete;
  void matrix() = delete;
  void name() = delete;
  void ptx() = delete;
  void ref() = delete;
  void shape() = delete;
  void span() = delete;
  void subspan(...) = delete;
  void vector() = delete;
  void view() = delete;
};

/// How a `Result` holds a `T`.
template <class T>
using Held = std::conditional_t<owns_viewed_memory<T>, Temporary<T>, T>;

}  // namespace cudaxx::detail
