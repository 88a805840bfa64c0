#include "support/common.hpp"

#include <limits>
#include <numeric>

namespace {

using cublas::Layout;
using cublas::Triangle;

constexpr std::int64_t longest = std::numeric_limits<std::int64_t>::max();

cudaxx::DeviceBuffer<float> count_up(const Gpu& gpu, std::size_t size) {
  std::vector<float> values(size);
  std::iota(values.begin(), values.end(), 0.F);
  return gpu.upload(values);
}

}  // namespace

TEST_CASE("a band view is checked when it is made", "[cublas]") {
  Gpu gpu;
  auto memory = count_up(gpu, 12);

  CHECK_OK(cublas::as_band(memory, 9, 4, {1, 1}));
  CHECK_OK(cublas::as_band(memory, 4, 9, {1, 1}, Layout::row_major));
  CHECK_OK(cublas::as_band(memory, 0, 100, {1, 1}));
  CHECK_THAT(cublas::as_band(memory, 4, 5, {1, 1}),
             is_refused("as_band: the view spans 15 elements but the memory has 12"));
  CHECK_THAT(cublas::as_band(memory, 4, 4, {1, 1}, Layout::column_major, 2),
             is_refused("leading dimension 2 is below the band's 3 diagonals"));
  CHECK_THAT(cublas::as_band(memory, -1, 4, {1, 1}), is_refused("the shape is -1 x 4"));
  CHECK_THAT(cublas::as_band(memory, 4, 4, {1, -1}), is_refused("the bandwidths are 1 and -1"));
  CHECK_THAT(cublas::as_band(memory, 4, 4, {longest, longest}), is_refused("the bandwidths are"));
  CHECK_THAT(cublas::as_band(memory, longest, longest, {1, 1}), is_refused("more than an address can reach"));
}

TEST_CASE("a band view gives its diagonals in either layout", "[cublas]") {
  Gpu gpu;
  auto memory = count_up(gpu, 16);
  const auto band = cublas::as_band(memory, 3, 4, {.lower = 1, .upper = 2}).value();

  CHECK_THAT(band.diagonal().value(), holds(gpu.stream, {2, 6, 10}));
  CHECK_THAT(band.diagonal(-1).value(), holds(gpu.stream, {3, 7}));
  CHECK_THAT(band.diagonal(1).value(), holds(gpu.stream, {5, 9, 13}));
  CHECK_THAT(band.diagonal(2).value(), holds(gpu.stream, {8, 12}));
  CHECK_THAT(band.transposed().diagonal(-2).value(), holds(gpu.stream, {8, 12}));
  CHECK(cublas::as_band(memory, 1, 1, {2, 2})->diagonal(2)->empty());
  CHECK_THAT(band.diagonal(-2), is_refused("there is no diagonal -2 in a band from -1 to 2"));
  CHECK_THAT(band.transposed().diagonal(2), is_refused("there is no diagonal 2 in a band from -2 to 1"));
}

TEST_CASE("a packed view is checked when it is made", "[cublas]") {
  Gpu gpu;
  auto memory = count_up(gpu, 6);

  CHECK_OK(cublas::as_packed(memory, 3));
  CHECK_OK(cublas::as_packed(memory, 0));
  CHECK_THAT(cublas::as_packed(memory, 4), is_refused("as_packed: the view spans 10 elements but the memory has 6"));
  CHECK_THAT(cublas::as_packed(memory, -1), is_refused("the order is -1"));
  CHECK_THAT(cublas::as_packed(memory, std::int64_t{1} << 32), is_refused("more than an address can reach"));
}

TEST_CASE("only a square matrix has a triangle", "[cublas]") {
  Gpu gpu;
  auto memory = count_up(gpu, 6);
  const auto wide = cublas::as_matrix(memory, 2, 3).value();

  CHECK_THAT(cublas::as_triangular(wide, Triangle::lower), is_refused("as_triangular: the matrix is 2 x 3"));
  CHECK_THAT(cublas::as_symmetric(wide.transposed(), Triangle::lower), is_refused("as_symmetric: the matrix is 3 x 2"));
  CHECK_THAT(cublas::as_hermitian(cublas::as_band(memory, 2, 3, {1, 0}).value(), Triangle::lower),
             is_refused("as_hermitian: the matrix is 2 x 3"));

  const auto upper = cublas::as_triangular(wide.block(0, 0, 2, 2).value(), Triangle::lower)->transposed();
  CHECK(upper.order() == 2);
  CHECK(upper.triangle() == Triangle::upper);
  CHECK(upper.layout() == Layout::row_major);
}

TEST_CASE("a batch view is checked when it is made", "[cublas]") {
  Gpu gpu;
  auto memory = count_up(gpu, 12);

  CHECK_OK(cublas::as_matrix_batch(memory, 3, 2, 2));
  CHECK_OK(cublas::as_matrix_batch(memory, 0, 100, 100));
  CHECK_OK(cublas::as_matrix_batch(memory, longest, 0, 100));
  CHECK_OK(cublas::as_vector_batch(memory, 10, 3, 1, 1));
  CHECK_THAT(cublas::as_matrix_batch(memory, 4, 2, 2),
             is_refused("as_matrix_batch: the view spans 16 elements but the memory has 12"));
  CHECK_THAT(cublas::as_vector_batch(memory, 11, 3, 1, 1), is_refused("as_vector_batch: the view spans 13 elements"));
  CHECK_THAT(cublas::as_matrix_batch(memory, -1, 2, 2), is_refused("the count is -1"));
  CHECK_THAT(cublas::as_matrix_batch(memory, 2, 2, -2), is_refused("the shape is 2 x -2"));
  CHECK_THAT(cublas::as_matrix_batch(memory, 2, 2, 2, Layout::row_major, 1, 4),
             is_refused("leading dimension 1 is below"));
  CHECK_THAT(cublas::as_vector_batch(memory, 2, 2, 0, 2), is_refused("the stride is 0"));
  CHECK_THAT(cublas::as_vector_batch(memory, 2, 2, 1, 0), is_refused("the batch stride is 0"));
  CHECK_THAT(cublas::as_vector_batch(memory, longest, 2), is_refused("more than an address can reach"));
  CHECK_THAT(cublas::as_vector_batch(memory, 0, longest / 2), is_refused("more than an address can reach"));
  const std::int64_t wraps_to_zero = std::int64_t{1} << 32;
  CHECK_THAT(cublas::as_matrix_batch(memory, 1, wraps_to_zero, wraps_to_zero),
             is_refused("more than an address can reach"));
}

TEST_CASE("a batch view gives its members and slices", "[cublas]") {
  Gpu gpu;
  auto memory = count_up(gpu, 12);
  const auto matrices = cublas::as_matrix_batch(memory, 3, 2, 2).value();
  const auto interleaved = cublas::as_vector_batch(memory, 4, 3, 4, 1).value();

  CHECK_THAT(matrices.at(2).value(), holds(gpu.stream, {8, 9, 10, 11}));
  CHECK_THAT(matrices.slice(1, 2)->transposed().at(0)->row(0).value(), holds(gpu.stream, {4, 5}));
  CHECK_THAT(interleaved.reversed().at(1).value(), holds(gpu.stream, {9, 5, 1}));
  CHECK(matrices.slice(3, 0)->count() == 0);
  CHECK_THAT(matrices.at(3), is_refused("there is no member 3 in a view of 3"));
  CHECK_THAT(matrices.slice(2, 2), is_refused("2 members from 2"));
}
