#include "emulator/ptx/sources.hpp"

#include <unistd.h>

#include <algorithm>

namespace cudaxx::emulator::ptx {
namespace {

constexpr std::string_view include_folder = "/include/";

/// A library's header goes by the name that includes it, and the user's file by its name alone.
std::string name_of(const Program& program, const Location& location) {
  const SourceFile& file = program.file_of(location);
  std::string_view path = file.path;
  const auto drop_through = [&](std::string_view part) {
    if (const std::size_t at = path.rfind(part); at != path.npos) path.remove_prefix(at + part.size());
  };
  drop_through(file.is_library ? include_folder : "/");
  drop_through("cccl/");
  return std::string(path) + ':' + std::to_string(location.line);
}

}  // namespace

bool is_library_header(std::string_view path) {
  constexpr std::array<std::string_view, 4> roots{"/usr/include/", "/usr/lib/", "/usr/local/include/", "__nv_"};
  constexpr std::array<std::string_view, 8> parts{"-linux/include/", "/include/c++/",    "/include/cccl/",
                                                  "/include/cub/",   "/include/thrust/", "/libcudacxx/include/",
                                                  "/cub/cub/",       "/thrust/thrust/"};
  if (std::ranges::any_of(roots, [&](std::string_view root) { return path.starts_with(root); }) ||
      std::ranges::any_of(parts, [&](std::string_view part) { return path.find(part) != path.npos; })) {
    return true;
  }
  // A toolkit may lie anywhere, and a project may have a folder `cuda/include` of its own.
  const std::size_t at = path.rfind(include_folder);
  if (at == path.npos) return false;
  const std::string folder(path.substr(0, at + include_folder.size()));
  return folder.starts_with("/usr/local/cuda") || access((folder + "cuda_runtime_api.h").c_str(), F_OK) == 0;
}

bool is_library_kernel(const Program& program, std::uint32_t kernel) {
  for (std::size_t at = program.functions[kernel].entry; at < program.functions[kernel].end; ++at) {
    std::uint32_t location = program.code[at].location;
    if (location == 0) continue;
    while (program.locations[location].inlined_at != 0) location = program.locations[location].inlined_at;
    return program.file_of(program.locations[location]).is_library;
  }
  return false;
}

Origin origin_of(const Program& program, const Instruction& instruction, std::span<const Instruction* const> calls) {
  constexpr std::size_t most_lines = 3;
  std::vector<const Location*> own;
  const auto add_lines = [&](const Instruction& of) {
    for (std::uint32_t at = of.location; at != 0 && own.size() < most_lines; at = program.locations[at].inlined_at) {
      if (!program.file_of(program.locations[at]).is_library) own.push_back(&program.locations[at]);
    }
  };
  add_lines(instruction);
  for (const Instruction* call : calls) add_lines(*call);

  const Location& innermost = program.locations[instruction.location];
  const std::string place = instruction.location != 0 ? name_of(program, innermost)
                                                      : "line " + std::to_string(instruction.ptx_line) + " of the PTX";
  if (own.empty()) return {place, place, {}};
  const std::string& file = program.file_of(*own.front()).path;
  std::string text = name_of(program, *own.front()) + (own.front() == &innermost ? "" : " (inside " + place + ')');
  for (const Location* caller : std::span(own).subspan(1)) text += ", called from " + name_of(program, *caller);
  return {text, file + ':' + std::to_string(own.front()->line), file, static_cast<unsigned>(own.front()->line)};
}

}  // namespace cudaxx::emulator::ptx
