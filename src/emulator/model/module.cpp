#include "emulator/model/module.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "emulator/model/coverage.hpp"
#include "emulator/own_images.hpp"
#include "emulator/ptx/parser/parser.hpp"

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

CUresult status_of(ptx::BadPtx::Kind kind) {
  if (kind == ptx::BadPtx::Kind::not_ptx) return CUDA_ERROR_INVALID_IMAGE;
  return kind == ptx::BadPtx::Kind::too_new ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : CUDA_ERROR_INVALID_PTX;
}

/// For a cubin or fatbin that carries PTX, cudaxx passes what follows the machine code: this line, then texts that each
/// end in a zero byte, then an empty one.
constexpr std::string_view twins_marker = "cudaxx ptx\n";

/// For the fatbin of some of cudaxx's own kernels, what would follow it. Any other image stays as it is.
const char* with_own_twins(const char* image) {
  for (const auto own : own_images()) {
    const std::string_view whole(reinterpret_cast<const char*>(own.data()), own.size());
    std::uint64_t size = 0;
    constexpr std::size_t header_size = 16;  // It ends with the size of the rest.
    std::memcpy(&size, whole.data() + header_size - sizeof size, sizeof size);
    // Another image may be shorter, so the header is compared only up to its first difference. Equal ones tell one
    // size.
    const std::string_view fatbin = whole.substr(0, header_size + size);
    const std::string_view header = fatbin.substr(0, header_size);
    if (std::ranges::mismatch(header, std::ranges::subrange(image, std::unreachable_sentinel)).in1 == header.end() &&
        fatbin == std::string_view(image, fatbin.size()))
      return whole.data() + whole.find(twins_marker, fatbin.size());
  }
  return image;
}

/// Each of the texts that names a target.
std::vector<std::pair<ptx::Architecture, std::string_view>> by_target(const char* texts) {
  constexpr std::string_view target = "\n.target sm_";
  std::vector<std::pair<ptx::Architecture, std::string_view>> found;
  for (std::string_view text; !(text = texts).empty(); texts += text.size() + 1) {
    if (const std::size_t at = text.find(target); at != text.npos)
      found.emplace_back(ptx::Architecture::read(text.substr(at + target.size())), text);
  }
  return found;
}

std::shared_ptr<Allocation> make_managed_variable(std::size_t size, const std::shared_ptr<Context>& context) {
  auto memory = allocate(MemoryKind::managed, size, context);
  memory->is_managed_variable = true;
  memory->context = nullptr;
  memory->device = 0;
  return memory;
}

/// Each test loads its modules afresh, and a long text takes longer to read than most kernels do to run. So the few
/// that were last used are kept, unless they hold the addresses of variables.
std::shared_ptr<const ptx::Program> parse_or_reuse(std::string_view text, const ptx::Target& target) {
  constexpr std::size_t least_bytes = 1U << 15U;
  constexpr std::size_t most_kept = 12;
  struct Parsed {
    std::string text;
    int architecture;
    unsigned newest_version;
    std::shared_ptr<const ptx::Program> program;
  };
  static auto& kept = *new std::deque<Parsed>;
  const auto found = std::ranges::find_if(kept, [&](const Parsed& old) {
    return old.architecture == target.architecture && old.newest_version == target.newest_version && old.text == text;
  });
  if (found != kept.end()) {
    std::rotate(found, found + 1, kept.end());
    return kept.back().program;
  }
  auto program = std::make_shared<const ptx::Program>(ptx::parse(text, target));
  if (text.size() < least_bytes || !program->globals.empty()) return program;
  if (kept.size() == most_kept) kept.pop_front();
  kept.push_back({std::string(text), target.architecture, target.newest_version, program});
  return program;
}

}  // namespace

std::string_view best_ptx(const char* texts, int architecture) {
  std::pair<int, std::string_view> best;
  for (const auto& [wanted, text] : by_target(texts)) {
    if (wanted.number > best.first && wanted.runs_on(architecture)) best = {wanted.number, text};
  }
  return best.second;
}

int lowest_architecture_for(const char* texts) {
  int lowest = 0;
  for (const auto& [wanted, text] : by_target(texts)) {
    if (lowest == 0 || wanted.number < lowest) lowest = wanted.number;
  }
  return lowest;
}

void load_ptx(Module& module, std::string_view text, ManagedVariables& managed) {
  std::set<Address> have_values;
  const auto allocate_variable = [&](const std::string& name, std::size_t size) {
    const auto shared = managed.find(name);
    if (shared == managed.end())
      return module.globals.emplace(name, allocate(MemoryKind::module_global, size, module.context))->second->address;
    if (shared->second) have_values.insert(shared->second->address);
    if (!shared->second) shared->second = make_managed_variable(size, module.context);
    return module.globals.emplace(name, shared->second)->second->address;
  };
  const Settings& settings = state().settings;
  try {
    module.program =
        parse_or_reuse(text, {settings.architecture, newest_ptx_version(settings.driver_version), allocate_variable});
  } catch (const ptx::BadPtx& bad) {
    throw BadImage{status_of(bad.kind), bad.log};
  }
  for (const ptx::GlobalVariable& variable : module.program->globals) {
    if (variable.size == 0 || have_values.contains(variable.address)) continue;
    std::byte* const bytes = use("a variable", Region::bytes(variable.address, variable.size), true).bytes();
    std::fill_n(bytes, variable.size, std::byte{0});
    for (const auto& [offset, value, size] : variable.initial) std::memcpy(bytes + offset, &value, size);
  }
  module.line_map = start_coverage(*module.program);
}

void load(Module& module, const char* image) {
  ManagedVariables none;
  image = with_own_twins(image);
  const bool has_twins = std::strncmp(image, twins_marker.data(), twins_marker.size()) == 0;
  if (!has_twins && !is_machine_code(image)) return load_ptx(module, image, none);
  if (!state().settings.loads_machine_code) throw BadImage{CUDA_ERROR_NO_BINARY_FOR_GPU, ""};
  if (state().settings.driver_version / 1000 < CUDA_VERSION / 1000) throw BadImage{CUDA_ERROR_INVALID_IMAGE, ""};
  if (const auto twin = has_twins ? best_ptx(image + twins_marker.size(), state().settings.architecture) : "";
      !twin.empty())
    load_ptx(module, twin, none);
}

std::shared_ptr<Function> find_function(const std::shared_ptr<Module>& module, const std::string& name) {
  const auto& program = module->program;
  require(!program || program->kernels.contains(name), CUDA_ERROR_NOT_FOUND);
  if (const auto known = module->functions.find(name); known != module->functions.end()) return known->second;
  auto function = std::make_shared<Function>();
  function->is_implicit = true;
  function->name = name;
  function->module = module;
  function->target = program ? program->target : state().settings.architecture;
  if (program) {
    function->code = &program->functions[program->kernels.at(name)];
    function->clusters = function->code->clusters;
    function->needs = ptx::needs_of(*program, program->kernels.at(name));
  }
  function->max_dynamic_shared -= function->static_shared();
  add_object(function, "kernel", module->context);
  module->functions.emplace(name, function);
  return function;
}

int active_blocks(const Function& function, int threads, std::size_t dynamic_shared) {
  if (threads > function.max_threads() || !function.allows_dynamic_shared(dynamic_shared)) return 0;
  const int shared = function.static_shared() + static_cast<int>(dynamic_shared);
  return multiprocessor().blocks_that_fit(threads, shared, function.shared_carveout);
}

void unload(Module& module) {
  for (const auto& [name, function] : module.functions) remove_object(*function);
  for (const auto& [name, memory] : module.globals) {
    if (!memory->is_managed_variable) withdraw(*memory);
  }
  remove_object(module);
}

}  // namespace cudaxx::emulator
