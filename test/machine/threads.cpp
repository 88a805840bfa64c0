// Many threads that make, use and drop resources at once.

#include <malloc.h>
#include <unistd.h>
#include <cudaxx/testing/emulator.hpp>

#include <atomic>
#include <chrono>
#include <fstream>
#include <future>
#include <iostream>
#include <latch>
#include <mutex>
#include <optional>
#include <set>

#include "machine/child.hpp"
#include "support/common.hpp"
#include "support/destructor_errors.hpp"
#include "support/scale_kernel.hpp"

namespace emulator = cudaxx::testing::emulator;
using cudaxx::DeviceBuffer;
using cudaxx::Stream;

namespace {

constexpr int thread_count = 16;

/// Runs `work(index)` on every thread, all starting together, and checks that each succeeded.
template <class Work>
void on_all_threads(Work work) {
  std::latch start(thread_count);
  std::vector<std::future<Result<void>>> threads;
  threads.reserve(thread_count);
  for (int index = 0; index < thread_count; ++index) {
    threads.push_back(std::async(std::launch::async, [&, index] {
      start.arrive_and_wait();
      return work(index);
    }));
  }
  for (auto& thread : threads) CHECK_OK(thread.get());
}

Result<void> require_value(const char* what, float actual, float expected) {
  if (actual == expected) return {};
  const auto text = what + (" is " + std::to_string(actual)) + ", not " + std::to_string(expected);
  return cudaxx::unexpected(cudaxx::Error(Errc::vendor_failure, text));
}

/// What the threads share, and the work that each of them repeats.
class Workload {
 public:
  /// Goes on until the threads have made `calls` more calls of the library in all. Drops are not counted.
  void run(std::uint64_t calls) {
    const std::uint64_t goal = calls_ + calls;
    std::latch all_hold_a_handle(thread_count);
    on_all_threads([&](int thread) -> Result<void> {
      {
        const auto blas = Stream::create(cudaxx::Device()).and_then(cublas::Context::create);
        all_hold_a_handle.arrive_and_wait();
        CUDAXX_TRY(blas.transform([](const auto&) {}));
      }
      for (int round = 0; round == 0 || calls_ < goal; ++round)
        CUDAXX_TRY(one_round(static_cast<float>(thread + round % 7), round % 4 == 0));
      return {};
    });
    passed_on_.reset();
  }

  [[nodiscard]] std::uint64_t calls() const { return calls_; }
  [[nodiscard]] std::size_t distinct_handles() const { return handles_.size(); }

 private:
  static constexpr unsigned size = 32;

  template <class T>
  Result<T> counted(Result<T> result) {
    calls_.fetch_add(1, std::memory_order_relaxed);
    return result;
  }

  /// Every value is a small whole number, so sums are exact.
  Result<void> one_round(float seed, bool as_graph) {
    const auto stream = CUDAXX_TRY(counted(Stream::create(cudaxx::Device())));
    auto blas = CUDAXX_TRY(counted(cublas::Context::create(stream)));
    const auto x = CUDAXX_TRY(counted(cudaxx::to_device(stream, std::vector(size, seed))));
    auto y = CUDAXX_TRY(counted(DeviceBuffer<float>::zeros(stream, size)));
    auto sum = CUDAXX_TRY(counted(cudaxx::DeviceScalar<float>::create(stream)));
    const auto step = [&]() -> Result<void> {  // y = 2 * (y + x)
      CUDAXX_TRY(counted(cublas::axpy(blas, 1, x, y)));
      CUDAXX_TRY(counted(cudaxx::launch(stream, kernel_, {.block = {size}}, size, 2.F, y)));
      return counted(cublas::asum_into(blas, y, sum));
    };
    for (int i = 0; i < 3; ++i) CUDAXX_TRY(step());
    if (as_graph) {
      CUDAXX_TRY(counted(CUDAXX_TRY(counted(cudaxx::Graph::capture(stream, step))).launch(stream)));
      CUDAXX_TRY(
          counted(stream.call_on_host([owned = CUDAXX_TRY(counted(DeviceBuffer<float>::allocate(stream, 1)))] {})));
    } else {
      CUDAXX_TRY(step());
    }
    CUDAXX_TRY(counted(shared_stream_.wait(CUDAXX_TRY(counted(cudaxx::Event::create_recorded(stream))))));
    CUDAXX_TRY(counted(y.used_on(shared_stream_)));
    CUDAXX_TRY(require_value("y", CUDAXX_TRY(counted(y.span().to_vector(shared_stream_))).back(), 30 * seed));
    CUDAXX_TRY(require_value("asum", CUDAXX_TRY(counted(sum.read())), size * 30 * seed));
    CUDAXX_TRY(require_value("dot", CUDAXX_TRY(counted(cublas::dot(blas, x, y))), size * 30 * seed * seed));

    // The next thread to get here drops y, and with it the last handle on this stream.
    std::optional mine(std::move(y));
    const std::scoped_lock lock(mutex_);
    passed_on_.swap(mine);
    handles_.insert(blas.native_handle());
    return {};
  }

  Stream shared_stream_ = Stream::create(cudaxx::Device()).value();
  cudaxx::Kernel kernel_ = load_scale_kernel(shared_stream_.context()).value();
  std::atomic<std::uint64_t> calls_ = 0;
  std::mutex mutex_;
  std::optional<DeviceBuffer<float>> passed_on_;
  std::set<cublasContext*> handles_;
};

/// In KiB.
struct MemoryInUse {
  explicit MemoryInUse(const cudaxx::DeviceContext& context) {
    REQUIRE_OK(context.synchronize());  // which also drops the host functions,
    REQUIRE_OK(context.synchronize());  // whose buffers are then freed
    pool_used = context.pool_statistics().value().used / 1024;
    REQUIRE_OK(context.trim_pool());
    pool_reserved = context.pool_statistics().value().reserved / 1024;
    const auto info = context.memory_info().value();
    whole_device = (info.total - info.free) / 1024;
    malloc_trim(0);
    heap = mallinfo2().uordblks / 1024;
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    resident = pages * static_cast<std::size_t>(getpagesize()) / 1024;
  }

  friend std::ostream& operator<<(std::ostream& out, const MemoryInUse& in_use) {
    return out << "heap " << in_use.heap << " KiB, resident " << in_use.resident << " KiB, pool " << in_use.pool_used
               << " of " << in_use.pool_reserved << " KiB, whole device " << in_use.whole_device << " KiB";
  }

  std::size_t heap, resident, pool_used, pool_reserved;
  std::size_t whole_device;  ///< Other processes count too, so it is only printed.
};

}  // namespace

TEST_CASE_METHOD(Gpu, "16 threads make, use and drop resources", "[machine][threads]") {
  DestructorErrors reports;
  Workload().run(3000);
  REQUIRE_OK(stream.context().synchronize());
  CHECK(reports.take().empty());
}

TEST_CASE_METHOD(Gpu, "memory stays flat while 16 threads make a million calls", "[machine][threads][slow]") {
  constexpr int phases = 5;
  const std::uint64_t calls = emulator::active() ? 20'000 : 1'000'000;
  DestructorErrors reports;
  Workload workload;
  std::vector<MemoryInUse> readings;
  const auto start = std::chrono::steady_clock::now();
  for (int phase = 0; phase < phases; ++phase) {
    workload.run(calls / phases);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::cout << workload.calls() << " calls, " << elapsed.count() << " s: " << readings.emplace_back(stream.context())
              << '\n';
  }
  CHECK(reports.take().empty());
  CHECK(workload.distinct_handles() <= thread_count);
  // The first phase warms up the libraries. The heap's allowance is 2 bytes a call, and 64 KiB for noise.
  const MemoryInUse& warm = readings.front();
  const MemoryInUse& last = readings.back();
  CHECK(last.pool_used == warm.pool_used);
  CHECK(last.pool_reserved <= warm.pool_reserved);
  CHECK(last.heap <= warm.heap + 64 + 2 * calls / 1024);
  CHECK(last.resident <= warm.resident + 16384);
}

TEST_CASE("16 threads may be the first to open the device, and the last to close it", "[machine][threads][child]") {
  if (!in_child_with_gpu()) return;
  on_all_threads([](int thread) -> Result<void> {
    for (int round = 0; round < (emulator::active() ? 20 : 2); ++round) {
      const auto stream = CUDAXX_TRY(Stream::create(cudaxx::Device()));
      auto blas = CUDAXX_TRY(cublas::Context::create(stream));
      auto x = CUDAXX_TRY(cudaxx::to_device(stream, std::vector{static_cast<float>(thread)}));
      const auto graph = CUDAXX_TRY(cudaxx::Graph::capture(stream, [&] { return cublas::scal(blas, 3, x); }));
      CUDAXX_TRY(graph.launch(stream));
      CUDAXX_TRY(require_value("asum", CUDAXX_TRY(cublas::asum(blas, x)), static_cast<float>(3 * thread)));
    }
    return {};
  });
  CHECK(emulator::live_resources().empty());
}
