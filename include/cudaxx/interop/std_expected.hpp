#pragma once

/// @file
/// Conversions between `cudaxx::expected` and `std::expected`. Needs C++23.
///
/// ```cpp
/// std::expected<int, cudaxx::Error> count = cudaxx::to_std_expected(cudaxx::Device::num_devices());
/// ```

#include <cudaxx/error.hpp>

#include <expected>
#include <type_traits>
#include <utility>

#ifndef __cpp_lib_expected
#error "<cudaxx/interop/std_expected.hpp> needs std::expected: compile as C++23"
#endif

namespace cudaxx {

/// The same value or error as a `std::expected`.
template <class T, class E>
[[nodiscard]] std::expected<T, E> to_std_expected(expected<T, E> result) {
  if (!result) return std::unexpected(std::move(result).error());
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return *std::move(result);
  }
}

/// The same value or error as a `cudaxx::expected`, which `CUDAXX_TRY` can return.
template <class T, class E>
expected<T, E> from_std_expected(std::expected<T, E> result) {
  if (!result) return cudaxx::unexpected(std::move(result).error());
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return *std::move(result);
  }
}

}  // namespace cudaxx
