#include "sha256.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace pospace_test {
namespace {

using State = std::array<std::uint32_t, 8>;

/// The first 32 bits after the point of a root of each of the first `N` primes.
template <std::size_t N>
std::array<std::uint32_t, N> root_fractions(double degree) {
  std::array<std::uint32_t, N> fractions{};
  std::vector<int> primes;
  for (int n = 2; primes.size() < N; ++n) {
    if (std::ranges::any_of(primes, [n](int prime) { return n % prime == 0; })) continue;
    fractions[primes.size()] = static_cast<std::uint32_t>(std::fmod(std::pow(n, 1 / degree), 1) * 0x1p32);
    primes.push_back(n);
  }
  return fractions;
}

void compress(State& state, const std::byte* block) {
  using std::rotr;
  static const auto constants = root_fractions<64>(3);
  std::array<std::uint32_t, 64> w{};
  for (std::size_t i = 0; i < 64; ++i) w[i / 4] = w[i / 4] << 8 | std::to_integer<std::uint32_t>(block[i]);
  for (std::size_t i = 16; i < 64; ++i) {
    w[i] = w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
           (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ w[i - 2] >> 10);
  }
  State next = state;
  for (std::size_t i = 0; i < 64; ++i) {
    const auto [a, b, c, d, e, f, g, h] = next;
    const std::uint32_t first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + w[i];
    const std::uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    next = {first + second, a, b, c, d + first, e, f, g};
  }
  for (std::size_t i = 0; i < 8; ++i) state[i] += next[i];
}

}  // namespace

std::array<std::uint8_t, 32> sha256(std::span<const std::byte> message) {
  static const State start = root_fractions<8>(2);
  State state = start;
  const std::uint64_t bits = 8 * message.size();
  for (; message.size() >= 64; message = message.subspan(64)) compress(state, message.data());

  std::array<std::byte, 128> tail{};
  *std::ranges::copy(message, tail.begin()).out = std::byte{0x80};
  const std::size_t end = message.size() < 56 ? 64 : 128;
  for (std::size_t i = 0; i < 8; ++i) tail[end - 1 - i] = static_cast<std::byte>(bits >> 8 * i);
  for (std::size_t i = 0; i < end; i += 64) compress(state, &tail[i]);

  std::array<std::uint8_t, 32> hash{};
  for (std::size_t i = 0; i < hash.size(); ++i) hash[i] = static_cast<std::uint8_t>(state[i / 4] >> (24 - i % 4 * 8));
  return hash;
}

}  // namespace pospace_test
