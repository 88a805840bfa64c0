#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace pospace_test {

/// SHA-256, in which the known answers are stated. It is written out so that they are checked wherever tests build.
std::array<std::uint8_t, 32> sha256(std::span<const std::byte> message);

}  // namespace pospace_test
