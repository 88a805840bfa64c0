// Matrix copies beside the driver's copy of as many bytes, and the batched solvers beside cuBLAS's own calls.

#include "harness.hpp"

#include <cublas_v2.h>
#include <cudaxx/cublas.hpp>

#include <complex>

namespace {

namespace cublas = cudaxx::cublas;
using cublas::Layout;

template <class T>
void compare_copies(const bench::Run& run) {
  constexpr std::size_t bytes = std::size_t{256} << 20U;
  constexpr auto size = static_cast<std::int64_t>(bytes / sizeof(T));
  const cudaxx::Stream& stream = run.stream();
  auto blas = cublas::Context::create(stream).value();
  auto noise = cudaxx::DeviceBuffer<float>::allocate(stream, 2 * bytes / sizeof(float)).value();
  bench::randomize(stream, noise.span());
  const auto source =
      cudaxx::DeviceSpan<T>::from_raw(reinterpret_cast<T*>(noise.data()), 2 * bytes / sizeof(T)).value();
  auto target = cudaxx::DeviceBuffer<T>::allocate(stream, source.size()).value();
  const auto report = [&](const char* kind, cublas::MatrixView<T> a, cublas::MatrixView<T> b) {
    const std::size_t moved = 2 * static_cast<std::size_t>(a.rows() * a.cols()) * sizeof(T);
    const auto timings = bench::beside_a_copy(stream, {"cudaxx", [&] { cublas::copy(blas, a, b).value(); }}, moved);
    const auto last = [&](cublas::MatrixView<T> m) {
      return m.at(m.rows() - 1, m.cols() / 2).value().read(stream).value();
    };
    bench::require(last(a) == last(b), "a copy is wrong");
    const std::string shape = std::to_string(a.rows()) + " x " + std::to_string(a.cols());
    run.report({"matrices", std::to_string(sizeof(T)) + " bytes, " + kind + ", " + shape, timings, 0.85, 0, moved});
  };
  for (const std::int64_t rows : {size, size / 3, size / 40, std::int64_t{8191}, std::int64_t{4096}, std::int64_t{3}}) {
    const std::int64_t cols = size / rows;
    const auto a = cublas::as_matrix(source, rows, cols).value();
    report("turned", a, cublas::as_matrix(target, rows, cols, Layout::row_major).value());
    if (rows > 3) report("gaps", a, cublas::as_matrix(target, rows, cols, Layout::column_major, rows + 1).value());
  }
}

/// Each call starts from the same systems, so both contenders' times include a copy. A third has only that, and
/// is taken off.
void compare_solvers(const bench::Run& run) {
  constexpr int count = 10000;
  constexpr int n = 8;
  constexpr std::size_t members = count;
  using Doubles = cudaxx::DeviceBuffer<double>;
  const cudaxx::Stream& stream = run.stream();
  auto blas = cublas::Context::create(stream).value();
  auto start = Doubles::allocate(stream, members * n * (n + 1)).value();
  bench::randomize(stream, start.span());
  auto memory = Doubles::allocate(stream, start.size()).value();
  const auto as = cublas::as_matrix_batch(memory, count, n, n).value();
  const auto sides = memory.subspan(members * n * n, members * n).value();
  const auto bs = cublas::as_matrix_batch(sides, count, n, 1).value();
  auto pivots = cudaxx::DeviceBuffer<int>::allocate(stream, members * n).value();
  auto info = cudaxx::DeviceBuffer<int>::allocate(stream, members).value();
  const auto pointers_to = [&](const cublas::MatrixBatch<double>& batch) {
    std::vector<double*> pointers(members);
    for (std::size_t i = 0; i < members; ++i) pointers[i] = batch.at(static_cast<std::int64_t>(i)).value().data();
    return cudaxx::to_device(stream, pointers).value();
  };
  const auto a_pointers = pointers_to(as);
  const auto b_pointers = pointers_to(bs);

  const auto restart = [&] { memory.copy_from(start).value(); };
  const auto ours = [&] {
    restart();
    cublas::getrf_batched(blas, as, pivots, info).value();
    cublas::getrs_batched(blas, as, pivots, bs).value();
  };
  const auto other = cublas::Context::create(stream).value();
  const auto raw = [&, handle = other.native_handle(), getrf = RAW(cublas, cublasDgetrfBatched),
                    getrs = RAW(cublas, cublasDgetrsBatched)] {
    restart();
    int bad_argument = 0;
    bench::require(getrf(handle, n, a_pointers.data(), n, pivots.data(), info.data(), count) == CUBLAS_STATUS_SUCCESS &&
                       getrs(handle, CUBLAS_OP_N, n, 1, a_pointers.data(), n, pivots.data(), b_pointers.data(), n,
                             &bad_argument, count) == CUBLAS_STATUS_SUCCESS,
                   "cuBLAS failed");
  };
  raw();
  const std::vector<double> expected = sides.to_vector(stream).value();
  ours();
  bench::require(sides.to_vector(stream).value() == expected, "the solutions differ");

  auto timings = bench::take_turns(stream, {{"cudaxx", ours}, {"cuBLAS", raw}, {"restart", restart}}, {.turns = 51});
  const double restarting = timings.back().median();
  timings.pop_back();
  for (bench::Timing& timing : timings) {
    for (double& seconds : timing.turns) seconds -= restarting;
  }
  run.report({"matrices", "getrf and getrs, double, 10000 of order 8", timings, 1 / 1.3});
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("matrices")) return 0;
  compare_copies<std::uint8_t>(run);
  compare_copies<std::uint16_t>(run);
  compare_copies<float>(run);
  compare_copies<std::uint64_t>(run);
  compare_copies<std::complex<double>>(run);
  compare_solvers(run);
}
