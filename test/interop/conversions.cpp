// Compiled as C++23. test/consumer/subproject covers std::mdspan, which needs a newer standard library.

#include <cudaxx/interop/cuda_mdspan.hpp>

#include "support/common.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <memory>
#include <numeric>
#include <version>

#ifdef __cpp_lib_expected
#include <cudaxx/interop/std_expected.hpp>

TEST_CASE("a result goes to std::expected and back", "[interop]") {
  SECTION("a move-only value") {
    auto theirs = cudaxx::to_std_expected(Result<std::unique_ptr<int>>(std::make_unique<int>(7)));
    REQUIRE(theirs.has_value());
    CHECK(**theirs == 7);
    const auto ours = REQUIRE_OK(cudaxx::from_std_expected(std::move(theirs)));
    CHECK(*ours == 7);
  }
  SECTION("no value") { CHECK_OK(cudaxx::from_std_expected(cudaxx::to_std_expected(Result<void>()))); }
  SECTION("an error") {
    const Result<int> ours = cudaxx::unexpected(cudaxx::Error(Errc::not_found, "no such thing"));
    const auto theirs = cudaxx::to_std_expected(ours);
    REQUIRE_FALSE(theirs.has_value());
    CHECK_THAT(theirs.error(), fails_with(Errc::not_found, "no such thing"));
    CHECK_THAT(cudaxx::from_std_expected(theirs), fails_with(Errc::not_found, "no such thing"));
  }
}
#endif

namespace {

using cublas::Layout;
using cudaxx::from_mdspan;
using cudaxx::to_cuda_mdspan;
using Extents = cuda::std::dextents<int, 2>;

/// Element `i` of `buffer` is `i`.
struct Counting : Gpu {
  static std::vector<float> numbers() {
    std::vector<float> values(64);
    std::iota(values.begin(), values.end(), 0.F);
    return values;
  }

  auto strided(int rows, int cols, int down, int across) {
    const cuda::std::layout_stride::mapping<Extents> mapping(Extents(rows, cols), cuda::std::array{down, across});
    return cuda::std::mdspan(buffer.data(), mapping);
  }

  template <class Mdspan>
  void check_same_elements(cublas::MatrixView<float> view, Mdspan mdspan) {
    REQUIRE(view.rows() == mdspan.extent(0));
    REQUIRE(view.cols() == mdspan.extent(1));
    for (int i = 0; i < view.rows(); ++i) {
      for (int j = 0; j < view.cols(); ++j) {
        CHECK(REQUIRE_OK(view.at(i, j)).data() == mdspan.data_handle() + mdspan.mapping()(i, j));
      }
    }
  }

  cudaxx::DeviceBuffer<float> buffer = upload(numbers());
};

}  // namespace

TEST_CASE_METHOD(Counting, "a block of a matrix goes to an mdspan and back", "[interop]") {
  const auto layout = GENERATE(Layout::column_major, Layout::row_major);
  const int rows = GENERATE(0, 1, 3);
  const int cols = GENERATE(0, 1, 4);
  const auto block = REQUIRE_OK(REQUIRE_OK(cublas::as_matrix(buffer, 5, 6, layout)).block(1, 2, rows, cols));

  const auto mdspan = to_cuda_mdspan(block);
  const auto back = REQUIRE_OK(from_mdspan(mdspan));

  check_same_elements(block, mdspan);
  check_same_elements(back, mdspan);
  if (!block.empty()) CHECK(back.layout() == layout);
}

TEST_CASE_METHOD(Counting, "an mdspan of any layout that BLAS can take becomes a matrix", "[interop]") {
  const int rows = GENERATE(0, 1, 3);
  const int cols = GENERATE(0, 1, 4);
  const cuda::std::mdspan<float, Extents, cuda::std::layout_left> left(buffer.data(), rows, cols);
  const cuda::std::mdspan<float, Extents, cuda::std::layout_right> right(buffer.data(), rows, cols);

  check_same_elements(REQUIRE_OK(from_mdspan(left)), left);
  check_same_elements(REQUIRE_OK(from_mdspan(right)), right);
  for (const auto line : {strided(1, 4, 20, 3), strided(4, 1, 3, 20)}) {
    check_same_elements(REQUIRE_OK(from_mdspan(line)), line);
  }
}

TEST_CASE_METHOD(Counting, "a strided vector goes to an mdspan and back", "[interop]") {
  const auto vector = REQUIRE_OK(cublas::as_vector(std::as_const(buffer), 3, 5));

  const auto mdspan = REQUIRE_OK(to_cuda_mdspan(vector));

  CHECK(mdspan.extent(0) == 3);
  CHECK(mdspan.stride(0) == 5);
  CHECK_THAT(REQUIRE_OK(from_mdspan(mdspan)), holds(stream, {0, 5, 10}));
}

TEST_CASE_METHOD(Counting, "what a view or an mdspan cannot express is refused", "[interop]") {
  std::vector<float> host(12);

  CHECK_THAT(to_cuda_mdspan(REQUIRE_OK(cublas::as_vector(buffer, 3)).reversed()), is_refused("reversed view"));
  CHECK_THAT(from_mdspan(strided(3, 4, 2, 6)), is_refused("the strides are 2 and 6"));
  CHECK_THAT(from_mdspan(cuda::std::mdspan(host.data(), 3, 4)), is_refused("is not device memory"));
}
