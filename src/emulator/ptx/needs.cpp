#include "emulator/ptx/needs.hpp"

#include "emulator/ptx/names.hpp"
#include "emulator/ptx/sources.hpp"

namespace cudaxx::emulator::ptx {

Needs needs_of(const Program& program, std::uint32_t kernel) {
  Needs needs;
  std::set<std::uint32_t> functions{kernel};
  for (std::vector<std::uint32_t> left{kernel}; !left.empty();) {
    const Function& function = program.functions[left.back()];
    left.pop_back();
    if (needs.unsupported.empty() && !function.unsupported.empty()) {
      needs.unsupported = function.unsupported;
      if (const auto at = function.unsupported_instruction; at && program.code[*at].location != 0)
        needs.unsupported += " (" + origin_of(program, program.code[*at]).text + ')';
    }
    if (needs.unsupported.empty() && !function.is_defined && !is_built_in(function)) {
      needs.unsupported = "the function " + readable_name(function.name) + ", which the module does not define";
    }
    needs.uses_tiles |= function.uses_tiles;
    for (const auto& [variable, address] : function.shared_variables) {
      if (needs.shared_variables.insert(variable).second) needs.shared_bytes += program.shared[variable].size;
    }
    for (const std::uint32_t callee : function.callees) {
      if (!program.functions[callee].is_kernel && functions.insert(callee).second) left.push_back(callee);
    }
  }
  return needs;
}

}  // namespace cudaxx::emulator::ptx
