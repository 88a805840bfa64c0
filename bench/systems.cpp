// The batched solvers beside cuBLAS's with its pointer arrays ready, and Cholesky beside cuSOLVER's where that is
// installed.

#include "harness.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <cudaxx/cublas.hpp>

#include <array>

namespace systems {
namespace {

namespace cublas = cudaxx::cublas;
using cudaxx::DeviceBuffer;
using cudaxx::Result;

/// Of the routine in float or in double.
#define RAW_OF(T, routine) \
  std::get<sizeof(T) / 8>(std::tuple(RAW(cublas, cublasS##routine), RAW(cublas, cublasD##routine)))

/// cudaxx does not need cuSOLVER, so this declares the three functions that it calls.
struct Cusolver {
  explicit Cusolver(const cudaxx::Stream& stream) {
    if (library == nullptr) return;
    bench::require(function<void**>("cusolverDnCreate")(&handle) == 0 &&
                       function<void*, CUstream_st*>("cusolverDnSetStream")(handle, stream.native_handle()) == 0,
                   "cuSOLVER failed");
  }

  template <class... Arguments>
  auto function(const char* name) const -> int (*)(Arguments...) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  }

  void* library = dlopen("libcusolver.so.12", RTLD_NOW);
  void* handle = nullptr;
};

/// Systems, each with as many sides as its order.
template <class T>
class Race {
 public:
  Race(const bench::Run& run, int order, int members) : run_(run), n_(order), count_(members) {
    bench::randomize(stream_, start_.span());
  }

  void lu(const std::array<double, 4>& targets) {
    const auto getrf = RAW_OF(T, getrfBatched);
    const auto getrs = RAW_OF(T, getrsBatched);
    const auto getri = RAW_OF(T, getriBatched);
    const auto raw_factor = [&] { return getrf(handle_, n_, as_.data(), n_, pivots_.data(), info_.data(), count_); };
    const auto raw_solve = [&] {
      return getrs(handle_, CUBLAS_OP_N, n_, 1, as_.data(), n_, pivots_.data(), xs_.data(), n_, &ignored_, count_);
    };
    weigh(1);
    race(
        "solve", targets[3], square_ + 2 * n_ + 1, all_, [&] { return cublas::solve_batched(blas_, a_, x_, info_); },
        [&] { return raw_factor() | raw_solve(); }, sides_);
    race(
        "getrf", targets[0], 2 * square_ + n_ + 1, matrices_,
        [&] { return cublas::getrf_batched(blas_, a_, pivots_, info_); }, raw_factor, matrices_);
    restore(matrices_);
    raw_factor();
    race(
        "getrs", targets[1], square_ + 3 * n_, first_sides_,
        [&] { return cublas::getrs_batched(blas_, a_, pivots_, x_); }, raw_solve, sides_);
    race(
        "getri", targets[2], 2 * square_ + n_ + 1, {},
        [&] { return cublas::getri_batched(blas_, a_, pivots_, b_, info_); },
        [&] { return getri(handle_, n_, as_.data(), n_, pivots_.data(), bs_.data(), n_, info_.data(), count_); },
        sides_);
  }

  void least_squares(double target) {
    const auto gels = RAW_OF(T, gelsBatched);
    race(
        "gels", target, 2 * square_ + 2 * n_ + 1, all_, [&] { return cublas::gels_batched(blas_, a_, x_, info_); },
        [&] {
          return gels(handle_, CUBLAS_OP_N, n_, n_, 1, as_.data(), n_, xs_.data(), n_, &ignored_, info_.data(), count_);
        },
        sides_);
  }

  void triangles(double target, const Cusolver& cusolver) {
    const auto trsm = RAW_OF(T, trsmBatched);
    const T one = 1;
    const auto lower = cublas::Triangle::lower;
    bench::randomize(stream_, start_.span());
    weigh(0);
    restore(matrices_);
    race(
        "trsm", target, 2.5 * square_, sides_,
        [&] { return cublas::trsm_batched(blas_, cublas::Side::left, 1, cublas::as_triangular(a_, lower), b_); },
        [&] {
          return trsm(handle_, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n_, n_,
                      &one, as_.data(), n_, bs_.data(), n_, count_);
        },
        sides_);
    if (cusolver.handle == nullptr) return;
    const auto potrf = cusolver.function<void*, cublasFillMode_t, int, T**, int, int*, int>(
        sizeof(T) == 4 ? "cusolverDnSpotrfBatched" : "cusolverDnDpotrfBatched");
    // cuSOLVER may write to the other triangle, so the factors are compared by a solve with them.
    const auto solve_with_factor = [&] {
      cublas::trsm_batched(blas_, cublas::Side::left, 1, cublas::as_triangular(a_, lower), b_).value();
    };
    race(
        "potrf", 1, square_ + n_ + 1, matrices_,
        [&] { return cublas::potrf_batched(blas_, cublas::as_symmetric(a_, lower), info_); },
        [&] { return potrf(cusolver.handle, CUBLAS_FILL_MODE_LOWER, n_, as_.data(), n_, info_.data(), count_); },
        sides_, "cuSOLVER", solve_with_factor);
  }

 private:
  struct Part {
    std::size_t first = 0;
    std::size_t size = 0;
  };

  /// A heavy element in each column, that far below the diagonal.
  void weigh(int shift) {
    for (int j = 0; j < n_; ++j) {
      const int place = j * n_ + (j + shift) % n_;
      const auto first = static_cast<std::size_t>(place);
      const auto heavy = cublas::as_vector(start_.subspan(first, size_ - first), count_, square_);
      cublas::fill(blas_, static_cast<T>(2 * n_), heavy).value();
    }
  }
  void restore(Part part) {
    work_.subspan(part.first, part.size)->copy_from(stream_, start_.subspan(part.first, part.size).value()).value();
  }
  DeviceBuffer<T*> pointers_to(const cublas::MatrixBatch<T>& batch) {
    std::vector<T*> pointers(static_cast<std::size_t>(count_));
    for (std::int64_t i = 0; T * &pointer : pointers) pointer = batch.at(i++)->data();
    return cudaxx::to_device(stream_, pointers).value();
  }

  /// Each call starts from the same systems, so each time includes a copy of what it `spoils`. That is timed alone
  /// too, and taken off. `moved` counts the numbers of a member that must be read or written.
  void race(
      const std::string& routine, double target, double moved, Part spoils, const std::function<Result<void>()>& ours,
      const std::function<int()>& raw, Part result, const char* rival = "cuBLAS",
      const std::function<void()>& then = [] {}) {
    const std::string name = routine + "_batched " + std::to_string(count_) + " of order " + std::to_string(n_) +
                             (sizeof(T) == 4 ? " float" : " double");
    const auto bytes = static_cast<std::size_t>(moved * count_ * sizeof(T));
    const auto copy = [&] {
      spare_.subspan(0, bytes / 2 / sizeof(T))
          ->copy_from(stream_, start_.subspan(0, bytes / 2 / sizeof(T)).value())
          .value();
    };
    const auto afresh = [&](const std::function<void()>& call) {
      return [this, spoils, call] {
        restore(spoils);
        call();
      };
    };
    const std::vector<bench::Contender> contenders{
        {"cudaxx", afresh([&] { ours().value(); })},
        {rival, afresh([&] { bench::require(raw() == 0, name + " failed"); })},
        {"copy", afresh(copy)},
        {"", afresh([] {})}};

    const auto results = work_.subspan(result.first, result.size).value();
    const auto expected = spare_.subspan(0, result.size).value();
    for (const std::size_t who : {1U, 0U}) {
      restore(sides_);
      contenders[who].run();
      then();
      if (who == 1) expected.copy_from(stream_, results).value();
    }
    cublas::axpy(blas_, -1, results, expected).value();
    bench::require(cublas::nrm2(blas_, expected).value() <=
                       20 * std::numeric_limits<T>::epsilon() * cublas::nrm2(blas_, results).value(),
                   name + " is wrong");

    auto timings = bench::take_turns(stream_, contenders, {.turns = 5});
    const double restoring = timings.back().median();
    timings.pop_back();
    for (bench::Timing& timing : timings) {
      for (double& seconds : timing.turns) seconds -= spoils.size > 0 ? restoring : 0;
    }
    run_.report({.group = "systems", .name = name, .timings = timings, .target = target, .bytes = bytes});
  }

  const bench::Run& run_;
  const int n_;
  const int count_;
  const int square_ = n_ * n_;
  const std::size_t size_ = static_cast<std::size_t>(square_) * static_cast<std::size_t>(count_);
  const Part matrices_{0, size_};
  const Part sides_{size_, size_};
  const Part first_sides_{size_, size_ / static_cast<std::size_t>(n_)};
  const Part all_{0, size_ + first_sides_.size};
  const cudaxx::Stream stream_ = run_.stream();
  cublas::Context blas_ = cublas::Context::create(stream_).value();
  cublas::Context other_ = cublas::Context::create(stream_).value();
  cublasHandle_t handle_ = other_.native_handle();
  DeviceBuffer<T> start_ = DeviceBuffer<T>::allocate(stream_, 2 * size_).value();
  DeviceBuffer<T> work_ = DeviceBuffer<T>::zeros(stream_, 2 * size_).value();
  DeviceBuffer<T> spare_ = DeviceBuffer<T>::allocate(stream_, 2 * size_).value();
  DeviceBuffer<int> pivots_ = DeviceBuffer<int>::allocate(stream_, first_sides_.size).value();
  DeviceBuffer<int> info_ = DeviceBuffer<int>::allocate(stream_, static_cast<std::size_t>(count_)).value();
  const cublas::MatrixBatch<T> a_ = cublas::as_matrix_batch(work_, count_, n_, n_).value();
  const cublas::MatrixBatch<T> b_ = cublas::as_matrix_batch(work_.subspan(size_, size_), count_, n_, n_).value();
  const cublas::MatrixBatch<T> x_ = cublas::as_matrix_batch(work_.subspan(size_, size_), count_, n_, 1).value();
  DeviceBuffer<T*> as_ = pointers_to(a_);
  DeviceBuffer<T*> bs_ = pointers_to(b_);
  DeviceBuffer<T*> xs_ = pointers_to(x_);
  int ignored_ = 0;
};

/// The least speed-ups in float, with 2^24 elements of matrix.
struct Targets {
  int order;
  std::array<double, 4> lu;  ///< getrf, getrs, getri and solve.
  double trsm;
  double gels;
};

template <class T>
void race_all(const bench::Run& run, const Cusolver& cusolver, const Targets& targets, int count) {
  Race<T> race(run, targets.order, count);
  race.lu(targets.lu);
  race.least_squares(targets.gels);
  race.triangles(targets.trsm, cusolver);
}

}  // namespace
}  // namespace systems

int main(int argc, char** argv) {
  using namespace systems;
  const bench::Run run(argc, argv);
  if (!run.wants("systems")) return 0;
  const Cusolver cusolver(run.stream());
  constexpr int elements = 1 << 24;
  for (const Targets& targets : {Targets{4, {2, 20, 2.5, 20}, 8, 10},
                                 {8, {2.5, 8, 3, 10}, 2.5, 6},
                                 {16, {3, 4, 3, 5}, 2.5, 5},
                                 {32, {2.5, 5, 3, 4}, 3, 5}})
    race_all<float>(run, cusolver, targets, elements / (targets.order * targets.order));
  const auto ahead = [](int order) { return Targets{order, {1, 1, 1, 1}, 1, 1}; };
  for (const int order : {3, 12, 24}) race_all<float>(run, cusolver, ahead(order), elements / (order * order));
  for (const int order : {6, 16, 32}) race_all<double>(run, cusolver, ahead(order), elements / 2 / (order * order));
  for (const int order : {6, 32}) race_all<float>(run, cusolver, ahead(order), 100);
}
