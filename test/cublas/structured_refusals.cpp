#include "support/reference.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <set>

namespace {

using cublas::Diagonal;
using cublas::Layout;
using cublas::Side;
using cublas::Triangle;

/// Makes views that lie apart, and checks in the end that nothing ran.
class Refusals : public Gpu {
 public:
  using T = std::complex<float>;

  ~Refusals() { CHECK(blas.engine_counts() == cublas::EngineCounts{}); }

  cudaxx::DeviceSpan<T> room() { return memory_.span().subspan(std::exchange(used_, used_ + 16), 16).value(); }
  auto vector(std::int64_t size) { return cublas::as_vector(room(), size).value(); }
  auto matrix(std::int64_t rows, std::int64_t cols, Layout layout = Layout::column_major) {
    return cublas::as_matrix(room(), rows, cols, layout).value();
  }
  auto band(Layout layout = Layout::column_major) { return cublas::as_band(room(), 2, 2, {1, 1}, layout).value(); }
  auto packed(Layout layout = Layout::column_major) { return cublas::as_packed(room(), 2, layout).value(); }
  auto square(Layout layout = Layout::column_major) { return matrix(2, 2, layout); }
  auto squares(std::int64_t count) { return cublas::as_matrix_batch(room(), count, 2, 2).value(); }
  auto pairs(std::int64_t count) { return cublas::as_vector_batch(room(), count, 2).value(); }
  static auto triangular(auto a) { return cublas::as_triangular(a, Triangle::lower).value(); }
  static auto symmetric(auto a) { return cublas::as_symmetric(a, Triangle::lower).value(); }
  static auto hermitian(auto a) { return cublas::as_hermitian(a, Triangle::lower).value(); }

 private:
  cudaxx::DeviceBuffer<T> memory_ = upload(std::vector<T>(2048));
  std::size_t used_ = 0;
};

auto is_unsupported(std::string text) { return fails_with(Errc::not_supported, std::move(text)); }

using Addresses = std::set<const float*>;

/// Adds the elements of `a` that are `wanted`, and returns whether all of them were new.
bool add_elements(Addresses& addresses, cublas::MatrixView<float> a, auto wanted) {
  bool all_new = true;
  for (std::int64_t i = 0; i < a.rows(); ++i) {
    for (std::int64_t j = 0; j < a.cols(); ++j) {
      if (wanted(i, j)) all_new &= addresses.insert(a.at(i, j)->data()).second;
    }
  }
  return all_new;
}

constexpr auto everywhere = [](std::int64_t, std::int64_t) { return true; };

}  // namespace

TEST_CASE_METHOD(Refusals, "wrong shapes in levels 1 and 2 are named", "[cublas]") {
  const auto two = vector(2);
  const auto other = vector(2);
  const auto three = vector(3);
  const auto x_is_long = [](std::string routine) { return is_refused(routine += ": a is 2 x 2 but x has 3 elements"); };
  const auto y_is_long = [](std::string routine) { return is_refused(routine += ": a is 2 x 2 but y has 3 elements"); };

  CHECK_THAT(cublas::rot(blas, two, three, 1, 0), is_refused("rot: x has 2 elements but y has 3"));
  CHECK_THAT(cublas::gbmv(blas, 1, band(), three, 0, two), x_is_long("gbmv"));
  CHECK_THAT(cublas::symv(blas, 1, symmetric(square()), two, 0, three), y_is_long("symv"));
  CHECK_THAT(cublas::hbmv(blas, 1, hermitian(band()), three, 0, two), x_is_long("hbmv"));
  CHECK_THAT(cublas::trmv(blas, triangular(square()), three), x_is_long("trmv"));
  CHECK_THAT(cublas::tpsv(blas, triangular(packed()), three), x_is_long("tpsv"));
  CHECK_THAT(cublas::ger(blas, 1, three, other, square()), x_is_long("ger"));
  CHECK_THAT(cublas::gerc(blas, 1, two, three, square()), y_is_long("gerc"));
  CHECK_THAT(cublas::syr(blas, 1, three, symmetric(square())), x_is_long("syr"));
  CHECK_THAT(cublas::hpr(blas, 1, three, hermitian(packed())), x_is_long("hpr"));
  CHECK_THAT(cublas::her2(blas, 1, two, three, hermitian(square())), y_is_long("her2"));
}

TEST_CASE_METHOD(Refusals, "wrong shapes in level 3 and in batches are named", "[cublas]") {
  const auto wide = matrix(2, 3);
  const auto tall = matrix(3, 2);

  CHECK_THAT(cublas::symm(blas, Side::right, 1, symmetric(square()), wide, 0, matrix(2, 3)),
             is_refused("symm: b is 2 x 3 but a is 2 x 2"));
  CHECK_THAT(cublas::hemm(blas, Side::left, 1, hermitian(square()), wide, 0, square()),
             is_refused("hemm: b is 2 x 3 but c is 2 x 2"));
  CHECK_THAT(cublas::herk(blas, 1, wide.adjoint(), 0, hermitian(square())),
             is_refused("herk: a is 3 x 2 but c is 2 x 2"));
  CHECK_THAT(cublas::syr2k(blas, 1, wide, square(), 0, symmetric(square())),
             is_refused("syr2k: a is 2 x 3 but b is 2 x 2"));
  CHECK_THAT(cublas::her2k(blas, 1, tall, tall, 0, hermitian(square())),
             is_refused("her2k: a is 3 x 2 but c is 2 x 2"));
  CHECK_THAT(cublas::trsm(blas, Side::left, 1, triangular(square()), tall),
             is_refused("trsm: a is 2 x 2 but b is 3 x 2"));
  CHECK_THAT(cublas::trmm(blas, Side::left, 1, triangular(square()), wide, tall),
             is_refused("trmm: b is 2 x 3 but c is 3 x 2"));
  CHECK_THAT(cublas::geam(blas, 1, wide, 1, tall, matrix(2, 3)), is_refused("geam: b is 3 x 2 but c is 2 x 3"));
  CHECK_THAT(cublas::dgmm(blas, Side::right, vector(2), wide, wide),
             is_refused("dgmm: d has 2 elements but a is 2 x 3"));
  CHECK_THAT(cublas::gemm_batched(blas, 1, wide, squares(2), 0, squares(2)),
             is_refused("gemm_batched: a is 2 x 3 but b is 2 x 2"));
  CHECK_THAT(cublas::gemm_batched(blas, 1, squares(1), squares(2), 0, squares(2)),
             is_refused("a is a batch of 1 but c is a batch of 2"));
  CHECK_THAT(cublas::gemv_batched(blas, 1, squares(2), pairs(3), 0, pairs(2)),
             is_refused("x is a batch of 3 but y is a batch of 2"));
}

TEST_CASE_METHOD(Refusals, "what cuBLAS cannot express is not supported, with the reason", "[cublas]") {
  constexpr Layout rows = Layout::row_major;
  const auto x = vector(2);
  const auto y = vector(2);
  const auto no_conjugation = is_unsupported("cannot conjugate without transposing");
  const auto not_reversed = is_unsupported("reversed vector");

  CHECK_THAT(cublas::gbmv(blas, 1, band(rows).adjoint(), x, 0, y), no_conjugation);
  CHECK_THAT(cublas::hbmv(blas, 1, hermitian(band(rows)), x, 0, y), no_conjugation);
  CHECK_THAT(cublas::hpr2(blas, 1, x, y, hermitian(packed(rows))), no_conjugation);
  CHECK_THAT(cublas::tpmv(blas, triangular(packed(rows)).adjoint(), x), no_conjugation);
  CHECK_THAT(cublas::trsm(blas, Side::left, 1, triangular(square(rows)).adjoint(), square()), no_conjugation);
  CHECK_THAT(cublas::geam(blas, 1, square(rows).adjoint(), 0, square(), square()), no_conjugation);
  CHECK_THAT(cublas::hemv(blas, 1, hermitian(square(rows)), x.reversed(), 0, y), not_reversed);
  CHECK_THAT(cublas::gerc(blas, 1, x, y.reversed(), square(rows)), not_reversed);
  CHECK_THAT(cublas::symm(blas, Side::left, 1, symmetric(square()), square(rows), 0, square()),
             is_unsupported("needs b and c in one layout"));
  CHECK_THAT(cublas::hemm(blas, Side::left, 1, hermitian(square(rows)), square(), 0, square()),
             is_unsupported("needs a, b and c in one layout"));
  CHECK_THAT(cublas::herk(blas, 1, square(rows), 0, hermitian(square())), is_unsupported("in c's layout"));
  CHECK_THAT(cublas::syr2k(blas, 1, square(rows), square(), 0, symmetric(square())),
             is_unsupported("a and b in one layout"));
  CHECK_THAT(cublas::dgmm(blas, Side::left, x, square(rows), square()), is_unsupported("a and c in one layout"));
}

TEST_CASE_METHOD(Refusals, "an output that overlaps another operand is refused in every family", "[cublas]") {
  const auto a = square();
  const auto x = a.column(0).value();
  const auto y = vector(2);
  const auto memory = room();
  const auto inside = cublas::as_vector(memory, 2).value();
  const auto one = matrix(1, 1);
  const auto column = matrix(2, 1);
  const auto batch = squares(3);

  CHECK_THAT(cublas::rot(blas, y, y, 1, 0), is_refused("rot: x overlaps y"));
  CHECK_THAT(cublas::gbmv(blas, 1, cublas::as_band(memory, 2, 2, {1, 1}).value(), y, 0, inside),
             is_refused("y overlaps a"));
  CHECK_THAT(cublas::hemv(blas, 1, hermitian(square()), y, 0, y), is_refused("hemv: y overlaps x"));
  CHECK_THAT(cublas::trsv(blas, triangular(a), x), is_refused("trsv: x overlaps a"));
  CHECK_THAT(cublas::tpmv(blas, triangular(cublas::as_packed(memory, 2).value()), inside), is_refused("x overlaps a"));
  CHECK_THAT(cublas::ger(blas, 1, x, y, a), is_refused("ger: a overlaps x"));
  CHECK_THAT(cublas::her(blas, 1, x, hermitian(a)), is_refused("her: a overlaps x"));
  CHECK_THAT(cublas::symm(blas, Side::left, 1, symmetric(square()), a, 0, a), is_refused("symm: c overlaps b"));
  CHECK_THAT(cublas::syrk(blas, 1, a, 0, symmetric(a)), is_refused("syrk: c overlaps a"));
  CHECK_THAT(cublas::trmm(blas, Side::left, 1, triangular(a), square(), a), is_refused("trmm: c overlaps a"));
  CHECK_THAT(cublas::trmm(blas, Side::left, 1, triangular(square()), a.transposed(), a), is_refused("c overlaps b"));
  CHECK_THAT(cublas::trsm(blas, Side::left, a.at(1, 1).value(), triangular(square()), a),
             is_refused("b overlaps alpha"));
  CHECK_THAT(cublas::geam(blas, 1, a.transposed(), 0, a, a), is_refused("geam: c overlaps a"));
  CHECK_THAT(cublas::geam(blas, 1, one, 1, one.adjoint(), one), is_refused("geam: c overlaps b"));
  CHECK_THAT(cublas::dgmm(blas, Side::left, column.column(0).value(), column, column),
             is_refused("dgmm: c overlaps d"));
  CHECK_THAT(cublas::gemm_batched(blas, 1, batch.at(2).value(), a, 0, batch), is_refused("gemm_batched: c overlaps a"));
  CHECK_THAT(cublas::gemv_batched(blas, 1, a, y, 0, cublas::as_vector_batch(memory, 2, 2, 1, 1).value()),
             is_refused("gemv_batched: y's members overlap each other"));
}

TEST_CASE_METHOD(Refusals, "scalars on different sides, and bad rotations, are refused", "[cublas]") {
  auto reals = upload<float>({1, 2, 3});
  const auto real = reals.span().at(0).value();
  const auto first = cublas::as_vector(reals.span().subspan(1, 1).value(), 1).value();
  const auto second = cublas::as_vector(reals.span().subspan(2, 1).value(), 1).value();
  float d = 1;

  CHECK_THAT(cublas::rot(blas, first, second, real, 2), is_refused("c is on the device but s is on the host"));
  CHECK_THAT(cublas::her2k(blas, 2, square(), square(), real, hermitian(square())),
             is_refused("alpha is on the host but beta is on the device"));
  CHECK_THAT(cublas::rotm(blas, first, second, {.flag = 2}), is_refused("rotm: h's flag is 2, but must be"));
  CHECK_THAT(cublas::rotmg(blas, d, d, d, 1), is_refused("must be three variables"));
  CHECK_THAT(cublas::rotg_into(blas, real, first.at(0).value(), second.at(0).value(), real),
             is_refused("rotg: a overlaps s"));
}

TEST_CASE_METHOD(Refusals, "a structured view or a batch on another device is refused", "[cublas]") {
  skip_unless_emulator("needs two devices");
  REQUIRE_OK(cudaxx::testing::emulator::set_device_count(2));
  const auto far_stream = REQUIRE_OK(cudaxx::Stream::create(cudaxx::Device::get_device(1).value()));
  const auto far = REQUIRE_OK(cudaxx::to_device(far_stream, std::vector<T>(8)));
  const auto elsewhere = is_refused("a is on device 1 but the stream is on device 0");

  CHECK_THAT(cublas::gbmv(blas, 1, cublas::as_band(far, 2, 2, {1, 1}).value(), vector(2), 0, vector(2)), elsewhere);
  CHECK_THAT(cublas::trsv(blas, triangular(cublas::as_matrix(far, 2, 2).value()), vector(2)), elsewhere);
  CHECK_THAT(cublas::tpsv(blas, triangular(cublas::as_packed(far, 2).value()), vector(2)), elsewhere);
  CHECK_THAT(cublas::gemv_batched(blas, 1, cublas::as_matrix_batch(far, 2, 2, 2).value(), pairs(2), 0, pairs(2)),
             elsewhere);
}

TEST_CASE("a triangle and a block of one matrix are refused exactly if they share an element", "[cublas]") {
  Gpu gpu;
  reference::Draw draw(1);
  auto memory = gpu.upload(std::vector<float>(49));
  int legal_within_the_square = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const auto whole = cublas::as_matrix(memory, 7, 7, draw.layout()).value();
    const auto block = [&](std::int64_t rows, std::int64_t cols) {
      const std::int64_t row = draw.between(0, 7 - rows);
      return whole.block(row, draw.between(0, 7 - cols), rows, cols).value();
    };
    const std::int64_t order = draw.between(1, 4);
    const auto square = block(order, order);
    const auto b = block(order, draw.between(1, 3));
    const bool lower = draw.coin();
    const bool unit = draw.coin();
    const auto a = cublas::as_triangular(square, lower ? Triangle::lower : Triangle::upper,
                                         unit ? Diagonal::unit : Diagonal::stored)
                       .value();
    Addresses used;
    add_elements(used, b, everywhere);
    const bool apart = add_elements(used, square, [&](auto i, auto j) { return i == j ? !unit : (i > j) == lower; });
    CAPTURE(trial);

    const auto done = cublas::trmm(gpu.blas, Side::left, 1, a, b);

    if (!apart) {
      CHECK_THAT(done, is_refused("b overlaps a"));
      continue;
    }
    CHECK_OK(done);
    Addresses all;
    add_elements(all, b, everywhere);
    legal_within_the_square += add_elements(all, square, everywhere) ? 0 : 1;
  }
  CHECK(legal_within_the_square > 20);
}

TEST_CASE("batches of one buffer are refused exactly if an output's element is shared", "[cublas]") {
  Gpu gpu;
  reference::Draw draw(2);
  auto memory = gpu.upload(std::vector<float>(200));
  const auto identity = gpu.upload<float>({1, 0, 0, 1});
  int accepted = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const std::int64_t count = draw.between(1, 4);
    const std::int64_t cols = draw.between(1, 3);
    const auto place = [&] {
      const auto span = memory.span().subspan(static_cast<std::size_t>(draw.between(0, 20)), 150).value();
      const std::int64_t ld = draw.between(2, 9);
      return cublas::as_matrix_batch(span, count, 2, cols, Layout::column_major, ld, draw.between(1, 12)).value();
    };
    const auto b = place();
    const auto c = place();
    Addresses used;
    bool apart = true;
    for (std::int64_t i = 0; i < count; ++i) add_elements(used, b.at(i).value(), everywhere);
    for (std::int64_t i = 0; i < count; ++i) apart &= add_elements(used, c.at(i).value(), everywhere);
    CAPTURE(trial);

    const auto done = cublas::gemm_batched(gpu.blas, 1, cublas::as_matrix(identity, 2, 2).value(), b, 0, c);

    if (apart) {
      CHECK_OK(done);
      ++accepted;
    } else {
      CHECK_THAT(done, is_refused("overlap"));
    }
  }
  CHECK(accepted > 100);
}
