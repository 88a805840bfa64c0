// Contexts, streams and events.

#include "support/common.hpp"

#include <cuda.h>

#include <atomic>
#include <thread>

using cudaxx::DeviceContext;
using cudaxx::Event;
using cudaxx::Stream;
using cudaxx::Timing;

namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  REQUIRE(RAW(driver, cuCtxGetCurrent)(&context) == CUDA_SUCCESS);
  return context;
}

}  // namespace

TEST_CASE("a device's streams share its primary context, which is current only on request", "[driver]") {
  const Gpu gpu;
  const auto context = REQUIRE_OK(DeviceContext::create(gpu.device));
  CUcontext primary = nullptr;
  REQUIRE(RAW(driver, cuDevicePrimaryCtxRetain)(&primary, 0) == CUDA_SUCCESS);
  REQUIRE(RAW(driver, cuDevicePrimaryCtxRelease_v2)(0) == CUDA_SUCCESS);

  CHECK(context == gpu.stream.context());
  CHECK(context.native_handle() == primary);
  CHECK(DeviceContext::borrow(primary).value() == context);
  CHECK_THAT(DeviceContext::borrow(nullptr), is_refused("null"));
  CHECK(current_context() == nullptr);
  {
    const auto current = REQUIRE_OK(context.make_current());
    CHECK(current_context() == primary);
  }
  CHECK(current_context() == nullptr);
  CHECK_OK(context.synchronize());
}

TEST_CASE("a borrowed stream does work, and outlives its wrapper", "[driver]") {
  const Gpu gpu;
  {
    const auto borrowed = REQUIRE_OK(Stream::borrow(gpu.stream.native_handle()));
    CHECK(borrowed.context() == gpu.stream.context());
    CHECK_THAT(cudaxx::to_device(borrowed, std::vector{1, 2}).value(), holds({1, 2}));
  }
  CHECK_THAT(gpu.upload<int>({3}), holds({3}));
  CHECK_THAT(Stream::borrow(CU_STREAM_PER_THREAD), is_refused("per-thread"));

  const auto current = REQUIRE_OK(gpu.stream.context().make_current());
  CHECK_THAT(cudaxx::to_device(Stream::borrow(nullptr).value(), std::vector{4}).value(), holds({4}));
}

TEST_CASE("a stream has the priority that was asked for", "[driver]") {
  const Gpu gpu;
  const auto range = gpu.stream.context().stream_priorities().value();

  CHECK(Stream::create(gpu.device, range.highest)->priority().value() == range.highest);
  CHECK(gpu.stream.priority().value() == 0);
  CHECK_THAT(Stream::create(gpu.device, range.highest - 1), is_refused("priority"));
  CHECK_THAT(Stream::create(gpu.device, range.lowest + 1), is_refused("priority"));
}

TEST_CASE("a host function runs in stream order, and is destroyed afterwards", "[driver]") {
  const Gpu gpu;
  const auto x = gpu.upload<int>({7});
  auto host = REQUIRE_OK(cudaxx::PinnedBuffer<int>::allocate(gpu.stream.context(), 1));
  host[0] = 0;
  const auto seen = std::make_shared<int>();

  REQUIRE_OK(x.copy_to_async(host));
  REQUIRE_OK(gpu.stream.call_on_host([seen, &host] { *seen = host[0]; }));
  REQUIRE_OK(gpu.stream.synchronize());

  CHECK(*seen == 7);
  CHECK(seen.use_count() == 1);
}

TEST_CASE("a stream and its event are done only once the work is", "[driver]") {
  const Gpu gpu;
  CHECK(Event::create(gpu.stream.context())->is_done().value());
  // The emulator would run the function under its lock, so only a GPU holds it back.
  std::atomic<bool> released = cudaxx::backend().value() == cudaxx::Backend::emulator;
  REQUIRE_OK(gpu.stream.call_on_host([&] { released.wait(false); }));
  const auto event = REQUIRE_OK(Event::create_recorded(gpu.stream));

  CHECK_FALSE(event.is_done().value());
  released = true;
  released.notify_all();
  REQUIRE_OK(event.synchronize());

  CHECK(event.is_done().value());
  CHECK(gpu.stream.is_done().value());
}

TEST_CASE("a stream that waits for another sees its results", "[driver]") {
  const Gpu gpu;
  const auto other = REQUIRE_OK(Stream::create(gpu.device));
  auto x = gpu.upload<int>({1});
  REQUIRE_OK(gpu.stream.call_on_host([] { std::this_thread::sleep_for(std::chrono::milliseconds(5)); }));
  REQUIRE_OK(x.fill(2));

  SECTION("by the stream") { REQUIRE_OK(other.wait(gpu.stream)); }
  SECTION("by an event") { REQUIRE_OK(other.wait(Event::create_recorded(gpu.stream).value())); }

  CHECK_THAT(x, holds(other, {2}));
}

TEST_CASE("events time the work between them", "[driver]") {
  const Gpu gpu;
  const auto start = REQUIRE_OK(Event::create_recorded(gpu.stream, Timing::enabled));
  REQUIRE_OK(start.synchronize());
  REQUIRE_OK(gpu.stream.call_on_host([] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }));
  auto end = REQUIRE_OK(Event::create(gpu.stream.context(), Timing::enabled));
  CHECK_THAT(end.milliseconds_since(start), is_refused("never recorded"));
  REQUIRE_OK(end.record(gpu.stream));

  CHECK(end.milliseconds_since(start).value() >= 9);
  CHECK_THAT(end.milliseconds_since(Event::create_recorded(gpu.stream).value()), is_refused("Timing::enabled"));
}

TEST_CASE("moved-from handles refuse calls", "[driver]") {
  const Gpu gpu;
  auto stream = gpu.stream;
  auto context = stream.context();
  auto event = REQUIRE_OK(Event::create(context));
  const std::tuple taken{std::move(stream), std::move(context), std::move(event)};

  // NOLINTBEGIN(bugprone-use-after-move)
  CHECK_THAT(stream.synchronize(), is_refused("the stream was moved from"));
  CHECK_THAT(cudaxx::DeviceBuffer<int>::allocate(stream, 1), is_refused("moved from"));
  CHECK_THAT(Stream::create(context), is_refused("the context was moved from"));
  CHECK_THAT(gpu.stream.wait(event), is_refused("the event was moved from"));
  // NOLINTEND(bugprone-use-after-move)
}
