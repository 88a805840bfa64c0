#pragma once

// Every NVRTC entry point that cudaxx calls, by its exact exported name.

#include "loader/entry.hpp"

#include <nvrtc.h>

namespace cudaxx::api {

CUDAXX_ENTRY(nvrtc, nvrtcAddNameExpression);
CUDAXX_ENTRY(nvrtc, nvrtcCompileProgram);
CUDAXX_ENTRY(nvrtc, nvrtcCreateProgram);
CUDAXX_ENTRY(nvrtc, nvrtcDestroyProgram);
CUDAXX_ENTRY(nvrtc, nvrtcGetCUBIN);
CUDAXX_ENTRY(nvrtc, nvrtcGetCUBINSize);
CUDAXX_ENTRY(nvrtc, nvrtcGetLoweredName);
CUDAXX_ENTRY(nvrtc, nvrtcGetNumSupportedArchs);
CUDAXX_ENTRY(nvrtc, nvrtcGetPTX);
CUDAXX_ENTRY(nvrtc, nvrtcGetPTXSize);
CUDAXX_ENTRY(nvrtc, nvrtcGetProgramLog);
CUDAXX_ENTRY(nvrtc, nvrtcGetProgramLogSize);
CUDAXX_ENTRY(nvrtc, nvrtcGetSupportedArchs);

}  // namespace cudaxx::api
