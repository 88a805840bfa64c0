#include "emulator/runtime/registry.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <list>
#include <utility>

#include "emulator/model/launcher.hpp"
#include "emulator/model/schedule.hpp"
#include "emulator/runtime/call.hpp"

namespace cudaxx::emulator {
namespace {

/// What nvcc registers for one source file. Its fatbin is never read.
struct Source {
  const char* texts;  ///< The PTX that it carries; null if plain nvcc built it.
  std::string binary;
  ManagedVariables managed{};
  std::map<std::string, void**> managed_pointers{};  ///< Where the host's code looks for each.
  std::vector<std::vector<std::byte>> placeholders{};
  std::multimap<int, std::shared_ptr<Module>> modules{};  ///< By the architecture that each was loaded for.
};

struct Registered {
  Source* source;
  const char* name;
};

/// Several sources may register one template's kernel or variable.
using ByHostAddress = std::multimap<const void*, Registered>;

struct Registry {
  std::list<Source> sources;
  ByHostAddress kernels;
  ByHostAddress variables;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

constinit thread_local const char* carried_texts = nullptr;

Source& source_of(void** handle) { return *reinterpret_cast<Source*>(handle); }

std::string binary_that_holds(const void* address) {
  Dl_info found{};
  return dladdr(address, &found) != 0 && found.dli_fname != nullptr ? found.dli_fname : "the program";
}

/// Unless the user has chosen the capability, or the program has seen it, it rises to what the PTX needs.
void raise_capability_for(const char* texts) {
  State& machine = state();
  if (machine.initialized || machine.is_capability_chosen) return;
  machine.settings.architecture = std::max(machine.settings.architecture, lowest_architecture_for(texts));
  machine.initial_settings.architecture = machine.settings.architecture;
}

std::string_view text_for_device(const Source& source) {
  if (source.texts == nullptr) {
    ask_for_rebuild(source.binary +
                    " has kernels that plain nvcc compiled, so it carries no PTX for the emulator; "
                    "rebuild it with cudaxx-nvcc");
    throw Failure{CUDA_ERROR_NO_BINARY_FOR_GPU};
  }
  const int device = state().settings.architecture;
  if (const std::string_view text = best_ptx(source.texts, device); !text.empty()) return text;
  const int needed = lowest_architecture_for(source.texts);
  refuse(CUDA_ERROR_NO_BINARY_FOR_GPU,
         source.binary + format(" has no PTX for compute capability %d.%d; run it with --capability %d.%d", device / 10,
                                device % 10, needed / 10, needed % 10));
}

std::shared_ptr<Module> load_into(const std::shared_ptr<Context>& context, std::string_view text,
                                  ManagedVariables& managed) {
  auto module = create<Module>("module", context);
  module->is_implicit = true;
  try {
    load_ptx(*module, text, managed);
  } catch (const BadImage& bad) {
    unload(*module);
    refuse(bad.status, "the emulator cannot read the program's PTX: " + bad.log);
  } catch (...) {
    unload(*module);
    throw;
  }
  return module;
}

std::shared_ptr<Module> module_of(Source& source) {
  const auto context = healthy_context();
  const int device = state().settings.architecture;
  std::erase_if(source.modules, [](const auto& loaded) { return !loaded.second->alive; });
  for (const auto& [architecture, module] : source.modules) {
    if (architecture == device && module->context == context) return module;
  }
  auto module = source.modules.emplace(device, load_into(context, text_for_device(source), source.managed))->second;
  for (const auto& [name, memory] : source.managed) {
    if (memory) *source.managed_pointers[name] = reinterpret_cast<void*>(memory->address);
  }
  return module;
}

/// Loading a module tells the launcher which lines have code. This starts no driver, so the program may still fork.
void load_for_coverage(const Source& source) {
  const std::string_view text = best_ptx(source.texts, state().settings.architecture);
  ManagedVariables none;
  current_call() = "loading for coverage";
  try {
    if (!text.empty()) unload(*load_into(std::make_shared<Context>(), text, none));
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the program's own first use will fail likewise.
  }
}

/// The first that carries PTX, or else the first.
const Registered* find_registered(const ByHostAddress& all, const void* address) {
  const auto [first, last] = all.equal_range(address);
  const auto carried =
      std::find_if(first, last, [](const auto& entry) { return entry.second.source->texts != nullptr; });
  return carried != last ? &carried->second : first != last ? &first->second : nullptr;
}

void forget(Source& source) {
  for (const auto& [architecture, module] : source.modules) {
    if (!module->alive) continue;
    run_queued_work(*module->context);
    unload(*module);
  }
  for (const auto& [name, memory] : source.managed) {
    if (memory) withdraw(*memory);
  }
  for (ByHostAddress* all : {&registry().kernels, &registry().variables})
    std::erase_if(*all, [&](const auto& entry) { return entry.second.source == &source; });
  registry().sources.remove_if([&](const Source& other) { return &other == &source; });
}

}  // namespace

std::shared_ptr<Function> kernel_of(const void* function) {
  if (auto known = std::dynamic_pointer_cast<Function>(find_object(function))) {
    if (known->host_stub == nullptr) return known;
    function = known->host_stub;
  }
  const Registered* const kernel = find_registered(registry().kernels, function);
  require(kernel != nullptr, cudaErrorInvalidDeviceFunction);
  const auto module = module_of(*kernel->source);
  require(module->program->kernels.contains(kernel->name), cudaErrorInvalidDeviceFunction);
  auto found = find_function(module, kernel->name);
  found->host_stub = function;
  return found;
}

std::shared_ptr<Allocation> variable_of(const void* symbol) {
  auto managed = allocation_at(address_of(symbol));
  if (managed && managed->is_managed_variable && managed->address == address_of(symbol)) return managed;
  const Registered* const variable = find_registered(registry().variables, symbol);
  require(variable != nullptr, cudaErrorInvalidSymbol);
  const auto module = module_of(*variable->source);
  const auto found = module->globals.find(variable->name);
  require(found != module->globals.end(), cudaErrorInvalidSymbol);
  return found->second;
}

}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

/// A source that cudaxx-nvcc built calls this just before it registers.
CUDAXX_UNDECLARED void cudaxx_emulator_carry_ptx(const char* texts) { carried_texts = texts; }

// The toolkit's crt/host_runtime.h declares the rest, for nvcc's own code.

CUDAXX_UNDECLARED void** __cudaRegisterFatBinary(void* fatbin) {
  Source source{std::exchange(carried_texts, nullptr), binary_that_holds(fatbin)};
  const Lock lock;
  state().has_runtime = true;
  if (source.texts != nullptr) raise_capability_for(source.texts);
  return reinterpret_cast<void**>(&registry().sources.emplace_back(std::move(source)));
}

CUDAXX_UNDECLARED void __cudaRegisterFatBinaryEnd(void** handle) {
  const Lock lock;
  if (launcher_wants_coverage() && source_of(handle).texts != nullptr) load_for_coverage(source_of(handle));
}

// Once the driver has shut down this does nothing, so the destructors of statics still find their managed variables.
CUDAXX_UNDECLARED void __cudaUnregisterFatBinary(void** handle) {
  enter_uninitialized(__func__, [&] { forget(source_of(handle)); }, OnFault::take_effect);
}

CUDAXX_UNDECLARED void __cudaRegisterFunction(void** handle, const char* stub, char*, const char* name, int, uint3*,
                                              uint3*, dim3*, dim3*, int*) {
  const Lock lock;
  registry().kernels.emplace(stub, Registered{&source_of(handle), name});
}

CUDAXX_UNDECLARED void __cudaRegisterVar(void** handle, char* shadow, char*, const char* name, int, size_t, int, int) {
  const Lock lock;
  registry().variables.emplace(shadow, Registered{&source_of(handle), name});
}

// Until the module is loaded, and if it never can be, the host's code finds zeros.
CUDAXX_UNDECLARED void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int,
                                                size_t size, int, int) {
  const Lock lock;
  Source& source = source_of(handle);
  source.managed[name] = nullptr;
  source.managed_pointers[name] = pointer;
  *pointer = source.placeholders.emplace_back(size).data();
}

/// The host's code calls this before it first uses a managed variable.
CUDAXX_UNDECLARED char __cudaInitModule(void** handle) {
  const auto has_memory = [](const auto& variable) { return variable.second != nullptr; };
  {
    // A host callback may use the variables, although it may make no call.
    const Lock lock;
    if (std::ranges::any_of(source_of(handle).managed, has_memory)) return 1;
  }
  return enter_runtime(__func__, [&] { module_of(source_of(handle)); }) == cudaSuccess ? 1 : 0;
}
