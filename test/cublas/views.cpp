#include "support/common.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <limits>
#include <numeric>

namespace {

using cublas::Layout;

constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();

cudaxx::DeviceBuffer<float> counting(const Gpu& gpu, std::size_t size) {
  std::vector<float> values(size);
  std::iota(values.begin(), values.end(), 0.F);
  return gpu.upload(values);
}

}  // namespace

TEST_CASE("a vector view is checked when it is made", "[cublas]") {
  Gpu gpu;
  auto x = counting(gpu, 4);

  CHECK_THAT(cublas::as_vector(x, 8), is_refused("as_vector: the view spans 8 elements but the memory has 4"));
  CHECK_THAT(cublas::as_vector(x, 3, 2), is_refused("spans 5 elements"));
  CHECK_THAT(cublas::as_vector(x, 2, 0), is_refused("the stride is 0"));
  CHECK_THAT(cublas::as_vector(x, 2, -1), is_refused("see reversed()"));
  CHECK_THAT(cublas::as_vector(x, -1), is_refused("the size is -1"));
  CHECK_THAT(cublas::as_vector(x, huge, huge), is_refused("more than an address can reach"));
  CHECK_THAT(cublas::as_vector(x, (std::int64_t{1} << 62U) + 1, 4), is_refused("more than an address can reach"));
  CHECK_THAT(cublas::as_vector(x, 2, 3).value(), holds(gpu.stream, {0, 3}));
  CHECK(cublas::asum(gpu.blas, cublas::as_vector(x, 1, huge)->reversed()).value() == 0);
  CHECK(cublas::as_vector(x, 0, huge)->empty());
}

TEST_CASE("a vector view reverses, slices and copies", "[cublas]") {
  Gpu gpu;
  auto memory = counting(gpu, 9);
  const auto x = cublas::as_vector(memory, 5, 2)->reversed();

  CHECK(x.stride() == -2);
  CHECK(x.data() == memory.data() + 8);
  CHECK_THAT(x, holds(gpu.stream, {8, 6, 4, 2, 0}));
  CHECK_THAT(x.slice(1, 2).value(), holds(gpu.stream, {6, 4}));
  CHECK(x.at(3)->read(gpu.stream).value() == 2);
  CHECK(x.slice(5, 0)->empty());
  CHECK_THAT(x.slice(6, 0), is_refused("slice"));
  CHECK_THAT(x.slice(1, huge), is_refused("do not lie within the view's 5"));
  CHECK_THAT(x.at(-1), is_refused("there is no element -1"));

  std::vector<float> host(4);
  REQUIRE_OK(x.slice(0, 4)->copy_to(gpu.stream, host));
  CHECK_THAT(x.copy_to(gpu.stream, host), is_refused("needs 5 elements"));
  CHECK(host == std::vector<float>{8, 6, 4, 2});

  REQUIRE_OK(x.slice(0, 2)->copy_from(gpu.stream, std::vector{80.F, 60.F}));
  CHECK_THAT(x.copy_from(gpu.stream, std::vector{1.F}), is_refused("needs 5 elements"));
  CHECK_THAT(memory, holds({0, 1, 2, 3, 4, 5, 60, 7, 80}));
}

TEST_CASE("a matrix view is checked when it is made", "[cublas]") {
  Gpu gpu;
  auto a = counting(gpu, 6);

  CHECK_THAT(cublas::as_matrix(a, 3, 2, Layout::column_major, 2),
             is_refused("leading dimension 2 is below the 3 rows"));
  CHECK_THAT(cublas::as_matrix(a, 2, 3, Layout::row_major, 2), is_refused("is below the 3 columns"));
  CHECK_THAT(cublas::as_matrix(a, 3, 3), is_refused("spans 9 elements but the memory has 6"));
  CHECK_THAT(cublas::as_matrix(a, -1, 2), is_refused("the shape is -1 x 2"));
  CHECK_THAT(cublas::as_matrix(a, huge, huge), is_refused("more than an address can reach"));
  CHECK_THAT(cublas::as_matrix(a, 2, 2, Layout::column_major, 4).value(), holds(gpu.stream, {0, 1, 4, 5}));
  CHECK(cublas::as_matrix(a, 0, huge)->empty());
}

TEST_CASE("a matrix view gives its rows, columns, blocks and diagonal in either layout", "[cublas]") {
  Gpu gpu;
  auto memory = counting(gpu, 12);
  // Both have the rows 0 1 2 3, 4 5 6 7 and 8 9 10 11.
  const auto a = GENERATE(true, false) ? cublas::as_matrix(memory, 3, 4, Layout::row_major).value()
                                       : cublas::as_matrix(memory, 4, 3)->transposed();

  CHECK_THAT(a.row(1).value(), holds(gpu.stream, {4, 5, 6, 7}));
  CHECK_THAT(a.column(2).value(), holds(gpu.stream, {2, 6, 10}));
  CHECK_THAT(a.transposed().row(2).value(), holds(gpu.stream, {2, 6, 10}));
  CHECK_THAT(a.diagonal(), holds(gpu.stream, {0, 5, 10}));
  CHECK_THAT(a.block(1, 2, 2, 2).value(), holds(gpu.stream, {6, 7, 10, 11}));
  CHECK(a.transposed().at(3, 1)->read(gpu.stream).value() == 7);
  CHECK(a.adjoint().rows() == 4);
  CHECK(a.block(3, 4, 0, 0)->empty());
  CHECK_THAT(a.row(3), is_refused("there is no row 3"));
  CHECK_THAT(a.column(-1), is_refused("there is no column -1"));
  CHECK_THAT(a.block(2, 0, 2, 1), is_refused("2 rows from 2"));
  CHECK_THAT(a.block(0, huge, 1, huge), is_refused("block"));
}

TEST_CASE("a block copies to and from a host matrix with a pitch of its own", "[cublas]") {
  Gpu gpu;
  auto memory = counting(gpu, 9);
  const auto block = cublas::as_matrix(memory, 3, 3)->block(1, 1, 2, 2).value();
  std::vector<float> host(6, -1);

  REQUIRE_OK(block.copy_to(gpu.stream, host, 4));
  CHECK(host == std::vector<float>{4, 5, -1, -1, 7, 8});
  REQUIRE_OK(block.copy_from(gpu.stream, host, 3));
  CHECK_THAT(block.copy_from(gpu.stream, host, 1), is_refused("leading dimension 1 is below"));
  CHECK_THAT(block.copy_from(gpu.stream, host, 5), is_refused("needs 7 elements"));
  CHECK_THAT(block.copy_to(gpu.stream, host), is_refused("needs 4 elements"));
  CHECK_THAT(memory, holds({0, 1, 2, 3, 4, 5, 6, -1, 7}));
}

TEST_CASE("a complex double at 8 mod 16 is refused", "[cublas]") {
  using Complex = std::complex<double>;
  Gpu gpu;
  auto reals = gpu.upload<double>({0, 1, 2, 3, 4});
  const auto odd = REQUIRE_OK(cudaxx::DeviceSpan<Complex>::from_raw(reinterpret_cast<Complex*>(reals.data() + 1), 2));

  CHECK_THAT(cublas::as_vector(odd, 2), is_refused("not aligned to 16 bytes"));
  CHECK_THAT(cublas::as_matrix(odd, 1, 2), is_refused("not aligned to 16 bytes"));
  CHECK_THAT(cublas::scal(gpu.blas, 2, odd), is_refused("scal: x is not aligned to 16 bytes"));
  CHECK_THAT(reals, holds({0, 1, 2, 3, 4}));
}
