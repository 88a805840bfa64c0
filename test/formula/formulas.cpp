#include <cudaxx/formula.hpp>
#include <cudaxx/testing/emulator.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "support/reference.hpp"

#include <bit>
#include <numeric>
#include <thread>

using namespace cudaxx::formula;

namespace {

struct Formulas : Gpu {
  template <class T>
  cudaxx::DeviceScalar<T> scalar(T value = {}) const {
    return REQUIRE_OK(cudaxx::DeviceScalar<T>::create(stream, value));
  }
};

}  // namespace

TEST_CASE_METHOD(Formulas, "a formula agrees with plain loops at any size, stride and alignment", "[formula]") {
  reference::Draw draw(1);
  auto total = scalar<double>(7);
  const auto factor = scalar<float>(0.5F);
  for (int round = 0; round < 24; ++round) {
    const std::int64_t n = round < 3 ? round : draw.between(1, 7000);
    const std::int64_t stride = round % 3 == 2 ? draw.between(1, 3) * (draw.coin() ? 1 : -1) : 1;
    CAPTURE(round, n, stride);
    reference::Vector<float> x(*this, draw, n, stride);
    reference::Vector<double> y(*this, draw, n, 1);
    if (round % 3 == 0) {  // aligned, and so in packs
      x.view = x.memory.span(0, n);
      y.view = y.memory.span(0, n);
    }
    long double expected = 0;
    for (std::int64_t i = 0; i < n; ++i) {
      y.expect(i, y[i] * 3.L - x[i] / 2.L, 4 * reference::epsilon<double>);
      expected += std::norm(y[i]);
    }

    REQUIRE_OK(evaluate(blas, "y = k * y - a * x; total += y * y;", in("k", 3), in("a", factor), in("x", x.view),
                        inout("y", y.view), sum("total", total)));

    x.memory.verify();
    y.memory.verify();
    CHECK(std::abs(total.read().value() - expected) <= (n + 8) * reference::epsilon<double> * expected);
  }
}

TEST_CASE_METHOD(Formulas, "a formula covers exactly its vectors, wherever they start in a cache line", "[formula]") {
  constexpr std::size_t n = 3 * 4096 - 10;  // Nearly three tiles, so that a late start needs a fourth.
  std::vector<int> values(n + 64);
  std::iota(values.begin(), values.end(), 1);
  const auto from = upload(values);
  auto total = scalar<std::int64_t>(0);
  for (const auto& [read_at, written_at] : {std::pair{1U, 1U}, {5U, 31U}, {3U, 0U}, {0U, 33U}}) {
    CAPTURE(read_at, written_at);
    auto to = upload(std::vector(values.size(), -1));
    std::vector expected(values.size(), -1);
    std::copy_n(values.begin() + read_at, n, expected.begin() + written_at);

    REQUIRE_OK(evaluate(blas, "y = x; total += x;", in("x", from.subspan(read_at, n).value()),
                        out("y", to.subspan(written_at, n).value()), sum("total", total)));

    CHECK_THAT(to, holds(expected));
    CHECK(total.read().value() == std::int64_t{n} * read_at + std::int64_t{n * (n + 1) / 2});
  }
}

TEST_CASE_METHOD(Formulas, "a formula takes every integer type as it is", "[formula]") {
  constexpr std::size_t n = 9000;
  const auto small = upload(std::vector<std::int8_t>(n, -100));
  const auto bytes = upload(std::vector<std::uint8_t>(n, 200));
  auto flags = REQUIRE_OK(cudaxx::DeviceBuffer<bool>::allocate(stream, n));
  auto count = scalar<std::uint16_t>();
  auto wide = scalar<std::int64_t>();

  REQUIRE_OK(evaluate(blas, "less = small < bytes; count += less; wide += big + small;", in("small", small),
                      in("bytes", bytes), in("big", std::uint64_t{1} << 40U), out("less", flags), sum("count", count),
                      sum("wide", wide)));

  CHECK(flags.to_vector().value() == std::vector(n, true));
  CHECK(count.read().value() == n);
  CHECK(wide.read().value() == ((std::int64_t{1} << 40U) - 100) * std::int64_t{n});
}

TEST_CASE_METHOD(Formulas, "16-bit elements widen exactly, and round as the toolkit rounds them", "[formula]") {
  // Around every bfloat16 and every tie between two, which covers the edges of half too.
  std::vector<float> values;
  for (std::uint32_t high = 0; high <= 0xffff; high += 3) {
    for (const std::uint32_t low : {0U, 0x1000U, 0x8000U, 0x8001U})
      values.push_back(std::bit_cast<float>(high << 16U | low));
  }
  auto x = upload(values);
  auto y = upload(values);
  auto halves = REQUIRE_OK(cudaxx::DeviceBuffer<__half>::allocate(stream, values.size()));
  auto brains = REQUIRE_OK(cudaxx::DeviceBuffer<__nv_bfloat16>::allocate(stream, values.size()));

  REQUIRE_OK(evaluate(blas, "h = x; b = x;", in("x", x), out("h", halves), out("b", brains)));
  REQUIRE_OK(evaluate(blas, "x = h; y = b;", out("x", x), out("y", y), in("h", halves), in("b", brains)));

  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  CHECK(std::ranges::equal(x.to_vector().value(), values, same, {}, [](float v) { return float(__half(v)); }));
  CHECK(std::ranges::equal(y.to_vector().value(), values, same, {}, [](float v) { return float(__nv_bfloat16(v)); }));
}

TEST_CASE_METHOD(Formulas, "16-bit operands mix with any other, and are summed in float", "[formula]") {
  const auto h = upload(std::vector<__half>(4096, -1.5F));
  auto b = upload(std::vector<__nv_bfloat16>(4096, 2.F));
  auto total = scalar<__nv_bfloat16>();

  REQUIRE_OK(evaluate(blas, "b = (h < 0 ? h : 0) * b * 2.0 + sqrt(four) + __half2float(h); total += 1;", in("h", h),
                      inout("b", b), in("four", __half(4.F)), sum("total", total)));

  CHECK(float(b.to_vector().value().back()) == -5.5F);
  CHECK(float(total.read().value()) == 4096);
}

TEST_CASE_METHOD(Formulas, "complex operands mix with real ones and with the other precision", "[formula]") {
  using Single = std::complex<float>;
  using Double = std::complex<double>;
  const auto x = upload<Single>({{3, 4}, {0, -2}});
  auto z = upload<Double>({{1, 1}, {2, 0}});
  auto length = upload<float>({0, 0});
  auto product = scalar<Single>();

  REQUIRE_OK(evaluate(blas, "product += conj(x) * z; z = 2 * x + z * i / 0.5f; length = abs(x) * (x != 0);", in("x", x),
                      inout("z", z), in("i", Single(0, 1)), out("length", length), sum("product", product)));

  CHECK_THAT(z, holds<Double>({{4, 10}, {0, 0}}));
  CHECK_THAT(length, holds({5, 2}));
  CHECK(product.read().value() == Single(7, 3));
}

TEST_CASE_METHOD(Formulas, "with no vector a formula runs once, and may write device scalars", "[formula]") {
  auto a = scalar(6.0);
  auto go = scalar(5);
  auto runs = scalar(5);

  REQUIRE_OK(evaluate(blas, "a = sqrt(a + b); go = a > 2.5; ++runs", inout("a", a), in("b", 3), out("go", go),
                      sum("runs", runs)));

  CHECK(a.read().value() == 3);
  CHECK(go.read().value() == 1);
  CHECK(runs.read().value() == 1);
}

TEST_CASE_METHOD(Formulas, "an output may be the same as an input, and starts as 0", "[formula]") {
  auto x = upload(std::vector<float>(20000, 2));
  auto total = scalar(3.F);
  REQUIRE_OK(x.at(0).value().write(stream, -1));

  REQUIRE_OK(evaluate(blas, "if (x < 0) return; y = x * old; total = y;", in("x", x), out("y", x), in("old", total),
                      sum("total", total)));

  CHECK_THAT(x.subspan(0, 2).value(), holds(stream, {0, 6}));
  CHECK(total.read().value() == 6 * 19999);
}

TEST_CASE_METHOD(Formulas, "a sum repeats bit for bit, in whatever order the blocks run", "[formula]") {
  reference::Draw draw(2);
  const reference::Vector<float> x(*this, draw, 100000, 1);
  auto total = scalar<float>();
  std::vector<float> totals;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::set_schedule_seed(seed));
    REQUIRE_OK(evaluate(blas, "total += x;", in("x", x.view), sum("total", total)));
    totals.push_back(total.read().value());
  }
  CHECK(totals == std::vector(4, totals[0]));
  CHECK(totals[0] != 0);
}

TEST_CASE_METHOD(Formulas, "a formula may first be used in a capture, and waits for the kernel before it",
                 "[formula]") {
  if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::set_compute_capability({9, 0}));
  auto x = upload(std::vector<int>(10000, 1));
  auto total = scalar(1);
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] {
    return evaluate(blas, "x += last % 7; total += x;", inout("x", x), in("last", total), sum("total", total));
  }));
  CHECK(total.read().value() == 1);

  REQUIRE_OK(graph.launch(stream));
  REQUIRE_OK(graph.launch(stream));

  CHECK(total.read().value() == 10000 * (2 + 20000 % 7));
}

TEST_CASE_METHOD(Formulas, "one text with other names or types is another kernel", "[formula]") {
  auto x = upload<float>({7});
  auto y = upload<float>({0});

  REQUIRE_OK(evaluate(blas, "y = 7 / x;", in("x", 2), out("y", y)));
  CHECK_THAT(y, holds({3}));
  REQUIRE_OK(evaluate(blas, "y = 7 / x;", in("x", 2.F), out("y", y)));
  CHECK_THAT(y, holds({3.5}));
  REQUIRE_OK(evaluate(blas, "y = 7 / x;", in("x", x), out("y", y)));
  CHECK_THAT(y, holds({1}));
  CHECK_THAT(evaluate(blas, "y = 7 / x;", in("y", x), out("x", y)), fails_with(Errc::compilation_failed));
}

TEST_CASE_METHOD(Formulas, "a formula's text and names cannot upset the code around them", "[formula]") {
  auto y = upload<float>({0});

  REQUIRE_OK(evaluate(blas, "\xef\xbb\xbf#define run_fused 2\r\ngiven = run_fused * NAN + shape;\r\n// ends \\",
                      out("given", y), in("shape", 1), in("NAN", 3)));

  CHECK_THAT(y, holds({7}));
}

TEST_CASE_METHOD(Formulas, "a compile error quotes the text, and nothing of the wrapper", "[formula]") {
  auto y = upload<float>({1});
  const auto message_for = [&](std::string_view text) {
    const auto result = evaluate(blas, text, in("x", 2.F), inout("y", y));
    REQUIRE_THAT(result, fails_with(Errc::compilation_failed, std::string(text)));
    CHECK(result.error().message().find("cudaxx") == std::string::npos);
    CHECK(result.error().message().find(".cuh") == std::string::npos);
    return result.error().message();
  };

  CHECK(message_for("y = x;\ny += z;").find("formula(2): error: identifier \"z\" is undefined") != std::string::npos);
  CHECK(message_for("x = y;").find("formula(1): error: expression must be a modifiable lvalue") != std::string::npos);
  message_for("if (x) { y = (1;");
  CHECK_THAT(y, holds({1}));
}

TEST_CASE_METHOD(Formulas, "bad operands are refused by name, and nothing changes", "[formula]") {
  auto x = upload<float>({1, 2, 3});
  auto y = upload<float>({4, 5});
  auto total = scalar(9.F);
  const auto head = x.subspan(0, 2).value();
  const auto halves = cudaxx::DeviceSpan<short>::from_raw(reinterpret_cast<short*>(y.data()), 1).value();
  const auto refusal_of = [&](const auto&... operands) { return evaluate(blas, "y = 0;", operands...); };

  CHECK_THAT(refusal_of(in("x", x), out("y", y)), is_refused("evaluate: x has 3 elements but y has 2"));
  CHECK_THAT(refusal_of(in("y", 1), out("y", y)), is_refused("the name y is given twice"));
  for (const char* name : {"", "2x", "a b", "x;", "é", "int", "__x"}) {
    CHECK_THAT(refusal_of(in(name, 1), out("y", y)), is_refused("is no identifier"));
  }
  CHECK_THAT(refusal_of(in(std::string(64, 'n'), 1), out("y", y)), is_refused("at most 63"));
  CHECK_THAT(refusal_of(in("x", head), out("y", x.subspan(1, 2).value())), is_refused("y overlaps x"));
  CHECK_THAT(refusal_of(in("x", cublas::VectorView<float>(y).reversed()), out("y", y)), is_refused("y overlaps x"));
  CHECK_THAT(refusal_of(inout("x", y), out("y", y)), is_refused("y overlaps x"));
  CHECK_THAT(refusal_of(in("x", y.at(0).value()), out("y", halves)), is_refused("y overlaps x"));
  CHECK_THAT(refusal_of(in("x", y.at(1).value()), out("y", y)), is_refused("y overlaps x"));
  CHECK_THAT(refusal_of(in("x", x), sum("y", x.at(2).value())), is_refused("y overlaps x"));
  CHECK_THAT(refusal_of(in("x", x), out("y", total)), is_refused("every element of x would write the scalar y"));
  CHECK_THAT(evaluate(blas, std::string_view("y = 1;\0", 7), out("y", y)), is_refused("a zero byte at offset 6"));
  CHECK_THAT(evaluate(blas, std::string(70000, ' '), out("y", y)), is_refused("at most 65536"));
  const auto taken = std::move(x);
  CHECK_THAT(refusal_of(out("y", x)), is_refused("moved"));  // NOLINT(bugprone-use-after-move)
  CHECK_THAT(taken, holds({1, 2, 3}));
  CHECK_THAT(y, holds({4, 5}));
  CHECK(total.read().value() == 9);
}

TEST_CASE_METHOD(Formulas, "threads may first use one formula at the same time", "[formula][threads]") {
  std::array<int, 3> results{};
  const auto work = [&](int& result) {
    const auto own = cudaxx::Stream::create(device).value();
    auto context = cublas::Context::create(own).value();
    auto answer = cudaxx::DeviceScalar<int>::create(own).value();
    evaluate(context, "answer = 6 * 7;", out("answer", answer)).value();
    result = answer.read().value();
  };
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (int& result : results) threads.emplace_back(work, std::ref(result));
  for (std::thread& thread : threads) thread.join();

  CHECK(results == std::array{42, 42, 42});
}
