// Finding the driver's functions by name.
#include <dlfcn.h>

#include <algorithm>

#include "emulator/model/entry.hpp"
#include "emulator/model/state.hpp"

namespace cudaxx::emulator {
namespace {

struct LaterForm {
  std::string_view name;
  int since;
  const char* suffix;
};

/// From cudaTypedefs.h, oldest first. Any other function's second form is older than `cuGetProcAddress` itself.
constexpr auto later_forms = std::to_array<LaterForm>({
    {"cuCtxCreate", 3020, "_v2"},
    {"cuStreamGetCaptureInfo", 11030, "_v2"},
    {"cuCtxCreate", 11040, "_v3"},
    {"cuDeviceGetUuid", 11040, "_v2"},
    {"cuGetProcAddress", 12000, "_v2"},
    {"cuGraphAddKernelNode", 12000, "_v2"},
    {"cuGraphExecKernelNodeSetParams", 12000, "_v2"},
    {"cuGraphExecUpdate", 12000, "_v2"},
    {"cuGraphKernelNodeGetParams", 12000, "_v2"},
    {"cuGraphKernelNodeSetParams", 12000, "_v2"},
    {"cuMemAdvise", 12020, "_v2"},
    {"cuMemPrefetchAsync", 12020, "_v2"},
    {"cuGraphAddDependencies", 12030, "_v2"},
    {"cuGraphAddNode", 12030, "_v2"},
    {"cuGraphGetEdges", 12030, "_v2"},
    {"cuGraphNodeGetDependencies", 12030, "_v2"},
    {"cuGraphNodeGetDependentNodes", 12030, "_v2"},
    {"cuGraphRemoveDependencies", 12030, "_v2"},
    {"cuStreamGetCaptureInfo", 12030, "_v3"},
    {"cuStreamUpdateCaptureDependencies", 12030, "_v2"},
    {"cuCtxCreate", 12050, "_v4"},
    {"cuStreamGetCtx", 12050, "_v2"},
    {"cuEventElapsedTime", 12080, "_v2"},
    {"cuCtxGetDevice", 13000, "_v2"},
    {"cuCtxSynchronize", 13000, "_v2"},
});

/// The emulator's own function, or under cudaxx-run the one that fails by name.
void* exported_function(const std::string& name) {
  for (const char* file : {"libcudaxx-emulator.so", "libcudaxx-lacking.so"}) {
    void* const library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* const function = dlsym(library, name.c_str());
    dlclose(library);
    if (function != nullptr) return function;
  }
  return nullptr;
}

std::string symbol_for(const std::string& name, int version) {
  if (std::ranges::count(later_forms, name, &LaterForm::name) == 0)
    return exported_function(name + "_v2") != nullptr ? name + "_v2" : name;
  const char* suffix = "";
  for (const LaterForm& form : later_forms) {
    if (form.name == name && form.since <= version) suffix = form.suffix;
  }
  return name + suffix;
}

void* driver_function(const std::string& name, int version, bool is_per_thread) {
  if (!name.starts_with("cu") || name[2] < 'A' || name[2] > 'Z') return nullptr;
  const std::string symbol = symbol_for(name, version);
  for (const char* suffix : {"_ptsz", "_ptds"}) {
    if (void* const function = is_per_thread ? exported_function(symbol + suffix) : nullptr) return function;
  }
  return exported_function(symbol);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  return enter_uninitialized(__func__, [&] {
    require(name != nullptr && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    require(version <= state().settings.driver_version);
    out(function) = driver_function(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (status) *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  });
}

// The first form says by its status that it found nothing.
#undef cuGetProcAddress
CUDAXX_UNDECLARED CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) {
  return enter_uninitialized(__func__, [&] {
    call_inner(cuGetProcAddress_v2, name, function, version, flags, nullptr);
    require(*function != nullptr, CUDA_ERROR_NOT_FOUND);
  });
}

// These tables are not published, and only NVIDIA's own code asks for them.
CUresult cuGetExportTable(const void** table, const CUuuid* /*id*/) {
  return enter_uninitialized(__func__, [&] {
    out(table) = nullptr;
    ask_for_rebuild(
        "the program has NVIDIA's own runtime linked in, which does not run on the emulator; rebuild it with "
        "cudaxx-nvcc, and link the shared runtime. NVIDIA's other libraries, such as cuRAND, cuFFT and cuSOLVER, have "
        "it too, and do not run");
    throw Failure{CUDA_ERROR_NOT_SUPPORTED};
  });
}
