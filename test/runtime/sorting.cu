#include "kernels.hpp"

#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

struct ByLastDigit {
  __device__ bool operator()(int a, int b) const { return a % 10 < b % 10; }
};

int sort_by_last_digit(int* x, int n) {
  thrust::stable_sort(thrust::device, x, x + n, ByLastDigit());
  return thrust::reduce(thrust::device, x, x + n);
}
