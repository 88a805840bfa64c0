#pragma once

// Runs one form of a PTX instruction on edge and random operands.

#include "ptx/differential.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace ptx_test {

/// A family of forms.
struct Pattern {
  /// Braces list alternatives: `add{,.sat}.s32` is two forms.
  std::string opcode;
  /// The types of the result and the operands. `$` is the opcode's last word and `^` the one before. `count` is a small
  /// `u32`, and `lane` one below 32.
  std::string types;
  /// Empty for the plain instruction. Otherwise `#` is the opcode, `@0` the result, `@1` and on the operands, and `$`
  /// as above. `%extra` is a second result; `%row` and `cell` are 16 free bytes of global and of shared memory.
  std::string body{};
};

/// What one thread read and wrote.
struct alignas(64) Row {
  std::array<std::uint64_t, 2> free;
  std::array<std::uint64_t, 4> operands;
  std::uint64_t result;
  std::uint64_t extra;
};

struct Outcome {
  std::string opcode;
  std::vector<Row> rows;
};

/// The PTX of all the pattern's forms.
std::string module_of(const Pattern& pattern);

/// Runs each form. The operands depend only on its types.
std::vector<Outcome> run(const Gpu& gpu, const Pattern& pattern);

/// The forms whose results the ISA fixes, or that every GPU so far gives alike.
const std::vector<Pattern>& exact_patterns();

}  // namespace ptx_test
