// What may happen beside a graph capture, whoever began it, without spoiling it.

#include <cuda.h>
#include <cudaxx/testing/emulator.hpp>

#include <atomic>
#include <chrono>
#include <future>
#include <latch>
#include <optional>
#include <semaphore>
#include <thread>

#include "machine/child.hpp"
#include "machine/everything.hpp"
#include "support/destructor_errors.hpp"

namespace emulator = cudaxx::testing::emulator;
using cudaxx::DeviceBuffer;
using cudaxx::Graph;
using cudaxx::Stream;

namespace {

template <class F>
auto on_another_thread(F function) {
  return std::async(std::launch::async, std::move(function)).get();
}

/// A stream that cudaxx did not make, captured as the CUDA runtime's users do: in global mode.
class ForeignStream {
 public:
  explicit ForeignStream(const cudaxx::DeviceContext& context, unsigned flags = CU_STREAM_NON_BLOCKING)
      : current_(context.make_current().value()) {
    REQUIRE(RAW(driver, cuStreamCreate)(&handle, flags) == CUDA_SUCCESS);
  }
  ForeignStream(const ForeignStream&) = delete;
  ForeignStream& operator=(const ForeignStream&) = delete;
  ~ForeignStream() {
    if (graph_ != nullptr) RAW(driver, cuGraphDestroy)(graph_);
    RAW(driver, cuStreamDestroy_v2)(handle);
  }

  void begin_capture() const {
    REQUIRE(RAW(driver, cuStreamBeginCapture_v2)(handle, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
  }
  CUresult end_capture() { return RAW(driver, cuStreamEndCapture)(handle, &graph_); }
  void replay() const {
    CUgraphExec executable = nullptr;
    REQUIRE(RAW(driver, cuGraphInstantiateWithFlags)(&executable, graph_, 0) == CUDA_SUCCESS);
    CHECK(RAW(driver, cuGraphLaunch)(executable, handle) == CUDA_SUCCESS);
    CHECK(RAW(driver, cuStreamSynchronize)(handle) == CUDA_SUCCESS);
    CHECK(RAW(driver, cuGraphExecDestroy)(executable) == CUDA_SUCCESS);
  }

  CUstream handle = nullptr;

 private:
  cudaxx::CurrentContext current_;
  CUgraph graph_ = nullptr;
};

/// Makes one of everything on a stream of its own, uses it, waits in every way, and drops it.
Result<float> unrelated_work() {
  Everything all;
  CUDAXX_TRY(all.enqueue_work());
  CUDAXX_TRY(all.event.is_done());
  CUDAXX_TRY(all.event.synchronize());
  CUDAXX_TRY(all.stream.is_done());
  CUDAXX_TRY(all.stream.synchronize());
  const auto timed = CUDAXX_TRY(cudaxx::Event::create_recorded(all.stream, cudaxx::Timing::enabled));
  CUDAXX_TRY(timed.milliseconds_since(timed));
  const auto context = all.stream.context();
  CUDAXX_TRY(context.trim_pool());
  CUDAXX_TRY(context.pool_statistics());
  CUDAXX_TRY(context.memory_info());
  CUDAXX_TRY(cudaxx::DeviceContext::borrow(context.native_handle()));
  CUDAXX_TRY(cudaxx::DeviceSpan<float>::from_raw(all.buffer.data(), 2));
  CUDAXX_TRY(all.managed.prefetch_to_host(all.stream));
  CUDAXX_TRY(all.kernel.set_max_dynamic_shared_memory(1024));
  CUDAXX_TRY(all.kernel.suggest_launch());
  const auto code = CUDAXX_TRY(cudaxx::Module::load(context, scale_ptx));
  CUDAXX_TRY(code.global<unsigned>("table"));
  std::vector<float> host(2);
  CUDAXX_TRY(cudaxx::PinnedBuffer<float>::register_memory(context, host));
  const auto column = CUDAXX_TRY(cublas::as_matrix(all.buffer, 2, 1));
  auto product = CUDAXX_TRY(DeviceBuffer<float>::allocate(all.stream, 4));
  CUDAXX_TRY(cublas::gemm(all.blas, 1, column, column.transposed(), 0, CUDAXX_TRY(cublas::as_matrix(product, 2, 2))));
  CUDAXX_TRY(all.blas.set_engine(cublas::Engine::vendor));
  return cublas::dot(all.blas, all.buffer, all.buffer);
}

/// Fills any memory that was freed too early.
void reuse_freed_memory(const Stream& stream) {
  std::vector<DeviceBuffer<float>> buffers;
  while (buffers.size() < 16) buffers.push_back(DeviceBuffer<float>::zeros(stream, 2).value());
  REQUIRE_OK(stream.synchronize());
}

}  // namespace

TEST_CASE_METHOD(Gpu, "what is dropped during a capture lives as long as the graph", "[machine][threads]") {
  DestructorErrors reports;
  auto y = upload<float>({0, 0});
  std::optional x = upload<float>({3, 4});
  std::optional other_blas = REQUIRE_OK(cublas::Context::create(stream));
  std::optional<Everything> unrelated(std::in_place);
  const auto drop = [&] {
    x.reset();
    other_blas.reset();
    unrelated.reset();
  };
  bool elsewhere = false;
  SECTION("on the capturing thread") {}
  SECTION("on another thread") { elsewhere = true; }
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(cublas::axpy(*other_blas, 1, *x, y));
    elsewhere ? on_another_thread(drop) : drop();
    return cublas::scal(blas, 2, y);
  }));
  reuse_freed_memory(stream);
  REQUIRE_OK(graph.launch(stream));
  CHECK_THAT(y, holds<float>({6, 8}));
  CHECK(reports.take().empty());
}

TEST_CASE_METHOD(Gpu, "a buffer of a branch lives as long as the graph, whichever thread drops it",
                 "[machine][threads]") {
  const auto side = REQUIRE_OK(Stream::create(device));
  auto y = upload<float>({0, 0});
  std::optional x = REQUIRE_OK(cudaxx::to_device(side, std::vector{3.F, 4.F}));
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(side.wait(stream));
    CUDAXX_TRY(y.span().copy_from(side, *x));
    on_another_thread([&] { x.reset(); });
    return stream.wait(side);
  }));
  reuse_freed_memory(side);
  REQUIRE_OK(graph.launch(stream));
  CHECK_THAT(y, holds<float>({3, 4}));
}

TEST_CASE_METHOD(Gpu, "a buffer made in a capture is ready for the graph, though its stream joins later", "[machine]") {
  const auto side = REQUIRE_OK(Stream::create(device));
  auto y = upload<float>({0, 0});
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    auto x = CUDAXX_TRY(DeviceBuffer<float>::allocate(side, 2));
    CUDAXX_TRY(side.wait(stream));
    CUDAXX_TRY(x.fill(5));
    CUDAXX_TRY(y.span().copy_from(side, x));
    return stream.wait(side);
  }));
  REQUIRE_OK(graph.launch(stream));
  CHECK_THAT(y, holds<float>({5, 5}));
}

TEST_CASE_METHOD(Gpu, "a cuBLAS context made in a capture is ready for the graph, though its stream joins later",
                 "[machine]") {
  const auto side = REQUIRE_OK(Stream::create(device));
  const auto x = upload<float>({1, 9, 2});
  auto index = upload<std::int64_t>({-1});
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    auto branch = CUDAXX_TRY(cublas::Context::create(side));
    CUDAXX_TRY(side.wait(stream));
    CUDAXX_TRY(cublas::iamax_into(branch, x, CUDAXX_TRY(index.span().at(0))));
    return stream.wait(side);
  }));
  REQUIRE_OK(graph.launch(stream));
  CHECK(index.to_vector().value() == std::vector<std::int64_t>{1});
}

TEST_CASE_METHOD(Gpu, "a refused search of a reversed vector adds nothing to the graph", "[machine]") {
  const auto x = upload<float>({1, 9, 2});
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&] {
    CHECK_THAT(cublas::iamax(blas, cublas::VectorView<const float>(x).reversed()), is_refused("capture"));
    return Result<void>();
  }));
  CHECK(graph.size() == 0);
}

TEST_CASE_METHOD(Gpu, "waits for the whole context on another thread spoil no capture", "[machine][threads]") {
  auto x = upload<float>({0});
  std::atomic<int> waits = 0;
  const std::jthread waiter([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) waits += stream.context().synchronize() ? 1 : 0;
  });
  int failed_captures = 0;
  for (int round = 0; round < 1000 || waits < 1000; ++round) {
    failed_captures += Graph::capture(stream, [&] { return x.fill(1); }) ? 0 : 1;
  }
  CHECK(failed_captures == 0);
}

TEST_CASE_METHOD(Gpu, "another thread's work spoils no capture", "[machine][threads]") {
  auto x = upload<float>({0, 0});
  float dot = 0;
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    dot = CUDAXX_TRY(on_another_thread(unrelated_work));
    return x.fill(5);
  }));
  REQUIRE_OK(graph.launch(stream));
  CHECK_THAT(x, holds<float>({5, 5}));
  CHECK(dot == Everything::dot_after_work);
}

TEST_CASE_METHOD(Gpu, "threads may record their own branches of one capture at once", "[machine][threads]") {
  struct Branch {
    Stream stream;
    cublas::Context blas;
    DeviceBuffer<float> x;
    DeviceBuffer<float> sum;
    Graph doubling;
  };
  constexpr int count = 4;
  std::vector<Branch> branches;
  for (int i = 1; i <= count; ++i) {
    const auto side = REQUIRE_OK(Stream::create(device));
    auto own = REQUIRE_OK(cublas::Context::create(side));
    auto x = REQUIRE_OK(cudaxx::to_device(side, std::vector(2, static_cast<float>(i))));
    auto sum = REQUIRE_OK(cudaxx::to_device(side, std::vector{0.F}));
    auto doubling = REQUIRE_OK(
        Graph::capture(side, [&] { return x.span().subspan(1, 1)->fill(side, 2.F * static_cast<float>(i)); }));
    REQUIRE_OK(side.synchronize());
    branches.push_back({side, std::move(own), std::move(x), std::move(sum), std::move(doubling)});
  }
  const auto record_from = [&](const Stream& origin) -> Result<void> {
    for (const Branch& branch : branches) CUDAXX_TRY(branch.stream.wait(origin));
    std::latch start(count);
    std::vector<std::future<Result<void>>> threads;
    threads.reserve(count);
    for (Branch& branch : branches) {
      threads.push_back(std::async(std::launch::async, [&]() -> Result<void> {
        start.arrive_and_wait();
        CUDAXX_TRY(branch.doubling.launch(branch.stream));
        return cublas::dot_into(branch.blas, branch.x, branch.x, branch.sum.at(0));
      }));
    }
    for (auto& thread : threads) CHECK_OK(thread.get());
    for (const Branch& branch : branches) CUDAXX_TRY(origin.wait(branch.stream));
    return {};
  };

  SECTION("cudaxx's") {
    for (int round = 0; round < 20; ++round)
      REQUIRE_OK(REQUIRE_OK(Graph::capture(stream, [&] { return record_from(stream); })).launch(stream));
    REQUIRE_OK(stream.synchronize());
  }
  SECTION("another library's") {
    for (int round = 0; round < 20; ++round) {
      ForeignStream foreign(stream.context());
      const auto origin = REQUIRE_OK(Stream::borrow(foreign.handle));
      foreign.begin_capture();
      CHECK_OK(record_from(origin));
      REQUIRE(foreign.end_capture() == CUDA_SUCCESS);
      foreign.replay();
    }
  }
  for (float i = 0; const Branch& branch : branches) {
    ++i;
    CHECK_THAT(branch.sum, holds({5 * i * i}));
  }
}

TEST_CASE_METHOD(Gpu, "work on other streams spoils no foreign capture", "[machine][threads]") {
  DestructorErrors reports;
  ForeignStream foreign(stream.context());
  foreign.begin_capture();
  SECTION("on the capturing thread") { CHECK(unrelated_work().value() == Everything::dot_after_work); }
  SECTION("on another thread") { CHECK(on_another_thread(unrelated_work).value() == Everything::dot_after_work); }
  CHECK(foreign.end_capture() == CUDA_SUCCESS);
  CHECK(reports.take().empty());
}

TEST_CASE_METHOD(Gpu, "buffers may go on one thread while captures of their stream begin and end on another",
                 "[machine][threads]") {
  DestructorErrors reports;
  auto x = upload<float>({0});
  int failed_captures = 0;
  for (int round = 0; round < 10; ++round) {
    std::vector<DeviceBuffer<float>> buffers;
    while (buffers.size() < 300) buffers.push_back(DeviceBuffer<float>::allocate(stream, 1).value());
    std::atomic<bool> dropped = false;
    const std::jthread dropper([&] {
      buffers.clear();
      dropped = true;
    });
    while (!dropped) failed_captures += Graph::capture(stream, [&] { return x.fill(1); }) ? 0 : 1;
  }
  CHECK(failed_captures == 0);
  CHECK(reports.take().empty());
}

TEST_CASE_METHOD(Gpu, "a capture does not begin in the middle of a free on its stream", "[machine][threads]") {
  skip_unless_emulator();
  // The handler pauses a destructor that has just concluded that its stream is not capturing.
  static std::latch paused(1);
  static std::binary_semaphore capturing(0);
  const auto previous = cudaxx::set_destructor_error_handler([](const cudaxx::Error&) {
    paused.count_down();
    static_cast<void>(capturing.try_acquire_for(std::chrono::milliseconds(100)));
  });
  std::optional x = upload<float>({1});
  REQUIRE(stream.native_handle() != nullptr);  // From here on, only the driver knows whether it is capturing.
  REQUIRE_OK(emulator::fail_call("cuStreamIsCapturing"));
  std::jthread dropper([&] { x.reset(); });
  paused.wait();
  CHECK_OK(Graph::capture(stream, [&] {
    capturing.release();
    dropper.join();
    return Result<void>();
  }));
  cudaxx::set_destructor_error_handler(previous);
}

TEST_CASE_METHOD(Gpu, "a graph outlives a borrowed stream that it ran on", "[machine]") {
  DestructorErrors reports;
  auto x = upload<float>({3, 4});
  {
    const auto graph = REQUIRE_OK(Graph::capture(stream, [&] { return cublas::scal(blas, 2, x); }));
    const ForeignStream foreign(stream.context());
    REQUIRE_OK(graph.launch(REQUIRE_OK(Stream::borrow(foreign.handle))));
  }
  CHECK_THAT(x, holds<float>({6, 8}));
  CHECK(reports.take().empty());
}

TEST_CASE("the end of a context's old cuBLAS handles spoils no new capture there", "[machine][threads]") {
  skip_unless_emulator("needs a second device");
  REQUIRE_OK(emulator::set_device_count(2));
  const Gpu gpu;
  const auto second = cudaxx::Device::get_device(1).value();
  std::optional old_context = REQUIRE_OK(cudaxx::DeviceContext::create(second));
  REQUIRE_OK(Stream::create(*old_context).and_then(cublas::Context::create));
  // A graph delays its end, as a slow thread would.
  std::optional delay = REQUIRE_OK(Graph::capture(gpu.stream, [&] {
    old_context.reset();
    return Result<void>();
  }));
  CHECK_OK(Graph::capture(REQUIRE_OK(Stream::create(second)), [&] {
    on_another_thread([&] { delay.reset(); });
    return Result<void>();
  }));
}

TEST_CASE_METHOD(Gpu, "another library's graph keeps the memory that cudaxx's calls were given", "[machine]") {
  ForeignStream foreign(stream.context());
  const auto borrowed = REQUIRE_OK(Stream::borrow(foreign.handle));
  auto on_theirs = REQUIRE_OK(cublas::Context::create(borrowed));
  auto y = upload<float>({0, 0});
  std::optional x = upload<float>({3, 4});
  REQUIRE_OK(borrowed.synchronize());
  foreign.begin_capture();
  REQUIRE_OK(cublas::axpy(on_theirs, 2, *x, y));
  REQUIRE(foreign.end_capture() == CUDA_SUCCESS);

  x.reset();
  reuse_freed_memory(stream);
  foreign.replay();

  CHECK_THAT(y, holds<float>({6, 8}));
}

TEST_CASE_METHOD(Gpu, "another library's capture refuses a graph that needs its turn at a workspace", "[machine]") {
  REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));
  auto x = upload<float>({3, 4});
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&] { return cublas::scal(blas, 2, x); }));
  ForeignStream foreign(stream.context());
  const auto borrowed = REQUIRE_OK(Stream::borrow(foreign.handle));

  foreign.begin_capture();
  CHECK_THAT(graph.launch(borrowed), fails_with(Errc::not_supported, "call the code that recorded it"));
  CHECK(foreign.end_capture() == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Gpu, "memory outlives a borrowed stream that used it", "[machine]") {
  DestructorErrors reports;
  auto y = upload<float>({0, 0});
  std::optional x = upload<float>({3, 4});
  {
    const ForeignStream foreign(stream.context());
    REQUIRE_OK(y.span().copy_from(REQUIRE_OK(Stream::borrow(foreign.handle)), *x));
  }
  x.reset();
  reuse_freed_memory(stream);
  CHECK_THAT(y, holds<float>({3, 4}));
  CHECK(reports.take().empty());
}

// What these drop may be kept until the process ends, so they have a process of their own.

TEST_CASE("a buffer dropped during a foreign capture outlives every graph of cudaxx's", "[machine][child]") {
  if (!in_child_with_gpu()) return;
  const auto own = REQUIRE_OK(Stream::create(cudaxx::Device()));
  ForeignStream foreign(own.context());
  const auto borrowed = REQUIRE_OK(Stream::borrow(foreign.handle));
  auto y = REQUIRE_OK(cudaxx::to_device(own, std::vector{0.F, 0.F}));
  std::optional x = REQUIRE_OK(cudaxx::to_device(borrowed, std::vector{3.F, 4.F}));

  foreign.begin_capture();
  REQUIRE_OK(y.span().copy_from(borrowed, *x));
  std::optional graph = REQUIRE_OK(Graph::capture(own, [&]() -> Result<void> {
    on_another_thread([&] { x.reset(); });
    return {};
  }));
  REQUIRE(foreign.end_capture() == CUDA_SUCCESS);
  graph.reset();
  reuse_freed_memory(borrowed);
  foreign.replay();
  CHECK_THAT(y, holds<float>({3, 4}));
}

TEST_CASE("a buffer of the default stream may go while a blocking stream is captured", "[machine][child]") {
  if (!in_child_with_gpu()) return;
  const auto context = REQUIRE_OK(cudaxx::DeviceContext::create(cudaxx::Device()));
  ForeignStream blocking(context, CU_STREAM_DEFAULT);
  const auto default_stream = REQUIRE_OK(Stream::borrow(nullptr));
  std::optional x = REQUIRE_OK(DeviceBuffer<float>::zeros(default_stream, 2));

  blocking.begin_capture();
  x.reset();
  CHECK_THAT(default_stream.synchronize(), is_refused("capture"));
  CHECK(blocking.end_capture() == CUDA_SUCCESS);
}
