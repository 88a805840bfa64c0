// A program, or a library, to be built in several ways. It prints what came of its one launch.
#include <cstdio>
#include <cstring>

static __device__ int launches;

static __global__ void greet() { printf("launch %d\n", ++launches); }

extern "C" int launch_greeting() {
  greet<<<1, 1>>>();
  return cudaGetLastError();
}

int main(int count, char** arguments) {
  if (count > 1 && std::strcmp(arguments[1], "idle") == 0) return 0;
  int major = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  launch_greeting();
  std::printf("capability %d: %s\n", major, cudaGetErrorName(static_cast<cudaError_t>(launch_greeting())));
}
