#pragma once

#include <cudaxx/testing/emulator.hpp>

#include "../contract/raw.hpp"

namespace emulator = cudaxx::testing::emulator;

inline constexpr float zero = 0;
inline constexpr float one = 1;
inline constexpr float two = 2;

/// Skips on a GPU, and undoes every control before and after the test.
struct Controlled {
  Controlled() {
    if (!emulator::active()) SKIP("needs the emulator");
    emulator::reset().value();
    raw::ok(RAW(cuInit)(0));
  }
  ~Controlled() { CHECK(emulator::reset().has_value()); }
  Controlled(const Controlled&) = delete;
  Controlled& operator=(const Controlled&) = delete;
};

struct Emulated : Controlled, raw::Blas {};
