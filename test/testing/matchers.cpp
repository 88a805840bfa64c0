#include "support/common.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

#include <limits>

namespace {

using Catch::Matchers::EndsWith;
using cudaxx::testing::Holds;

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// What a failed assertion would say.
template <class Memory>
std::string complaint(const Memory& memory, const Holds& matcher) {
  return matcher.match(memory) ? "it matches" : matcher.describe();
}

template <class T>
std::string printed(const T& value) {
  return Catch::StringMaker<T>::convert(value);
}

}  // namespace

TEST_CASE_METHOD(Gpu, "holds names the worst element", "[testing]") {
  const auto x = upload<float>({1, 2.5, 3, 8, 5.25});

  CHECK_THAT(x, holds({1, 2.5, 3, 8, 5.25}));
  CHECK_THAT(complaint(x, holds({1, 2, 3, 4, 5})),
             EndsWith("3 of 5 differ; the worst is element 3, which is 8, not 4"));
  CHECK_THAT(complaint(x, holds({1, 2.5})), EndsWith("it has 5 elements, not 2"));
}

TEST_CASE_METHOD(Gpu, "holds allows the tolerance and no more", "[testing]") {
  const auto x = upload<float>({1.5, 1032});

  CHECK_THAT(x, holds({1, 1024}, {.absolute = 8}));
  CHECK_THAT(x, holds({1, 1024}, {.absolute = 0.5, .relative = 0x1p-7}));
  CHECK_THAT(complaint(x, holds({1, 1024}, {.absolute = 7.9})), EndsWith("element 1, which is 1032, not 1024"));
  CHECK_THAT(complaint(x, holds({1, 1024}, {.relative = 0x1p-7})), EndsWith("element 0, which is 1.5, not 1"));
}

TEST_CASE_METHOD(Gpu, "no tolerance lets a NaN or an infinity pass for something else", "[testing]") {
  const auto x = upload<float>({not_a_number, inf});
  const cudaxx::testing::Tolerance wide{.absolute = 1e300, .relative = 1e300};

  CHECK_THAT(x, holds({not_a_number, inf}));
  CHECK_THAT(x, !holds({0, inf}, wide));
  CHECK_THAT(x, !holds({not_a_number, -inf}, wide));
  CHECK_THAT(upload<float>({1}), !holds({not_a_number}, wide));
  CHECK_THAT(upload<float>({1}), !holds({inf}, wide));
}

TEST_CASE_METHOD(Gpu, "a tolerance that is negative or not finite matches nothing", "[testing]") {
  const auto x = upload<float>({1});
  for (const double bound : {not_a_number, inf, -1.F}) {
    CHECK_THAT(complaint(x, holds({1}, {.absolute = bound})), EndsWith("finite and not negative"));
    CHECK_THAT(complaint(x, holds({2}, {.relative = bound})), EndsWith("finite and not negative"));
  }
}

TEST_CASE_METHOD(Gpu, "holds compares complex numbers and wide integers exactly", "[testing]") {
  constexpr std::int64_t big = (std::int64_t{1} << 60) + 1;
  const auto z = upload<std::complex<double>>({{1, 2}, {3, 4}});

  CHECK_THAT(z, holds({{1, 2}, {3, 4}}));
  CHECK_THAT(complaint(z, holds({{1, 2}, {3, -4}})), EndsWith("element 1, which is (3,4), not (3,-4)"));
  CHECK_THAT(upload<std::int64_t>({big}), holds<std::int64_t>({big}) && !holds<std::int64_t>({big - 1}));
}

TEST_CASE_METHOD(Gpu, "holds reads spans and views, and names a matrix's element by row and column", "[testing]") {
  const auto x = upload<float>({0, 1, 2, 3, 4, 5, 6, 7});
  const auto matrix = REQUIRE_OK(cublas::as_matrix(x, 3, 2, cublas::Layout::column_major, 4));

  CHECK_THAT(REQUIRE_OK(x.span().subspan(6, 2)), holds(stream, {6, 7}));
  CHECK_THAT(REQUIRE_OK(cublas::as_vector(x, 3, 2)).reversed(), holds(stream, {4, 2, 0}));
  CHECK_THAT(matrix, holds(stream, {0, 1, 2, 4, 5, 6}));
  CHECK_THAT(complaint(matrix, holds(stream, {0, 1, 2, 4, 5, 9})), EndsWith("element (2, 1), which is 6, not 9"));
  CHECK_THAT(complaint(matrix.transposed(), holds(stream, {0, 1, 2, 4, 5, 9})),
             EndsWith("element (1, 2), which is 6, not 9"));
  CHECK_THAT(complaint(matrix, holds({0, 1, 2, 4, 5, 6})), EndsWith("use holds(stream, values)"));
}

TEST_CASE("fails_with needs an error, its condition and its text", "[testing]") {
  const Result<int> failed = cudaxx::unexpected(cudaxx::Error(Errc::not_found, "there is no kernel f"));

  CHECK(fails_with(Errc::not_found).match(failed));
  CHECK(fails_with(Errc::not_found, "no kernel").match(failed.error()));
  CHECK_FALSE(fails_with(Errc::not_found, "no global").match(failed));
  CHECK_FALSE(fails_with(Errc::out_of_memory).match(failed));
  CHECK_FALSE(fails_with(Errc::not_found).match(Result<int>(1)));
}

TEST_CASE_METHOD(Gpu, "Catch2 prints results, errors, devices and memory", "[testing]") {
  const cudaxx::Error error(Errc::out_of_memory, "allocate: too much");
  const auto x = upload<float>({1, 2, 3, 4, 5, 6});

  CHECK(printed(error) == "out_of_memory (allocate: too much)");
  CHECK(printed(Result<int>(cudaxx::unexpected(error))) == printed(error));
  CHECK(printed(Result<int>(3)) == "ok (3)");
  CHECK(printed(Result<void>()) == "ok");
  CHECK(printed(cudaxx::Device::get_device(0)) == "ok (device 0)");
  CHECK(printed(x) == "a buffer of 6");
  CHECK(printed(x.span()) == "a span of 6");
  CHECK(printed(REQUIRE_OK(cublas::as_vector(x, 2))) == "a vector of 2");
  CHECK(printed(REQUIRE_OK(cublas::as_matrix(x, 2, 3))) == "a 2 x 3 matrix");
}
