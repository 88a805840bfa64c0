#pragma once

// A call of each routine at any shape, with the least that it must move and compute.

#include <cudaxx/cublas.hpp>

#include "tune/random_fill.hpp"

#include <complex>
#include <functional>
#include <sstream>

namespace tune {

namespace cublas = cudaxx::cublas;
using cublas::Layout;
using cublas::Side;
using cublas::Triangle;
using cudaxx::Result;

/// How the operands lie. A routine takes what applies to it.
struct Form {
  Layout of_a = Layout::column_major;
  Layout of_rest = Layout::column_major;
  Triangle triangle = Triangle::lower;
  Side side = Side::left;
};

/// Whether a job failed only because it does not fit the buffers, or has layouts that cuBLAS cannot take.
inline bool is_misfit(const cudaxx::Error& error) {
  return error.code() == cudaxx::Errc::invalid_argument || error.code() == cudaxx::Errc::not_supported;
}

struct Job {
  std::string name;
  double moved;  ///< Elements read and written.
  double terms;  ///< Multiplications.
  double written;
  /// Fails if an operand does not fit.
  std::function<Result<void>(cublas::Context&)> run;
  /// Makes the inputs that a run would spoil.
  std::function<Result<void>()> prepare = [] { return Result<void>(); };
};

/// Each job reads `a_` or `triangle_`, and `b_`; and writes `c_` or `index_`.
template <class T>
class Jobs {
 public:
  using Real =
      std::conditional_t<cublas::ComplexElement<T>, cublas::Real<std::conditional_t<sizeof(T) == 2, float, T>>, T>;

  /// No operand can have more bytes.
  Jobs(cudaxx::Stream stream, std::size_t most_bytes) : stream_(std::move(stream)), most_bytes_(most_bytes) {
    // Near a triangle of ones, whose inverse is tame.
    triangle_.fill(T(1)).value();
    cublas::axpy(helper_, 0x1p-10F, a_, triangle_).value();
  }

  /// Runs the job once from a fixed start, and gives elements from all over its result.
  Result<std::vector<std::complex<double>>> sample(const Job& job, cublas::Context& blas) {
    const auto written = static_cast<std::int64_t>(job.written);
    CUDAXX_TRY(cublas::copy(helper_, cublas::as_vector(b_, written), cublas::as_vector(c_, written)));
    CUDAXX_TRY(job.prepare().and_then([&] { return job.run(blas); }));
    std::vector<std::complex<double>> values;
    if (written == 0) {
      values.emplace_back(static_cast<double>(CUDAXX_TRY(index_.read())));
      return values;
    }
    const std::int64_t stride = written / 8192 | 1;
    auto picked = CUDAXX_TRY(cudaxx::DeviceBuffer<T>::allocate(stream_, static_cast<std::size_t>(written / stride)));
    CUDAXX_TRY(cublas::copy(helper_, cublas::as_vector(c_, std::ssize(picked), stride), picked));
    for (const T value : CUDAXX_TRY(picked.to_vector()))
      values.emplace_back(static_cast<std::conditional_t<sizeof(T) == 2, float, T>>(value));
    return values;
  }

  /// The least time that the job could take on an H100, by its memory or its arithmetic.
  static double floor_of(const Job& job) {
    constexpr double bytes_a_second = 3050e9;
    constexpr double operations_a_second = sizeof(T) == 2 ? 780e12 : 55e12;
    return std::max(job.moved * sizeof(T) / bytes_a_second,
                    job.terms * (cublas::ComplexElement<T> ? 8 : 2) / operations_a_second);
  }

#define CALL(routine, ...) [=, this](cublas::Context& blas) { return cublas::routine(blas, __VA_ARGS__); }

  Job axpy(int n) { return {named("axpy", n), 3. * n, 1. * n, 1. * n, CALL(axpy, 2, x(n), y(n))}; }
  Job scal(int n) { return {named("scal", n), 2. * n, 1. * n, 1. * n, CALL(scal, -1, y(n))}; }
  Job copy(int n) { return {named("copy", n), 2. * n, 0, 1. * n, CALL(copy, x(n), y(n))}; }
  Job swap(int n) { return {named("swap", n), 4. * n, 0, 2. * n, CALL(swap, y(n), after_y(n))}; }
  Job rot(int n) { return {named("rot", n), 4. * n, 2. * n, 2. * n, CALL(rot, y(n), after_y(n), 0.6F, T(0.8F))}; }
  Job dot(int n) { return {named("dot", n), 2. * n, 1. * n, 1, CALL(dot_into, x(n), w(n), c_.span().at(0))}; }
  Job nrm2(int n) { return {named("nrm2", n), 1. * n, 1. * n, 1, CALL(nrm2_into, x(n), reals(c_).at(0))}; }
  Job asum(int n) { return {named("asum", n), 1. * n, 0, 1, CALL(asum_into, x(n), reals(c_).at(0))}; }
  Job iamax(int n) { return {named("iamax", n), 1. * n, 0, 0, CALL(iamax_into, x(n), index_)}; }
  Job iamin(int n) { return {named("iamin", n), 1. * n, 0, 0, CALL(iamin_into, x(n), index_)}; }
  Job divide(int /*n*/) { return {"divide", 3, 1, 1, CALL(divide, a_.span().at(0), b_.span().at(0), c_.span().at(0))}; }
  // These wait for their results.
  Job waiting_dot(int n) { return {named("dot", n), 2. * n, 1. * n, 0, dropping(CALL(dot, x(n), w(n)))}; }
  Job waiting_asum(int n) { return {named("asum", n), 1. * n, 0, 0, dropping(CALL(asum, x(n)))}; }
  Job waiting_iamax(int n) { return {named("iamax", n), 1. * n, 0, 0, dropping(CALL(iamax, x(n)))}; }
  Job waiting_iamin(int n) { return {named("iamin", n), 1. * n, 0, 0, dropping(CALL(iamin, x(n)))}; }

  Job gemv(int m, int n, Form f) {
    return {named("gemv", m, n, f.of_a), 1. * m * n + m + n, 1. * m * n, 1. * m,
            CALL(gemv, 1, a(m, n, f), x(n), 0, y(m))};
  }
  Job ger(int m, int n, Form f) {
    return {named("ger", m, n, f.of_rest), 2. * m * n + m + n, 1. * m * n, 1. * m * n,
            CALL(ger, 1, w(m), x(n), c(m, n, f))};
  }
  Job gbmv(int n, int width, Form f) {
    return {named("gbmv", n, 2 * width + 1, f.of_a), 2 * in_band(n, width) + n, 2 * in_band(n, width), 1. * n,
            CALL(gbmv, 1, cublas::as_band(a_, n, n, {width, width}, f.of_a), x(n), 0, y(n))};
  }
  Job hemv(int n, Form f) { return on_half("hemv", n, f, CALL(hemv, 1, hermitian(a(n, n, f), f), x(n), 0, y(n))); }
  Job hpmv(int n, Form f) {
    return on_half("hpmv", n, f, CALL(hpmv, 1, hermitian(packed(a_, n, f), f), x(n), 0, y(n)));
  }
  Job trmv(int n, Form f) { return on_half("trmv", n, f, CALL(trmv, dense_triangle(n, f), y(n))); }
  Job trsv(int n, Form f) { return on_half("trsv", n, f, CALL(trsv, dense_triangle(n, f), y(n))); }
  Job tpmv(int n, Form f) { return on_half("tpmv", n, f, CALL(tpmv, triangular(packed(triangle_, n, f), f), y(n))); }
  Job tpsv(int n, Form f) { return on_half("tpsv", n, f, CALL(tpsv, triangular(packed(triangle_, n, f), f), y(n))); }
  Job hbmv(int n, int width, Form f) {
    return on_band("hbmv", n, width, f, CALL(hbmv, 1, hermitian(band(n, width, f), f), x(n), 0, y(n)));
  }
  Job tbmv(int n, int width, Form f) {
    return on_band("tbmv", n, width, f, CALL(tbmv, triangular(band(n, width, f), f), y(n)));
  }
  Job tbsv(int n, int width, Form f) {
    return on_band("tbsv", n, width, f, CALL(tbsv, triangular(band(n, width, f), f), y(n)));
  }
  Job her(int n, Form f) { return into_half("her", n, f, CALL(her, 1, x(n), hermitian(c(n, n, f), f))); }
  Job hpr(int n, Form f) { return into_half("hpr", n, f, CALL(hpr, 1, x(n), hermitian(packed(c_, n, f), f))); }
  Job her2(int n, Form f) { return into_half("her2", n, f, CALL(her2, 1, x(n), w(n), hermitian(c(n, n, f), f))); }
  Job hpr2(int n, Form f) { return into_half("hpr2", n, f, CALL(hpr2, 1, x(n), w(n), hermitian(packed(c_, n, f), f))); }

  Job gemm(int m, int n, int k, Form f) {
    return {named("gemm", m, n, k, f.of_a, f.of_rest), 1. * m * n + 1. * k * (m + n), 1. * m * n * k, 1. * m * n,
            CALL(gemm, 1, a(m, k, f), b(k, n, f), 0, c(m, n, f))};
  }
  Job syrk(int n, int k, Form f) {
    return {named("syrk", n, k, f.of_a, f.triangle), 1. * n * k + half(n), half(n) * k, 1. * n * n,
            CALL(syrk, 1, a(n, k, f), 0, symmetric(c(n, n, f), f))};
  }
  Job syr2k(int n, int k, Form f) {
    return {named("syr2k", n, k, f.of_a, f.triangle), 2. * n * k + half(n), 2 * half(n) * k, 1. * n * n,
            CALL(syr2k, 1, a(n, k, f), b(n, k, {.of_rest = f.of_a}), 0, symmetric(c(n, n, f), f))};
  }
  Job her2k(int n, int k, Form f) {
    return {named("her2k", n, k, f.of_rest, f.triangle), 2. * n * k + half(n), 2 * half(n) * k, 1. * n * n,
            CALL(her2k, 1, a(n, k, {.of_a = f.of_rest}), b(n, k, f), 0, hermitian(c(n, n, f), f))};
  }
  /// A matrix of order `n` meets `count` columns from the left, or rows from the right.
  Job symm(int n, int count, Form f) {
    return beside("symm", n, count, 2, f,
                  CALL(symm, f.side, 1, symmetric(a(n, n, f), f), lines(b_, n, count, f), 0, lines(c_, n, count, f)));
  }
  Job trmm(int n, int count, Form f) {
    return beside("trmm", n, count, 1, f,
                  CALL(trmm, f.side, 1, dense_triangle(n, f), lines(b_, n, count, f), lines(c_, n, count, f)));
  }
  Job trsm(int n, int count, Form f) {
    return beside("trsm", n, count, 1, f, CALL(trsm, f.side, 1, dense_triangle(n, f), lines(c_, n, count, f)));
  }
  Job geam(int m, int n, Form f) {
    return {named("geam", m, n, f.of_a, f.of_rest), 3. * m * n, 2. * m * n, 1. * m * n,
            CALL(geam, 2, a(m, n, f), 3, b(m, n, f), c(m, n, f))};
  }
  Job dgmm(int m, int n, Form f) {
    const int factors = f.side == Side::left ? m : n;
    return {named("dgmm", m, n, f.of_rest, f.side), 2. * m * n + factors, 1. * m * n, 1. * m * n,
            CALL(dgmm, f.side, w(factors), b(m, n, f), c(m, n, f))};
  }
  Job gemm_batched(int count, int m, int n, int k, Form f) {
    return {named("gemm_batched", count, m, n, k, f.of_a, f.of_rest), 1. * count * (m * n + k * (m + n)),
            1. * count * m * n * k, 1. * count * m * n,
            CALL(gemm_batched, 1, cublas::as_matrix_batch(a_, count, m, k, f.of_a),
                 cublas::as_matrix_batch(b_, count, k, n, f.of_rest), 0,
                 cublas::as_matrix_batch(c_, count, m, n, f.of_rest))};
  }
  Job gemv_batched(int count, int m, int n, Form f) {
    return {named("gemv_batched", count, m, n, f.of_a), 1. * count * (m * n + m + n), 1. * count * m * n,
            1. * count * m,
            CALL(gemv_batched, 1, cublas::as_matrix_batch(a_, count, m, n, f.of_a),
                 cublas::as_vector_batch(b_, count, n), 0, cublas::as_vector_batch(c_, count, m))};
  }

  // These have `count` systems of order `n`. Those that make factors keep them in `c_`, after the sides.
  Job getrf(int count, int n, int /*sides*/, Form f) {
    return factoring("getrf_batched", {count, n, n, 0, f}, 2. * n * n, n * n * n / 3.,
                     CALL(getrf_batched, factored({count, n, n, 0, f}), ints(numbers_, 1L * count * n), info(count)));
  }
  Job potrf(int count, int n, int /*sides*/, Form f) {
    return factoring("potrf_batched", {count, n, n, 0, f}, 2 * half(n), n * n * n / 6.,
                     CALL(potrf_batched, hermitian(factored({count, n, n, 0, f}), f), info(count)));
  }
  Job solve(int count, int n, int sides, Form f) {
    const Systems s{count, n, n, sides, f};
    return factoring("solve_batched", s, n * (n + 2. * sides), n * n * (n / 3. + sides),
                     CALL(solve_batched, factored(s), sides_of(s), info(count)));
  }
  Job gels(int count, int n, int more_rows, int sides, Form f) {
    const Systems s{count, n + more_rows, n, sides, f};
    return factoring("gels_batched", s, 2. * s.rows * (n + sides), s.rows * n * (n + 2. * sides),
                     CALL(gels_batched, factored(s), sides_of(s), info(count)));
  }
  Job getrs(int count, int n, int sides, Form f) {
    const Systems s{count, n, n, sides, f};
    return with_pivots("getrs_batched", s, n * (n + 2. * sides), 1. * n * n * sides,
                       CALL(getrs_batched, factors_of(s), ints(numbers_, 1L * count * n), sides_of(s)));
  }
  Job getri(int count, int n, int /*sides*/, Form f) {
    const Systems s{count, n, n, n, f};
    return with_pivots("getri_batched", s, 2. * n * n, 2. * n * n * n / 3,
                       CALL(getri_batched, factors_of(s), ints(numbers_, 1L * count * n), sides_of(s), info(count)));
  }
  Job trsm_batched(int count, int n, int sides, Form f) {
    const Systems s{count, n, n, sides, f};
    return on_systems("trsm_batched", s, half(n) + 2. * n * sides, half(n) * sides,
                      CALL(trsm_batched, Side::left, 1, triangular(factors_of(s), f), sides_of(s)));
  }

#undef CALL

 private:
  using Buffer = cudaxx::DeviceBuffer<T>;
  using Run = decltype(Job::run);

  static const char* word(Layout layout) { return layout == Layout::column_major ? "columns" : "rows"; }
  static const char* word(Triangle triangle) { return triangle == Triangle::lower ? "lower" : "upper"; }
  static const char* word(Side side) { return side == Side::left ? "left" : "right"; }
  static int word(int size) { return size; }
  static std::string named(const char* routine, auto... parts) {
    std::ostringstream name;
    name << routine;
    ((name << ' ' << word(parts)), ...);
    return name.str();
  }

  static Run dropping(auto call) {
    return [call](cublas::Context& blas) { return call(blas).transform([](auto /*result*/) {}); };
  }

  static double half(int n) { return n * (n + 1.) / 2; }
  static double in_band(int n, int width) { return half(n) - half(n - width - 1); }
  static Job on_half(const char* routine, int n, Form f, Run run) {
    return {named(routine, n, f.of_a, f.triangle), half(n) + 2. * n, half(n), 1. * n, std::move(run)};
  }
  static Job on_band(const char* routine, int n, int width, Form f, Run run) {
    return {named(routine, n, width + 1, f.of_a, f.triangle), in_band(n, width) + 2. * n, in_band(n, width), 1. * n,
            std::move(run)};
  }
  static Job into_half(const char* routine, int n, Form f, Run run) {
    return {named(routine, n, f.of_rest, f.triangle), 2 * half(n) + n, half(n), 1. * n * n / 2, std::move(run)};
  }
  static Job beside(const char* routine, int n, int count, int halves, Form f, Run run) {
    return {named(routine, n, count, f.of_a, f.of_rest, f.triangle, f.side), half(n) + 2. * n * count,
            halves * half(n) * count, 1. * n * count, std::move(run)};
  }

  struct Systems {
    std::int64_t count;
    int rows;
    int cols;
    int sides;
    Form form;

    [[nodiscard]] std::int64_t of_sides() const { return count * rows * sides; }
    [[nodiscard]] std::int64_t of_matrices() const { return count * rows * cols; }
  };
  /// `moved` and `terms` are those of one member.
  static Job on_systems(const char* routine, Systems s, double moved, double terms, Run run) {
    const auto count = static_cast<double>(s.count);
    return {named(routine, static_cast<int>(s.count), s.rows, s.cols, s.sides, s.form.of_a, s.form.of_rest),
            count * moved, count * terms, static_cast<double>(s.sides > 0 ? s.of_sides() : s.of_matrices()),
            std::move(run)};
  }
  /// Every row is exchanged with the last.
  Job with_pivots(const char* routine, Systems s, double moved, double terms, Run run) {
    Job job = on_systems(routine, s, moved, terms, std::move(run));
    job.prepare = [=, this] { return cublas::fill(helper_, s.rows, ints(numbers_, s.count * s.rows)); };
    return job;
  }
  /// Heavy diagonals make the matrices definite, and leave no doubt about the pivots.
  Job factoring(const char* routine, Systems s, double moved, double terms, Run run) {
    Job job = on_systems(routine, s, moved, terms, std::move(run));
    job.prepare = [=, this]() -> Result<void> {
      const std::int64_t size = s.of_sides() + s.of_matrices();
      CUDAXX_TRY(cublas::copy(helper_, cublas::as_vector(b_, size), cublas::as_vector(c_, size)));
      for (int i = 0; i < s.cols; ++i) {
        const int step = (s.form.of_a == Layout::column_major ? s.rows : s.cols) + 1;
        const auto diagonals = cublas::as_vector(c_from(s.of_sides() + i * step), s.count, s.rows * s.cols);
        CUDAXX_TRY(cublas::fill(helper_, T(static_cast<Real>(2 * s.rows)), diagonals));
      }
      return {};
    };
    return job;
  }
  auto c_from(std::int64_t first) {
    const std::size_t offset = std::min(static_cast<std::size_t>(first), c_.size());
    return c_.subspan(offset, c_.size() - offset);
  }
  auto factored(Systems s) {
    return cublas::as_matrix_batch(c_from(s.of_sides()), s.count, s.rows, s.cols, s.form.of_a);
  }
  auto factors_of(Systems s) { return cublas::as_matrix_batch(triangle_, s.count, s.rows, s.cols, s.form.of_a); }
  auto sides_of(Systems s) { return cublas::as_matrix_batch(c_, s.count, s.rows, s.sides, s.form.of_rest); }
  static auto ints(cudaxx::DeviceBuffer<int>& memory, std::int64_t size) {
    return memory.subspan(0, static_cast<std::size_t>(size));
  }
  auto info(int count) { return ints(info_, count); }

  auto w(int n) { return cublas::as_vector(a_, n); }
  auto x(int n) { return cublas::as_vector(b_, n); }
  auto y(int n) { return cublas::as_vector(c_, n); }
  auto after_y(int n) { return c_.subspan(static_cast<std::size_t>(n), static_cast<std::size_t>(n)); }
  auto a(int rows, int cols, Form f) { return cublas::as_matrix(a_, rows, cols, f.of_a); }
  auto b(int rows, int cols, Form f) { return cublas::as_matrix(b_, rows, cols, f.of_rest); }
  auto c(int rows, int cols, Form f) { return cublas::as_matrix(c_, rows, cols, f.of_rest); }
  static auto packed(Buffer& memory, int n, Form f) { return cublas::as_packed(memory, n, f.of_a); }
  static auto lines(Buffer& memory, int n, int count, Form f) {
    return f.side == Side::left ? cublas::as_matrix(memory, n, count, f.of_rest)
                                : cublas::as_matrix(memory, count, n, f.of_rest);
  }
  auto band(int n, int width, Form f) {
    const auto widths = f.triangle == Triangle::lower ? cublas::Bandwidth{width, 0} : cublas::Bandwidth{0, width};
    return cublas::as_band(triangle_, n, n, widths, f.of_a);
  }
  auto dense_triangle(int n, Form f) { return triangular(cublas::as_matrix(triangle_, n, n, f.of_a), f); }
  static auto triangular(const auto& whole, Form f) {
    return whole.and_then([&](auto view) { return cublas::as_triangular(view, f.triangle); });
  }
  static auto hermitian(const auto& whole, Form f) {
    return whole.and_then([&](auto view) { return cublas::as_hermitian(view, f.triangle); });
  }
  static auto symmetric(const auto& whole, Form f) {
    return whole.and_then([&](auto view) { return cublas::as_symmetric(view, f.triangle); });
  }

  static cudaxx::DeviceSpan<Real> reals(Buffer& memory) {
    return cudaxx::DeviceSpan<Real>::from_raw_unchecked(reinterpret_cast<Real*>(memory.data()),
                                                        memory.size_bytes() / sizeof(Real), memory.device());
  }
  Buffer random_buffer(std::size_t extra) {
    auto buffer = Buffer::allocate(stream_, most_bytes_ / sizeof(T) + extra).value();
    randomize(stream_, reals(buffer));
    return buffer;
  }

  cudaxx::Stream stream_;
  std::size_t most_bytes_;
  cublas::Context helper_ = cublas::Context::create(stream_).value();
  Buffer a_ = random_buffer(1);  // Another size draws other numbers.
  Buffer triangle_ = random_buffer(1);
  Buffer b_ = random_buffer(0);
  Buffer c_ = random_buffer(0);
  cudaxx::DeviceBuffer<int> numbers_ = cudaxx::DeviceBuffer<int>::allocate(stream_, most_bytes_ / 16).value();
  cudaxx::DeviceBuffer<int> info_ = cudaxx::DeviceBuffer<int>::allocate(stream_, most_bytes_ / 32).value();
  cudaxx::DeviceScalar<std::int64_t> index_ = cudaxx::DeviceScalar<std::int64_t>::create(stream_, 0).value();
};

}  // namespace tune
