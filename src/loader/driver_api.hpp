#pragma once

// Every driver entry point that cudaxx calls, by its exact exported name.

#include "loader/entry.hpp"

#include <cuda.h>

namespace cudaxx::api {

CUDAXX_ENTRY(driver, cuInit);
CUDAXX_ENTRY(driver, cuDriverGetVersion);

CUDAXX_ENTRY(driver, cuDeviceGetCount);
CUDAXX_ENTRY(driver, cuDeviceGet);
CUDAXX_ENTRY(driver, cuDeviceGetName);
CUDAXX_ENTRY(driver, cuDeviceGetUuid_v2);
CUDAXX_ENTRY(driver, cuDeviceTotalMem_v2);
CUDAXX_ENTRY(driver, cuDeviceGetAttribute);
CUDAXX_ENTRY(driver, cuDeviceCanAccessPeer);

CUDAXX_ENTRY(driver, cuDevicePrimaryCtxRetain);
CUDAXX_ENTRY(driver, cuDevicePrimaryCtxRelease_v2);
CUDAXX_ENTRY(driver, cuDevicePrimaryCtxGetState);
CUDAXX_ENTRY(driver, cuCtxGetCurrent);
CUDAXX_ENTRY(driver, cuCtxPushCurrent_v2);
CUDAXX_ENTRY(driver, cuCtxPopCurrent_v2);
CUDAXX_ENTRY(driver, cuCtxGetDevice);
CUDAXX_ENTRY(driver, cuCtxSynchronize);
CUDAXX_ENTRY(driver, cuCtxGetStreamPriorityRange);
CUDAXX_ENTRY(driver, cuCtxEnablePeerAccess);
CUDAXX_ENTRY(driver, cuCtxDisablePeerAccess);

CUDAXX_ENTRY(driver, cuStreamCreateWithPriority);
CUDAXX_ENTRY(driver, cuStreamDestroy_v2);
CUDAXX_ENTRY(driver, cuStreamSynchronize);
CUDAXX_ENTRY(driver, cuStreamQuery);
CUDAXX_ENTRY(driver, cuStreamWaitEvent);
CUDAXX_ENTRY(driver, cuStreamGetCtx);
CUDAXX_ENTRY(driver, cuStreamGetPriority);
CUDAXX_ENTRY(driver, cuLaunchHostFunc);

CUDAXX_ENTRY(driver, cuEventCreate);
CUDAXX_ENTRY(driver, cuEventDestroy_v2);
CUDAXX_ENTRY(driver, cuEventRecord);
CUDAXX_ENTRY(driver, cuEventQuery);
CUDAXX_ENTRY(driver, cuEventSynchronize);
CUDAXX_ENTRY(driver, cuEventElapsedTime);

CUDAXX_ENTRY(driver, cuMemAlloc_v2);
CUDAXX_ENTRY(driver, cuMemFree_v2);
CUDAXX_ENTRY(driver, cuMemGetInfo_v2);
CUDAXX_ENTRY(driver, cuMemPoolCreate);
CUDAXX_ENTRY(driver, cuMemPoolDestroy);
CUDAXX_ENTRY(driver, cuMemPoolSetAttribute);
CUDAXX_ENTRY(driver, cuMemPoolGetAttribute);
CUDAXX_ENTRY(driver, cuMemPoolTrimTo);
CUDAXX_ENTRY(driver, cuMemPoolSetAccess);
CUDAXX_ENTRY(driver, cuMemAllocFromPoolAsync);
CUDAXX_ENTRY(driver, cuMemFreeAsync);
CUDAXX_ENTRY(driver, cuMemHostAlloc);
CUDAXX_ENTRY(driver, cuMemFreeHost);
CUDAXX_ENTRY(driver, cuMemHostRegister_v2);
CUDAXX_ENTRY(driver, cuMemHostUnregister);
CUDAXX_ENTRY(driver, cuMemAllocManaged);
CUDAXX_ENTRY(driver, cuMemPrefetchAsync_v2);
CUDAXX_ENTRY(driver, cuMemHostGetDevicePointer_v2);
CUDAXX_ENTRY(driver, cuMemGetAccess);
CUDAXX_ENTRY(driver, cuPointerGetAttributes);

CUDAXX_ENTRY(driver, cuMemGetAllocationGranularity);
CUDAXX_ENTRY(driver, cuMemAddressReserve);
CUDAXX_ENTRY(driver, cuMemAddressFree);
CUDAXX_ENTRY(driver, cuMemCreate);
CUDAXX_ENTRY(driver, cuMemRelease);
CUDAXX_ENTRY(driver, cuMemMap);
CUDAXX_ENTRY(driver, cuMemUnmap);
CUDAXX_ENTRY(driver, cuMemSetAccess);
CUDAXX_ENTRY(driver, cuIpcGetMemHandle);
CUDAXX_ENTRY(driver, cuIpcOpenMemHandle_v2);
CUDAXX_ENTRY(driver, cuIpcCloseMemHandle);
CUDAXX_ENTRY(driver, cuTensorMapEncodeTiled);

CUDAXX_ENTRY(driver, cuMemcpyHtoDAsync_v2);
CUDAXX_ENTRY(driver, cuMemcpyDtoHAsync_v2);
CUDAXX_ENTRY(driver, cuMemcpyDtoDAsync_v2);
CUDAXX_ENTRY(driver, cuMemcpyPeerAsync);
CUDAXX_ENTRY(driver, cuMemcpy2DAsync_v2);
CUDAXX_ENTRY(driver, cuMemsetD8Async);
CUDAXX_ENTRY(driver, cuMemsetD16Async);
CUDAXX_ENTRY(driver, cuMemsetD32Async);

CUDAXX_ENTRY(driver, cuStreamBeginCapture_v2);
CUDAXX_ENTRY(driver, cuStreamEndCapture);
CUDAXX_ENTRY(driver, cuStreamIsCapturing);
CUDAXX_ENTRY(driver, cuThreadExchangeStreamCaptureMode);
CUDAXX_ENTRY(driver, cuGraphInstantiateWithFlags);
CUDAXX_ENTRY(driver, cuGraphLaunch);
CUDAXX_ENTRY(driver, cuGraphDestroy);
CUDAXX_ENTRY(driver, cuGraphExecDestroy);
CUDAXX_ENTRY(driver, cuGraphExecUpdate_v2);
CUDAXX_ENTRY(driver, cuGraphGetNodes);
CUDAXX_ENTRY(driver, cuStreamBeginCaptureToGraph);
CUDAXX_ENTRY(driver, cuStreamUpdateCaptureDependencies_v2);
CUDAXX_ENTRY(driver, cuGraphAddChildGraphNode);
CUDAXX_ENTRY(driver, cuGraphAddNode_v2);
CUDAXX_ENTRY(driver, cuGraphConditionalHandleCreate);
CUDAXX_ENTRY(driver, cuGraphNodeGetType);
CUDAXX_ENTRY(driver, cuGraphNodeGetDependencies_v2);
CUDAXX_ENTRY(driver, cuGraphChildGraphNodeGetGraph);
CUDAXX_ENTRY(driver, cuGraphKernelNodeGetAttribute);
CUDAXX_ENTRY(driver, cuGraphMemcpyNodeGetParams);
CUDAXX_ENTRY(driver, cuGraphMemcpyNodeSetParams);
CUDAXX_ENTRY(driver, cuUserObjectCreate);
CUDAXX_ENTRY(driver, cuUserObjectRelease);
CUDAXX_ENTRY(driver, cuGraphRetainUserObject);

CUDAXX_ENTRY(driver, cuModuleLoadDataEx);
CUDAXX_ENTRY(driver, cuModuleUnload);
CUDAXX_ENTRY(driver, cuModuleGetFunction);
CUDAXX_ENTRY(driver, cuModuleGetGlobal_v2);
CUDAXX_ENTRY(driver, cuFuncGetAttribute);
CUDAXX_ENTRY(driver, cuFuncSetAttribute);
CUDAXX_ENTRY(driver, cuFuncGetParamInfo);
CUDAXX_ENTRY(driver, cuOccupancyMaxActiveBlocksPerMultiprocessor);
CUDAXX_ENTRY(driver, cuOccupancyMaxPotentialBlockSize);
CUDAXX_ENTRY(driver, cuLaunchKernel);
CUDAXX_ENTRY(driver, cuLaunchKernelEx);

// Every driver from CUDA 12 on exports these two forms, but CUDA 13's header declares only later ones.
inline constinit loader::Entry<CUresult(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**,
                                        std::size_t*)>
    cuStreamGetCaptureInfo_v2{Library::driver, "cuStreamGetCaptureInfo_v2"};
/// For a MIG instance, this form gives the UUID of the whole GPU.
inline constinit loader::Entry<CUresult(CUuuid*, CUdevice)> cuDeviceGetUuid_v1{Library::driver, "cuDeviceGetUuid"};

}  // namespace cudaxx::api
