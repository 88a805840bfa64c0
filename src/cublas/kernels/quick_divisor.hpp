#pragma once

#include <bit>
#include <cstdint>

namespace cudaxx::cublas::kernels {

/// Divides a number under 2^31 in two instructions.
struct QuickDivisor {
  QuickDivisor() = default;
  constexpr explicit QuickDivisor(std::int64_t number)
      : value(static_cast<unsigned>(number)),
        shift(31 + static_cast<unsigned>(std::bit_width(value - 1))),
        multiplier(static_cast<unsigned>(((std::uint64_t{1} << shift) + value - 1) / value)) {}
  [[nodiscard]] constexpr unsigned into(unsigned number) const {
    return static_cast<unsigned>(std::uint64_t{number} * multiplier >> shift);
  }

  unsigned value;
  unsigned shift;
  unsigned multiplier;
};

}  // namespace cudaxx::cublas::kernels
