#include "kernels.hpp"

namespace per_thread {

static __global__ void add_five(int* x) { *x += 5; }

cudaError_t clear_and_add(int* x) {
  cudaMemsetAsync(x, 0, sizeof *x);
  add_five<<<1, 1>>>(x);
  return cudaGetLastError();
}

cudaError_t copy_to_host(int* to, const int* from) { return cudaMemcpy(to, from, sizeof *to, cudaMemcpyDeviceToHost); }

cudaError_t default_stream_id(unsigned long long* id) { return cudaStreamGetId(nullptr, id); }

}  // namespace per_thread
