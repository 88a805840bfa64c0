// Which of the user's source lines each instruction stands for, as coverage counts them.
#pragma once

#include "emulator/ptx/program.hpp"

namespace cudaxx::emulator::ptx {

/// For each file's path, how often threads entered each line.
using LineCounts = std::map<std::string, std::map<unsigned, std::uint64_t>>;

struct LineMap {
  explicit LineMap(const Program& program);

  /// Every line that has code, with a count of 0.
  LineCounts blank_counts(const Program& program) const;

  /// A line in one function. One that was inlined has a site for each call.
  struct Site {
    std::uint64_t file;
    unsigned line;
  };
  struct Claim {
    std::uint32_t site;
    /// If not, the piece lies somewhere within a call that the line makes, perhaps in a loop. It then shows only that
    /// the line has run.
    bool shows_how_often;
  };
  /// A piece is a run of instructions from one place in the source, with no branch before its last.
  struct OfFunction {
    std::vector<Site> sites;
    std::vector<std::vector<Claim>> pieces;
  };

  static constexpr std::uint32_t no_piece = ~0U;
  struct OfInstruction {
    std::uint32_t piece = no_piece;
    bool is_last = false;
  };

  std::vector<OfFunction> functions;
  std::vector<OfInstruction> code;
};

}  // namespace cudaxx::emulator::ptx
