// The kernels of programs.cu are right on both backends, optimised or not, and the fixture sees no report.

#include <cudaxx/testing/emulator.hpp>

#include "debug_programs_image.hpp"
#include "programs_image.hpp"
#include "support/common.hpp"

#include <unistd.h>

#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <numeric>

namespace {

using Numbers = std::vector<int>;

struct Programs : Gpu {
  static constexpr int n = 500;

  Programs() {
    for (std::size_t i = 0; i < in.size(); ++i) in[i] = static_cast<int>(i % 7 + 1);
  }

  /// The first `count` results.
  Numbers run(const char* name, unsigned blocks, unsigned threads, std::size_t count) const {
    const auto input = upload(in);
    auto output = upload(Numbers(n));
    REQUIRE_OK(cudaxx::launch(stream, REQUIRE_OK(code.kernel(name)), {.grid = {blocks}, .block = {threads}}, input,
                              output, n));
    Numbers out = REQUIRE_OK(output.to_vector());
    out.resize(count);
    return out;
  }
  [[nodiscard]] int sum(int count) const { return std::accumulate(in.begin(), in.begin() + count, 0); }
  [[nodiscard]] Numbers running_sums(std::size_t count) const {
    Numbers sums(in.size());
    std::partial_sum(in.begin(), in.end(), sums.begin());
    sums.resize(count);
    return sums;
  }

  Numbers in = Numbers(n);
  bool is_debug = GENERATE(false, true);
  cudaxx::Module code =
      REQUIRE_OK(cudaxx::Module::load(stream.context(), is_debug ? debug_programs_image() : programs_image()));
};

template <class T>
std::array<double, 16> functions_of(T narrow) {
  const double x = narrow;
  return {std::exp(x),  std::log(x),    std::sin(x),   std::cos(double{narrow * 1000000}),
          std::tan(x),  std::pow(x, x), std::sqrt(x),  std::cbrt(x),
          std::atan(x), std::tanh(x),   std::erf(x),   std::lgamma(double{narrow + 3}),
          1 / x,        std::sinh(x),   std::log1p(x), std::fmod(double{narrow * 100}, 3.)};
}

}  // namespace

TEST_CASE_METHOD(Programs, "CUB's block and warp primitives work", "[ptx]") {
  CHECK(run("cub_reduce_part", 1, 128, 1) == Numbers{sum(77)});
  CHECK(run("cub_scan", 1, 128, n) == running_sums(n));
  Numbers sorted(in.begin(), in.begin() + 256);
  std::ranges::sort(sorted);
  CHECK(run("cub_sort", 1, 128, 256) == sorted);
  CHECK(run("cub_histogram", 1, 128, 8) == Numbers{0, 19, 19, 18, 18, 18, 18, 18});
  CHECK(run("cub_warps", 1, 32, 2) == Numbers{28, 28});
}

TEST_CASE_METHOD(Programs, "a cooperative launch synchronises its whole grid", "[ptx]") {
  // With -G, on an H100 that other processes share, up to 1 launch in 300 reads too late. So it does without cudaxx.
  if (is_debug && !cudaxx::testing::emulator::active()) return;
  const auto kernel = REQUIRE_OK(code.kernel<const int*, int*, int>("grid_sync"));
  auto output = upload(Numbers(400));
  REQUIRE_OK(cudaxx::launch(stream, kernel, {.grid = {10}, .block = {40}, .cooperative = true}, nullptr, output, 0));
  Numbers expected(400);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<int>((i + 80) % 400);
  CHECK_THAT(output, holds(expected));
}

TEST_CASE_METHOD(Programs, "cooperative groups and split barriers work", "[ptx]") {
  CHECK(run("groups", 1, 128, 4) == Numbers{sum(128), sum(128), sum(128), 18 * 12 + 2});
  CHECK(run("barrier_in_shared_memory", 1, 128, 1) == Numbers{sum(128)});
  CHECK(run("producer_and_consumer", 1, 64, 1) == Numbers{sum(128)});
}

TEST_CASE_METHOD(Programs, "lock-free code draws no report", "[ptx]") {
  namespace emulator = cudaxx::testing::emulator;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    if (emulator::active()) REQUIRE_OK(emulator::set_schedule_seed(seed));
    CHECK(run("chained_scan", 100, 32, 100) == running_sums(100));
    CHECK(run("last_block_sums", 7, 64, 2) == Numbers{sum(448), 0});
    CHECK(run("barrier_of_the_grid", 12, 40, 1) == Numbers{sum(480)});
    CHECK(run("compare_and_swap_loop", 3, 64, 2) == Numbers{sum(192), 1});
    CHECK(run("neighbouring_bytes", 3, 37, 28) == [] {
      Numbers words(28, 0x01010101);
      words.back() = 0x010101;
      return words;
    }());
  }
}

TEST_CASE_METHOD(Programs, "calls may recurse, be virtual, or go through a table", "[ptx]") {
  CHECK(run("calls", 1, 32, 28) ==
        Numbers{1, 1, -1, 20, 1, 2, 4, 30, 2, 9, -3, 1, 3, 4, 8, 4, 5, 25, -5, 2, 8, 6, 12, 9, 13, 49, -7, 10});
}

TEST_CASE_METHOD(Programs, "the math library works", "[ptx]") {
  std::vector<double> x;
  std::vector<double> wide;
  std::vector<double> narrow;
  for (int i = 0; i < 64; ++i) {
    x.push_back(0.013 + i * 0.17);
    std::ranges::copy(functions_of(x.back()), std::back_inserter(wide));
    std::ranges::copy(functions_of(static_cast<float>(x.back())), std::back_inserter(narrow));
  }
  const auto input = upload(x);
  auto doubles = upload(std::vector<double>(wide.size()));
  auto floats = upload(std::vector<float>(narrow.size()));

  REQUIRE_OK(cudaxx::launch(stream, REQUIRE_OK(code.kernel("mathematics")), {.block = {64}}, input, doubles, floats));

  // CUDA's manual allows these functions up to 6 ulp.
  CHECK_THAT(doubles, holds(wide, {.relative = 7 * 0x1p-52}));
  CHECK_THAT(floats, holds(narrow, {.relative = 7 * 0x1p-23}));
}

TEST_CASE_METHOD(Programs, "printf writes to the standard output", "[ptx]") {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  const auto kernel = REQUIRE_OK(code.kernel("greet"));
  std::fflush(stdout);
  const int terminal = dup(STDOUT_FILENO);
  dup2(fileno(file.get()), STDOUT_FILENO);
  const auto done = cudaxx::launch(stream, kernel, {}, 42).and_then([&] { return stream.synchronize(); });
  std::fflush(stdout);
  dup2(terminal, STDOUT_FILENO);
  close(terminal);

  REQUIRE_OK(done);
  std::array<char, 100> printed{};
  REQUIRE(pread(fileno(file.get()), printed.data(), printed.size() - 1, 0) > 0);
  CHECK(std::string(printed.data()) == "thread a|  -42|7   |0xff|1099511627776|2.50|1e+100|%\n");
}

TEST_CASE_METHOD(Programs, "a misspelt kernel of an embedded image is not found", "[ptx]") {
  CHECK_THAT(code.kernel("cub_srot"), fails_with(Errc::not_found, "cub_srot"));
}
