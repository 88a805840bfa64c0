#include "emulator/ptx/program.hpp"

#include <algorithm>

namespace cudaxx::emulator::ptx {

const SourceFile& Program::file_of(const Location& location) const {
  static const auto* const unknown = new SourceFile{"?"};
  const auto found = files.find(location.file);
  return found == files.end() ? *unknown : found->second;
}

const GlobalVariable* Program::constant_at(Address address) const {
  const auto found = std::ranges::find_if(globals, [&](const GlobalVariable& variable) {
    return variable.is_constant && address - variable.address < variable.size;
  });
  return found == globals.end() ? nullptr : &*found;
}

}  // namespace cudaxx::emulator::ptx
