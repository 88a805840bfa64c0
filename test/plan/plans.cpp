// The planner's choices for several GPUs. This program holds the planner itself, and needs no driver.

#include "cublas/kernels/quick_divisor.hpp"
#include "cublas/plan/plan.hpp"
#include "cublas/plan/tiling.hpp"
#include "cublas/plan/types.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <random>

namespace {

namespace kernels = cudaxx::cublas::kernels;
using cudaxx::cublas::Engine;
using cudaxx::cublas::Layout;
using cudaxx::cublas::MathMode;
using cudaxx::cublas::detail::Contest;
using cudaxx::cublas::detail::DataType;
using cudaxx::cublas::detail::make_plan;
using cudaxx::cublas::detail::Plan;
using cudaxx::cublas::detail::Planner;
using cudaxx::cublas::detail::Strided;
using cudaxx::cublas::detail::Table;
using kernels::Kernel;
using Way = Plan::Way;

Planner h100(Engine engine = Engine::automatic, MathMode math = MathMode::full_precision) {
  return {Table::of({9, 0}), engine, math};
}
Planner a100() { return {Table::of({8, 0})}; }

Strided matrix(std::int64_t rows, std::int64_t cols, DataType type = DataType::f32,
               Layout layout = Layout::column_major) {
  Strided a;
  a.rows = rows;
  a.cols = cols;
  a.type = type;
  a.element_size = cudaxx::cublas::detail::size_of(type);
  a.layout = layout;
  a.set_pitch(a.width());
  return a;
}

Strided vector(std::int64_t size, std::int64_t stride = 1) {
  Strided x = matrix(size, 1, DataType::f32, Layout::row_major);
  x.set_pitch(stride);
  return x;
}

kernels::DenseProduct gemm(std::int64_t rows, std::int64_t cols, std::int64_t terms, DataType type = DataType::f32,
                           Layout layout = Layout::column_major) {
  return {
      matrix(rows, terms, type, layout), matrix(terms, cols, type, layout), {matrix(rows, cols, type, layout), {}, {}}};
}

kernels::DenseProduct batch_of(std::int64_t members, kernels::DenseProduct product) {
  product.c.place.members = members;
  return product;
}

kernels::DenseProduct syrk(std::int64_t order, std::int64_t terms, DataType type = DataType::f32) {
  kernels::DenseProduct product = gemm(order, order, terms, type);
  product.c.part = kernels::Written::lower;
  return product;
}

/// With that many diagonals on each side; or if it is no band, a symmetric matrix.
kernels::BandedProduct banded(int order, int side, bool is_band = true) {
  using enum kernels::Entry;
  static float output = 0;
  kernels::BandedProduct product{{nullptr, order, order, side, is_band ? side : -1, order, 0},
                                 plain,
                                 is_band ? absent : plain,
                                 is_band ? absent : plain,
                                 is_band,
                                 vector(order),
                                 {vector(order), {}, {}}};
  product.y.place.data = &output;
  return product;
}

/// The ways that the planner offers for a problem, in its order.
template <class Problem>
std::vector<Contest> offered(const Problem& problem, MathMode math = MathMode::full_precision) {
  std::vector<Contest> ways;
  Planner planner = h100(Engine::automatic, math);
  planner.referee = [&](Contest way, const auto& /*traits*/) { return ways.push_back(way), false; };
  CHECK(make_plan(planner, problem) == Plan{});
  return ways;
}

template <class Problem>
Kernel kernel_for(const Planner& planner, const Problem& problem) {
  return make_plan(planner, problem).kernel;
}

}  // namespace

TEST_CASE("an H100 gives level 1 on contiguous vectors to the own kernels", "[plan]") {
  const auto axpy = [](std::int64_t x_stride, std::int64_t y_stride, std::int64_t size = 100) {
    return kernel_for(h100(), kernels::VectorWork{Kernel::axpy, vector(size, x_stride), vector(size, y_stride)});
  };
  CHECK(axpy(1, 1) == Kernel::axpy);
  CHECK(axpy(-1, -1) == Kernel::axpy);
  CHECK(axpy(1, -1) == Kernel::none);
  CHECK(axpy(2, 2) == Kernel::none);
  CHECK(axpy(1, 1, 0) == Kernel::none);
}

TEST_CASE("a GPU that was not measured keeps cuBLAS, but for wins of the method", "[plan]") {
  CHECK(kernel_for(a100(), kernels::VectorWork{Kernel::axpy, vector(100), vector(100)}) == Kernel::none);
  CHECK(kernel_for(a100(), gemm(100, 100, 100)) == Kernel::none);

  CHECK(kernel_for(a100(), kernels::VectorWork{Kernel::nrm2, vector(100, 3), vector(100, 3)}) == Kernel::nrm2);
  CHECK(make_plan(a100(), syrk(8, 1 << 21)).way != Way::cublas);
  CHECK(make_plan(a100(), batch_of(1 << 20, gemm(4, 4, 4))).way != Way::cublas);
  CHECK(kernel_for(a100(), banded(1 << 18, 1)) == Kernel::band_sums);
}

TEST_CASE("an H100 gives thin and small products to the own kernels, and large ones to cuBLAS", "[plan]") {
  const Layout layout = GENERATE(Layout::column_major, Layout::row_major);
  const auto chosen = [&](std::int64_t rows, std::int64_t cols, std::int64_t terms, DataType type = DataType::f32) {
    return make_plan(h100(), gemm(rows, cols, terms, type, layout)).way;
  };
  CHECK(chosen(1 << 21, 8, 8) == Way::kernel);
  CHECK(chosen(8, 8, 1 << 21) == Way::kernel);
  CHECK(chosen(100, 100, 100) == Way::kernel);
  CHECK(chosen(1024, 1024, 1024) == Way::cublas);
  CHECK(chosen(4096, 4096, 4096, DataType::bf16) == Way::cublas);
  CHECK(chosen(4097, 4097, 4097, DataType::bf16) == Way::padded);
}

TEST_CASE("a product is offered to the ways that suit its shape, the most special first", "[plan]") {
  using enum Contest;
  CHECK(offered(gemm(100, 1, 64, DataType::f16, Layout::row_major)) == std::vector{narrow_rows, row_sums});
  CHECK(offered(gemm(100, 1, 64)) == std::vector{row_sums, panels});
  CHECK(offered(gemm(100, 1, 3)) == std::vector{row_sums, tiny_sums});
  CHECK(offered(gemm(100, 7, 32)) == std::vector{short_sums, few_columns, panels});
  CHECK(offered(gemm(100, 7, 32, DataType::f64)) == std::vector{few_columns, panels});
  CHECK(offered(gemm(1001, 1000, 1000, DataType::f16)) == std::vector{padding});
  CHECK(offered(gemm(1000, 1001, 1000, DataType::f16)).empty());
  CHECK(offered(gemm(100, 100, 8), MathMode::tf32).empty());
  CHECK(offered(syrk(32, 8)) == std::vector{triangle_short_sums, triangle_panels, square});
  CHECK(offered(syrk(1024, 1000)) == std::vector{triangle_tensor, square});
  CHECK(offered(syrk(1025, 1000)) == std::vector{triangle_tensor});
  CHECK(offered(syrk(2049, 1000)).empty());
}

TEST_CASE("only a large result that is overwritten may be staggered", "[plan]") {
  const auto is_offered = [](std::int64_t rows, std::int64_t cols, std::int64_t terms, bool overwrites = true) {
    auto product = gemm(rows, cols, terms, DataType::bf16);
    product.c.beta.is_host_zero = overwrites;
    return std::ranges::count(offered(product), Contest::staggering) > 0;
  };
  CHECK(is_offered(50257, 4096, 768));
  CHECK_FALSE(is_offered(50257, 4096, 768, false));
  CHECK_FALSE(is_offered(50256, 4096, 767));
  CHECK_FALSE(is_offered(50257, 512, 768));
  CHECK_FALSE(is_offered(255, 4096, 8));
}

TEST_CASE("only an H100 has the own kernel for tensor cores, and only for much work in full precision", "[plan]") {
  const auto product = gemm(68, 135, 180'000);
  CHECK(kernel_for(h100(Engine::tuned), product) == Kernel::tensor_sums);
  CHECK(kernel_for(h100(Engine::tuned, MathMode::tf32), product) == Kernel::none);
  CHECK(kernel_for(h100(Engine::tuned), gemm(68, 135, 100)) != Kernel::tensor_sums);
  for (const int major : {8, 10, 12})
    CHECK(kernel_for({Table::of({major, 0}), Engine::tuned}, product) == Kernel::none);
}

TEST_CASE("a tiling covers the result with tiles that its warps can hold", "[plan]") {
  std::mt19937 engine(1);
  const auto size = [&] { return 1 + static_cast<std::int64_t>(engine() % (2U << engine() % 20)); };
  for (int trial = 0; trial < 2000; ++trial) {
    const DataType type = std::array{DataType::f32, DataType::c64, DataType::bf16}.at(engine() % 3);
    const std::int64_t rows = size();
    const std::int64_t terms = size();
    const auto product = trial % 2 == 0 ? gemm(rows, size(), terms, type) : syrk(rows, terms, type);
    CAPTURE(rows, product.cols(), terms);

    const auto tiling = cudaxx::cublas::detail::best_tiling({product}, 132);

    const auto covers = [](std::int64_t count, int side, std::int64_t whole) {
      return (count - 1) * side < whole && whole <= count * side;
    };
    REQUIRE(covers(tiling.tiles_down, tiling.height, rows));
    REQUIRE(covers(tiling.tiles_across, tiling.width, product.cols()));
    REQUIRE(tiling.cell_width <= (type == DataType::c64 ? 16 : 32));
    if (trial % 2 == 0) REQUIRE(tiling.warps * tiling.cell_width * 32 >= tiling.height * tiling.width);
    REQUIRE(tiling.warps * tiling.layers <= kernels::most_tensor_warps);
    REQUIRE(tiling.shared_bytes <= kernels::tensor_shared_bytes);
    REQUIRE((tiling.parts >= 1 && tiling.parts <= terms));
  }
}

TEST_CASE("a quick divisor divides every number under 2^31", "[plan]") {
  constexpr unsigned largest = (1U << 31U) - 1;
  std::mt19937 engine(1);
  const auto draw = [&] { return static_cast<unsigned>(engine() % largest >> engine() % 31); };
  for (int trial = 0; trial < 2000; ++trial) {
    const unsigned divisor = draw() + 1;
    const unsigned multiple = largest / divisor * divisor;
    for (const unsigned number : {0U, divisor - 1, divisor, multiple - 1, multiple, largest, draw()})
      REQUIRE(kernels::QuickDivisor(divisor).into(number) == number / divisor);
  }
}

TEST_CASE("the lanes that share a row of a gemv follow its layout and length", "[plan]") {
  const auto gemv = [](std::int64_t rows, std::int64_t terms, Layout layout) {
    return make_plan(h100(Engine::tuned), gemm(rows, 1, terms, DataType::f32, layout));
  };
  CHECK(gemv(1 << 20, 8, Layout::column_major) == Plan{Way::kernel, Kernel::row_sums_8, 1, 8});
  CHECK(gemv(1 << 20, 8, Layout::row_major) == Plan{Way::kernel, Kernel::row_sums_8, 1, 8});
  CHECK(gemv(1 << 10, 32, Layout::row_major) == Plan{Way::kernel, Kernel::row_sums_4, 8, 32});
  CHECK(gemv(1 << 20, 32, Layout::row_major) == Plan{Way::kernel, Kernel::row_sums_8, 2, 32});
  CHECK(gemv(3, 1 << 23, Layout::row_major) == Plan{Way::kernel, Kernel::row_sums_8, 32, 1 << 12});
}

TEST_CASE("a symmetric matrix is read twice only while it is small", "[plan]") {
  CHECK(kernel_for(h100(Engine::tuned), banded(800, 800, false)) == Kernel::band_sums);
  CHECK(kernel_for(h100(Engine::tuned), banded(801, 801, false)) == Kernel::triangle_sums);
}

TEST_CASE("no table gives cuBLAS a long band, for which it takes quadratic time", "[plan]") {
  using enum kernels::Entry;
  const int order = GENERATE(1 << 16, 1 << 22, 1 << 24);
  const int side = GENERATE(1, 20, 100);
  for (const DataType type : {DataType::f32, DataType::f64, DataType::c32, DataType::c64}) {
    kernels::BandedProduct general = banded(order, side);
    general.y.place.type = type;
    kernels::BandedProduct triangular = general;
    triangular.a.upper = -1;
    triangular.diagonal = plain;
    kernels::BandedProduct symmetric = triangular;
    symmetric.transposed = plain;
    triangular.x = triangular.y.place;
    for (const auto& product : {general, triangular, symmetric}) {
      CHECK(make_plan(h100(), product).way == Way::kernel);
      CHECK(make_plan(a100(), product).way == Way::kernel);
    }
    CHECK(kernel_for(h100(), kernels::StructuredColumns{triangular, true}) == Kernel::strip_solve);
  }
}

TEST_CASE("the engine overrides the wins", "[plan]") {
  const auto lost = gemm(512, 8192, 4096, DataType::f64);
  CHECK(kernel_for(h100(), lost) == Kernel::none);
  CHECK(kernel_for(h100(Engine::tuned), lost) == Kernel::tensor_sums);
  CHECK(kernel_for(h100(Engine::vendor), banded(1 << 18, 1)) == Kernel::none);
  CHECK(kernel_for(Planner{}, banded(1 << 18, 1)) == Kernel::none);
}

TEST_CASE("no kernel gets a product whose inputs must stay unread, or that it cannot count", "[plan]") {
  kernels::DenseProduct unread = gemm(8, 8, 8);
  unread.c.alpha.is_host_zero = true;
  CHECK(kernel_for(h100(Engine::tuned), unread) == Kernel::none);
  CHECK(kernel_for(h100(Engine::tuned), gemm(8, 8, 0)) == Kernel::none);
  CHECK(kernel_for(h100(Engine::tuned), gemm(std::int64_t{1} << 32, 1, 2)) == Kernel::none);
  CHECK(kernel_for(h100(Engine::tuned), gemm(std::int64_t{1} << 31, 2, 2)) == Kernel::none);
  CHECK(kernel_for(h100(Engine::tuned), banded(kernels::Banded::size_limit, 1)) == Kernel::none);
}

TEST_CASE("the split mode takes large float products where the tensor cores are fast, on any engine", "[plan]") {
  const Planner asked = h100(GENERATE(Engine::automatic, Engine::vendor), MathMode::split);
  CHECK(make_plan(asked, gemm(2048, 2048, 2048)).way == Way::split);
  CHECK(make_plan(asked, gemm(2048, 2048, 2047)).way == Way::cublas);
  CHECK(make_plan(asked, gemm(2048, 2048, 2048, DataType::f64)).way == Way::cublas);
  CHECK(make_plan({Table::of({8, 6}), asked.engine, asked.math}, gemm(2048, 2048, 2048)).way == Way::cublas);
  CHECK(make_plan(h100(), gemm(2048, 2048, 2048)).way == Way::cublas);
}
