#include <cudaxx/formula.hpp>
#include <cudaxx/testing/emulator.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "support/reference.hpp"

#include <bit>
#include <cfloat>
#include <climits>
#include <cmath>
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

TEST_CASE_METHOD(Formulas, "operands may be results, and the first error is the formula's", "[formula]") {
  auto x = upload<float>({1, 2, 3, 4, 5, 6, 7, 8});

  REQUIRE_OK(evaluate(blas, "y = a * x; z += x; total += x;", in("x", x.subspan(0, 2)), in("a", x.at(6)),
                      out("y", x.subspan(2, 2)), inout("z", cublas::as_vector(x, 6).value().slice(4, 2)),
                      sum("total", x.at(7))));
  CHECK_THAT(evaluate(blas, "y = x;", in("x", x.at(8)), out("y", x.subspan(8, 1))), is_refused("at: "));
  CHECK_THAT(evaluate(blas, "y = x;", in("x", 1), out("y", x.subspan(8, 1))), is_refused("subspan: "));

  CHECK_THAT(x, holds({1, 2, 7, 14, 6, 8, 7, 3}));
}

TEST_CASE_METHOD(Formulas, "an output or sum that the text never assigns is refused by name", "[formula]") {
  const auto x = upload<float>({1, 2});
  auto y = upload<float>({3, 4});
  auto flags = REQUIRE_OK(cudaxx::DeviceBuffer<bool>::allocate(stream, 2));
  auto z = upload<std::complex<double>>({1, 2});
  auto total = scalar(5);

  for (const char* text : {"x * 2", "y == x;", "", "// y = x;", "{ float y = x; }", "auto& r = y; sqrt(r);"}) {
    CHECK_THAT(evaluate(blas, text, in("x", x), out("y", y)),
               is_refused("evaluate: \"" + std::string(text) + "\" never assigns the output y"));
  }
  CHECK_THAT(evaluate(blas, "y = x + total;", in("x", x), out("y", y), sum("total", total)),
             is_refused("never assigns the sum total"));
  CHECK_THAT(evaluate(blas, "y = flag;", out("y", y), out("flag", flags)), is_refused("never assigns the output flag"));
  CHECK_THAT(evaluate(blas, "y = z.real();", out("y", y), out("z", z)), is_refused("never assigns the output z"));
  CHECK_OK(evaluate(blas, "", inout("y", y)));
  CHECK_THAT(y, holds({3, 4}));
  CHECK(total.read().value() == 5);
}

TEST_CASE_METHOD(Formulas, "any way of writing to an output counts as assigning it", "[formula]") {
  const auto x = upload<unsigned>({0, 7});
  auto y = upload<float>({9, 9});
  const std::pair<const char*, std::vector<float>> cases[]{
      {"if (x > 1) y = x;", {0, 7}},
      {"++y;", {1, 1}},
      {"float s; sincosf(0 * x, &s, &y);", {1, 1}},
      {"[](auto& r) { r += 2; }(y);", {2, 2}},
      {"#define SET(v) v = 3\nSET(y);", {3, 3}},
      {"*(int*)&y = 0x40800000;", {4, 4}},
      {R"(asm("mov.f32 %0, 0f40A00000;" : "=f"(y));)", {5, 5}},
      {"if (x < 0) y = 1;", {0, 0}},
      {"y = y;", {0, 0}},
  };
  for (const auto& [text, expected] : cases) {
    CAPTURE(text);
    REQUIRE_OK(evaluate(blas, text, in("x", x), out("y", y)));
    CHECK_THAT(y, holds(expected));
  }
  auto z = upload<std::complex<float>>({9});
  REQUIRE_OK(evaluate(blas, "z.imag(1);", out("z", z)));
  CHECK_THAT(z, holds<std::complex<float>>({{0, 1}}));
}

TEST_CASE_METHOD(Formulas, "a formula's standard names have the host compiler's values and types", "[formula]") {
  using namespace std;
  const float f = 0.75F;
  const double d = -2.5;
  const int i = 3;
  const short s = -4;
  const int64_t l = 5'000'000'000;
  struct Case {
    std::string text;
    double value;
    std::string type;
  };
  const auto case_of = []<class T>(const char* text, T value) {
    const std::string kind = is_floating_point_v<T> ? "T(0.5) == 0.5" : is_signed_v<T> ? "T(-1.5) == -1" : "T(-1) > 0";
    return Case{text, static_cast<double>(value), kind + " && sizeof(T) == " + to_string(sizeof(T))};
  };
#define BOTH(...) case_of(#__VA_ARGS__, __VA_ARGS__)
  // clang-format off
  const std::vector constants{
      BOTH(M_E), BOTH(M_LOG2E), BOTH(M_LOG10E), BOTH(M_LN2), BOTH(M_LN10), BOTH(M_PI), BOTH(M_PI_2), BOTH(M_PI_4),
      BOTH(M_1_PI), BOTH(M_2_PI), BOTH(M_2_SQRTPI), BOTH(M_SQRT2), BOTH(M_SQRT1_2), BOTH(HUGE_VAL), BOTH(HUGE_VALF),
      BOTH(FLT_MAX), BOTH(FLT_MIN), BOTH(FLT_TRUE_MIN), BOTH(FLT_EPSILON), BOTH(FLT_MANT_DIG), BOTH(FLT_DIG),
      BOTH(FLT_MIN_EXP), BOTH(FLT_MAX_EXP), BOTH(FLT_RADIX), BOTH(DBL_MAX), BOTH(DBL_MIN), BOTH(DBL_TRUE_MIN),
      BOTH(DBL_EPSILON), BOTH(DBL_MANT_DIG), BOTH(DBL_DIG), BOTH(DBL_MIN_EXP), BOTH(DBL_MAX_EXP), BOTH(CHAR_BIT),
      BOTH(SCHAR_MIN), BOTH(UCHAR_MAX), BOTH(SHRT_MIN), BOTH(USHRT_MAX), BOTH(INT_MAX), BOTH(INT_MIN), BOTH(UINT_MAX),
      BOTH(LONG_MIN), BOTH(ULONG_MAX), BOTH(LLONG_MAX % 1000), BOTH(ULLONG_MAX), BOTH(INT8_MAX), BOTH(INT16_MAX),
      BOTH(UINT16_MAX), BOTH(INT32_MIN), BOTH(UINT32_MAX), BOTH(INT64_MIN), BOTH(UINT64_MAX % 1000), BOTH(SIZE_MAX),
      BOTH(INT64_C(1) << 40), BOTH(UINT32_C(1)), BOTH(int8_t{-1}), BOTH(std::uint8_t{1}), BOTH(int16_t{1}),
      BOTH(uint32_t{1}), BOTH(int64_t{i} << 40), BOTH(std::uint64_t{1}), BOTH(std::size_t{1}), BOTH(ptrdiff_t{1})};
  const std::vector calls{
      BOTH(std::abs(d)), BOTH(std::abs(-f)), BOTH(abs(s)), BOTH(std::abs(-l)), BOTH(std::fabs(s)), BOTH(pow(f, 2.0)),
      BOTH(pow(f, 2)), BOTH(std::pow(f, f)), BOTH(pow(i, i)), BOTH(pow(2, d)), BOTH(pow(d, s)), BOTH(sqrt(i)),
      BOTH(std::sqrt(f)), BOTH(std::exp(s)), BOTH(log2(l)), BOTH(atan2(f, 1)), BOTH(std::fma(f, i, d)),
      BOTH(fmax(f, 0)), BOTH(fmod(i, 2.F)), BOTH(copysign(1, d)), BOTH(hypot(f, f, f)), BOTH(std::lround(d)),
      BOTH(std::floor(i)), BOTH(ldexp(1, s)), BOTH(std::ldexp(f, i)), BOTH(std::signbit(d)), BOTH(isnan(i)),
      BOTH(std::isfinite(f)), BOTH(std::isnormal(f * FLT_MIN)), BOTH(fpclassify(f * DBL_MIN) == FP_SUBNORMAL),
      BOTH(std::max(f, 1.F)), BOTH(std::min(s, s)), BOTH(std::max<double>(f, 0)), BOTH(std::clamp(d, -1.0, 1.0)),
      case_of("std::min<int>(9, f)", 0), case_of("std::max<short>(-9, d)", short{-2}), case_of("max<int>(-9, f)", 0),
      case_of("min<int>(9, d)", -2), case_of("std::clamp<int>(-9, d, f)", -2), case_of("std::min<unsigned>(9, -i)", 9U),
      case_of("max<short>(s, s)", s), BOTH(pow(10.0, -310)), BOTH(pow(d, -1)), BOTH(pow(d, 4)),
      BOTH([&] { int q = 0; return remquo(i + (1 << 24), 2.F, &q); }()),
      case_of("std::max<float>(1, d)", 1.F), BOTH(std::isnan(std::clamp(NAN, 0.F, f))),
      BOTH(std::isnan(std::max(NAN, f))), case_of("max(f, 0)", f), case_of("min(0, d)", d), case_of("max(l, 0)", l),
      case_of("std::min(f, 0)", 0.F), case_of("max(NAN, 1)", 1.F), case_of("std::sqrtf(4)", 2.F)};
  // clang-format on
#undef BOTH

  for (const auto& [cases, tolerance] : {std::pair{constants, 0.0}, {calls, 1e-6}}) {
    std::string text;
    for (std::size_t k = 0; k < cases.size(); ++k) {
      text += "if (k == " + to_string(k) + ") { auto v = " + cases[k].text +
              "; using T = decltype(v); y = v; typed = " + cases[k].type + "; }\n";
    }
    std::vector<int> places(cases.size());
    std::iota(places.begin(), places.end(), 0);
    const auto ks = upload(places);
    auto y = upload(std::vector<double>(cases.size()));
    auto typed = upload(places);

    REQUIRE_OK(evaluate(blas, text, in("k", ks), in("f", f), in("d", d), in("i", i), in("s", s), in("l", l),
                        out("y", y), out("typed", typed)));

    const auto values = y.to_vector().value();
    const auto types = typed.to_vector().value();
    for (std::size_t k = 0; k < cases.size(); ++k) {
      CAPTURE(cases[k].text, values[k], cases[k].value);
      CHECK((values[k] == cases[k].value || std::abs(values[k] / cases[k].value - 1) < tolerance));
      CHECK(types[k] == 1);
    }
  }
}

TEST_CASE_METHOD(Formulas, "the standard names work beside complex numbers and CUDA's headers", "[formula]") {
  auto z = upload<std::complex<float>>({{3, 4}});
  auto y = upload<double>({0});

  REQUIRE_OK(evaluate(blas,
                      "y = std::abs(z) + std::abs(-1) + pow(2.f, 2.0) + __half2float(1) + int64_t(M_PI);"
                      "y += FLT_MAX == std::numeric_limits<float>::max();"
                      "using namespace std; z = conj(z) * M_PI / M_PI * max(abs(z), 0) * std::complex<float>(0, 1);",
                      inout("z", z), out("y", y)));

  CHECK_THAT(y, holds({15}));
  CHECK_THAT(z, holds<std::complex<float>>({{20, 15}}));
}

TEMPLATE_TEST_CASE("the inverse functions of complex numbers keep their digits at any size", "[formula]", float,
                   double) {
  using Complex = std::complex<TestType>;
  using Exact = std::complex<long double>;
  Gpu gpu;
  std::vector<TestType> parts;
  for (const TestType size : {0.F, 1e-20F, 1e-4F, 0.3F, 0.999F, 1.5F, 2e4F, 1e9F, 1e30F})
    parts.insert(parts.end(), {size, -size});
  std::vector<Complex> points;
  for (const TestType x : parts) {
    for (const TestType y : parts) points.emplace_back(x, y);
  }
  const auto z = gpu.upload(points);
  auto y = gpu.upload(std::vector<Complex>(6 * points.size()));
  const auto by_function = cublas::as_matrix(y, std::ssize(points), 6);

  REQUIRE_OK(evaluate(gpu.blas,
                      "y = j == 0 ? asin(z) : j == 1 ? std::acos(z) : j == 2 ? atan(z) :"
                      "    j == 3 ? std::asinh(z) : j == 4 ? acosh(z) : atanh(z);",
                      in("z", cublas::per_row(z)), position("i", "j"), out("y", by_function)));

  const std::vector<Complex> found = y.to_vector().value();
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Exact point = points[i];
    const std::array expected{asin(point), acos(point), atan(point), asinh(point), acosh(point), atanh(point)};
    for (std::size_t j = 0; j < expected.size(); ++j) {
      const Exact value = found[i + j * points.size()];
      CAPTURE(point, j, value, expected[j]);
      CHECK(abs(value - expected[j]) <= 8 * std::numeric_limits<TestType>::epsilon() * abs(expected[j]));
    }
  }
}

TEST_CASE_METHOD(Formulas, "the functions of complex numbers take real ones too", "[formula]") {
  auto y = upload<float>({3});

  REQUIRE_OK(
      evaluate(blas, "y = real(polar(y, 0.f)) + conj(y).real() + imag(y) + norm(y) + std::arg(y);", inout("y", y)));

  CHECK_THAT(y, holds({15}));
}

TEST_CASE_METHOD(Formulas, "operands and the text's own declarations hide the standard names", "[formula]") {
  auto y = upload<float>({0});

  REQUIRE_OK(evaluate(blas,
                      "const float M_PI = 3; typedef char int64_t;"
                      "pow = std::max(std, max) * M_PI + INT_MAX + HUGE_VAL + math + sizeof(int64_t);",
                      out("pow", y), in("std", 1), in("max", 2), in("INT_MAX", 10), in("HUGE_VAL", 100),
                      in("math", 1000)));

  CHECK_THAT(y, holds({1117}));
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
