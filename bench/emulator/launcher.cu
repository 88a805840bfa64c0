// How long cudaxx-run takes on whole programs, with all its checks on. Each is this one, given the program's name.

#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <string_view>
#include <vector>

bool launches_one_kernel();

namespace {

constexpr int sorted = 100'000;

bool sorts() {
  std::vector<int> keys(sorted);
  std::ranges::generate(keys, [draw = std::mt19937(1)]() mutable { return static_cast<int>(draw()); });
  thrust::device_vector<int> on_device(keys);
  thrust::sort(on_device.begin(), on_device.end());
  std::vector<int> result(sorted);
  thrust::copy(on_device.begin(), on_device.end(), result.begin());
  std::ranges::sort(keys);
  return result == keys;
}

/// Prints a row as the other benchmarks do, from the best of three runs.
bool measure(const char* self, const char* name, int size, double limit) {
  double best = HUGE_VAL;
  for (int round = 0; round < 3; ++round) {
    const char* const words[]{CUDAXX_RUN, self, name, nullptr};
    const auto start = std::chrono::steady_clock::now();
    pid_t child = 0;
    int status = -1;
    if (posix_spawn(&child, words[0], nullptr, nullptr, const_cast<char**>(words), environ) == 0)
      waitpid(child, &status, 0);
    if (status != 0) return false;
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf(R"({"group": "emulator", "name": "cudaxx-run, %s", "note": "the aim is at most %g s", )"
              R"("size": %d, "bytes": 0, "target": 0, "speedup": 0, "seconds": {"cudaxx": %g}})"
              "\n",
              name, limit, size, best);
  return true;
}

}  // namespace

int main(int count, char** words) {
  const std::string_view name = count > 1 ? words[1] : "";
  if (name == "start-up") return launches_one_kernel() ? 0 : 1;
  if (name == "sort") return sorts() ? 0 : 1;
  return measure(words[0], "start-up", 1, 0.2) && measure(words[0], "sort", sorted, 10) ? 0 : 1;
}
