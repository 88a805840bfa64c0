#pragma once

// What every formula is compiled with. NVRTC has the math functions, but not their constants.

#include "cublas/tuned/kernels/fused.cuh"

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
