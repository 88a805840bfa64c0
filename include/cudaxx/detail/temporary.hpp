#pragma once

// Warns of a view that outlives its owner in one statement: `auto x = to_device(stream, values)->span();`.
//
// An owner refuses to give a view of itself when it is a temporary, but `->` yields a pointer, which hides that. So a
// `Result` holds an owner as the class below, and only `->` on a temporary `Result` shows it as such.

#include <string_view>
#include <type_traits>
#include <utility>

/// Marks a member whose result would dangle.
#define CUDAXX_DANGLES \
  [[deprecated("this refers to memory that a temporary frees at the end of the statement; give the owner a name")]]

namespace cudaxx::detail {

/// True of each class that frees what its views refer to.
template <class>
inline constexpr bool owns_viewed_memory = false;

/// `Owner`, with a warning on each member that gives a view. Only those that are called need to exist.
template <class Owner>
struct Temporary : Owner {
  explicit Temporary(const Owner& owner) : Owner(owner) {}
  explicit Temporary(Owner&& owner) noexcept : Owner(std::move(owner)) {}

  // clang-format off
  CUDAXX_DANGLES auto data() { return Owner::data(); }
  CUDAXX_DANGLES auto span() { return Owner::span(); }
  CUDAXX_DANGLES auto host() { return Owner::host(); }
  CUDAXX_DANGLES auto ref() { return Owner::ref(); }
  CUDAXX_DANGLES auto view() { return Owner::view(); }
  CUDAXX_DANGLES auto elements() { return Owner::elements(); }
  CUDAXX_DANGLES auto at(std::size_t index) { return Owner::at(index); }
  CUDAXX_DANGLES auto subspan(std::size_t offset, std::size_t count) { return Owner::subspan(offset, count); }
  template <class T> CUDAXX_DANGLES auto global(std::string_view name) { return Owner::template global<T>(name); }
  // clang-format on
};

/// How a `Result` holds a `T`.
template <class T>
using Held = std::conditional_t<owns_viewed_memory<T>, Temporary<T>, T>;

}  // namespace cudaxx::detail
