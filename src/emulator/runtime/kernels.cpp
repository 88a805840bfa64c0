// Launches, and what kernels say about themselves.
#include <climits>

#include "emulator/driver/launch.hpp"
#include "emulator/driver/per_thread.hpp"
#include "emulator/runtime/call.hpp"
#include "emulator/runtime/registry.hpp"

namespace cudaxx::emulator {
namespace {

/// What is between `<<<` and `>>>`, while the arguments are evaluated, which may launch too. An exception among them
/// leaves an entry behind, so the oldest are overwritten.
struct PendingLaunches {
  std::array<cudaLaunchConfig_t, 32> entries{};
  std::size_t depth = 0;
};

constinit thread_local PendingLaunches pending_launches;

CUfunction handle_of(const void* function) { return kernel_of(function)->as<CUfunction>(); }

CUlaunchConfig native_config(const cudaLaunchConfig_t& config) {
  const auto [grid, block] = std::pair{config.gridDim, config.blockDim};
  require(config.dynamicSmemBytes <= UINT_MAX);
  return {grid.x,
          grid.y,
          grid.z,
          block.x,
          block.y,
          block.z,
          static_cast<unsigned>(config.dynamicSmemBytes),
          config.stream,
          translated<CUlaunchAttribute*>(config.attrs),
          config.numAttrs};
}

void launch_configured(const cudaLaunchConfig_t& config, const void* function, void** arguments) {
  const auto kernel = kernel_of(function);
  const auto [grid, block] = std::pair{config.gridDim, config.blockDim};
  constexpr cudaError_t bad_shape = CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
  require(fits_device({{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, 0}), bad_shape);
  const CUlaunchConfig native = native_config(config);
  require(find_stream(config.stream)->context == kernel->context, cudaErrorInvalidResourceHandle);
  call_inner(cuLaunchKernelEx, &native, kernel->as<CUfunction>(), arguments, nullptr);
}

cudaFuncAttributes attributes_of(CUfunction kernel) {
  cudaFuncAttributes all{};
  const auto read = [&]<class Field>(Field& field, CUfunction_attribute attribute) {
    int value = 0;
    call_inner(cuFuncGetAttribute, &value, attribute, kernel);
    field = static_cast<Field>(value);
  };
  read(all.sharedSizeBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  read(all.constSizeBytes, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
  read(all.localSizeBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  read(all.maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  read(all.numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS);
  read(all.ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION);
  read(all.binaryVersion, CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  read(all.maxDynamicSharedSizeBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  read(all.preferredShmemCarveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  read(all.clusterDimMustBeSet, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
  read(all.requiredClusterWidth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  read(all.requiredClusterHeight, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
  read(all.requiredClusterDepth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  read(all.nonPortableClusterSizeAllowed, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  read(all.clusterSchedulingPolicyPreference, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE);
  return all;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

// nvcc turns `<<<>>>` into calls of these, which the toolkit's crt/ headers declare.

CUDAXX_UNDECLARED unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  auto& [entries, depth] = pending_launches;
  entries[depth++ % entries.size()] = {grid, block, shared, stream, nullptr, 0};
  return 0;
}

CUDAXX_UNDECLARED cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void* stream) {
  auto& [entries, depth] = pending_launches;
  if (depth == 0) return noted(cudaErrorMissingConfiguration);
  const cudaLaunchConfig_t& config = entries[--depth % entries.size()];
  *grid = config.gridDim;
  *block = config.blockDim;
  *shared = config.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = config.stream;
  return cudaSuccess;
}

// The caller keeps this for every device and past every reset, so it is just the stub.
CUDAXX_UNDECLARED cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(function));
  return cudaSuccess;
}

CUDAXX_UNDECLARED cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                                 size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
                             cudaStream_t stream) {
  return enter_runtime(__func__,
                       [&] { launch_configured({grid, block, shared, stream, nullptr, 0}, function, arguments); });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  return enter_runtime(__func__, [&] { launch_configured(out(config), function, arguments); });
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
                                        cudaStream_t stream) {
  cudaLaunchAttribute together{};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  return enter_runtime(__func__,
                       [&] { launch_configured({grid, block, shared, stream, &together, 1}, function, arguments); });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* result, const void* function) {
  return enter_runtime(__func__, [&] { out(result) = handle_of(function); });
}

cudaError_t cudaGetKernel(cudaKernel_t* result, const void* function) {
  return enter_runtime(__func__, [&] { out(result) = kernel_of(function)->as<cudaKernel_t>(); });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return enter_runtime(__func__, [&] { out(attributes) = attributes_of(handle_of(function)); });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return enter_runtime(__func__, [&] { call_driver(cuFuncSetAttribute, handle_of(function), attribute, value); });
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache preference) {
  return enter_runtime(__func__, [&] { call_driver(cuFuncSetCacheConfig, handle_of(function), preference); });
}

cudaError_t cudaFuncGetName(const char** name, const void* function) {
  return enter_runtime(__func__, [&] { call_driver(cuFuncGetName, name, handle_of(function)); });
}

cudaError_t cudaFuncGetParamInfo(const void* function, size_t index, size_t* offset, size_t* size) {
  return enter_runtime(__func__, [&] { call_driver(cuFuncGetParamInfo, handle_of(function), index, offset, size); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                          size_t shared) {
  return enter_runtime(__func__, [&] {
    call_driver(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, handle_of(function), threads, shared);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads,
                                                                   size_t shared, unsigned flags) {
  return enter_runtime(__func__, [&] {
    call_driver(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks, handle_of(function), threads, shared,
                flags);
  });
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared, const void* function, int blocks, int threads) {
  return enter_runtime(__func__, [&] {
    call_driver(cuOccupancyAvailableDynamicSMemPerBlock, shared, handle_of(function), blocks, threads);
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function, const cudaLaunchConfig_t* config) {
  return enter_runtime(__func__, [&] {
    const CUlaunchConfig native = native_config(out(config));
    call_driver(cuOccupancyMaxActiveClusters, clusters, handle_of(function), &native);
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* function, const cudaLaunchConfig_t* config) {
  return enter_runtime(__func__, [&] {
    const CUlaunchConfig native = native_config(out(config));
    call_driver(cuOccupancyMaxPotentialClusterSize, size, handle_of(function), &native);
  });
}

CUDAXX_PTSZ(__cudaLaunchKernel)
CUDAXX_PTSZ(cudaLaunchCooperativeKernel)
CUDAXX_PTSZ(cudaLaunchKernel)
CUDAXX_PTSZ(cudaLaunchKernelExC)
