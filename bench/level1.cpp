// Level 1 beside raw cuBLAS: every routine, type, size, alignment and side of the scalar.

#include <cudaxx/cublas.hpp>

#include "harness.hpp"

#include <cublas_v2.h>
#include <cuda.h>

#include <map>
#include <tuple>

namespace {

namespace cublas = cudaxx::cublas;
using cublas::Engine;
using cublas::PointerMode;

constexpr std::size_t gibibyte = std::size_t{1} << 30U;
constexpr int largest_power = 28;

/// The C functions and types for the element type `T`.
template <class T>
struct Vendor;
#define VENDOR(T, Native, text, axpy_, scal_, copy_, swap_, asum_, nrm2_, dot_, iamax_) \
  template <>                                                                           \
  struct Vendor<T> {                                                                    \
    using Element = Native;                                                             \
    static constexpr const char* name = text;                                           \
    decltype(&::axpy_) axpy = RAW(cublas, axpy_);                                       \
    decltype(&::scal_) scal = RAW(cublas, scal_);                                       \
    decltype(&::copy_) copy = RAW(cublas, copy_);                                       \
    decltype(&::swap_) swap = RAW(cublas, swap_);                                       \
    decltype(&::asum_) asum = RAW(cublas, asum_);                                       \
    decltype(&::nrm2_) nrm2 = RAW(cublas, nrm2_);                                       \
    decltype(&::dot_) dot = RAW(cublas, dot_);                                          \
    decltype(&::iamax_) iamax = RAW(cublas, iamax_);                                    \
  }
VENDOR(float, float, "float", cublasSaxpy_v2, cublasSscal_v2, cublasScopy_v2, cublasSswap_v2, cublasSasum_v2,
       cublasSnrm2_v2, cublasSdot_v2, cublasIsamax_v2);
VENDOR(double, double, "double", cublasDaxpy_v2, cublasDscal_v2, cublasDcopy_v2, cublasDswap_v2, cublasDasum_v2,
       cublasDnrm2_v2, cublasDdot_v2, cublasIdamax_v2);
VENDOR(std::complex<float>, cuComplex, "cfloat", cublasCaxpy_v2, cublasCscal_v2, cublasCcopy_v2, cublasCswap_v2,
       cublasScasum_v2, cublasScnrm2_v2, cublasCdotu_v2, cublasIcamax_v2);
VENDOR(std::complex<double>, cuDoubleComplex, "cdouble", cublasZaxpy_v2, cublasZscal_v2, cublasZcopy_v2, cublasZswap_v2,
       cublasDzasum_v2, cublasDznrm2_v2, cublasZdotu_v2, cublasIzamax_v2);

/// One point of the sweep.
struct Point {
  const char* group;
  Engine engine;
  int power;
  bool aligned;
  PointerMode side;
};

double target(const std::string& routine, bool is_float, const Point& point) {
  static const std::map<std::string, double> largest{{"swap", 2.0},  {"nrm2", 1.4},  {"asum", 1.3}, {"copy", 1.28},
                                                     {"scal", 1.22}, {"axpy", 1.10}, {"dot", 1.0},  {"iamax", 0.98}};
  if (point.engine == Engine::vendor) return 0.98;
  if (is_float && point.aligned && point.power == largest_power) return largest.at(routine);
  const bool reduces = routine == "asum" || routine == "nrm2" || routine == "dot" || routine == "iamax";
  if (reduces && point.power == 10 && point.side == PointerMode::host) return 2;
  return reduces && point.power <= 20 ? 1.6 : 0.98;
}

template <class T>
class Sweep {
  using Real = cublas::Real<T>;
  using Native = typename Vendor<T>::Element;
  using Span = cudaxx::DeviceSpan<T>;

 public:
  explicit Sweep(const bench::Run& run) : run_(run) {
    for (auto* memory : {&xs_, &ys_}) bench::randomize(run.stream(), memory->span());
  }

  void measure(const Point& point) {
    point_ = point;
    size_ = std::size_t{1} << static_cast<unsigned>(point.power);
    blas_.set_engine(point.engine).value();
    raw_blas_.set_pointer_mode(point.side).value();
    const bool on_host = point.side == PointerMode::host;
    const int n = static_cast<int>(size_);
    cublasHandle_t handle = raw_blas_.native_handle();

    // A factor of -1 keeps the data's size, and neither side has a short cut for it.
    const auto alpha = on_host ? cublas::Scalar<T>(-1) : cublas::Scalar<T>(minus_one_);
    const auto* raw_alpha = reinterpret_cast<const Native*>(alpha.address());
    compare(
        "axpy", 3, [&](Span x, Span y) { return cublas::axpy(blas_, alpha, x, y); },
        [&](Native* x, Native* y) { return raw_.axpy(handle, n, raw_alpha, x, 1, y, 1); });
    compare(
        "scal", 2, [&](Span x, Span) { return cublas::scal(blas_, alpha, x); },
        [&](Native* x, Native*) { return raw_.scal(handle, n, raw_alpha, x, 1); });
    if (on_host) {
      compare(
          "copy", 2, [&](Span x, Span y) { return cublas::copy(blas_, x, y); },
          [&](Native* x, Native* y) { return raw_.copy(handle, n, x, 1, y, 1); });
      compare(
          "swap", 4, [&](Span x, Span y) { return cublas::swap(blas_, x, y); },
          [&](Native* x, Native* y) { return raw_.swap(handle, n, x, 1, y, 1); });
    }

    Native host_result{};
    void* result = on_host ? static_cast<void*>(&host_result) : number_.data();
    const auto done = [](const auto& returned) { return returned.transform([](auto) {}); };
    compare(
        "asum", 1,
        [&](Span x, Span) { return on_host ? done(cublas::asum(blas_, x)) : cublas::asum_into(blas_, x, real_); },
        [&](Native* x, Native*) { return raw_.asum(handle, n, x, 1, static_cast<Real*>(result)); });
    compare(
        "nrm2", 1,
        [&](Span x, Span) { return on_host ? done(cublas::nrm2(blas_, x)) : cublas::nrm2_into(blas_, x, real_); },
        [&](Native* x, Native*) { return raw_.nrm2(handle, n, x, 1, static_cast<Real*>(result)); });
    compare(
        "dot", 2,
        [&](Span x, Span y) {
          return on_host ? done(cublas::dot(blas_, x, y)) : cublas::dot_into(blas_, x, y, number_);
        },
        [&](Native* x, Native* y) { return raw_.dot(handle, n, x, 1, y, 1, static_cast<Native*>(result)); });
    compare(
        "iamax", 1,
        [&](Span x, Span) { return on_host ? done(cublas::iamax(blas_, x)) : cublas::iamax_into(blas_, x, index_); },
        [&](Native* x, Native*) { return raw_.iamax(handle, n, x, 1, static_cast<int*>(result)); });
  }

 private:
  /// The next operands. They walk through 1 GiB, so that the cache is not what is measured. Unaligned ones are 1 and 2
  /// elements past a boundary, and so out of step with each other too.
  std::tuple<T*, T*> next() {
    offset_ = (offset_ / size_ + 1) * size_;
    if ((offset_ + size_) * sizeof(T) > gibibyte) offset_ = 0;
    return {reinterpret_cast<T*>(xs_.data()) + offset_ + (point_.aligned ? 0 : 1),
            reinterpret_cast<T*>(ys_.data()) + offset_ + (point_.aligned ? 0 : 2)};
  }

  /// `passes` is how many times the routine reads or writes an operand's bytes.
  template <class Ours, class Theirs>
  void compare(const std::string& routine, std::size_t passes, Ours ours, Theirs theirs) {
    const std::size_t bytes = size_ * sizeof(T);
    const cudaxx::Device device = run_.stream().device();
    const auto with_cudaxx = [&] {
      const auto [x, y] = next();
      ours(Span::from_raw_unchecked(x, size_, device), Span::from_raw_unchecked(y, size_, device)).value();
    };
    const auto with_cublas = [&] {
      const auto [x, y] = next();
      bench::require(theirs(reinterpret_cast<Native*>(x), reinterpret_cast<Native*>(y)) == CUBLAS_STATUS_SUCCESS,
                     "cuBLAS failed");
    };
    const auto with_driver = [&] {
      const auto [x, y] = next();
      const auto status =
          memcpy_(reinterpret_cast<CUdeviceptr>(point_.aligned ? y : y - 2),
                  reinterpret_cast<CUdeviceptr>(point_.aligned ? x : x - 1), bytes, run_.stream().native_handle());
      bench::require(status == CUDA_SUCCESS, "the copy failed");
    };
    std::vector<bench::Contender> contenders{{"cudaxx", with_cudaxx}, {"cuBLAS", with_cublas}};
    if (point_.engine != Engine::vendor && (bytes == gibibyte || (routine == "copy" && point_.aligned))) {
      contenders.push_back({"memcpy", with_driver});
    }

    // Small calls are timed by the host's speed, which wanders, so they get many short turns.
    const bench::Effort effort = bytes >= gibibyte / 16 ? bench::Effort{5, 2e-3} : bench::Effort{21, 5e-4};
    const cublas::EngineCounts before = blas_.engine_counts();
    auto timings = bench::take_turns(run_.stream(), contenders, effort);
    const bool tuned = blas_.engine_counts().tuned > before.tuned;
    bench::require(tuned != (blas_.engine_counts().vendor > before.vendor), "one engine must serve a point");
    bench::require(!tuned || point_.engine != Engine::vendor, "the vendor engine ran a tuned kernel");

    const std::string name = routine + ' ' + Vendor<T>::name + " 2^" + std::to_string(point_.power) +
                             (point_.aligned ? " aligned " : " unaligned ") +
                             (point_.side == PointerMode::host ? "host" : "device");
    run_.report({point_.group, name, std::move(timings), target(routine, std::is_same_v<T, float>, point_), size_,
                 passes * bytes, tuned ? "tuned" : "vendor"});
  }

  template <class Value>
  cudaxx::DeviceScalar<Value> scalar(Value value = {}) const {
    return cudaxx::DeviceScalar<Value>::create(run_.stream(), value).value();
  }
  cudaxx::DeviceBuffer<Real> arena() const {
    const std::size_t elements = (std::size_t{1} << unsigned{largest_power}) + 2;
    return cudaxx::DeviceBuffer<Real>::allocate(run_.stream(), elements * (cudaxx::cublas::ComplexElement<T> ? 2 : 1))
        .value();
  }

  const bench::Run& run_;
  const Vendor<T> raw_;
  decltype(&::cuMemcpyDtoDAsync_v2) memcpy_ = RAW(driver, cuMemcpyDtoDAsync_v2);
  cublas::Context blas_ = cublas::Context::create(run_.stream()).value();
  cublas::Context raw_blas_ = cublas::Context::create(run_.stream()).value();
  cudaxx::DeviceBuffer<Real> xs_ = arena();
  cudaxx::DeviceBuffer<Real> ys_ = arena();
  cudaxx::DeviceScalar<T> minus_one_ = scalar(T(-1));
  cudaxx::DeviceScalar<T> number_ = scalar<T>();
  cudaxx::DeviceScalar<Real> real_ = scalar<Real>();
  cudaxx::DeviceScalar<std::int64_t> index_ = scalar<std::int64_t>();
  Point point_{};
  std::size_t size_ = 0;
  std::size_t offset_ = 0;
};

template <class T>
void sweep(const bench::Run& run) {
  Sweep<T> operands(run);
  for (int power = 8; power <= largest_power; ++power) {
    if (power % 2 != 0 && (sizeof(T) << static_cast<unsigned>(power)) != gibibyte) continue;
    for (const PointerMode side : {PointerMode::host, PointerMode::device}) {
      if (run.wants("level1")) {
        for (const bool aligned : {true, false}) operands.measure({"level1", Engine::automatic, power, aligned, side});
      }
      if (run.wants("vendor") && std::is_same_v<T, float> && (power % 10 == 0 || power == largest_power)) {
        operands.measure({"vendor", Engine::vendor, power, true, side});
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  sweep<float>(run);
  sweep<double>(run);
  sweep<std::complex<float>>(run);
  sweep<std::complex<double>>(run);
}
