// Matrix copies beside the driver's copy of as many bytes.

#include "harness.hpp"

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

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("matrices")) return 0;
  compare_copies<std::uint8_t>(run);
  compare_copies<std::uint16_t>(run);
  compare_copies<float>(run);
  compare_copies<std::uint64_t>(run);
  compare_copies<std::complex<double>>(run);
}
