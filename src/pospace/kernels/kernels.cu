// The kernels of one module.
#include "encode.cuh"
#include "parity.cuh"
#include "tables.cuh"
