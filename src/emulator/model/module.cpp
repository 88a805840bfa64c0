#include "emulator/model/module.hpp"

#include <algorithm>
#include <cstring>

namespace cudaxx::emulator {
namespace {

/// A 64-bit ELF file for NVIDIA's machine type, or a fatbin. The image has no length, so this reads little of it.
bool is_machine_code(const char* image) {
  constexpr char cuda_machine = '\xbe';
  if (std::strncmp(image, "\177ELF\2\1", 6) == 0) return image[18] == cuda_machine;
  return std::strncmp(image, "\x50\xed\x55\xba", 4) == 0 || std::strncmp(image, "\xb1\x43\x62\x46", 4) == 0;
}

/// CUDA 12 brought PTX 8, and CUDA 13 PTX 9. The emulator's own version takes 9 too, since NVRTC may be newer than it.
unsigned newest_ptx_version(int driver_version) {
  const auto of_driver = static_cast<unsigned>(driver_version / 1000 - 4);
  return driver_version < CUDA_VERSION ? of_driver : std::max(of_driver, 9U);
}

CUresult status_of(BadPtx::Kind kind) {
  if (kind == BadPtx::Kind::not_ptx) return CUDA_ERROR_INVALID_IMAGE;
  return kind == BadPtx::Kind::too_new ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : CUDA_ERROR_INVALID_PTX;
}

}  // namespace

std::optional<Declarations> read_image(const char* image) {
  const Settings& settings = state().settings;
  try {
    if (!is_machine_code(image))
      return read_ptx(image, settings.architecture, newest_ptx_version(settings.driver_version));
  } catch (const BadPtx& bad) {
    throw BadImage{status_of(bad.kind), bad.log};
  }
  if (!settings.loads_machine_code) throw BadImage{CUDA_ERROR_NO_BINARY_FOR_GPU, ""};
  if (settings.driver_version / 1000 < CUDA_VERSION / 1000) throw BadImage{CUDA_ERROR_INVALID_IMAGE, ""};
  return {};
}

void unload(Module& module) {
  for (const auto& [name, function] : module.functions) remove_object(*function);
  for (const auto& [name, memory] : module.globals) withdraw(*memory);
  remove_object(module);
}

void allocate_globals(Module& module) {
  for (const auto& [name, variable] : module.declared->globals) {
    if (variable.size == 0) continue;
    const auto& memory = module.globals[name] = allocate(MemoryKind::module_global, variable.size, module.context);
    std::byte* bytes = memory->bytes(Region::bytes(memory->address, memory->size));
    std::fill(std::ranges::copy(variable.initial, bytes).out, bytes + variable.size, std::byte{0});
  }
}

}  // namespace cudaxx::emulator
