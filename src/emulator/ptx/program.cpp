#include "emulator/ptx/program.hpp"

#include <set>

namespace cudaxx::emulator::ptx {

std::string Program::source_of(std::uint32_t location) const {
  std::string text;
  for (std::uint32_t at = location; at != 0; at = locations[at].inlined_at) {
    const auto file = files.find(locations[at].file);
    if (!text.empty()) text += ", inlined at ";
    text += (file == files.end() ? "?" : file->second) + ':' + std::to_string(locations[at].line);
  }
  return text;
}

std::string Program::place_of(const Instruction& instruction) const {
  return instruction.location != 0 ? source_of(instruction.location)
                                   : "line " + std::to_string(instruction.ptx_line) + " of the PTX";
}

Needs needs_of(const Program& program, std::uint32_t kernel) {
  Needs needs;
  std::set<std::uint32_t> functions{kernel};
  std::set<std::uint32_t> variables;
  for (std::vector<std::uint32_t> left{kernel}; !left.empty();) {
    const Function& function = program.functions[left.back()];
    left.pop_back();
    if (needs.unsupported.empty() && !function.unsupported.empty()) {
      const std::string source = program.source_of(function.unsupported_location);
      needs.unsupported = function.unsupported + (source.empty() ? "" : " (" + source + ')');
    }
    if (needs.unsupported.empty() && !function.is_defined && !is_built_in(function)) {
      needs.unsupported = "the function " + function.name + ", which the module does not define";
    }
    for (const std::uint32_t variable : function.shared_variables) {
      if (variables.insert(variable).second) needs.shared_bytes += program.shared[variable].size;
    }
    for (const std::uint32_t callee : function.callees) {
      if (!program.functions[callee].is_kernel && functions.insert(callee).second) left.push_back(callee);
    }
  }
  return needs;
}

}  // namespace cudaxx::emulator::ptx
