// Levels 2 and 3 on the automatic engine, and MathMode::split, beside raw cuBLAS and the driver's copy of as many
// bytes.

#include "harness.hpp"

#include <cublas_v2.h>
#include <cudaxx/cublas.hpp>

#include <complex>
#include <iostream>

/// cuBLAS's function for `T`, from its real and its complex name.
#define TYPED(real, complex)                                                                         \
  std::get<place_of<T>>(std::tuple{RAW(cublas, cublasS##real##_v2), RAW(cublas, cublasD##real##_v2), \
                                   RAW(cublas, cublasC##complex##_v2), RAW(cublas, cublasZ##complex##_v2)})
#define TYPED_BATCHED(name)                                                                              \
  std::get<place_of<T>>(                                                                                 \
      std::tuple{RAW(cublas, cublasS##name##StridedBatched), RAW(cublas, cublasD##name##StridedBatched), \
                 RAW(cublas, cublasC##name##StridedBatched), RAW(cublas, cublasZ##name##StridedBatched)})

namespace {

namespace cublas = cudaxx::cublas;
using cublas::Layout;
using cublas::Triangle;
using cudaxx::Result;
using std::to_string;

template <class T>
constexpr std::size_t place_of = (cublas::ComplexElement<T> ? 2 : 0) + (sizeof(cublas::Real<T>) == 8 ? 1 : 0);
template <class T>
constexpr cublasOperation_t adjoint_flag = cublas::ComplexElement<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
constexpr std::array type_names{"float", "double", "cfloat", "cdouble"};
/// The least speed-up of any point.
constexpr double no_loss = 0.97;
/// With less, the launch and not the memory sets the time.
constexpr std::size_t least_bytes_for_a_share = std::size_t{1} << 24U;

/// A wrong result costs only its own row, and fails the program at the end.
bool all_are_right = true;

/// A pointer for a raw call, whose complex types are not C++'s.
struct Address {
  template <class T>
  operator T*() const {
    return static_cast<T*>(pointer);
  }
  void* pointer;
};

cublasFillMode_t fill_of(Triangle triangle) {
  return triangle == Triangle::lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
}
cublasOperation_t flag_of(Layout layout) { return layout == Layout::column_major ? CUBLAS_OP_N : CUBLAS_OP_T; }
std::string name_of(Triangle triangle) { return triangle == Triangle::lower ? " lower" : " upper"; }
std::string name_of(Layout layout) { return layout == Layout::column_major ? "" : " transposed"; }

/// Each routine reads `a_` and `b_`, and writes `c_`. A `target` holds only for float.
template <class T>
class Survey {
 public:
  explicit Survey(const bench::Run& run) : run_(run) {}

  void gbmv(int n, int width, Layout layout, double target) {
    const int ld = 2 * width + 1;
    const int from = band_start(n);
    const auto band = cublas::as_band(a_, n, n, {width, width}, layout).value();
    race(
        {"gbmv " + to_string(n) + " by " + to_string(ld) + name_of(layout), target, (ld + 2.) * n, n, from},
        [&] { return cublas::gbmv(blas_, 1, band, input(n), 0, output(n)); },
        [&, raw = TYPED(gbmv, gbmv)] {
          return raw(handle_, flag_of(layout), n - from, n - from, width, width, one_, at(a_, from * ld), ld,
                     at(b_, from), 1, zero_, at(c_, from), 1);
        });
  }

  void thin_triangles(int n, int width, Triangle triangle, double target) {
    const int ld = width + 1;
    const int from = band_start(n);
    const auto widths = triangle == Triangle::lower ? cublas::Bandwidth{width, 0} : cublas::Bandwidth{0, width};
    const auto band = cublas::as_band(a_, n, n, widths).value();
    const std::string shape = to_string(n) + " by " + to_string(ld) + name_of(triangle);
    race(
        {"hbmv " + shape, target, (ld + 2.) * n, n, from},
        [&] { return cublas::hbmv(blas_, 1, cublas::as_hermitian(band, triangle).value(), input(n), 0, output(n)); },
        [&, raw = TYPED(sbmv, hbmv)] {
          return raw(handle_, fill_of(triangle), n - from, width, one_, at(a_, from * ld), ld, at(b_, from), 1, zero_,
                     at(c_, from), 1);
        });
    for (const Layout layout : {Layout::column_major, Layout::row_major}) {
      const auto stored = cublas::as_triangular(band, triangle).value();
      const auto a = layout == Layout::column_major ? stored : stored.transposed();
      race(
          {"tbmv " + shape + name_of(layout), target > 0 ? 1. : 0, (ld + 2.) * n, n, from},
          [&] { return cublas::tbmv(blas_, a, output(n)); },
          [&, raw = TYPED(tbmv, tbmv)] {
            return raw(handle_, fill_of(triangle), flag_of(layout), CUBLAS_DIAG_NON_UNIT, n - from, width,
                       at(a_, from * ld), ld, at(c_, from), 1);
          });
    }
  }

  void squares(int n, Triangle triangle, bool has_targets) {
    const auto dense = cublas::as_matrix(a_, n, n).value();
    const auto packed = cublas::as_packed(a_, n).value();
    const auto updated = cublas::as_matrix(c_, n, n).value();
    const auto fill = fill_of(triangle);
    const double half = n * (n + 1.) / 2;
    const auto point = [&](const std::string& routine, double target, double moved, std::int64_t written) {
      return Point{routine + (' ' + to_string(n)) + name_of(triangle), has_targets ? target : 0, moved + 2 * n,
                   written};
    };
    for (const Layout layout : {Layout::column_major, Layout::row_major}) {
      const auto seen = [&](const auto& whole) {
        const auto stored = cublas::as_triangular(whole, triangle).value();
        return layout == Layout::column_major ? stored : stored.transposed();
      };
      race(
          point("trmv" + name_of(layout), 10, half, n), [&] { return cublas::trmv(blas_, seen(dense), output(n)); },
          [&, raw = TYPED(trmv, trmv)] {
            return raw(handle_, fill, flag_of(layout), CUBLAS_DIAG_NON_UNIT, n, at(a_), n, at(c_), 1);
          });
      race(
          point("tpmv" + name_of(layout), 6, half, n), [&] { return cublas::tpmv(blas_, seen(packed), output(n)); },
          [&, raw = TYPED(tpmv, tpmv)] {
            return raw(handle_, fill, flag_of(layout), CUBLAS_DIAG_NON_UNIT, n, at(a_), at(c_), 1);
          });
    }
    race(
        point("hpmv", 5, half, n),
        [&] { return cublas::hpmv(blas_, 1, cublas::as_hermitian(packed, triangle).value(), input(n), 0, output(n)); },
        [&, raw = TYPED(spmv, hpmv)] { return raw(handle_, fill, n, one_, at(a_), at(b_), 1, zero_, at(c_), 1); });
    race(
        point("symv", 1.15, half, n),
        [&] { return cublas::symv(blas_, 1, cublas::as_symmetric(dense, triangle).value(), input(n), 0, output(n)); },
        [&, raw = TYPED(symv, symv)] { return raw(handle_, fill, n, one_, at(a_), n, at(b_), 1, zero_, at(c_), 1); });
    race(
        point("syr", 1.3, 2 * half, updated.rows() * n),
        [&] { return cublas::syr(blas_, 1, input(n), cublas::as_symmetric(updated, triangle).value()); },
        [&, raw = TYPED(syr, syr)] { return raw(handle_, fill, n, one_, at(b_), 1, at(c_), n); });
  }

  /// The routines that differ from those of `squares` only for complex numbers, and the packed update.
  void hermitians(int n, Triangle triangle) {
    const auto fill = fill_of(triangle);
    const auto hermitian = [&](const auto& whole) { return cublas::as_hermitian(whole.value(), triangle).value(); };
    const double half = n * (n + 1.) / 2;
    const std::string shape = to_string(n) + name_of(triangle);
    race(
        {"hpr " + shape, 0, 2 * half + n, static_cast<std::int64_t>(half)},
        [&] { return cublas::hpr(blas_, 1, input(n), hermitian(cublas::as_packed(c_, n))); },
        [&, raw = TYPED(spr, hpr)] { return raw(handle_, fill, n, one_, at(b_), 1, at(c_)); });
    if (!cublas::ComplexElement<T>) return;
    race(
        {"hemv " + shape, 0, half + 2 * n, n},
        [&] { return cublas::hemv(blas_, 1, hermitian(cublas::as_matrix(a_, n, n)), input(n), 0, output(n)); },
        [&, raw = TYPED(symv, hemv)] { return raw(handle_, fill, n, one_, at(a_), n, at(b_), 1, zero_, at(c_), 1); });
    race(
        {"her " + shape, 0, 2 * half + n, std::int64_t{n} * n},
        [&] { return cublas::her(blas_, 1, input(n), hermitian(cublas::as_matrix(c_, n, n))); },
        [&, raw = TYPED(syr, her)] { return raw(handle_, fill, n, one_, at(b_), 1, at(c_), n); });
  }

  void ger(int m, int n, double target) {
    const auto updated = cublas::as_matrix(c_, m, n).value();
    race(
        {"ger " + to_string(m) + " x " + to_string(n), target, 2. * m * n + m + n, updated.rows() * n},
        [&] { return cublas::ger(blas_, 1, cublas::as_vector(a_, m).value(), input(n), updated); },
        [&, raw = TYPED(ger, geru)] { return raw(handle_, m, n, one_, at(a_), 1, at(b_), 1, at(c_), m); });
  }

  /// For real numbers it is syrk. cuBLAS's adds a long sum's terms one by one, which is too rough to check against. So
  /// its gemm is the reference.
  void herk(int n, int k, Layout layout, double target) {
    const auto a = cublas::as_matrix(a_, n, k, layout).value();
    const auto own = [&](Triangle triangle) {
      const auto c = cublas::as_hermitian(cublas::as_matrix(c_, n, n).value(), triangle).value();
      return layout == Layout::column_major ? cublas::herk(blas_, 1, a, 0, c)
                                            : cublas::herk(blas_, 1, a.transposed().adjoint(), 0, c);
    };
    const auto flag = [](Layout of) { return of == Layout::column_major ? CUBLAS_OP_N : adjoint_flag<T>; };
    const OwnCall lower = [&] { return own(Triangle::lower); };
    const RawCall by_gemm = [&, raw = TYPED(gemm, gemm)] {
      return raw(handle_, flag(layout), flag(flipped(layout)), n, n, k, one_, at(a_), pitch(a), at(a_), pitch(a), zero_,
                 at(c_), n);
    };
    const RawCall by_herk = [&, raw = TYPED(syrk, herk)] {
      return raw(handle_, CUBLAS_FILL_MODE_LOWER, flag(layout), n, k, one_, at(a_), pitch(a), zero_, at(c_), n);
    };
    Point point{"herk " + to_string(n) + " from " + to_string(k) + name_of(layout), target, 1. * n * (k + n),
                a.rows() * n};
    const bool is_right = agree(point, [&] { return own(Triangle::upper).and_then(lower); }, by_gemm);
    time(point, lower, by_herk, is_right);
    point.name += ", against gemm,";
    point.target = 0;
    time(point, lower, by_gemm, is_right);
  }

  /// The stored matrix is m x n.
  void gemv(int m, int n, Layout layout, double target) {
    const auto stored = cublas::as_matrix(a_, m, n).value();
    const auto a = layout == Layout::column_major ? stored : stored.transposed();
    race(
        {"gemv " + to_string(m) + " x " + to_string(n) + name_of(layout), target, 1. * m * n + m + n, a.rows()},
        [&] { return cublas::gemv(blas_, 1, a, input(a.cols()), 0, output(a.rows())); },
        [&, raw = TYPED(gemv, gemv)] {
          return raw(handle_, flag_of(layout), m, n, one_, at(a_), m, at(b_), 1, zero_, at(c_), 1);
        });
  }

  void gemm(int m, int n, int k, Layout layout, double target, cublas::MathMode mode = {}) {
    const auto a = cublas::as_matrix(a_, m, k, layout).value();
    const auto b = cublas::as_matrix(b_, k, n).value();
    const auto c = cublas::as_matrix(c_, m, n).value();
    blas_.set_math_mode(mode).value();
    const std::string shape = to_string(m) + " x " + to_string(n) + " x " + to_string(k) + name_of(layout);
    race(
        {(mode == cublas::MathMode::split ? "split " : "gemm ") + shape, target, 1. * m * n + 1. * k * (m + n),
         c.rows() * n},
        [&] { return cublas::gemm(blas_, 1, a, b, 0, c); },
        [&, raw = TYPED(gemm, gemm)] {
          return raw(handle_, flag_of(layout), CUBLAS_OP_N, m, n, k, one_, at(a_), pitch(a), at(b_), k, zero_, at(c_),
                     m);
        });
  }

  /// The members of `a` are m x k. The largest operand has about that many `elements`.
  void batches(int m, int k, double gemm_target, double gemv_target, int elements = 1 << 25) {
    const int count = elements / (std::max(m, k) * k);
    const auto a = cublas::as_matrix_batch(a_, count, m, k).value();
    const auto b = cublas::as_matrix_batch(b_, count, k, k).value();
    const auto c = cublas::as_matrix_batch(c_, count, m, k).value();
    const auto x = cublas::as_vector_batch(b_, count, k).value();
    const auto y = cublas::as_vector_batch(c_, count, m).value();
    const std::string shape = to_string(count) + " of " + to_string(m) + " x " + to_string(k);
    race(
        {"gemm_batched " + shape, gemm_target, (2. * m + k) * k * count, c.batch_stride() * count},
        [&] { return cublas::gemm_batched(blas_, 1, a, b, 0, c); },
        [&, raw = TYPED_BATCHED(gemm)] {
          return raw(handle_, CUBLAS_OP_N, CUBLAS_OP_N, m, k, k, one_, at(a_), m, a.batch_stride(), at(b_), k,
                     b.batch_stride(), zero_, at(c_), m, c.batch_stride(), count);
        });
    race(
        {"gemv_batched " + shape, gemv_target, (1. * m * k + m + k) * count, y.batch_stride() * count},
        [&] { return cublas::gemv_batched(blas_, 1, a, x, 0, y); },
        [&, raw = TYPED_BATCHED(gemv)] {
          return raw(handle_, CUBLAS_OP_N, m, k, one_, at(a_), m, a.batch_stride(), at(b_), 1, k, zero_, at(c_), 1, m,
                     count);
        });
  }

 private:
  using OwnCall = std::function<Result<void>()>;
  using RawCall = std::function<cublasStatus_t()>;

  struct Point {
    std::string name;
    double target;
    double moved;  ///< Elements read and written.
    std::int64_t written;
    std::int64_t raw_start = 0;  ///< If it is not 0, cuBLAS computes only the rows from here on, and is not timed.
  };

  /// cuBLAS's band products take quadratic time, so of a long band it computes only the end.
  static int band_start(int rows) { return rows > 1 << 18 ? rows - 4096 : 0; }
  static Address at(cudaxx::DeviceBuffer<T>& buffer, int offset = 0) { return {buffer.data() + offset}; }
  static int pitch(cublas::MatrixView<T> a) { return static_cast<int>(a.leading_dimension()); }
  cublas::VectorView<T> input(std::int64_t size) { return cublas::as_vector(b_, size).value(); }
  cublas::VectorView<T> output(std::int64_t size) { return cublas::as_vector(c_, size).value(); }

  cudaxx::DeviceBuffer<T> random_buffer(std::size_t size) {
    using Real = cublas::Real<T>;
    auto buffer = cudaxx::DeviceBuffer<T>::allocate(run_.stream(), size).value();
    bench::randomize(run_.stream(), cudaxx::DeviceSpan<Real>::from_raw(reinterpret_cast<Real*>(buffer.data()),
                                                                       cublas::ComplexElement<T> ? 2 * size : size)
                                        .value());
    return buffer;
  }

  /// Both start from the same output. No element may then differ by more than 0.01% of the largest.
  bool agree(const Point& point, const OwnCall& own, const RawCall& raw) {
    const std::int64_t skipped = point.raw_start > 0 ? point.raw_start + 64 : 0;  // Its first rows lack terms.
    const auto results =
        c_.subspan(static_cast<std::size_t>(skipped), static_cast<std::size_t>(point.written - skipped)).value();
    const auto expected = cublas::as_vector(expected_, point.written - skipped).value();
    const auto largest = [&] {
      return std::abs(expected.at(cublas::iamax(blas_, expected).value()).value().read(run_.stream()).value());
    };
    cublas::copy(blas_, input(point.written), output(point.written)).value();
    cudaxx::status_to_result(raw(), point.name).value();
    cublas::copy(blas_, results, expected).value();
    const auto scale = largest();
    cublas::copy(blas_, input(point.written), output(point.written)).value();
    own().value();
    cublas::axpy(blas_, -1, results, expected).value();
    const bool has_no_nan = cublas::asum(blas_, expected).value() >= 0;
    return has_no_nan && largest() <= scale / 10'000;
  }

  void time(const Point& point, const OwnCall& own, const RawCall& raw, bool is_right) {
    const bench::Contender ours{"cudaxx", [&] { own().value(); }};
    const bench::Contender theirs{"cuBLAS", [&] { bench::require(raw() == CUBLAS_STATUS_SUCCESS, "cuBLAS failed"); }};
    const auto bytes = static_cast<std::size_t>(point.moved) * sizeof(T);
    const bool is_headline = std::is_same_v<T, float> && point.target > 0;
    bench::Row row{is_headline ? "products" : "shapes", point.name + ' ' + type_names[place_of<T>], {}, 0, 0, bytes};
    if (!is_right) {
      std::cerr << row.name << " differs from cuBLAS's\n";
      all_are_right = false;
      return;
    }
    const auto before = blas_.engine_counts().tuned;
    ours.run();
    row.note = blas_.engine_counts().tuned > before ? "" : "cuBLAS serves";
    if (point.raw_start == 0) {
      row.timings = bench::take_turns(run_.stream(), {ours, theirs}, {.turns = 5});
      row.target = is_headline ? point.target : no_loss;
    }
    // A slow rival makes each turn one call, of which the closing wait is much. So the share has turns of its own.
    if (is_headline || bytes >= least_bytes_for_a_share) {
      const auto shares = bench::beside_a_copy(run_.stream(), {"alone", ours.run}, bytes);
      row.timings.insert(row.timings.end(), shares.begin(), shares.end());
    }
    run_.report(row);
  }

  void race(const Point& point, const OwnCall& own, const RawCall& raw) {
    time(point, own, raw, agree(point, own, raw));
  }

  const bench::Run& run_;
  cublas::Context blas_ = cublas::Context::create(run_.stream()).value();
  cublas::Context other_ = cublas::Context::create(run_.stream()).value();
  cublasHandle_t handle_ = other_.native_handle();
  alignas(16) std::array<T, 2> numbers_{0, 1};
  Address zero_{&numbers_[0]};
  Address one_{&numbers_[1]};
  cudaxx::DeviceBuffer<T> a_ = random_buffer((1U << 26U) + 1);
  cudaxx::DeviceBuffer<T> b_ = random_buffer(1U << 26U);
  cudaxx::DeviceBuffer<T> c_ = random_buffer(1U << 26U);
  cudaxx::DeviceBuffer<T> expected_ = random_buffer(1U << 26U);
};

constexpr Layout plain = Layout::column_major;
constexpr Layout turned = Layout::row_major;

template <class T>
void race_headlines(Survey<T>& survey) {
  survey.gbmv(1 << 18, 1, plain, 100);
  survey.thin_triangles(1 << 18, 1, Triangle::lower, 100);
  survey.herk(8, 1 << 21, turned, 200);
  survey.squares(8192, Triangle::lower, true);
  survey.ger(8192, 8192, 1.2);
  survey.gemv(3, 1 << 23, turned, 4);
  survey.gemv(8, 1 << 22, turned, 2);
  survey.gemv(1 << 20, 8, plain, 1.25);
  survey.gemv(1 << 20, 8, turned, 1.25);
  survey.gemm(8, 8, 1 << 21, turned, 4);
  survey.gemm(1 << 21, 8, 8, plain, 2);
  survey.batches(3, 3, 35, 0);
  survey.batches(4, 4, 25, 25);
  survey.batches(8, 8, 6, 8);
  survey.batches(16, 16, 2, 3);
}

/// The sizes between the headlines and around them, in the other layout and triangle too.
template <class T>
void race_shapes(Survey<T>& survey) {
  for (const int n : {1 << 8, 1 << 11, 1 << 14, 1 << 22, 1 << 24}) {
    const int width = n > 1 << 14 ? 1 : 20;
    survey.gbmv(n, width, plain, 0);
    survey.gbmv(n, width, turned, 0);
    survey.thin_triangles(n, width, Triangle::upper, 0);
  }
  survey.ger(3, 1 << 22, 0);
  survey.ger(1 << 22, 3, 0);
  survey.gbmv(1 << 12, 1000, plain, 0);
  survey.gbmv(1 << 12, 1000, turned, 0);
  survey.thin_triangles(1 << 12, 1000, Triangle::lower, 0);
  for (const int n : {100, 300, 800, 1000, 3000}) {
    survey.squares(n, Triangle::upper, false);
    survey.hermitians(n, Triangle::upper);
    survey.ger(n, 3000, 0);
  }
  for (const Layout layout : {plain, turned}) {
    for (const int n : {3, 16, 24, 32, 40, 64, 100, 256}) {
      for (const int k : {100, 1000, 1 << 13, 1 << 16}) survey.herk(n, k, layout, 0);
    }
    survey.herk(512, 4096, layout, 0);
    for (const int thin : {2, 5, 8, 13, 32}) {
      for (const int length : {1000, 1 << 13, 1 << 15, 1 << 17, 1 << 20}) {
        survey.gemv(thin, length, layout, 0);
        survey.gemv(length, thin, layout, 0);
        survey.gemm(thin, thin, length, layout, 0);
        survey.gemm(length, thin, thin, layout, 0);
        if (layout == plain) survey.gemm(thin, length, thin, layout, 0);
      }
    }
  }
  for (const auto& [m, k] : {std::pair{6, 6}, {12, 12}, {20, 20}, {32, 32}, {24, 5}, {5, 24}})
    survey.batches(m, k, 0, 0);
  for (const int n : {3, 8, 16, 32, 64, 128}) {
    for (const int elements : {1 << 15, 1 << 17, 1 << 19}) survey.batches(n, n, 0, 0, elements);
    survey.gemm(n, n, n, plain, 0);
  }
  for (const Layout layout : {plain, turned}) {
    for (const int n : {48, 100, 150, 200, 300}) {
      for (const int k : {8, n, 2000}) survey.gemm(n, n, k, layout, 0);
      survey.gemv(n, n, layout, 0);
      survey.gemv(n, 5000, layout, 0);
      survey.gemv(5000, n, layout, 0);
    }
    survey.gemm(1000, 1000, 16, layout, 0);
    survey.gemv(20000, 50, layout, 0);
    for (const int n : {500, 700, 1000}) survey.gemv(n, n, layout, 0);
  }
}

template <class T>
void race_all(const bench::Run& run) {
  constexpr bool is_float = std::is_same_v<T, float>;
  Survey<T> survey(run);
  if (run.wants(is_float ? "products" : "shapes")) race_headlines(survey);
  if (run.wants("shapes")) race_shapes(survey);
  if (!is_float || !run.wants("products")) return;
  for (const int n : {2048, 4096, 8192}) {
    for (const Layout layout : {plain, turned}) survey.gemm(n, n, n, layout, n > 2048 ? 2 : 0, cublas::MathMode::split);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  race_all<float>(run);
  race_all<double>(run);
  race_all<std::complex<float>>(run);
  race_all<std::complex<double>>(run);
  return all_are_right ? 0 : 1;
}
