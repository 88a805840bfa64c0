// Fills.
#include "emulator/model/entry.hpp"
#include "emulator/model/fill.hpp"
#include "emulator/model/schedule.hpp"

using namespace cudaxx::emulator;

/// The four fills of elements of type `T`.
#define CUDAXX_FILLS(bits, T)                                                                                  \
  CUresult cuMemsetD##bits##_v2(CUdeviceptr to, T value, size_t n) {                                           \
    return enter(__func__, [&] { fill_synchronously({to, 0, value, sizeof(T), n, 1}); });                      \
  }                                                                                                            \
  CUresult cuMemsetD##bits##Async(CUdeviceptr to, T value, size_t n, CUstream stream) {                        \
    return enter(__func__, [&] { enqueue_fill(healthy_stream(stream), {to, 0, value, sizeof(T), n, 1}); });    \
  }                                                                                                            \
  CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, T value, size_t width, size_t height) {        \
    return enter(__func__, [&] { fill_synchronously({to, pitch, value, sizeof(T), width, height}); });         \
  }                                                                                                            \
  CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, T value, size_t width, size_t height,        \
                                    CUstream stream) {                                                         \
    return enter(__func__,                                                                                     \
                 [&] { enqueue_fill(healthy_stream(stream), {to, pitch, value, sizeof(T), width, height}); }); \
  }

CUDAXX_FILLS(8, unsigned char)
CUDAXX_FILLS(16, unsigned short)
CUDAXX_FILLS(32, unsigned)
