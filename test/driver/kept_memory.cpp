// Memory outlives its work, whenever its owner is dropped. On the emulator the fixture also fails for any race.

#include "support/common.hpp"
#include "support/scale_kernel.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

namespace kept_memory {
namespace {

namespace emulator = cudaxx::testing::emulator;
using cudaxx::Graph;
using cudaxx::Stream;
using Floats = cudaxx::DeviceBuffer<float>;
using Span = cudaxx::DeviceSpan<float>;

/// Two floats of any kind of owner.
struct Owned {
  template <class Owner>
  static Owned of(Owner owner) {
    const auto kept = std::make_shared<Owner>(std::move(owner));
    return {kept, kept->span()};
  }

  std::shared_ptr<void> owner;
  Span span;
};

struct TwoStreams : Gpu {
  /// Holds 3 and 4, once for each kind of owner and of view.
  Owned each_kind() {
    const int kind = GENERATE(range(0, 6));
    UNSCOPED_INFO("kind " << kind);
    Owned x = make(kind);
    REQUIRE_OK(x.span.copy_from(stream, std::vector{3.F, 4.F}));
    return x;
  }

  Owned make(int kind) {
    if (kind == 0) return Owned::of(REQUIRE_OK(cudaxx::ManagedBuffer<float>::allocate(stream.context(), 2)));
    if (kind == 1) return Owned::of(REQUIRE_OK(cudaxx::ExportedBuffer<float>::allocate(stream, 2)));
    if (kind == 2) {
      auto growable = REQUIRE_OK(cudaxx::GrowableBuffer<float>::reserve(stream, 100));
      REQUIRE_OK(growable.resize(2));
      return Owned::of(std::move(growable));
    }
    Owned x = Owned::of(REQUIRE_OK(Floats::allocate(stream, kind == 3 ? 2 : 5)));
    if (kind == 4) x.span = x.span.subspan(3, 2).value();
    if (kind == 5) x.span = REQUIRE_OK(Span::from_raw(x.span.data() + 1, 2));
    return x;
  }

  /// Keeps the later work of `other` pending on a GPU, as all work is on the emulator.
  void delay_other() const {
    REQUIRE_OK(other.call_on_host([] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }));
  }

  /// Takes whatever memory has been freed, and fills it with sevens.
  void reuse_freed_memory() {
    for (const std::size_t size : {2U, 2U, 5U, 5U}) {
      litter.push_back(REQUIRE_OK(Floats::allocate(stream, size)));
      REQUIRE_OK(litter.back().fill(7));
    }
  }
  void check_litter() const {
    for (const Floats& each : litter) CHECK_THAT(each, holds(std::vector(each.size(), 7.F)));
  }

  [[nodiscard]] std::size_t bytes_in_use() const {
    REQUIRE_OK(stream.context().synchronize());
    return REQUIRE_OK(stream.context().pool_statistics()).used;
  }

  Stream other = REQUIRE_OK(Stream::create(device));
  cublas::Context other_blas = REQUIRE_OK(cublas::Context::create(other));
  Floats y = upload<float>({0, 0});
  std::vector<Floats> litter;
};

/// How many of the vendor calls since the last question made or awaited an event.
std::ptrdiff_t ordering_calls() {
  return std::ranges::count_if(emulator::take_calls(),
                               [](const std::string& name) { return name.find("Event") != std::string::npos; });
}

}  // namespace

TEST_CASE_METHOD(TwoStreams, "a graph keeps the memory that its calls were given", "[driver]") {
  Owned x = each_kind();
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(cublas::scal(blas, 3, x.span));
    return y.copy_from(x.span);
  }));

  x.owner.reset();
  reuse_freed_memory();
  REQUIRE_OK(graph.launch(stream));

  CHECK_THAT(y, holds({9, 12}));
  check_litter();
}

TEST_CASE_METHOD(TwoStreams, "every kind of call has the graph keep its memory, until the graph goes", "[driver]") {
  const auto scale = REQUIRE_OK(load_scale_kernel(stream.context()));
  const std::function<Result<void>(Span)> calls[] = {
      [&](Span x) { return x.fill(stream, 1); },
      [&](Span x) { return x.copy_from(stream, y); },
      [&](Span x) { return y.copy_from(x); },
      [&](Span x) { return x.at(1)->write(stream, 1); },
      [&](Span x) { return cudaxx::launch(stream, scale, {}, 1, 2.F, x); },
      [&](Span x) { return cudaxx::launch(stream, scale, {}, 1, 2.F, cudaxx::as_device_pointer(x.data())); },
      [&](Span x) { return cublas::scal(blas, *x.at(0), y); },
      [&](Span x) { return cublas::asum_into(blas, y, *x.at(0)); },
      [&](Span x) { return cublas::axpy(blas, 1, cublas::VectorView<float>(x).reversed(), y); },
  };
  REQUIRE_OK(blas.set_engine(cublas::Engine::vendor));
  REQUIRE_OK(Graph::capture(stream, [&] { return cublas::scal(blas, 1, y); }));  // The context's graph workspace stays.
  REQUIRE_OK(blas.set_engine(cublas::Engine::automatic));
  const std::size_t before = bytes_in_use();

  for (const auto& call : calls) {
    CAPTURE(&call - calls);
    std::optional x = upload<float>({3, 4});
    std::optional graph = REQUIRE_OK(Graph::capture(stream, [&] { return call(*x); }));
    x.reset();
    REQUIRE_OK(graph->launch(other));
    CHECK(bytes_in_use() > before);
    graph.reset();
    CHECK(bytes_in_use() == before);
  }
}

TEST_CASE_METHOD(TwoStreams, "a graph keeps pinned memory, a module's variable and a loop's condition",
                 "[driver][loop]") {
  std::optional pinned = REQUIRE_OK(cudaxx::PinnedBuffer<float>::allocate(stream.context(), 2));
  std::ranges::fill(*pinned, 5.F);
  std::optional code = REQUIRE_OK(cudaxx::Module::load(stream.context(), scale_ptx));
  const Span variable = REQUIRE_OK(REQUIRE_OK(code->global<float>("table")).subspan(0, 2));
  std::optional condition = REQUIRE_OK(cudaxx::DeviceScalar<int>::create(stream, 0));
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(variable.copy_from_async(stream, *pinned));
    CUDAXX_TRY(y.copy_from(variable));
    return cudaxx::run_if(stream, *condition, [&] { return y.fill(0); });
  }));

  pinned.reset();
  code.reset();
  condition.reset();
  reuse_freed_memory();
  REQUIRE_OK(graph.launch(stream));

  CHECK_THAT(y, holds({5, 5}));
}

TEST_CASE_METHOD(TwoStreams, "a graph inside another, or before an update, keeps its memory too", "[driver]") {
  std::optional x = upload<float>({3, 4});
  std::optional graph = REQUIRE_OK(Graph::capture(stream, [&] { return y.copy_from(*x); }));
  x.reset();
  delay_other();

  SECTION("inside another") {
    const auto outer = REQUIRE_OK(Graph::capture(stream, [&] { return graph->launch(stream); }));
    graph.reset();
    reuse_freed_memory();
    REQUIRE_OK(outer.launch(other));
  }
  SECTION("before an update") {
    REQUIRE_OK(graph->launch(other));
    REQUIRE_OK(graph->update(stream, [&] { return y.fill(0); }));
    reuse_freed_memory();
  }
  CHECK_THAT(y, holds(other, {3, 4}));
}

TEST_CASE_METHOD(TwoStreams, "shrinking a buffer leaves a graph the memory that it uses", "[driver]") {
  constexpr std::size_t size = std::size_t{40} << 20U;
  auto x = REQUIRE_OK(cudaxx::GrowableBuffer<float>::reserve(stream, size));
  REQUIRE_OK(x.resize(size));
  const Span last = x.span().subspan(size - 2, 2).value();
  const auto graph = REQUIRE_OK(Graph::capture(stream, [&]() -> Result<void> {
    CUDAXX_TRY(last.fill(stream, 6));
    return y.copy_from(last);
  }));

  REQUIRE_OK(x.resize(1));
  REQUIRE_OK(graph.launch(stream));

  CHECK_THAT(y, holds({6, 6}));
}

TEST_CASE_METHOD(TwoStreams, "memory is freed after another stream's work on it", "[driver]") {
  Owned x = each_kind();
  delay_other();
  REQUIRE_OK(cublas::axpy(other_blas, 1, x.span, y));

  x.owner.reset();
  reuse_freed_memory();

  CHECK_THAT(y, holds(other, {3, 4}));
}

TEST_CASE_METHOD(TwoStreams, "pinned memory is freed after its copy", "[driver]") {
  delay_other();
  {
    auto pinned = REQUIRE_OK(cudaxx::PinnedBuffer<float>::allocate(stream.context(), 2));
    std::ranges::fill(pinned, 5.F);
    REQUIRE_OK(y.span().copy_from_async(other, pinned));
  }
  CHECK_THAT(y, holds(other, {5, 5}));
}

TEST_CASE_METHOD(TwoStreams, "memory is freed after the work of a stream that has gone", "[driver]") {
  std::optional x = upload<float>({3, 4});
  const auto done = [&] {
    const auto brief = REQUIRE_OK(Stream::create(device));
    delay_other();
    REQUIRE_OK(brief.wait(other));
    REQUIRE_OK(y.span().copy_from(brief, *x));
    return REQUIRE_OK(cudaxx::Event::create_recorded(brief));
  }();

  x.reset();
  reuse_freed_memory();

  REQUIRE_OK(done.synchronize());
  CHECK_THAT(y, holds({3, 4}));
}

TEST_CASE_METHOD(TwoStreams, "another stream's work comes after the allocation", "[driver]") {
  // The new buffer takes the old one's memory, which a pending copy has yet to read.
  std::optional old = REQUIRE_OK(cudaxx::to_device(other, {3.F, 4.F}));
  delay_other();
  REQUIRE_OK(y.span().copy_from(other, *old));
  old.reset();
  auto x = REQUIRE_OK(Floats::allocate(other, 2));

  SECTION("in a call") { REQUIRE_OK(x.span().fill(stream, 7)); }
  SECTION("in a graph") {
    REQUIRE_OK(REQUIRE_OK(Graph::capture(stream, [&] { return x.span().fill(stream, 7); })).launch(stream));
  }

  CHECK_THAT(x, holds(stream, {7, 7}));
  CHECK_THAT(y, holds(other, {3, 4}));
}

TEST_CASE_METHOD(TwoStreams, "no wait is added on one stream, or between streams that are in order", "[driver]") {
  skip_unless_emulator("counts the driver's calls");
  emulator::take_calls();
  std::optional x = REQUIRE_OK(Floats::zeros(stream, 2));
  REQUIRE_OK(cublas::axpy(blas, 1, *x, y));

  SECTION("one stream") {}
  SECTION("ordered on the device") {
    REQUIRE_OK(other.wait(stream));
    emulator::take_calls();
    REQUIRE_OK(cublas::axpy(other_blas, 1, *x, y));
    CHECK(ordering_calls() == 0);
    REQUIRE_OK(stream.wait(other));
    CHECK(ordering_calls() > 0);
  }
  SECTION("ordered by the host") {
    REQUIRE_OK(stream.synchronize());
    REQUIRE_OK(cublas::axpy(other_blas, 1, *x, y));
    REQUIRE_OK(other.synchronize());
  }
  x.reset();

  CHECK(ordering_calls() == 0);
}

TEST_CASE_METHOD(TwoStreams, "used_on has a graph keep memory that only a raw pointer names", "[driver]") {
  std::optional x = upload<float>({3, 4});
  const auto graph = REQUIRE_OK(Graph::capture(other, [&] { return x->used_on(other); }));
  const std::size_t before = bytes_in_use();
  x.reset();
  CHECK(bytes_in_use() == before);
}

}  // namespace kept_memory
