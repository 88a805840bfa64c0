// Formulas over matrices: layouts, spread vectors, reductions, positions, tables, row calls and FP8.

#include <cudaxx/formula.hpp>

#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include "support/reference.hpp"

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <numeric>

namespace matrices {
namespace {

using namespace cudaxx::formula;
using cublas::Layout;
using cublas::per_column;
using cublas::per_row;
using Index = std::int64_t;

struct Shape {
  Index rows;
  Index cols;
  Layout of_x = Layout::row_major;
  Layout of_y = Layout::row_major;
  Index gap = 0;
};

/// Small whole numbers, whose sums are exact in any order.
struct Numbers {
  Numbers(const Gpu& gpu, const Shape& s, Layout layout)
      : stream(gpu.stream),
        cols(s.cols),
        pitch((layout == Layout::row_major ? s.cols : s.rows) + s.gap),
        memory(gpu.upload(std::vector<float>(
            static_cast<std::size_t>(pitch * (layout == Layout::row_major ? s.rows : s.cols)), -77))),
        view(cublas::as_matrix(memory, s.rows, s.cols, layout, std::max<Index>(pitch, 1)).value()) {}

  static float value(Index i, Index j) { return static_cast<float>((i * 7 + j * 13 + i * j) % 11 - 5); }
  [[nodiscard]] std::vector<float> laid_out(const std::function<float(Index, Index)>& element) const {
    std::vector<float> all(memory.size(), -77);
    const bool by_rows = view.layout() == Layout::row_major;
    for (Index i = 0; i < view.rows(); ++i) {
      for (Index j = 0; j < cols; ++j)
        all[static_cast<std::size_t>(by_rows ? i * pitch + j : i + j * pitch)] = element(i, j);
    }
    return all;
  }

  cudaxx::Stream stream;
  Index cols;
  Index pitch;
  cudaxx::DeviceBuffer<float> memory;
  cublas::MatrixView<float> view;
};

template <class T = float>
std::vector<T> listed(Index size, const std::type_identity_t<std::function<T(Index)>>& element) {
  std::vector<T> all(static_cast<std::size_t>(size));
  for (Index i = 0; T & each : all) each = element(i++);
  return all;
}

/// Packs or none; rows in a lane, a warp, a block or several launches; several strips and bands; many packs a thread.
Shape any_shape() {
  constexpr Layout rows = Layout::row_major;
  constexpr Layout columns = Layout::column_major;
  const auto shape =
      GENERATE(Shape{1, 1}, Shape{700, 1, columns, columns}, Shape{300, 3}, Shape{16, 256},
               Shape{37, 130, rows, rows, 1}, Shape{130, 37, columns, columns, 2}, Shape{70, 45, rows, columns},
               Shape{45, 70, columns, rows, 1}, Shape{1, 20001}, Shape{6, 4500, columns, columns}, Shape{260, 1020},
               Shape{0, 5}, Shape{5, 0}, Shape{0, 20000}, Shape{3000, 0});
  return shape;
}

}  // namespace

TEST_CASE_METHOD(Gpu, "every kind of operand and row call is right at any shape and layout", "[formula][racecheck]") {
  const Shape s = any_shape();
  CAPTURE(s.rows, s.cols);
  Numbers x(*this, s, s.of_x);
  Numbers y(*this, s, s.of_y);
  REQUIRE_OK(x.memory.copy_from(x.laid_out(Numbers::value)));
  const auto down = upload(listed(s.rows, [](Index i) { return static_cast<float>(i % 5); }));
  const auto across = upload(listed<int>(s.cols, [](Index j) { return static_cast<int>(j % 3); }));
  auto row_sums = upload(std::vector<float>(down.size(), -1));
  auto column_sums = upload(std::vector<int>(across.size(), -1));
  auto row_tops = upload(std::vector<float>(down.size()));
  auto row_places = upload(std::vector<Index>(down.size(), -1));
  auto column_lows = upload(std::vector<float>(across.size()));
  auto column_places = upload(std::vector<Index>(across.size(), -1));
  auto total = cudaxx::DeviceScalar<double>::create(stream, -1).value();
  auto top = cudaxx::DeviceScalar<Index>::create(stream, -1).value();
  auto top_place = cudaxx::DeviceScalar<Index>::create(stream, -1).value();

  REQUIRE_OK(evaluate(blas,
                      "float d = x - row_max(x); y = d + row_sum(d * row_min(v + 1)) + u * v + 100 * r - c % 7;"
                      "rs += x; cs += x; rt = x; cl = x; total += x; top = i / 2;",
                      in("x", x.view), in("u", per_row(down)), in("v", per_column(across)), position("r", "c"),
                      position("i"), out("y", y.view), sum("rs", per_row(row_sums)), sum("cs", per_column(column_sums)),
                      largest("rt", per_row(row_tops), row_places),
                      smallest("cl", per_column(column_lows), column_places), sum("total", total),
                      largest("top", top, top_place)));

  const auto row = [&](Index i) { return listed(s.cols, [i](Index j) { return Numbers::value(i, j); }); };
  const auto column = [&](Index j) { return listed(s.rows, [j](Index i) { return Numbers::value(i, j); }); };
  const auto added = [](const std::vector<float>& line) { return std::accumulate(line.begin(), line.end(), 0.F); };
  const auto sums = listed(s.rows, [&](Index i) { return added(row(i)); });
  const auto tops = listed(s.rows, [&](Index i) { return s.cols == 0 ? -INFINITY : std::ranges::max(row(i)); });
  CHECK(y.memory.to_vector().value() == y.laid_out([&](Index i, Index j) {
    const auto at = static_cast<std::size_t>(i);
    return Numbers::value(i, j) + sums[at] - tops[at] * static_cast<float>(s.cols + 1) +
           static_cast<float>(i % 5 * (j % 3) + 100 * i - j % 7);
  }));
  CHECK_THAT(row_sums, holds(sums));
  CHECK_THAT(column_sums, holds(listed<int>(s.cols, [&](Index j) { return static_cast<int>(added(column(j))); })));
  CHECK_THAT(row_tops, holds(tops));
  CHECK_THAT(row_places, holds(listed<Index>(s.rows, [&](Index i) {
               const auto line = row(i);
               return std::ranges::max_element(line) - line.begin();
             })));
  CHECK_THAT(column_lows,
             holds(listed(s.cols, [&](Index j) { return s.rows == 0 ? INFINITY : std::ranges::min(column(j)); })));
  CHECK_THAT(column_places, holds(listed<Index>(s.cols, [&](Index j) {
               const auto line = column(j);
               return std::ranges::min_element(line) - line.begin();
             })));
  CHECK(total.read().value() == added(sums));
  CHECK(top_place.read().value() == std::max<Index>(s.rows * s.cols - 1, 0) / 2 * 2);
}

TEST_CASE_METHOD(Gpu, "sums of rows and columns are right with no row call, and in place", "[formula][racecheck]") {
  const Shape s = GENERATE(Shape{300, 3}, Shape{3, 3000}, Shape{600, 520}, Shape{130, 37, Layout::column_major, {}, 2});
  CAPTURE(s.rows, s.cols);
  Numbers x(*this, s, s.of_x);
  REQUIRE_OK(x.memory.copy_from(x.laid_out([](Index i, Index j) { return static_cast<float>(i % 4 + j % 3); })));
  auto sums = upload(std::vector<float>(static_cast<std::size_t>(s.rows + s.cols)));
  const auto rows = sums.subspan(0, static_cast<std::size_t>(s.rows)).value();
  const auto columns =
      cublas::as_vector(sums.subspan(rows.size(), static_cast<std::size_t>(s.cols)), s.cols)->reversed();
  const auto step = cudaxx::Graph::capture(stream, [&] {
    return evaluate(blas, "r += x; c += x; x += 1;", inout("x", x.view), sum("r", per_row(rows)),
                    sum("c", per_column(columns)));
  });
  for (int launch = 0; launch < 2; ++launch) REQUIRE_OK(step.value().launch(stream));

  std::vector<float> expected(sums.size());
  for (Index k = 0; k < s.rows * s.cols; ++k) {
    const auto term = static_cast<float>(k / s.cols % 4 + k % s.cols % 3 + 1);
    expected[static_cast<std::size_t>(k / s.cols)] += term;
    expected[static_cast<std::size_t>(s.rows + s.cols - 1 - k % s.cols)] += term;
  }
  CHECK_THAT(sums, holds(expected));
}

TEST_CASE_METHOD(Gpu, "layer norm and cross-entropy are one kernel each, and repeat bit for bit", "[formula]") {
  const Layout layout = GENERATE(Layout::row_major, Layout::column_major);
  constexpr Index rows = 9;
  constexpr Index cols = 200;
  reference::Draw draw(1);
  const reference::Matrix<float> x(*this, draw, rows, cols, layout);
  reference::Matrix<float> y(*this, draw, rows, cols, layout);
  const reference::Vector<float> gain(*this, draw, cols);
  const auto labels = upload(listed<int>(rows, [](Index i) { return static_cast<int>(i * 20); }));
  auto loss = cudaxx::DeviceScalar<float>::create(stream).value();
  const auto run_once = [&](auto call) {
    const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, call));
    CHECK(graph.size() == 1);
    REQUIRE_OK(graph.launch(stream));
  };
  const auto over_row = [&](Index i, auto term) {
    long double total = 0;
    for (Index j = 0; j < cols; ++j) total += term(x(i, j).real());
    return total;
  };

  run_once([&] {
    return evaluate(blas, "float d = x - row_sum(x) / n; y = d * rsqrtf(row_sum(d * d) / n + 1e-5f) * g;",
                    in("x", x.view), in("n", cols), in("g", per_column(gain.view)), out("y", y.view));
  });
  for (Index i = 0; i < rows; ++i) {
    const long double mean = over_row(i, std::identity()) / cols;
    const long double spread =
        std::sqrt(over_row(i, [&](long double v) { return (v - mean) * (v - mean); }) / cols + 1e-5L);
    for (Index j = 0; j < cols; ++j) y.expect(i, j, (x(i, j) - mean) / spread * gain[j], 2e-6);
  }
  y.memory.verify();

  const auto cross_entropy = [&] {
    return evaluate(blas,
                    "float d = x - row_max(x), total = row_sum(expf(d)); y = expf(d) / total - (c == label); if (c == "
                    "label) loss += logf(total) - d;",
                    in("x", x.view), in("label", per_row(labels)), position("r", "c"), out("y", y.view),
                    sum("loss", loss));
  };
  run_once(cross_entropy);
  long double expected = 0;
  for (Index i = 0; i < rows; ++i) {
    const long double total = over_row(i, [](long double v) { return std::exp(v); });
    for (Index j = 0; j < cols; ++j) y.expect(i, j, std::exp(x(i, j)) / total - (j == i * 20 ? 1.L : 0.L), 2e-7);
    expected += std::log(total) - x(i, i * 20).real();
  }
  y.memory.verify();
  const float first = loss.read().value();
  CHECK(std::abs(first - expected) < 1e-4);
  REQUIRE_OK(cross_entropy());
  CHECK(loss.read().value() == first);
}

TEST_CASE_METHOD(Gpu, "a row call has the type of its term, and a vector is one row", "[formula]") {
  const auto x = upload<float>({1, -2, 4});
  auto counts = upload<Index>({0, 0, 0});
  auto z = upload<std::complex<double>>({{1, 2}, {3, 4}, {0, 0.5}});
  REQUIRE_OK(evaluate(blas,
                      "count = row_sum(x > 0) / 3 * 10 + row_max(i << 40) + row_min(unsigned(i + 5)); z -= row_sum(z);",
                      in("x", x), position("i"), out("count", counts), inout("z", z)));
  CHECK_THAT(counts, holds(std::vector<Index>(3, (Index{2} << 40) + 5)));
  CHECK_THAT(z, holds({{-3, -4.5}, {-1, -2.5}, {-4, -6}}));
}

TEST_CASE_METHOD(Gpu, "only a call is a row call", "[formula]") {
  auto x = upload<float>({1, 2});
  REQUIRE_OK(evaluate(blas,
                      "float row_max = 1'000 + ')' + sizeof(\"row_sum(\\\"\");  // row_min(x)\r\n"
                      "x = row_max + row_min + row_sum /* ( */ (x);",
                      inout("x", x), in("row_min", 5)));
  CHECK_THAT(x, holds({1059, 1059}));

  REQUIRE_OK(evaluate(blas,
                      "x = sizeof(R\"(\")\") + sizeof(u8R\"x()\"; row_min(x); ;)x\");  // \\\r\n"
                      "x = row_max(x);\n"
                      "x = row_sum(x);",
                      inout("x", x)));
  CHECK_THAT(x, holds({40, 40}));
}

TEST_CASE_METHOD(Gpu, "a loop or a trap sees only the true value of a row call", "[formula]") {
  auto x = upload<float>({0, 0.125, -0.25, 0.0625});
  for (const char* text :
       {"float m = row_max(fabsf(x)), k = 1; for (int n = 0; m < 1; m *= 2, k *= 2) if (++n > 2) __trap(); x *= k;",
        "float row_sum_0 = row_sum(x * x); /* ; */ if (row_sum_0 == 0) __trap();",
        "if (row_min(x) > 0) x = 0; else x *= 2; for (int k = 0; k < 1; ++k) { x += 1; }"})
    REQUIRE_OK(evaluate(blas, text, inout("x", x)));
  CHECK_THAT(x, holds({1, 2, -1, 1.5}));

  for (const char* text :
       {"if (row_sum(x - 1) == 0) __trap(); x = 0;", "{ float s = row_sum(x); if (s == 1) __trap(); }"})
    CHECK_THAT(evaluate(blas, text, inout("x", x)), is_refused("depends on a row call in the same statement"));
  CHECK_THAT(x, holds({1, 2, -1, 1.5}));

  // A float's cosine holds a loop, so it needs a later statement.
  REQUIRE_OK(evaluate(blas, "float m = row_max(x); x = cos(m - 2);", inout("x", x)));
  CHECK_THAT(x, holds({1, 1, 1, 1}));
}

TEST_CASE_METHOD(Gpu, "a row call counts where it runs, in a lambda, a macro or a block", "[formula]") {
  const char* const text = GENERATE(
      "auto mean = [&](float v) { return row_sum(v) / 4; }; float d = 2 * x; x = d - mean(d) + row_min(x) - 1;",
      "#define MEAN(v) (row_sum(v) / 4)\r\n#define TWICE(d) float d = x; \\\r\n d += x;\r\nTWICE(d) x = d;x -= "
      "MEAN(d);",
      "float m; { m = row_max(x); } if (m != 6) __trap(); x = 2 * x - m;",
      "if (row_max(x) == 6) { x *= 2; } else { x = 0; } if (x == 0) __trap(); x -= 6;",
      // No statement ends at any of these braces, nor before an else or the while of a do.
      "struct P { float v; } p{x}; float two[]{2, 0}; if constexpr (true) x = [&](int) { return p.v; }(0); else {}"
      "do x *= two[0]; while (false); do { if (x < 0) break; } while (false); if (x > 0) do {} while (0); else x = 0;"
      "\n#pragma unroll\nfor (int k = 0; k < 1; ++k) {} x -= row_sum(x) / 4;");
  CAPTURE(text);
  auto x = upload<float>({1, 2, 3, 6});
  REQUIRE_OK(evaluate(blas, text, inout("x", x)));
  CHECK_THAT(x, holds({-4, -2, 0, 6}));
}

TEST_CASE_METHOD(Gpu, "a product has one value in every pass", "[formula]") {
  const std::size_t size = GENERATE(64U, 16388U);
  auto x = upload(std::vector(size, -1e30F));
  REQUIRE_OK(evaluate(blas, "float s = x * k; x = expf(s - row_max(s));", inout("x", x), in("k", 0.0883883F)));
  CHECK_THAT(x, holds(std::vector(size, 1.F)));
}

TEST_CASE_METHOD(Gpu, "places may replace an input", "[formula]") {
  const auto memory = upload<float>({1, 5, 3, 9, 2, 4});
  auto best = upload<float>({0, 0});
  auto places = upload<Index>({1, 0});
  REQUIRE_OK(evaluate(blas, "if (c != taken) best = x;", in("x", cublas::as_matrix(memory, 2, 3, Layout::row_major)),
                      position("r", "c"), in("taken", per_row(places)), largest("best", per_row(best), places)));
  CHECK_THAT(places, holds({2, 2}));
}

TEST_CASE_METHOD(Gpu, "largest and smallest pass over NaN and over what the text leaves alone", "[formula]") {
  const auto x = upload<float>({NAN, -3, -1, -1, 7, NAN});
  auto values = upload<__nv_bfloat16>({0, 0});
  auto places = upload<Index>({-1, -1});
  REQUIRE_OK(evaluate(blas, "if (!(x > 0)) high = x; low = x;", in("x", x), largest("high", values.at(0), places.at(0)),
                      smallest("low", values.at(1), places.at(1))));
  CHECK_THAT(values, holds({-1, -3}));
  CHECK_THAT(places, holds({2, 1}));
}

TEST_CASE_METHOD(Gpu, "spread vectors alone give the shape, and a whole Matrix is an operand", "[formula]") {
  const auto u = upload<float>({1, 2});
  const auto v = upload<float>({10, 20, 40});
  auto forces = upload<float>({0, 0});
  REQUIRE_OK(evaluate(blas, "f += v - u;", in("u", per_row(u)), in("v", per_column(v)), sum("f", per_row(forces))));
  CHECK_THAT(forces, holds({67, 64}));

  auto outer = cublas::Matrix<float>::allocate(stream, 2, 3).value();
  REQUIRE_OK(evaluate(blas, "y = u * v;", in("u", per_row(u)), in("v", per_column(v)), out("y", outer)));
  REQUIRE_OK(evaluate(blas, "y += x;", in("x", std::as_const(outer)), inout("y", outer)));
  REQUIRE_OK(cublas::ger(blas, -1, u, v, outer));
  CHECK_THAT(outer.elements(), holds(stream, {10, 20, 20, 40, 40, 80}));
}

TEST_CASE_METHOD(Gpu, "a table is checked, and the next wait names it", "[formula]") {
  const auto words = upload<__nv_bfloat16>({1, 2, 3, 4, 5, 6});
  auto tokens = upload<int>({2, 0});
  auto memory = upload(std::vector<float>(4));
  const auto embed = [&] {
    return evaluate(blas, "y = words[token * 2 + c];", table("words", words), in("token", per_row(tokens)),
                    position("r", "c"), out("y", cublas::as_matrix(memory, 2, 2, Layout::row_major)));
  };
  REQUIRE_OK(embed());
  CHECK_THAT(memory, holds({5, 6, 1, 2}));

  REQUIRE_OK(tokens.copy_from(std::vector{1, GENERATE(3, -1)}));
  REQUIRE_OK(embed());
  CHECK_THAT(stream.synchronize(),
             is_refused("evaluate: \"y = words[token * 2 + c];\" has read outside the table words"));
  CHECK_THAT(memory, holds({3, 4, 0, 0}));

  // Before the row call is known, the index would be outside.
  REQUIRE_OK(evaluate(blas, "y = words[row_min(int(i) * 100)] + words.size();", table("words", words), position("i"),
                      out("y", memory)));
  CHECK_THAT(memory, holds({7, 7, 7, 7}));
}

TEMPLATE_TEST_CASE("FP8 is read and rounded as CUDA does it", "[formula]", __nv_fp8_e4m3, __nv_fp8_e5m2) {
  Gpu gpu;
  const auto codes =
      listed<TestType>(256, [](Index code) { return std::bit_cast<TestType>(static_cast<unsigned char>(code)); });
  const auto all = gpu.upload(codes);
  auto wide = gpu.upload(std::vector<float>(256));
  REQUIRE_OK(evaluate(gpu.blas, "y = x;", in("x", all), out("y", wide)));
  CHECK_THAT(wide,
             holds(listed(256, [&](Index code) { return static_cast<float>(codes[static_cast<std::size_t>(code)]); })));

  // Every bfloat16 has all the ties, and their neighbours.
  const auto halves = listed<__nv_bfloat16>(
      65536, [](Index bits) { return __nv_bfloat16(__nv_bfloat16_raw{static_cast<unsigned short>(bits)}); });
  const auto given = gpu.upload(halves);
  auto narrow = cudaxx::DeviceBuffer<TestType>::allocate(gpu.stream, halves.size()).value();
  REQUIRE_OK(evaluate(gpu.blas, "y = x;", in("x", given), out("y", narrow)));
  const std::vector<TestType> found = narrow.to_vector().value();
  int wrong = 0;
  for (std::size_t i = 0; i < halves.size(); ++i) {
    const float value = halves[i];
    wrong += std::isnan(value) ? !std::isnan(static_cast<float>(found[i])) : found[i].__x != TestType(value).__x;
  }
  CHECK(wrong == 0);
}

TEST_CASE_METHOD(Gpu, "shapes that disagree and row calls with no meaning are refused, with the text", "[formula]") {
  auto memory = upload<float>({1, 2, 3, 4, 5, 6});
  auto other = upload<float>({1, 2, 3, 4, 5, 6});
  auto places = upload<Index>({0, 0, 0});
  const auto x = cublas::as_matrix(memory, 2, 3).value();
  const auto y = cublas::as_matrix(other, 2, 3).value();
  const auto three = other.subspan(0, 3).value();

  CHECK_THAT(evaluate(blas, "y = x;", in("x", x), out("y", y.transposed())),
             is_refused("x is 2 x 3 but y is 3 x 2. The text is \"y = x;\""));
  CHECK_THAT(evaluate(blas, "x += v;", inout("x", x), in("v", three)), is_refused("a vector is one row"));
  CHECK_THAT(evaluate(blas, "x += v;", inout("x", x), in("v", per_row(three))),
             is_refused("x is 2 x 3 but v is for 3 rows"));
  CHECK_THAT(evaluate(blas, "s += x;", in("x", x.transposed()), sum("s", per_column(three))),
             is_refused("s is for 3 columns"));
  CHECK_THAT(evaluate(blas, "m = x;", in("x", x), largest("m", other.at(0), places)),
             is_refused("m has 1 results but 3 places"));
  CHECK_THAT(evaluate(blas, "s = x;", in("x", x), out("s", other.at(0))), is_refused("would write the scalar s"));
  CHECK_THAT(evaluate(blas, "x;", in("x", x), largest("m", other.at(0))), is_refused("never assigns the output m"));
  CHECK_THAT(evaluate(blas, "y = t[0];", table("t", memory), out("y", memory)), is_refused("y overlaps t"));
  CHECK_THAT(evaluate(blas, "y = x;", in("x", x.block(0, 0, 2, 2)->transposed()), out("y", x.block(0, 0, 2, 2))),
             is_refused("overlaps"));
  CHECK_THAT(evaluate(blas, "s += v;", in("v", per_row(three)), sum("s", per_column(three))),
             is_refused("s overlaps v"));
  CHECK_THAT(evaluate(blas, "y = r;", position("r", "r"), out("y", y)), is_refused("r is given twice"));

  CHECK_THAT(evaluate(blas, "s = row_sum(a);", in("a", 2.F), out("s", other.at(0))),
             is_refused("\"s = row_sum(a);\" has a row call, but no matrix"));
  for (const std::string text :
       {"if (x > 1) y = row_sum(x);", "y = x > 1 ? row_max(x) : 0;", "for (int k = 0; k < 2; ++k) y += row_sum(x + y);",
        "y = 1; if (x < 2) return; y = row_min(x);", "auto f = [&](float v) { return row_sum(v); }; y = f(x) + f(1);"})
    CHECK_THAT(evaluate(blas, text, in("x", x), out("y", y)),
               is_refused('"' + text + "\" has a row call that not every element makes exactly once"));
  CHECK_THAT(evaluate(blas, "y = row_sum(z);", in("x", x), out("y", y)),
             fails_with(Errc::compilation_failed, "\"y = row_sum(z);\" does not compile"));
  CHECK_THAT(evaluate(blas, "y = row_sum(__float2half(x));", in("x", x), out("y", y)),
             fails_with(Errc::compilation_failed, "convert this to float"));
  CHECK_THAT(evaluate(blas, "y = t[x];", in("x", x), table("t", places), out("y", y)),
             fails_with(Errc::compilation_failed, "must be an integer"));
  CHECK_THAT(memory, holds({1, 2, 3, 4, 5, 6}));
  CHECK_THAT(other, holds({1, 2, 3, 4, 5, 6}));
}

}  // namespace matrices
