// The least that a CUDA program does.

namespace {

__managed__ int mark;

__global__ void set_mark() { mark = 1; }

}  // namespace

bool launches_one_kernel() {
  set_mark<<<1, 1>>>();
  return cudaDeviceSynchronize() == cudaSuccess && mark == 1;
}
