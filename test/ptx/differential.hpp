#pragma once

// What the tests share that hold the emulator's instructions to an H100's results.

#include <cudaxx/testing/emulator.hpp>

#include "support/common.hpp"

#include <cstdint>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace ptx_test {

using Bits = std::uint64_t;

/// Skips the test unless the device has compute capability 9.0, which it gives the emulator.
inline void require_hopper(const Gpu& gpu) {
  namespace emulator = cudaxx::testing::emulator;
  if (emulator::active()) REQUIRE_OK(emulator::set_compute_capability({9, 0}));
  if (gpu.device.compute_capability().value() != cudaxx::ComputeCapability{9, 0}) SKIP("needs compute capability 9.0");
}

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> words;
  std::istringstream stream(text + separator);
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

inline std::string replaced(std::string text, const std::string& old, const std::string& fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size()) {
    text.replace(at, old.size(), fresh);
  }
  return text;
}

/// Braces list alternatives: `add{,.sat}.s32` gives two texts.
inline std::vector<std::string> expand(const std::string& pattern) {
  const std::size_t open = pattern.find('{');
  if (open == std::string::npos) return {pattern};
  const std::size_t close = pattern.find('}', open);
  std::vector<std::string> all;
  for (const std::string& choice : split(pattern.substr(open + 1, close - open - 1), ',')) {
    for (const std::string& rest : expand(pattern.substr(close + 1)))
      all.push_back(pattern.substr(0, open) += choice + rest);
  }
  return all;
}

/// The bits of a floating-point type's exponent and fraction.
struct Format {
  unsigned exponent;
  unsigned fraction;
};

inline const std::map<std::string, Format> formats{{"f64", {11, 52}}, {"f32", {8, 23}}, {"f16", {5, 10}},
                                                   {"bf16", {8, 7}},  {"e4m3", {4, 3}}, {"e5m2", {5, 2}}};

inline std::vector<Bits> edges_of(Format format) {
  const Bits unit = Bits{1} << format.fraction;
  const Bits infinity = ((Bits{1} << format.exponent) - 1) * unit;
  const Bits one = ((Bits{1} << (format.exponent - 1)) - 1) * unit;
  std::vector<Bits> edges{0,   1,       unit - 1,       unit,         one - unit, one - 1,
                          one, one + 1, one + unit / 2, infinity - 1, infinity,   infinity + unit / 2 + 1};
  const Bits sign = unit << format.exponent;
  for (const Bits edge : std::vector(edges)) edges.push_back(edge | sign);
  edges.push_back(infinity + 1);
  return edges;
}

/// FNV-1a over whole words, with a shift so that high bits reach the low ones.
struct Digest {
  void add(Bits word) {
    value = (value ^ word) * 0x100000001b3;
    value ^= value >> 32U;
  }

  Bits value = 0xcbf29ce484222325;
};

}  // namespace ptx_test
