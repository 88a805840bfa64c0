// Symbols as their author wrote them.
#pragma once

#include <string>

namespace cudaxx::emulator::ptx {

/// Demangled, with no result or parameters. It keeps its template arguments only if they are short. A function's own
/// variable has just its name.
std::string readable_name(const std::string& symbol);

}  // namespace cudaxx::emulator::ptx
