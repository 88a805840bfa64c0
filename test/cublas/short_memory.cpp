// The ways that take scratch memory, or several steps, when there is little memory.

#include "cublas/engines.hpp"
#include "support/contests.hpp"
#include "support/full_device.hpp"

#include <numeric>

namespace short_memory {
namespace {

using cublas::Side;
using cublas::Triangle;

constexpr std::size_t graphs_workspace = std::size_t{4} << 20U;

/// One call on a matrix with a heavy diagonal.
struct Case {
  Contest way;
  std::int64_t order;
  std::int64_t cols;
  Result<void> (*call)(cublas::Context&, cublas::Scalar<double> alpha, cublas::MatrixView<const double> a,
                       cublas::MatrixView<double> out);
};

constexpr auto symm = [](auto& blas, auto alpha, auto a, auto out) {
  return cublas::symm(blas, Side::left, alpha, cublas::as_symmetric(a, Triangle::lower), a, 1, out);
};
constexpr auto syrk = [](auto& blas, auto alpha, auto a, auto out) {
  return cublas::syrk(blas, alpha, a, 1, cublas::as_symmetric(out, Triangle::lower));
};
constexpr auto syr2k = [](auto& blas, auto alpha, auto a, auto out) {
  return cublas::syr2k(blas, alpha, a, a, 1, cublas::as_symmetric(out, Triangle::lower));
};
constexpr auto trsm = [](auto& blas, auto /*alpha*/, auto a, auto out) {
  return cublas::trsm(blas, Side::left, 2, cublas::as_triangular(a, Triangle::lower), out);
};

struct Crowded : Gpu {
  Crowded() {
    skip_unless_emulator("uses up the memory");
    skip_without_own_kernels();
  }

  static std::vector<double> heavy_diagonal(std::int64_t rows, std::int64_t cols) {
    std::vector values(static_cast<std::size_t>(rows * cols), 0x1p-10);
    for (std::int64_t i = 0; i < std::min(rows, cols); ++i) values[static_cast<std::size_t>(i * (rows + 1))] = 4;
    return values;
  }

  /// Runs `call` with that many bytes free. If it is captured, the graph runs even if the call has failed.
  template <class Call>
  Result<void> with_room(std::size_t room, bool is_captured, Call call) {
    REQUIRE_OK(stream.synchronize());
    const auto hog = take_all_but(stream, room);
    if (!is_captured) return call();
    Result<void> done;
    const auto record = [&] {
      done = call();
      return stream.call_on_host([] {});
    };
    REQUIRE_OK(REQUIRE_OK(cudaxx::Graph::capture(stream, record)).launch(stream));
    return done;
  }
};

}  // namespace

TEST_CASE_METHOD(Crowded, "an own way succeeds wherever cuBLAS has room, and otherwise changes nothing", "[cublas]") {
  const Case each = GENERATE(Case{Contest::expanding, 40, 40, symm}, Case{Contest::square, 40, 40, syrk},
                             Case{Contest::mirroring, 40, 40, syr2k}, Case{Contest::panel_halves, 130, 9, trsm},
                             Case{Contest::solving_tensor, 130, 9, trsm});
  const bool is_captured = GENERATE(false, true);
  const auto a = upload(heavy_diagonal(each.order, each.order));
  const std::vector before = heavy_diagonal(each.order, each.cols);
  auto out = upload(before);
  // A device alpha needs room for a copy of the output, and a graph could not give its scratch memory up for that.
  const auto two = upload<double>({2});
  const cublas::Scalar<double> alpha = is_captured ? cublas::Scalar<double>(2) : two.at(0).value();
  const auto outcome = [&](Contest way, std::size_t room) {
    auto fresh = REQUIRE_OK(cublas::Context::create(stream));
    favour(fresh, way);
    REQUIRE_OK(out.copy_from(before));
    return with_room(room, is_captured, [&] {
      return each.call(fresh, alpha, cublas::as_matrix(a, each.order, each.order).value(),
                       cublas::as_matrix(out, each.order, each.cols).value());
    });
  };

  for (const std::size_t room :
       {std::size_t{1024}, std::size_t{20'000}, graphs_workspace + 1024, graphs_workspace + 20'000}) {
    CAPTURE(each.order, is_captured, room);
    const bool cublas_serves = outcome(Contest::axpy, room).has_value();
    const std::vector by_cublas = REQUIRE_OK(out.to_vector());

    const Result<void> own = outcome(each.way, room);

    if (cublas_serves) {
      CHECK_OK(own);
      CHECK_THAT(out, holds(by_cublas, {.absolute = 1e-12}));
    } else if (!own) {
      CHECK_THAT(own, fails_with(Errc::out_of_memory));
      CHECK_THAT(out, holds(before));
    }
  }
}

TEST_CASE_METHOD(Crowded, "a solve on the tensor cores is whole, whenever another thread takes the memory",
                 "[cublas]") {
  namespace emulator = cudaxx::testing::emulator;
  constexpr std::int64_t order = 256;
  constexpr int out_of_memory = 2;  // CUDA_ERROR_OUT_OF_MEMORY
  // A borrowed handle lends no workspace as scratch memory.
  auto borrowed = REQUIRE_OK(cublas::Context::borrow(blas.native_handle()));
  favour(borrowed, Contest::solving_tensor);
  const auto a = upload(heavy_diagonal(order, order));
  const std::vector before = heavy_diagonal(order, 9);
  auto b = upload(before);
  const auto solve = [&] {
    return trsm(borrowed, 2, cublas::as_matrix(a, order, order), cublas::as_matrix(b, order, 9));
  };
  REQUIRE_OK(solve());
  const std::vector after = REQUIRE_OK(b.to_vector());
  emulator::take_calls();
  REQUIRE_OK(solve());
  const std::vector calls = emulator::take_calls();
  REQUIRE(std::ranges::count(calls, "cuMemAllocFromPoolAsync") > 0);

  for (std::size_t n = 1; n <= calls.size(); ++n) {
    if (calls[n - 1] != "cuMemAllocFromPoolAsync") continue;
    REQUIRE_OK(b.copy_from(before));
    REQUIRE_OK(emulator::fail_nth_call(n, out_of_memory));
    CHECK_OK(solve());
    CHECK(emulator::take_failed_calls() == std::vector{calls[n - 1]});
    CHECK_THAT(b, holds(after, {.absolute = 1e-12}));
  }
}

TEST_CASE_METHOD(Crowded, "a large Cholesky factorisation is whole or not begun, whatever the room", "[cublas]") {
  constexpr std::int64_t order = 200;
  using T = std::complex<double>;
  const std::vector real = heavy_diagonal(order, order);
  const std::vector<T> before(real.begin(), real.end());
  auto a = upload(before);
  auto info = upload<int>({-1});
  // A borrowed handle lends no workspace as scratch memory.
  auto borrowed = REQUIRE_OK(cublas::Context::borrow(blas.native_handle()));
  const auto factor = [&] {
    return cublas::potrf_batched(
        borrowed, cublas::as_hermitian(cublas::as_matrix_batch(a, 1, order, order).value(), Triangle::lower), info);
  };

  SECTION("directly") {
    REQUIRE_OK(with_room(256, false, factor));
    CHECK_THAT(info, holds({0}));
    // The last row of the factor has the norm of the root of the last element.
    const std::vector after = REQUIRE_OK(a.to_vector());
    double squares = 0;
    for (std::size_t col = 0; col < order; ++col) squares += std::norm(after[col * order + order - 1]);
    CHECK(std::abs(squares - 4) < 1e-12);
  }
  SECTION("in a graph") {
    CHECK_THAT(with_room(256, true, factor), fails_with(Errc::out_of_memory, "potrf_batched"));
    CHECK_THAT(a, holds(before));
  }
}

TEST_CASE_METHOD(Crowded, "a solve through cuBLAS's two steps writes info only if it succeeds", "[cublas]") {
  const auto a = upload<float>({2, 0, 0, 2});
  auto b = upload<float>({2, 2});
  auto info = upload<int>({-1});
  const auto solve = [&] {
    return cublas::solve_batched(blas, cublas::as_matrix_batch(a, 1, 2, 2), cublas::as_matrix_batch(b, 1, 2, 1), info);
  };
  for (std::size_t room = 0; !with_room(room, false, solve); room += 4) {
    REQUIRE(room < 4096);
    CHECK_THAT(info, holds({-1}));
    CHECK_THAT(b, holds({2, 2}));
  }
  CHECK_THAT(info, holds({0}));
  CHECK_THAT(b, holds({1, 1}));
}

TEST_CASE_METHOD(Crowded, "cuBLAS's factors are mended in slices, and used so", "[cublas]") {
  using T = std::complex<float>;
  constexpr std::int64_t count = 37;
  cudaxx::detail::Access::state(blas)->planner.table.limits.copy_bytes = 500;
  // Each has one more in its corner than the last. The odd ones are tiny, and need their rows exchanged.
  std::vector<T> matrices;
  std::vector<T> factors;
  std::vector<int> rows;
  for (int m = 0; m < count; ++m) {
    const T one = m % 2 == 0 ? 1 : 0x1p-100F;
    const T corner = static_cast<float>(m + 1) * one;
    matrices.insert(matrices.end(), {m % 2 == 0 ? one : 0, m % 2 == 0 ? 0 : one, 0, m % 2 == 0 ? 0 : one,
                                     m % 2 == 0 ? one : 0, 0, 0, 0, corner});
    factors.insert(factors.end(), {one, 0, 0, 0, one, 0, 0, 0, corner});
    rows.insert(rows.end(), {1 + m % 2, 2, 3});
  }
  auto a = upload(matrices);
  auto pivots = upload(std::vector(rows.size(), -1));
  auto info = upload(std::vector(count, -1));
  const auto factor = [&] {
    return cublas::getrf_batched(blas, cublas::as_matrix_batch(a, count, 3, 3), pivots, info);
  };
  for (std::size_t room = 0; !with_room(room, false, factor); room += 256) {
    REQUIRE(room + 256 < a.size_bytes());
    CHECK(a.to_vector().value() == matrices);
  }
  CHECK(a.to_vector().value() == factors);
  CHECK_THAT(pivots, holds(rows));
  CHECK_THAT(info, holds(std::vector(count, 0)));

  auto sides = upload(matrices);
  REQUIRE_OK(cublas::getrs_batched(blas, cublas::as_matrix_batch(a, count, 3, 3), pivots,
                                   cublas::as_matrix_batch(sides, count, 3, 3)));
  std::vector<T> identities;
  for (int m = 0; m < count; ++m) identities.insert(identities.end(), {1, 0, 0, 0, 1, 0, 0, 0, 1});
  CHECK_THAT(sides, holds(identities, {.absolute = 1e-6}));
}

TEST_CASE_METHOD(Crowded, "cuBLAS's solves are mended in slices of columns", "[cublas]") {
  constexpr std::int64_t count = 37;
  constexpr float tiny = 0x1p-140F;
  cudaxx::detail::Access::state(blas)->planner.table.limits.copy_bytes = GENERATE(1U, 100U);
  const Side side = GENERATE(Side::left, Side::right);
  const bool is_left = side == Side::left;
  const auto memory = upload<float>({tiny, 0, 0, 2});
  const auto a = cublas::as_triangular(cublas::as_matrix(memory, 2, 2), Triangle::lower).value();
  std::vector<float> x(2 * count);
  std::iota(x.begin(), x.end(), 1.F);
  std::vector<float> sides = x;
  for (std::size_t i = 0; i < x.size(); ++i) sides[i] *= (is_left ? i % 2 == 0 : i < count) ? tiny : 2;
  auto b = upload(sides);

  REQUIRE_OK(cublas::trsm(blas, side, 1, a, cublas::as_matrix(b, is_left ? 2 : count, is_left ? count : 2)));

  CHECK_THAT(b, holds(x));
}

TEST_CASE_METHOD(Crowded, "a solve with no room to save its sides is right all the same", "[cublas]") {
  constexpr std::int64_t order = 7000;
  const auto diagonal = upload(std::vector(order, 0x1p-1060));
  auto x = upload(std::vector(order, 0x3p-1060));
  const auto a = cublas::as_triangular(cublas::as_band(diagonal, order, order, {0, 0}), Triangle::lower).value();

  REQUIRE_OK(with_room(0, false, [&] { return cublas::tbsv(blas, a, x); }));

  CHECK_THAT(x, holds(std::vector(order, 3.)));
}

TEST_CASE_METHOD(Crowded, "a call of several steps on lines far apart is whole or not begun", "[cublas]") {
  constexpr std::int64_t order = 130;
  constexpr std::int64_t pitch = 256;
  favour(blas, Contest::panel_halves);
  auto& limits = cudaxx::detail::Access::state(blas)->planner.table.limits;
  limits.index = pitch * limits.tile;
  const auto dense = upload(heavy_diagonal(order, order));
  const auto a = cublas::as_triangular(cublas::as_matrix(dense, order, order), Triangle::lower).value();
  const std::vector before = heavy_diagonal(pitch, order);
  auto memory = upload(before);
  const auto b =
      cublas::as_matrix_batch(memory, 1, order, order, cublas::Layout::column_major, pitch, pitch * order).value();
  const auto alpha = upload<double>({3});
  auto info = upload<int>({-1});
  const int routine = GENERATE(0, 1, 2);
  const auto call = [&] {
    if (routine == 0) return cublas::trsm(blas, Side::left, 1, a, b.at(0));
    if (routine == 1) return cublas::potrf_batched(blas, cublas::as_symmetric(b, Triangle::lower), info);
    return cublas::trsm_batched(blas, Side::right, alpha.at(0).value(), a.transposed(), b);
  };
  REQUIRE_OK(call());
  const std::vector after = REQUIRE_OK(memory.to_vector());
  REQUIRE_OK(memory.copy_from(before));

  const Result<void> done = with_room(256, false, call);

  CAPTURE(routine);
  CHECK_THAT(memory, holds(done ? after : before, {.absolute = 1e-12}));
}

TEST_CASE_METHOD(Crowded, "a graph's calls share their whole squares", "[cublas]") {
  const Case each = GENERATE(Case{Contest::expanding, 40, 40, symm}, Case{Contest::mirroring, 40, 40, syr2k});
  favour(blas, each.way);
  const auto a = upload(heavy_diagonal(40, 40));
  auto out = upload(heavy_diagonal(40, 40));
  const auto allocations_for = [&](int calls) {
    cudaxx::testing::emulator::take_calls();
    REQUIRE_OK(cudaxx::Graph::capture(stream, [&]() -> Result<void> {
      for (int i = 0; i < calls; ++i)
        CUDAXX_TRY(each.call(blas, 2, cublas::as_matrix(a, 40, 40).value(), cublas::as_matrix(out, 40, 40).value()));
      return {};
    }));
    return std::ranges::count(cudaxx::testing::emulator::take_calls(), "cuMemAlloc_v2");
  };

  CHECK(allocations_for(1) == 1);
  CHECK(allocations_for(5) == 1);
}

}  // namespace short_memory
