// What the emulator tells `cudaxx-run`, which listens to every process of the program. With no launcher, it is not
// sent.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace cudaxx::emulator {

bool has_launcher() noexcept;
bool launcher_wants_coverage() noexcept;

/// A mistake of the program, or something that the emulator lacks.
struct Finding {
  std::string_view kind;  ///< One word, such as `race`.
  std::string_view message;
  /// Findings of one kind and key are shown once. So it leaves out what differs between runs, such as addresses.
  std::string_view key;
  std::string_view kernel{};  ///< Demangled, if it is in one.
  std::string_view file{};    ///< The user's own, if it is known.
  unsigned line = 0;
};

void tell_launcher(const Finding& finding) noexcept;

/// Adds to how often those lines of a source file have run. A count of 0 says that the line has code.
void tell_launcher_of_lines(std::string_view file, const std::map<unsigned, std::uint64_t>& counts) noexcept;

}  // namespace cudaxx::emulator
