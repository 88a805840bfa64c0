// Modules, and what their kernels say about themselves.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "emulator/driver/clusters.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"
#include "emulator/model/stand_in.hpp"

namespace cudaxx::emulator {
namespace {

/// Fills a log that the caller asked for, and leaves the length used in place of its size.
void write_log(CUjit_option buffer, CUjit_option size, const std::string& text, unsigned count,
               const CUjit_option* options, void** values) {
  const auto value_of = [&](CUjit_option option) {
    return values + (std::find(options, options + count, option) - options);
  };
  if (value_of(buffer) == values + count || value_of(size) == values + count) return;
  const std::size_t room = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(*value_of(size)));
  if (room == 0 || !*value_of(buffer)) return;
  std::snprintf(static_cast<char*>(*value_of(buffer)), room, "%s", text.c_str());
  *value_of(size) = reinterpret_cast<void*>(std::min(text.size(), room - 1));
}

int function_attribute(const Function& function, CUfunction_attribute attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return function.max_threads();
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return function.static_shared();
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return 32;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return function.target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return state().settings.architecture;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return function.max_dynamic_shared;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return function.shared_carveout;
    default: return attribute < CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET ? 0 : cluster_attribute(function, attribute);
  }
}

std::vector<KernelParameter> parameters_of(const Function& function) {
  if (function.code == nullptr) {
    const auto found = stand_ins().find(function.name);
    require(found != stand_ins().end(), CUDA_ERROR_NOT_SUPPORTED);
    return found->second->parameters;
  }
  std::vector<KernelParameter> parameters;
  parameters.reserve(function.code->signature.arguments.size());
  for (const ptx::Slot& slot : function.code->signature.arguments)
    parameters.push_back({slot.size, slot.alignment, false, false});
  return parameters;
}

}  // namespace

}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuModuleLoadDataEx(CUmodule* result, const void* image, unsigned count, CUjit_option* options, void** values) {
  return enter_creating(__func__, result, [&] {
    const auto context = healthy_context();
    require(result != nullptr && image != nullptr && (count == 0 || (options != nullptr && values != nullptr)));
    const auto module = create<Module>("module", context);
    BadImage problem{CUDA_SUCCESS, ""};
    try {
      load(*module, static_cast<const char*>(image));
    } catch (const BadImage& bad) {
      problem = bad;
    } catch (...) {
      unload(*module);
      throw;
    }
    if (problem.status != CUDA_SUCCESS) unload(*module);
    write_log(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "", count, options, values);
    write_log(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, problem.log, count, options, values);
    require(problem.status == CUDA_SUCCESS, problem.status);
    *result = module->as<CUmodule>();
  });
}

CUresult cuModuleLoadData(CUmodule* result, const void* image) {
  return enter_creating(__func__, result, [&] { call_inner(cuModuleLoadDataEx, result, image, 0, nullptr, nullptr); });
}

CUresult cuModuleLoad(CUmodule* result, const char* path) {
  return enter_creating(__func__, result, [&] {
    const std::ifstream file(&out(path), std::ios::binary);
    require(file.is_open(), CUDA_ERROR_FILE_NOT_FOUND);
    std::ostringstream image;
    image << file.rdbuf() << std::string(32, '\0');  // A short file must not be read past its end.
    call_inner(cuModuleLoadData, result, image.str().c_str());
  });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return enter(__func__, [&] { out(mode) = CU_MODULE_LAZY_LOADING; });
}

CUresult cuModuleUnload(CUmodule handle) {
  const auto release = [&] {
    const auto module = lookup<Module>(handle);
    require_capture_safe();
    // The driver lets the module's kernels finish first.
    run_queued_work(*module->context);
    unload(*module);
    require_healthy(module->device);
  };
  return enter(__func__, release, OnFault::take_effect);
}

CUresult cuModuleGetFunction(CUfunction* result, CUmodule handle, const char* name) {
  return enter(__func__, [&] {
    const auto module = lookup<Module>(handle);
    require_healthy(module->device);
    require(result != nullptr && out(name) != '\0');
    *result = find_function(module, name)->as<CUfunction>();
  });
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* size, CUmodule handle, const char* name) {
  return enter(__func__, [&] {
    const auto module = lookup<Module>(handle);
    require_healthy(module->device);
    require(out(name) != '\0' && (address != nullptr || size != nullptr));
    require_covered(module->program != nullptr, "the variables of machine code");
    const auto found = module->globals.find(name);
    require(found != module->globals.end(), CUDA_ERROR_NOT_FOUND);
    if (address) *address = found->second->address;
    if (size) *size = found->second->size;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  return enter(__func__, [&] { out(value) = function_attribute(*lookup<Function>(handle), attribute); });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return enter(__func__, [&] {
    const auto function = lookup<Function>(handle);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
      require(value >= 0 && value <= function->dynamic_shared_room());
      function->max_dynamic_shared = value;
    } else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
      require(value >= -1 && value <= 100);
      function->shared_carveout = value;
    } else {
      set_cluster_attribute(*function, attribute, value);
    }
  });
}

// The preference changes only a kernel's speed.
CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache preference) {
  return enter(__func__, [&] {
    lookup<Function>(handle);
    require(preference <= CU_FUNC_CACHE_PREFER_EQUAL);
  });
}

CUresult cuFuncGetName(const char** name, CUfunction handle) {
  return enter(__func__, [&] { out(name) = lookup<Function>(handle)->name.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t* offset, size_t* size) {
  return enter(__func__, [&] {
    const auto parameters = parameters_of(*lookup<Function>(handle));
    require(index < parameters.size());
    std::size_t end = 0;
    for (std::size_t i = 0; i <= index; ++i) {
      const std::size_t alignment = parameters[i].alignment;
      end = (end + alignment - 1) / alignment * alignment + parameters[i].size;
    }
    out(offset) = end - parameters[index].size;
    if (size) *size = parameters[index].size;
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction handle, int threads, size_t shared) {
  return enter(__func__, [&] {
    healthy_context();
    require(threads > 0);
    out(blocks) = active_blocks(*lookup<Function>(handle), threads, shared);
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction handle, int threads,
                                                              size_t shared, unsigned flags) {
  return enter(__func__, [&] {
    require(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    call_inner(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, handle, threads, shared);
  });
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* shared, CUfunction handle, int blocks, int threads) {
  return enter(__func__, [&] {
    const auto function = lookup<Function>(handle);
    require(blocks > 0 && threads > 0 && active_blocks(*function, threads, 0) >= blocks);
    out(shared) = 0;
    for (std::size_t step = std::size_t{1} << 20U; step > 0; step /= 2) {
      if (active_blocks(*function, threads, *shared + step) >= blocks) *shared += step;
    }
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction handle, CUoccupancyB2DSize shared_for,
                                          size_t shared, int limit) {
  return enter(__func__, [&] {
    healthy_context();
    const auto function = lookup<Function>(handle);
    require(limit >= 0);
    out(grid) = out(block) = 0;
    const int largest = limit == 0 ? function->max_threads() : std::min(limit, function->max_threads());
    int most_threads = 0;
    for (int threads = largest; threads > 0; threads = (threads - 1) / limits::warp_size * limits::warp_size) {
      const int blocks = active_blocks(*function, threads, shared_for ? shared_for(threads) : shared);
      if (blocks * threads <= most_threads) continue;
      most_threads = blocks * threads;
      *grid = blocks * limits::multiprocessors;
      *block = threads;
    }
  });
}
