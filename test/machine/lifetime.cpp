// Sizes at the limits, and objects that go in any order, on any thread and under any context.

#include <cuda.h>
#include <cudaxx/testing/emulator.hpp>

#include <algorithm>
#include <future>
#include <limits>
#include <memory>
#include <random>

#include "machine/everything.hpp"
#include "support/destructor_errors.hpp"

namespace emulator = cudaxx::testing::emulator;
using cudaxx::DeviceBuffer;
using cudaxx::ManagedBuffer;
using cudaxx::PinnedBuffer;
using cudaxx::Stream;

namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  return RAW(driver, cuCtxGetCurrent)(&context) == CUDA_SUCCESS ? context : reinterpret_cast<CUcontext>(-1);
}

/// A context that is not the primary one, current while it lives.
class ForeignContext {
 public:
  ForeignContext() {
    // CUDA 13's header no longer declares this form.
    void* create = cudaxx::find_symbol(cudaxx::Library::driver, "cuCtxCreate_v2").value();
    REQUIRE(reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(create)(&handle, 0, 0) == CUDA_SUCCESS);
  }
  ForeignContext(const ForeignContext&) = delete;
  ForeignContext& operator=(const ForeignContext&) = delete;
  ~ForeignContext() { RAW(driver, cuCtxDestroy_v2)(handle); }

  CUcontext handle = nullptr;
};

Result<float> work_and_drop(std::unique_ptr<Everything> all) {
  CUDAXX_TRY(all->enqueue_work());
  return cublas::dot(all->blas, all->buffer, all->buffer);
}

template <class T>
std::shared_ptr<void> boxed(T& object) {
  return std::make_shared<T>(std::move(object));
}

/// Enqueues a host function that owns a buffer, and so its own stream. `token` lives as long as the function does.
Result<Stream> stream_with_owning_call(const cudaxx::DeviceContext& context, std::weak_ptr<int>& token) {
  auto stream = CUDAXX_TRY(Stream::create(context));
  auto owned = std::make_shared<int>();
  token = owned;
  CUDAXX_TRY(stream.call_on_host([owned, buffer = CUDAXX_TRY(DeviceBuffer<float>::zeros(stream, 4))] {}));
  return stream;
}

}  // namespace

TEST_CASE_METHOD(Gpu, "a buffer of 0 elements is valid in every operation", "[machine]") {
  auto empty = REQUIRE_OK(DeviceBuffer<float>::zeros(stream, 0));
  auto pinned = REQUIRE_OK(PinnedBuffer<float>::allocate(stream.context(), 0));
  const auto managed = REQUIRE_OK(ManagedBuffer<float>::allocate(stream.context(), 0));
  CHECK_OK(PinnedBuffer<float>::register_memory(stream.context(), {}));
  CHECK_OK(empty.fill(1));
  CHECK_OK(empty.copy_from_async(pinned));
  CHECK_OK(empty.copy_from(managed.span()));
  CHECK_OK(managed.prefetch_to_device(stream));
  CHECK(empty.to_vector().value().empty());
  CHECK(cublas::dot(blas, empty, empty).value() == 0);
}

TEST_CASE_METHOD(Gpu, "a count whose size in bytes wraps is refused", "[machine]") {
  constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
  auto real = upload<double>({1});
  const auto too_many = is_refused("more than an address can reach");
  for (const std::size_t count : {most, most / 8 + 1, most / 8 + 2, most / 8}) {
    CAPTURE(count);
    CHECK_THAT(DeviceBuffer<double>::allocate(stream, count), too_many);
    CHECK_THAT(DeviceBuffer<double>::zeros(stream, count), too_many);
    CHECK_THAT(PinnedBuffer<double>::allocate(stream.context(), count), too_many);
    CHECK_THAT(ManagedBuffer<double>::allocate(stream.context(), count), too_many);
    CHECK_THAT(cudaxx::DeviceSpan<double>::from_raw(real.data(), count), too_many);
  }
}

TEST_CASE_METHOD(Gpu, "1 TiB is out of memory, and the device stays usable", "[machine]") {
  const auto x = upload<float>({3, 4});
  CHECK_THAT(DeviceBuffer<std::byte>::allocate(stream, std::size_t{1} << 40U),
             fails_with(Errc::out_of_memory, "1099511627776 bytes"));
  CHECK_THAT(DeviceBuffer<std::byte>::allocate(stream, std::numeric_limits<std::ptrdiff_t>::max()),
             fails_with(Errc::out_of_memory));
  CHECK_OK(DeviceBuffer<std::byte>::allocate(stream, std::size_t{1} << 30U));
  CHECK(cublas::dot(blas, x, x).value() == 25);
}

TEST_CASE_METHOD(Gpu, "work on any stream sees an upload from pageable memory", "[machine]") {
  constexpr std::size_t size = (std::size_t{1} << 20U) / sizeof(float);
  const auto other = REQUIRE_OK(Stream::create(device));
  const auto kernel = REQUIRE_OK(load_scale_kernel(stream.context()));
  auto x = REQUIRE_OK(DeviceBuffer<float>::allocate(stream, size));
  const auto last = x.span().subspan(size - 1, 1).value();
  std::vector<float> host(size);
  int stale = 0;
  for (int round = 1; round <= 200; ++round) {
    const Stream& reader = round % 2 == 0 ? stream : other;
    host.back() = static_cast<float>(round);
    REQUIRE_OK(x.copy_from(host));
    REQUIRE_OK(cudaxx::launch(reader, kernel, {}, 1, 2.F, last));
    stale += last.to_vector(reader).value().front() != 2 * host.back() ? 1 : 0;
  }
  CHECK(stale == 0);
}

TEST_CASE("each object works after all other handles on its context have gone", "[machine]") {
  skip_without_gpu();
  const auto take = [](auto member) {
    Everything all;
    return std::move(all.*member);
  };
  CHECK_THAT(take(&Everything::buffer), holds<float>({3, 4}));
  CHECK(take(&Everything::pinned)[1] == 4);
  CHECK_OK(take(&Everything::event).synchronize());
  CHECK_OK(take(&Everything::kernel).attributes());
  auto blas = take(&Everything::blas);
  const auto x = REQUIRE_OK(cudaxx::to_device(blas.stream(), std::vector{3.F, 4.F}));
  CHECK(cublas::dot(blas, x, x).value() == 25);
}

TEST_CASE("objects can go in any order", "[machine]") {
  skip_without_gpu();
  DestructorErrors reports;
  const auto before = emulator::live_resources();
  std::mt19937 random(1);
  for (int round = 0; round < (emulator::active() ? 50 : 5); ++round) {
    Everything all;
    REQUIRE_OK(all.enqueue_work());
    REQUIRE_OK(all.stream.synchronize());
    std::vector objects{boxed(all.stream), boxed(all.event),  boxed(all.pinned), boxed(all.managed),
                        boxed(all.buffer), boxed(all.kernel), boxed(all.blas),   boxed(all.graph)};
    std::ranges::shuffle(objects, random);
    while (!objects.empty()) objects.pop_back();
    CHECK(emulator::live_resources() == before);
  }
  CHECK(reports.take().empty());
}

TEST_CASE_METHOD(Gpu, "objects work and go on another thread, which is left with no context", "[machine][threads]") {
  DestructorErrors reports;
  const auto elsewhere = [](std::unique_ptr<Everything> all) {
    auto dot = work_and_drop(std::move(all));
    return std::pair(std::move(dot), current_context());
  };
  const auto [dot, left_current] = std::async(std::launch::async, elsewhere, std::make_unique<Everything>()).get();
  CHECK(dot.value() == Everything::dot_after_work);
  CHECK(left_current == nullptr);
  CHECK(reports.take().empty());
}

TEST_CASE_METHOD(Gpu, "objects come, work and go with another context current, which stays so", "[machine]") {
  DestructorErrors reports;
  const ForeignContext foreign;
  auto all = std::make_unique<Everything>();
  CHECK(all->stream.context() == stream.context());
  CHECK(work_and_drop(std::move(all)).value() == Everything::dot_after_work);
  CHECK(current_context() == foreign.handle);
  CHECK(reports.take().empty());
}

TEST_CASE_METHOD(Gpu, "a kernel that is dropped before it has run still runs", "[machine]") {
  auto x = upload<float>({3, 4});
  auto delay = REQUIRE_OK(DeviceBuffer<char>::allocate(stream, std::size_t{1} << (emulator::active() ? 10U : 28U)));
  {
    const auto kernel = REQUIRE_OK(load_scale_kernel(stream.context()));
    for (char round = 0; round < 100; ++round) REQUIRE_OK(delay.fill(round));
    REQUIRE_OK(cudaxx::launch(stream, kernel, {.block = {2}}, 2, 2.F, x));
  }
  CHECK_THAT(x, holds<float>({6, 8}));
}

TEST_CASE_METHOD(Gpu, "a host function that owns its own stream does not keep it for ever", "[machine]") {
  std::weak_ptr<int> token;
  SECTION("a wait for the context collects it") {
    REQUIRE_OK(stream_with_owning_call(stream.context(), token));
    REQUIRE_OK(stream.context().synchronize());
  }
  SECTION("a new stream collects it") {
    REQUIRE_OK(stream.wait(REQUIRE_OK(stream_with_owning_call(stream.context(), token))));
    REQUIRE_OK(stream.synchronize());
    REQUIRE_OK(Stream::create(device));
  }
  CHECK(token.expired());
}

TEST_CASE("a thousand graphs share one workspace, and their own stream launches them with no wait", "[machine]") {
  Gpu gpu;
  REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::vendor));
  const auto x = gpu.upload<float>({1, 2});
  auto sum = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(gpu.stream));
  const auto record = [&] {
    return cudaxx::Graph::capture(gpu.stream, [&] { return cublas::dot_into(gpu.blas, x, x, sum); });
  };
  const auto first = REQUIRE_OK(record());
  REQUIRE_OK(first.launch(gpu.stream));
  const std::size_t free_before = gpu.stream.context().memory_info().value().free;

  std::vector<cudaxx::Graph> graphs;
  while (graphs.size() < 1000) graphs.push_back(record().value());
  CHECK(gpu.stream.context().memory_info().value().free + (std::size_t{1} << 30U) > free_before);

  emulator::take_calls();
  REQUIRE_OK(graphs[0].launch(gpu.stream));
  REQUIRE_OK(graphs[1].launch(gpu.stream));
  for (const std::string& call : emulator::take_calls()) CHECK(call.find("Event") == std::string::npos);
  CHECK(sum.read().value() == 5);
}
