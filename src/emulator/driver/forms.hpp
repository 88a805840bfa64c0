// Forms of the driver's functions that only some versions of its header declare. A driver exports them all.
#pragma once

#include "emulator/model/failure.hpp"

// CUDA 13 gives these names to the second forms.
#undef cuDeviceGetUuid
#undef cuEventElapsedTime
#undef cuMemAdvise
#undef cuMemPrefetchAsync

CUDAXX_UNDECLARED CUresult cuCtxCreate_v2(CUcontext*, unsigned, CUdevice);
CUDAXX_UNDECLARED CUresult cuCtxCreate_v3(CUcontext*, CUexecAffinityParam*, int, unsigned, CUdevice);
CUDAXX_UNDECLARED CUresult cuCtxGetDevice_v2(CUdevice*, CUcontext);
CUDAXX_UNDECLARED CUresult cuCtxSynchronize_v2(CUcontext);
CUDAXX_UNDECLARED CUresult cuDeviceGetUuid(CUuuid*, CUdevice);
CUDAXX_UNDECLARED CUresult cuEventElapsedTime(float*, CUevent, CUevent);
CUDAXX_UNDECLARED CUresult cuEventElapsedTime_v2(float*, CUevent, CUevent);
CUDAXX_UNDECLARED CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise, CUdevice);
CUDAXX_UNDECLARED CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUdevice, CUstream);
CUDAXX_UNDECLARED CUresult cuStreamGetCaptureInfo_v2(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                                                     const CUgraphNode**, size_t*);
CUDAXX_UNDECLARED CUresult cuStreamGetDevice(CUstream, CUdevice*);
