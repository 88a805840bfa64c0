// Operations: a single rank on either backend, and several on the emulator.

#include <cudaxx/nccl.hpp>

#include "build_options.hpp"
#include "machine/child.hpp"
#include "support/common.hpp"
#include "support/destructor_errors.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#if CUDAXX_HAS_NCCL
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <nccl.h>
#endif

#include <algorithm>
#include <future>
#include <thread>

namespace nccl = cudaxx::nccl;

#if !CUDAXX_HAS_NCCL

TEST_CASE("a build without NCCL says so", "[nccl]") {
  CHECK_THAT(nccl::UniqueId::create(), fails_with(Errc::unavailable, "-Dnccl=enabled"));
}

#else

namespace {

namespace emulator = cudaxx::testing::emulator;
using namespace std::chrono_literals;
using Floats = cudaxx::DeviceBuffer<float>;
using nccl::Communicator;
using nccl::Reduction;

struct Alone : Gpu {
  Communicator world = REQUIRE_OK(Communicator::create(stream, REQUIRE_OK(nccl::UniqueId::create()), 0, 1));
  Floats x = upload<float>({1, 2, 3, 4});
  Floats y = upload<float>({0, 0, 0, 0});
};

/// Three emulated devices. Rank r's x is {r + 1, 10}.
struct Three : Gpu {
  explicit Three(std::chrono::milliseconds timeout = 60s) {
    skip_unless_emulator("needs three devices");
    REQUIRE_OK(emulator::set_device_count(3));
    for (const cudaxx::Device each : cudaxx::Device::devices().value()) {
      streams.push_back(REQUIRE_OK(cudaxx::Stream::create(each)));
      xs.push_back(REQUIRE_OK(cudaxx::to_device(streams.back(), {static_cast<float>(each.id() + 1), 10.F})));
    }
    ranks = REQUIRE_OK(Communicator::create_all(streams, {.timeout = timeout}));
  }

  template <class Call>
  Result<void> on_all(Call call) {
    return nccl::group([&]() -> Result<void> {
      for (std::size_t r = 0; r < ranks.size(); ++r) CUDAXX_TRY(call(ranks[r], r));
      return {};
    });
  }

  /// Gives each rank a thread, and each one's result.
  template <class Call>
  std::vector<Result<void>> on_threads(Call call) {
    std::vector<Result<void>> outcomes(ranks.size());
    std::vector<std::jthread> threads(ranks.size());
    for (std::size_t r = 0; r < ranks.size(); ++r)
      threads[r] = std::jthread([&, r] { outcomes[r] = call(ranks[r], r); });
    threads.clear();
    return outcomes;
  }

  Result<void> sum_all() {
    return on_all([&](Communicator& rank, std::size_t r) { return nccl::all_reduce(rank, xs[r], xs[r]); });
  }

  std::vector<cudaxx::Stream> streams;
  std::vector<Floats> xs;
  std::vector<Communicator> ranks;
};

auto has_failed(std::string text) { return fails_with(Errc::communication_failed, std::move(text)); }

}  // namespace

TEST_CASE_METHOD(Alone, "one rank's operations copy, on buffers, spans and scalars", "[nccl]") {
  CHECK((world.rank() == 0 && world.size() == 1 && world.stream() == stream));
  SECTION("all_reduce") { REQUIRE_OK(nccl::all_reduce(world, std::as_const(x), y.span())); }
  SECTION("reduce") { REQUIRE_OK(nccl::reduce(world, x, y, Reduction::max, 0)); }
  SECTION("broadcast") { REQUIRE_OK(nccl::broadcast(world, x, y, 0)); }
  SECTION("all_gather") { REQUIRE_OK(nccl::all_gather(world, x, y)); }
  SECTION("reduce_scatter") { REQUIRE_OK(nccl::reduce_scatter(world, x, y)); }
  SECTION("to itself") {
    REQUIRE_OK(nccl::group([&] {
      return nccl::send(world, x, 0).and_then([&] { return nccl::group([&] { return nccl::receive(world, y, 0); }); });
    }));
  }
  SECTION("by way of a scalar") {
    auto scalar = REQUIRE_OK(cudaxx::DeviceScalar<float>::create(stream));
    for (std::size_t i = 0; i < 4; ++i) {
      REQUIRE_OK(nccl::all_reduce(world, x.at(i).value(), scalar));
      REQUIRE_OK(nccl::all_reduce(world, scalar, y.at(i).value()));
    }
  }
  REQUIRE_OK(world.synchronize());
  CHECK_THAT(y, holds({1, 2, 3, 4}));
}

TEMPLATE_TEST_CASE("one rank's average is all of its input", "[nccl]", float, double, std::complex<float>) {
  Alone alone;
  const std::size_t size = GENERATE(4097U, 131'080U);
  const auto x = REQUIRE_OK(cudaxx::to_device(alone.stream, std::vector(size, TestType{3})));
  auto y = REQUIRE_OK(cudaxx::DeviceBuffer<TestType>::zeros(alone.stream, size));
  SECTION("all_reduce") { REQUIRE_OK(nccl::all_reduce(alone.world, x, y, Reduction::average)); }
  SECTION("reduce") { REQUIRE_OK(nccl::reduce(alone.world, x, y, Reduction::average, 0)); }
  SECTION("reduce_scatter") { REQUIRE_OK(nccl::reduce_scatter(alone.world, x, y, Reduction::average)); }
  const auto found = REQUIRE_OK(y.to_vector());
  CHECK(std::ranges::count(found, TestType{3}) == std::ssize(found));
}

TEST_CASE_METHOD(Alone, "NCCL 2.28's own average of one rank misses the last elements", "[nccl]") {
  if (REQUIRE_OK(cudaxx::library_version(cudaxx::Library::nccl)).minor != 28) SKIP("another version of NCCL");
  const auto threes = REQUIRE_OK(cudaxx::to_device(stream, std::vector(131'080, 3.F)));
  auto average = REQUIRE_OK(Floats::zeros(stream, threes.size()));
  const auto current = REQUIRE_OK(stream.context().make_current());
  const ncclResult_t status = RAW(nccl, ncclAllReduce)(threes.data(), average.data(), threes.size(), ncclFloat, ncclAvg,
                                                       world.native_handle(), stream.native_handle());
  REQUIRE((status == ncclSuccess || status == ncclInProgress));
  CHECK(std::ranges::count(REQUIRE_OK(average.to_vector()), 3.F) == 131'072);
}

TEST_CASE_METHOD(Three, "an average of halves holds though their sum would overflow", "[nccl]") {
  std::vector<cudaxx::DeviceScalar<__half>> values;
  values.reserve(streams.size());
  for (const auto& each : streams)
    values.push_back(REQUIRE_OK(cudaxx::DeviceScalar<__half>::create(each, __half(49152.F))));
  REQUIRE_OK(on_all([&](Communicator& rank, std::size_t r) {
    return nccl::all_reduce(rank, values[r], values[r], Reduction::average);
  }));
  CHECK(std::abs(static_cast<float>(values[0].read().value()) - 49152) <= 64);
}

TEMPLATE_TEST_CASE("an average of integers holds though their sum would wrap", "[nccl]", std::int8_t, std::uint8_t,
                   std::int32_t, std::uint32_t, std::int64_t, std::uint64_t) {
  using T = TestType;
  Three three;
  constexpr T least = std::numeric_limits<T>::min();
  constexpr T most = std::numeric_limits<T>::max();
  // Every triple of these is some element's.
  constexpr std::array<T, 7> values{least, least + 1, T(-1), 0, 2, most - 1, most};
  std::array<std::vector<T>, 3> inputs;
  std::vector<T> expected;
  for (std::size_t i = 0; i < std::size_t{3} * 7 * 7 * 7; ++i) {
    const std::array triple{values[i % 7], values[i / 7 % 7], values[i / 49 % 7]};
    for (std::size_t r = 0; r < 3; ++r) inputs[r].push_back(triple[r]);
    expected.push_back(static_cast<T>((__extension__ __int128{triple[0]} + triple[1] + triple[2]) / 3));
  }
  std::vector<cudaxx::DeviceBuffer<T>> xs;
  xs.reserve(inputs.size());
  for (const auto& input : inputs) xs.push_back(REQUIRE_OK(cudaxx::to_device(three.streams[xs.size()], input)));

  SECTION("all_reduce") {
    REQUIRE_OK(three.on_all(
        [&](Communicator& rank, std::size_t r) { return nccl::all_reduce(rank, xs[r], xs[r], Reduction::average); }));
    for (const auto& x : xs) CHECK(x.to_vector().value() == expected);
  }
  SECTION("reduce") {
    REQUIRE_OK(three.on_all(
        [&](Communicator& rank, std::size_t r) { return nccl::reduce(rank, xs[r], xs[r], Reduction::average, 2); }));
    CHECK(xs[0].to_vector().value() == inputs[0]);
    CHECK(xs[2].to_vector().value() == expected);
  }
  SECTION("reduce_scatter, in graphs") {
    const std::size_t size = expected.size() / 3;
    const auto part_of = [&](std::size_t r) { return xs[r].subspan(r * size, size).value(); };
    const auto outcomes = three.on_threads([&](Communicator& rank, std::size_t r) -> Result<void> {
      const auto graph = CUDAXX_TRY(cudaxx::Graph::capture(
          three.streams[r], [&] { return nccl::reduce_scatter(rank, xs[r], part_of(r), Reduction::average); }));
      return graph.launch(three.streams[r]).and_then([&] { return rank.synchronize(); });
    });
    for (std::size_t r = 0; r < 3; ++r) {
      REQUIRE_OK(outcomes[r]);
      CHECK(std::ranges::equal(part_of(r).to_vector(three.streams[r]).value(),
                               std::span(expected).subspan(r * size, size)));
    }
  }
}

TEST_CASE_METHOD(Three, "averages of integers share their room across groups, but not within one", "[nccl]") {
  for (const std::size_t size : {2U, 700U, 3U}) {
    std::vector<cudaxx::DeviceBuffer<int>> values;
    values.reserve(6);
    for (int i = 0; i < 6; ++i)
      values.push_back(REQUIRE_OK(cudaxx::to_device(streams[values.size() / 2], std::vector(size, 10 * i))));
    REQUIRE_OK(on_all([&](Communicator& rank, std::size_t r) -> Result<void> {
      for (auto& x : std::span(values).subspan(2 * r, 2)) CUDAXX_TRY(nccl::all_reduce(rank, x, x, Reduction::average));
      return {};
    }));
    for (std::size_t i = 0; i < 6; ++i) CHECK_THAT(values[i], holds(std::vector(size, i % 2 == 0 ? 20 : 30)));
  }
}

TEMPLATE_TEST_CASE("FP8 is copied on any GPU, and reduced from compute capability 9.0", "[nccl]", __nv_fp8_e4m3,
                   __nv_fp8_e5m2) {
  Alone alone;
  const auto x = REQUIRE_OK(cudaxx::DeviceScalar<TestType>::create(alone.stream, TestType(3.F)));
  auto y = REQUIRE_OK(cudaxx::DeviceScalar<TestType>::create(alone.stream, TestType(1.F)));
  if (REQUIRE_OK(alone.device.compute_capability()).major < 9) {
    const auto is_unsupported = fails_with(Errc::not_supported, "an FP8 reduction needs");
    CHECK_THAT(nccl::all_reduce(alone.world, x, y), is_unsupported);
    CHECK_THAT(nccl::reduce(alone.world, x, y, Reduction::max, 0), is_unsupported);
    CHECK_THAT(nccl::reduce_scatter(alone.world, x, y), is_unsupported);
    CHECK(static_cast<float>(y.read().value()) == 1);
  }
  REQUIRE_OK(nccl::broadcast(alone.world, x, y, 0));
  CHECK(static_cast<float>(y.read().value()) == 3);
}

TEST_CASE("NCCL 2.23 copies FP8 but does not reduce it", "[nccl][child]") {
  skip_unless_emulator("plays an older NCCL");
  if (!in_child_process({"CUDAXX_EMULATOR_NCCL_VERSION=2.23"})) return;
  Alone alone;
  REQUIRE_OK(emulator::set_compute_capability({9, 0}));
  const auto x = REQUIRE_OK(cudaxx::DeviceScalar<__nv_fp8_e4m3>::create(alone.stream, __nv_fp8_e4m3(3.F)));
  auto y = REQUIRE_OK(cudaxx::DeviceScalar<__nv_fp8_e4m3>::create(alone.stream));
  CHECK_THAT(nccl::all_reduce(alone.world, x, y), fails_with(Errc::not_supported, "2.24 or later, but found 2.23.0"));
  REQUIRE_OK(nccl::all_gather(alone.world, x, y));
  CHECK(static_cast<float>(y.read().value()) == 3);
}

TEST_CASE_METHOD(Alone, "the emulator refuses a raw FP8 sum on compute capability 8.0", "[nccl]") {
  skip_unless_emulator();
  const auto e4m3 = static_cast<ncclDataType_t>(nccl::detail::element_type<__nv_fp8_e4m3>().code);
  CHECK(RAW(nccl, ncclAllReduce)(x.data(), y.data(), 1, e4m3, ncclSum, world.native_handle(), stream.native_handle()) ==
        ncclInvalidArgument);
}

TEST_CASE_METHOD(Alone, "a refused operation changes nothing, and the communicator lives", "[nccl]") {
  const auto front = x.subspan(0, 3).value();
  const auto elsewhere =
      cudaxx::DeviceSpan<float>::from_raw_unchecked(y.data(), 4, cudaxx::detail::Access::make<cudaxx::Device>(1));
  auto complex = upload<std::complex<float>>({1});
  CHECK_THAT(nccl::all_reduce(world, front, y), is_refused("x has 3 elements but y has 4"));
  CHECK_THAT(nccl::all_reduce(world, front, x.subspan(1, 3).value()), is_refused("x overlaps y"));
  CHECK_THAT(nccl::all_reduce(world, x, elsewhere), is_refused("y is on"));
  CHECK_THAT(nccl::all_reduce(world, complex, complex, Reduction::max), is_refused("complex numbers have only"));
  CHECK_THAT(nccl::all_reduce(world, x, y, static_cast<Reduction>(5)), is_refused("no reduction 5"));
  CHECK_THAT(nccl::broadcast(world, x, y, 1), is_refused("there is no rank 1 among 1"));
  CHECK_THAT(nccl::send(world, x, -1), is_refused("there is no rank -1"));
  CHECK_THAT(nccl::send(world, x, 0), is_refused("needs a receive of the same size and type"));
  CHECK_THAT(nccl::group([&] {
               return nccl::send(world, x, 0).and_then([&] { return nccl::receive(world, y.at(0).value(), 0); });
             }),
             is_refused("needs a receive of the same size and type"));
  const auto sum = [&] { return nccl::all_reduce(world, x, y); };
  CHECK_THAT(nccl::group([&] { return cudaxx::Graph::capture(stream, sum).transform([](const auto&) {}); }),
             is_refused("put the group inside the capture"));
  const auto once = upload<int>({1});
  CHECK_THAT(cudaxx::Graph::capture(stream, [&] { return cudaxx::run_if(stream, once.at(0).value(), sum); }),
             fails_with(Errc::not_supported, "repeat_while or run_if"));
  CHECK_THAT(
      nccl::group([&] { return nccl::all_reduce(world, x, y).and_then([&] { return nccl::send(world, y, 0); }); }),
      is_refused("overlaps the memory of an earlier all_reduce"));
  CHECK_THROWS(nccl::group([&]() -> Result<void> {
    CUDAXX_TRY(nccl::all_reduce(world, x, y));
    throw std::runtime_error("no");
  }));

  CHECK_THAT(y, holds({0, 0, 0, 0}));
  REQUIRE_OK(nccl::all_reduce(world, x, y));
  CHECK_THAT(y, holds({1, 2, 3, 4}));
  const Communicator taken = std::move(world);
  CHECK_THAT(nccl::all_reduce(world, x, y), is_refused("moved"));  // NOLINT(bugprone-use-after-move)
}

TEST_CASE_METHOD(Gpu, "joining is refused for what cannot be", "[nccl]") {
  STATIC_CHECK(std::is_trivially_copyable_v<nccl::UniqueId>);
  const auto id = REQUIRE_OK(nccl::UniqueId::create());
  CHECK_THAT(Communicator::create(stream, id, 2, 2), is_refused("there is no rank 2 among 2"));
  CHECK_THAT(Communicator::create(stream, {}, 0, 1), is_refused("the id is empty"));
  CHECK_THAT(Communicator::create(stream, id, 0, 1, {.timeout = 0ms}), is_refused("the timeout is 0 ms"));
  CHECK_THAT(Communicator::create_all({}), is_refused("no streams"));
  CHECK_THAT(Communicator::create_all(std::array{stream, stream}), is_refused("two streams are on"));
  CHECK_OK(Communicator::create(stream, id, 0, 1, {.timeout = std::chrono::milliseconds::max()}));
}

TEST_CASE_METHOD(Alone, "a graph keeps its communicator", "[nccl]") {
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return nccl::all_reduce(world, x, y); }));
  {
    const Communicator dropped = std::move(world);
  }
  REQUIRE_OK(graph.launch(stream));
  CHECK_THAT(y, holds({1, 2, 3, 4}));
}

TEST_CASE_METHOD(Alone, "a branch refuses an operation, and a graph that holds one", "[nccl]") {
  const auto reduce = [&] { return nccl::all_reduce(world, x, y); };
  const auto inner = REQUIRE_OK(cudaxx::Graph::capture(stream, reduce));
  const auto outer = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return inner.launch(stream); }));
  const auto taken = REQUIRE_OK(cudaxx::DeviceScalar<int>::create(stream, 1));
  const auto in_branch = [&](auto body) {
    return cudaxx::Graph::capture(stream, [&] { return cudaxx::run_if(stream, taken, body); });
  };
  const auto unsupported = fails_with(Errc::not_supported, "run_if cannot hold");

  CHECK_THAT(in_branch(reduce), unsupported);
  CHECK_THAT(in_branch([&] { return inner.launch(stream); }), unsupported);
  CHECK_THAT(in_branch([&] { return outer.launch(stream); }), unsupported);
}

TEST_CASE_METHOD(Alone, "a group and a graph keep their operands' memory", "[nccl]") {
  const auto from_brief_buffer = [&]() -> Result<void> {
    auto brief = CUDAXX_TRY(Floats::allocate(stream, 4));
    CUDAXX_TRY(brief.fill(5));
    return nccl::all_reduce(world, brief, y);
  };
  const auto then_reuse = [&]() -> Result<void> {
    CUDAXX_TRY(from_brief_buffer());
    return Floats::zeros(stream, 4).transform([&](Floats zeros) { x = std::move(zeros); });
  };

  SECTION("group") { REQUIRE_OK(nccl::group(then_reuse)); }
  SECTION("graph") { REQUIRE_OK(REQUIRE_OK(cudaxx::Graph::capture(stream, then_reuse)).launch(stream)); }
  CHECK_THAT(y, holds({5, 5, 5, 5}));
}

TEMPLATE_TEST_CASE("every element type has every reduction", "[nccl]", std::int8_t, std::uint8_t, int, unsigned,
                   long long, std::uint64_t, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2, double) {
  Three three;
  REQUIRE_OK(emulator::set_compute_capability({9, 0}));
  const float low = std::is_unsigned_v<TestType> ? 1 : -1;
  for (const auto& [reduction, expected] : {std::pair{Reduction::sum, 5 + low},
                                            {Reduction::product, 6 * low},
                                            {Reduction::min, low},
                                            {Reduction::max, 3.F}}) {
    std::vector<cudaxx::DeviceScalar<TestType>> values;
    for (const float value : {low, 3.F, 2.F}) {
      values.push_back(REQUIRE_OK(
          cudaxx::DeviceScalar<TestType>::create(three.streams[values.size()], static_cast<TestType>(value))));
    }
    REQUIRE_OK(three.on_all([&, by = reduction](Communicator& rank, std::size_t r) {
      return nccl::all_reduce(rank, values[r], values[r], by);
    }));
    for (const auto& value : values) CHECK(static_cast<float>(value.read().value()) == expected);
  }
}

TEST_CASE_METHOD(Three, "a part must be this rank's share of the whole", "[nccl]") {
  auto whole = REQUIRE_OK(Floats::zeros(streams[1], 6));
  CHECK_THAT(nccl::all_gather(ranks[1], xs[1], whole.subspan(0, 5).value()),
             is_refused("whole has 5 elements, not 3 times the 2 of part"));
  CHECK_THAT(nccl::reduce_scatter(ranks[1], whole, whole.subspan(0, 2).value()), is_refused("is not this rank's part"));
  CHECK_THAT(nccl::all_reduce(ranks[1], xs[0], xs[1]), is_refused("x is on"));
  CHECK_THAT(cudaxx::Graph::capture(streams[0], [&] { return sum_all(); }), is_refused("capture each rank alone"));
}

TEST_CASE_METHOD(Three, "ranks that disagree are refused in a group, and named by the emulator otherwise",
                 "[nccl][threads]") {
  std::function<Result<void>(Communicator&)> odd_one;
  std::string difference;
  std::string named;
  auto integers = REQUIRE_OK(cudaxx::to_device(streams[2], {1, 2}));
  const auto one = xs[2].subspan(0, 1).value();
  const auto odd = [&](const char* what, const char* text, auto call) {
    difference = what;
    named = text;
    odd_one = call;
  };
  SECTION("operation") {
    odd("the operation: reduce and broadcast", "broadcast of 2 x float",
        [&](Communicator& rank) { return nccl::broadcast(rank, xs[2], xs[2], 0); });
  }
  SECTION("count") {
    odd("the size: 2 and 1", "reduce of 1 x float",
        [&](Communicator& rank) { return nccl::reduce(rank, one, one, Reduction::sum, 0); });
  }
  SECTION("type") {
    odd("the element type", "reduce of 2 x int32",
        [&](Communicator& rank) { return nccl::reduce(rank, integers, integers, Reduction::sum, 0); });
  }
  SECTION("reduction") {
    odd("the reduction", "reduce of 2 x float with root 0 by max",
        [&](Communicator& rank) { return nccl::reduce(rank, xs[2], xs[2], Reduction::max, 0); });
  }
  SECTION("root") {
    odd("the root: 0 and 1", "reduce of 2 x float with root 1",
        [&](Communicator& rank) { return nccl::reduce(rank, xs[2], xs[2], Reduction::sum, 1); });
  }
  const auto call = [&](Communicator& rank, std::size_t r) {
    return r == 2 ? odd_one(rank) : nccl::reduce(rank, xs[r], xs[r], Reduction::sum, 0);
  };

  CHECK_THAT(on_all(call), is_refused("ranks 0 and 2 differ in " + difference));

  for (const auto& outcome : on_threads(call)) REQUIRE_OK(outcome);
  CHECK_THAT(ranks[0].synchronize(),
             has_failed("rank 0 calls reduce of 2 x float with root 0 by sum, but rank 2 calls " + named));
  CHECK_FALSE(ranks[1].synchronize());
  CHECK_FALSE(ranks[2].synchronize());
  CHECK_THAT(xs[0], holds({1, 10}));
}

TEST_CASE_METHOD(Three, "ranks that disagree where NCCL sees nothing wrong get an error", "[nccl][threads]") {
  // To NCCL, one complex number is two floats.
  auto complex = REQUIRE_OK(cudaxx::to_device(streams[2], {std::complex<float>(1, 2)}));
  const auto differ = has_failed("the ranks differ in an operation, or in its size, element type, reduction or root");
  SECTION("in a collective") {
    const auto call = [&](Communicator& rank, std::size_t r) {
      return r == 2 ? nccl::all_reduce(rank, complex, complex) : nccl::all_reduce(rank, xs[r], xs[r]);
    };
    for (const auto& outcome : on_threads(call)) REQUIRE_OK(outcome);
    for (const Communicator& rank : ranks) CHECK_THAT(rank.synchronize(), differ);
  }
  SECTION("in a send and its receive") {
    const auto call = [&](Communicator& rank, std::size_t r) {
      return r == 0 ? nccl::send(rank, xs[0], 2) : r == 2 ? nccl::receive(rank, complex, 0) : Result<void>();
    };
    for (const auto& outcome : on_threads(call)) REQUIRE_OK(outcome);
    CHECK_THAT(complex.to_vector(), differ);
    REQUIRE_OK(ranks[0].synchronize());
  }
  CHECK_THAT(sum_all(), has_failed("the communicator is dead"));
}

TEST_CASE_METHOD(Three, "a difference between ranks reaches the next wait for the results", "[nccl][threads]") {
  auto complex = REQUIRE_OK(cudaxx::to_device(streams[2], {std::complex<float>(1, 2)}));
  const auto call = [&](Communicator& rank, std::size_t r) {
    return r == 2 ? nccl::all_reduce(rank, complex, complex) : nccl::all_reduce(rank, xs[r], xs[r]);
  };
  const auto differ = has_failed("the ranks differ");
  DestructorErrors reports;
  SECTION("after a destructor's") {
    std::optional pinned = REQUIRE_OK(cudaxx::PinnedBuffer<float>::allocate(streams[0].context(), 2));
    const bool drops_the_rank = GENERATE(false, true);
    for (const auto& outcome : on_threads(call)) REQUIRE_OK(outcome);
    REQUIRE_OK(xs[0].copy_to_async(*pinned));
    if (drops_the_rank) static_cast<void>(Communicator(std::move(ranks[0])));
    pinned.reset();
    CHECK(reports.take().size() == 1);
    CHECK_THAT(xs[0].to_vector(), differ);
  }
  SECTION("on a stream that follows, after a destructor's wait for that") {
    const auto follower = REQUIRE_OK(cudaxx::Stream::create(streams[0].context()));
    std::optional pinned = REQUIRE_OK(cudaxx::PinnedBuffer<float>::allocate(streams[0].context(), 2));
    for (const auto& outcome : on_threads(call)) REQUIRE_OK(outcome);
    REQUIRE_OK(follower.wait(streams[0]));
    REQUIRE_OK(xs[0].span().copy_to_async(follower, *pinned));
    pinned.reset();
    CHECK_THAT(xs[0].span().to_vector(follower), differ);
  }
  SECTION("once, if that is the communicator's") {
    std::optional pinned = REQUIRE_OK(cudaxx::PinnedBuffer<float>::allocate(streams[0].context(), 2));
    for (const auto& outcome : on_threads(call)) REQUIRE_OK(outcome);
    REQUIRE_OK(xs[0].copy_to_async(*pinned));
    pinned.reset();
    CHECK_THAT(ranks[0].synchronize(), differ);
  }
  SECTION("on another stream that ran the graph") {
    const auto other = REQUIRE_OK(cudaxx::Stream::create(streams[0].context()));
    REQUIRE_OK(streams[0].synchronize());
    std::vector<cudaxx::Graph> graphs;
    for (std::size_t r = 0; r < 3; ++r) {
      graphs.push_back(REQUIRE_OK(cudaxx::Graph::capture(streams[r], [&] { return call(ranks[r], r); })));
      REQUIRE_OK(graphs.back().launch(r == 0 ? other : streams[r]));
    }
    CHECK_THAT(GENERATE(false, true) ? other.synchronize() : cudaxx::Event::create_recorded(other)->synchronize(),
               differ);
    for (std::size_t r = 1; r < 3; ++r) CHECK_THAT(ranks[r].synchronize(), differ);
  }
  CHECK_OK(streams[0].synchronize());
  for (const cudaxx::Stream& each : streams) static_cast<void>(each.synchronize());
}

TEST_CASE_METHOD(Three, "ranks agree however they group their calls", "[nccl][threads]") {
  const auto call = [&](Communicator& rank, std::size_t r) {
    const auto both = [&]() -> Result<void> {
      for (std::size_t i = 0; i < 2; ++i) {
        const auto element = CUDAXX_TRY(xs[r].subspan(i, 1));
        CUDAXX_TRY(r == 0 ? nccl::send(rank, element, 1) : nccl::receive(rank, element, 0));
      }
      return {};
    };
    return r == 0 ? nccl::group(both) : r == 1 ? both() : Result<void>();
  };
  for (const auto& outcome : on_threads(call)) REQUIRE_OK(outcome);
  CHECK_THAT(xs[1], holds({1, 10}));
}

TEST_CASE("on a device with no pools, an operation does not wait for its peers", "[nccl][threads]") {
  skip_unless_emulator();
  REQUIRE_OK(emulator::set_memory_pools(false));
  Three three(5s);
  const auto call = [&](std::size_t r) { return nccl::all_reduce(three.ranks[r], three.xs[r], three.xs[r]); };
  for (std::size_t r = 0; r < 3; ++r) REQUIRE_OK(std::async(std::launch::async, call, r).get());
  CHECK_THAT(three.xs[0], holds({6, 30}));
}

TEST_CASE_METHOD(Three, "a large group's difference is not lost to other threads' waits", "[nccl][threads]") {
  constexpr std::size_t many = 300;
  std::vector<Floats> zeros;
  zeros.reserve(streams.size());
  for (const cudaxx::Stream& each : streams) zeros.push_back(REQUIRE_OK(Floats::zeros(each, many)));
  auto complex = REQUIRE_OK(cudaxx::to_device(streams[2], {std::complex<float>(1, 2)}));
  const auto call = [&](std::size_t r) {
    return nccl::group([&]() -> Result<void> {
      for (std::size_t i = 0; i < many; ++i) {
        const auto element = CUDAXX_TRY(zeros[r].subspan(i, 1));
        CUDAXX_TRY(nccl::all_reduce(ranks[r], element, element));
      }
      return r == 2 ? nccl::all_reduce(ranks[r], complex, complex) : nccl::all_reduce(ranks[r], xs[r], xs[r]);
    });
  };
  for (std::size_t r = 1; r < 3; ++r) REQUIRE_OK(std::async(std::launch::async, call, r).get());
  std::atomic<bool> was_told = false;
  std::vector<std::jthread> waiters(3);
  for (std::jthread& waiter : waiters) {
    waiter = std::jthread([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        if (!streams[0].synchronize()) was_told = true;
      }
    });
  }

  const Result<void> called = call(0);

  waiters.clear();
  CHECK((was_told || !called || !streams[0].synchronize()));
  for (const cudaxx::Stream& each : streams) static_cast<void>(each.synchronize());
}

TEST_CASE_METHOD(Three, "ranks that do not compare their calls meet raw ones", "[nccl]") {
  ranks = REQUIRE_OK(Communicator::create_all(streams, {.compare_calls = false}));
  const auto call = [&](Communicator& rank, std::size_t r) {
    if (r < 2) return nccl::all_reduce(rank, xs[r], xs[r]);
    const auto raw =
        reinterpret_cast<decltype(&ncclAllReduce)>(cudaxx::find_symbol(cudaxx::Library::nccl, "ncclAllReduce").value());
    raw(xs[r].data(), xs[r].data(), 2, ncclFloat, ncclSum, rank.native_handle(), streams[r].native_handle());
    return Result<void>();
  };
  for (const auto& outcome : on_threads(call)) REQUIRE_OK(outcome);
  CHECK_THAT(xs[0], holds({6, 30}));
}

TEST_CASE_METHOD(Three, "a group pairs each send with its own receive", "[nccl]") {
  auto y = REQUIRE_OK(Floats::zeros(streams[1], 5));
  const auto exchange = [&](std::size_t first, std::size_t second) {
    return nccl::group([&]() -> Result<void> {
      CUDAXX_TRY(nccl::receive(ranks[1], y.subspan(3, 2).value(), 2));
      CUDAXX_TRY(nccl::send(ranks[0], xs[0].at(0).value(), 1));
      CUDAXX_TRY(nccl::send(ranks[0], xs[0], 1));
      CUDAXX_TRY(nccl::receive(ranks[1], y.subspan(0, first).value(), 0));
      CUDAXX_TRY(nccl::receive(ranks[1], y.subspan(first, second).value(), 0));
      return nccl::send(ranks[2], xs[2], 1);
    });
  };
  CHECK_THAT(exchange(2, 1), is_refused("ranks 0 and 1 differ in the size: 1 and 2"));
  CHECK_THAT(y, holds({0, 0, 0, 0, 0}));
  REQUIRE_OK(exchange(1, 2));
  CHECK_THAT(y, holds({1, 1, 10, 3, 10}));
}

TEST_CASE_METHOD(Three, "a group does not compare the calls of separate communicators", "[nccl]") {
  auto others = REQUIRE_OK(Communicator::create_all({&streams[1], 1}));
  const auto from = REQUIRE_OK(cudaxx::to_device(streams[1], {7}));
  auto to = REQUIRE_OK(cudaxx::to_device(streams[1], {0}));
  REQUIRE_OK(nccl::group([&] { return nccl::broadcast(others[0], from, to, 0).and_then([&] { return sum_all(); }); }));
  CHECK_THAT(to, holds({7}));
  CHECK_THAT(xs[1], holds({6, 30}));
}

TEST_CASE_METHOD(Three, "the emulator names a thread that calls two ranks with no group", "[nccl]") {
  const auto is_named = has_failed("on ranks 0 and 1, and not in one group");
  SECTION("a collective") {
    REQUIRE_OK(nccl::all_reduce(ranks[0], xs[0], xs[0]));
    CHECK_THAT(nccl::all_reduce(ranks[1], xs[1], xs[1]), is_named);
  }
  SECTION("a group for each") {
    REQUIRE_OK(nccl::group([&] { return nccl::all_reduce(ranks[0], xs[0], xs[0]); }));
    CHECK_THAT(nccl::group([&] { return nccl::all_reduce(ranks[1], xs[1], xs[1]); }), is_named);
  }
  SECTION("a send and its receive") {
    REQUIRE_OK(nccl::send(ranks[0], xs[0], 1));
    CHECK_THAT(nccl::receive(ranks[1], xs[1], 0), is_named);
  }
  // A rank that has failed leaves on another thread, for which its destructor waits.
  while (ranks.size() > 1) ranks.pop_back();
  CHECK_THAT(ranks[0].synchronize(), has_failed("has left"));
}

TEST_CASE_METHOD(Three, "an operation is in a graph on all ranks or on none", "[nccl]") {
  std::vector<cudaxx::Graph> graphs;
  graphs.reserve(3);
  for (std::size_t r = 0; r < 3; ++r) {
    graphs.push_back(
        REQUIRE_OK(cudaxx::Graph::capture(streams[r], [&] { return nccl::all_reduce(ranks[r], xs[r], xs[r]); })));
  }
  for (std::size_t r = 0; r < 3; ++r) REQUIRE_OK(graphs[r].launch(streams[r]));
  CHECK_THAT(xs[0], holds({6, 30}));

  for (std::size_t r = 0; r < 2; ++r) REQUIRE_OK(graphs[r].launch(streams[r]));
  REQUIRE_OK(nccl::all_reduce(ranks[2], xs[2], xs[2]));
  CHECK_THAT(ranks[2].synchronize(), has_failed("but rank 0 calls all_reduce of 2 x float by sum in a graph"));
  CHECK_FALSE(ranks[0].synchronize());
  CHECK_FALSE(ranks[1].synchronize());
}

TEST_CASE_METHOD(Three, "the emulator names a rank that has left, to whichever call waits", "[nccl]") {
  ranks.pop_back();
  REQUIRE_OK(on_all([&](Communicator& rank, std::size_t r) { return nccl::all_reduce(rank, xs[r], xs[r]); }));

  CHECK_FALSE(streams[0].is_done().value());
  CHECK_THAT(xs[0].to_vector(), has_failed("but rank 2 has left"));
  CHECK_THAT(nccl::all_reduce(ranks[0], xs[0], xs[0]), has_failed("the communicator is dead"));
  CHECK(ranks[0].native_handle() == nullptr);
  CHECK_OK(xs[0].to_vector());

  DestructorErrors reports;
  ranks.pop_back();
  const auto errors = reports.take();
  REQUIRE(errors.size() == 1);
  CHECK_THAT(errors[0], has_failed("dropping a communicator"));
}

TEST_CASE("sends that wait for each other time out", "[nccl][threads]") {
  Three three(200ms);
  three.ranks.pop_back();
  const auto sent = three.on_threads([&](Communicator& rank, std::size_t r) -> Result<void> {
    CUDAXX_TRY(nccl::send(rank, three.xs[r], 1 - rank.rank()));
    // On a slow machine the time may be up already.
    static_cast<void>(nccl::receive(rank, three.xs[r], 1 - rank.rank()));
    return {};
  });
  for (const auto& outcome : sent) REQUIRE_OK(outcome);
  CHECK_THAT(three.ranks[0].synchronize(), has_failed("but rank 1 "));
  CHECK_THAT(three.ranks[1].synchronize(), has_failed("but rank 0 "));
}

TEST_CASE("the watchdog ends any wait for a lost peer, as a failure", "[nccl][threads]") {
  Three three(50ms);
  const auto alone = [&] { return nccl::all_reduce(three.ranks[0], three.xs[0], three.xs[0]); };
  const cudaxx::Stream& stream = three.streams[0];
  const auto inner = REQUIRE_OK(cudaxx::Graph::capture(stream, alone));
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return inner.launch(stream); }));
  REQUIRE_OK(GENERATE(false, true) ? graph.launch(stream) : alone());
  const auto gave_up = has_failed("gave up after 50 ms");
  const auto names_the_peer = has_failed("rank 1 has not made that call");
  const auto timed_out = gave_up && names_the_peer;

  SECTION("for the context") { CHECK_THAT(stream.context().synchronize(), timed_out); }
  SECTION("for an event") { CHECK_THAT(cudaxx::Event::create_recorded(stream)->synchronize(), timed_out); }
  SECTION("for a stream that follows it") {
    const auto follower = REQUIRE_OK(cudaxx::Stream::create(stream.context()));
    REQUIRE_OK(follower.wait(stream));
    CHECK_THAT(follower.synchronize(), timed_out);
  }

  CHECK_OK(stream.synchronize());
  CHECK_THAT(graph.launch(stream), has_failed("the communicator is dead"));
}

TEST_CASE("a lost peer fails the wait for another stream that ran the graph", "[nccl][threads]") {
  Three three(50ms);
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(
      three.streams[0], [&] { return nccl::all_reduce(three.ranks[0], three.xs[0], three.xs[0]); }));
  REQUIRE_OK(three.streams[0].synchronize());
  const auto other = REQUIRE_OK(cudaxx::Stream::create(three.streams[0].context()));
  REQUIRE_OK(graph.launch(other));
  if (GENERATE(false, true)) {
    std::this_thread::sleep_for(300ms);
    static_cast<void>(three.streams[0].synchronize());
  }

  CHECK_THAT(other.synchronize(), has_failed("gave up after 50 ms"));
  CHECK_OK(other.synchronize());
}

TEST_CASE_METHOD(Alone, "a group does not take an operation out of a loop or branch", "[nccl][loop]") {
  const auto never = upload<int>({0});
  const auto in_branch = [&] {
    return cudaxx::run_if(stream, never.at(0).value(), [&] { return nccl::all_reduce(world, x, y); });
  };

  CHECK_THAT(cudaxx::Graph::capture(stream, [&] { return nccl::group(in_branch); }),
             fails_with(Errc::not_supported, "cannot hold NCCL's work"));
}

TEST_CASE("the watchdog leaves work alone that nothing has waited for", "[nccl][threads]") {
  Three three(500ms);
  REQUIRE_OK(three.on_all(
      [&](Communicator& rank, std::size_t r) { return nccl::all_reduce(rank, three.xs[r], three.xs[r]); }));
  std::this_thread::sleep_for(800ms);
  CHECK_THAT(three.xs[2], holds({6, 30}));
}

TEST_CASE_METHOD(Gpu, "the emulator names ranks that cannot form a communicator", "[nccl][threads]") {
  skip_unless_emulator();
  const auto id = REQUIRE_OK(nccl::UniqueId::create());
  const auto [rank, size, named] = GENERATE(table<int, int, const char*>(
      {{0, 2, "joins twice"}, {1, 3, "ranks, but another counts"}, {1, 2, "which another rank has"}}));
  const std::jthread other(
      [&, rank = rank, size = size] { static_cast<void>(Communicator::create(stream, id, rank, size)); });
  CHECK_THAT(Communicator::create(REQUIRE_OK(cudaxx::Stream::create(device)), id, 0, 2), has_failed(named));
}

TEST_CASE_METHOD(Three, "ranks on threads meet, whichever way they wait", "[nccl][threads]") {
  const auto outcomes = on_threads([&](Communicator&, std::size_t r) -> Result<void> {
    for (int round = 0; round < 4; ++round) {
      CUDAXX_TRY(nccl::all_reduce(ranks[r], xs[r], xs[r]));
      CUDAXX_TRY(r == 0 ? streams[r].context().synchronize() : r == 1 ? ranks[r].synchronize() : Result<void>());
    }
    return ranks[r].synchronize();
  });
  for (std::size_t r = 0; r < 3; ++r) {
    CHECK_OK(outcomes[r]);
    CHECK_THAT(xs[r], holds({6 * 27, 30 * 27}));
  }
}

#endif
