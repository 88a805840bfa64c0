// The kernels of one module.
#include "encode.cuh"
#include "first_table.cuh"
#include "parity.cuh"
#include "tables.cuh"
