#pragma once

#include <concepts>
#include <type_traits>

namespace cudaxx::detail {

/// How many parts of `each` cover `size`.
template <std::integral T>
constexpr T count_of(T size, std::type_identity_t<T> each) noexcept {
  return (size + each - 1) / each;
}

/// The least multiple of `unit` that is not under `size`.
template <std::integral T>
constexpr T round_up(T size, std::type_identity_t<T> unit) noexcept {
  return count_of(size, unit) * unit;
}

}  // namespace cudaxx::detail
