// Thrust's algorithms are right on inputs of many tiles, and cudaxx-run has nothing to report.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/remove.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

struct Greater {
  __host__ __device__ bool operator()(int a, int b) const { return a > b; }
};
struct IsOdd {
  __host__ __device__ bool operator()(int a) const { return a % 2 != 0; }
};

int main() {
  std::vector<int> host(40'000);
  std::mt19937 random;
  for (int& value : host) value = static_cast<int>(random() % 20'000);
  thrust::device_vector<int> device = host;

  int failures = 0;
  const auto compare = [&](const char* algorithm, bool results_agree = true) {
    std::vector<int> copy(device.size());
    thrust::copy(device.begin(), device.end(), copy.begin());
    if (results_agree && copy == host) return;
    std::printf("%s is wrong\n", algorithm);
    ++failures;
  };

  thrust::sort(device.begin(), device.end(), Greater());
  std::sort(host.begin(), host.end(), Greater());
  compare("merge sort");

  thrust::sort(device.begin(), device.end());
  std::sort(host.begin(), host.end());
  compare("radix sort");

  compare("reduce", thrust::reduce(device.begin(), device.end()) == std::reduce(host.begin(), host.end()));

  // The second time, every element stays where it is.
  for (int round = 0; round < 2; ++round) {
    device.resize(thrust::unique(device.begin(), device.end()) - device.begin());
    host.erase(std::unique(host.begin(), host.end()), host.end());
    compare("unique");
  }

  device.resize(thrust::remove_if(device.begin(), device.end(), IsOdd()) - device.begin());
  host.erase(std::remove_if(host.begin(), host.end(), IsOdd()), host.end());
  compare("remove_if");

  thrust::inclusive_scan(device.begin(), device.end(), device.begin());
  std::partial_sum(host.begin(), host.end(), host.begin());
  compare("inclusive_scan");
  return failures;
}
