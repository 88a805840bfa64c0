#include "emulator/ptx/line_map.hpp"

#include <algorithm>
#include <ranges>

namespace cudaxx::emulator::ptx {
namespace {

/// Numbers one function's sites as its pieces claim them.
class SiteFinder {
 public:
  SiteFinder(const Program& program, std::vector<LineMap::Site>& sites) : program_(program), sites_(sites) {}

  /// For the next piece: its own line, and those of the calls that it was inlined at.
  std::vector<LineMap::Claim> claims_of(std::uint32_t location) {
    std::vector<const Location*> chain;
    for (; location != 0; location = program_.locations[location].inlined_at)
      chain.push_back(&program_.locations[location]);
    std::vector<LineMap::Claim> claims;
    std::uint64_t call = 0;
    for (const Location* at : std::views::reverse(chain)) {
      const bool is_innermost = at == chain.front();
      const std::uint64_t outer = call;
      bool starts_call = false;
      if (!is_innermost) {
        const auto [known, is_new] = calls_.try_emplace({outer, at->file, at->line, at->column}, calls_.size() + 1);
        call = known->second;
        starts_call = is_new;
      }
      if (!program_.file_of(*at).is_library) claims.push_back({site_of(outer, *at), is_innermost || starts_call});
    }
    return claims;
  }

 private:
  std::uint32_t site_of(std::uint64_t call, const Location& at) {
    const auto [known, is_new] = numbers_.try_emplace({call, at.file, at.line}, sites_.size());
    if (is_new) sites_.push_back({at.file, static_cast<unsigned>(at.line)});
    return static_cast<std::uint32_t>(known->second);
  }

  const Program& program_;
  std::vector<LineMap::Site>& sites_;
  std::map<std::array<std::uint64_t, 4>, std::uint64_t> calls_;
  std::map<std::array<std::uint64_t, 3>, std::size_t> numbers_;
};

}  // namespace

LineMap::LineMap(const Program& program) : functions(program.functions.size()), code(program.code.size()) {
  for (std::size_t number = 0; number < functions.size(); ++number) {
    const Function& function = program.functions[number];
    auto& [sites, pieces] = functions[number];
    SiteFinder finder(program, sites);
    for (std::uint32_t first = function.entry, last = first; last < function.end; ++last) {
      const Instruction& instruction = program.code[last];
      if (!instruction.transfers_control && program.code[last + 1].location == instruction.location) continue;
      const std::uint32_t start = std::exchange(first, last + 1);
      if (program.locations[instruction.location].is_guess) continue;
      auto claims = finder.claims_of(instruction.location);
      if (claims.empty()) continue;
      for (std::uint32_t at = start; at <= last; ++at)
        code[at] = {static_cast<std::uint32_t>(pieces.size()), at == last};
      pieces.push_back(std::move(claims));
    }
  }
}

LineCounts LineMap::blank_counts(const Program& program) const {
  LineCounts counts;
  for (const OfFunction& function : functions) {
    for (const Site& site : function.sites) counts[program.file_of({site.file}).path][site.line] = 0;
  }
  return counts;
}

}  // namespace cudaxx::emulator::ptx
