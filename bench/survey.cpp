// Every routine on the automatic engine and on cuBLAS, over its floor: at the shapes where cuBLAS is slowest, and at
// random ones. CUDAXX_SURVEY_SEED draws others.

#include "harness.hpp"
#include "tune/draws.hpp"

#include <cuda_bf16.h>

#include <chrono>
#include <cmath>
#include <iostream>
#include <random>

namespace survey {
namespace {

using namespace tune;

constexpr std::size_t most_bytes = 1U << 29U;
// Below the first floor the launch sets the time. The second keeps the run short.
constexpr double least_floor = 20e-6;
constexpr double most_floor = 400e-6;

template <class T>
constexpr const char* type_name = cublas::ComplexElement<T> ? (sizeof(T) == 8 ? "cfloat" : "cdouble")
                                  : sizeof(T) == 2          ? "bfloat16"
                                  : sizeof(T) == 4          ? "float"
                                                            : "double";

bool all_are_right = true;

template <class T>
class Race {
 public:
  explicit Race(const bench::Run& run) : jobs(run.stream(), most_bytes), run_(run) {
    vendor_.set_engine(cublas::Engine::vendor).value();
    tuned_.set_engine(cublas::Engine::tuned).value();
  }

  /// Fails for a job that does not fit the buffers, or whose layouts cuBLAS cannot take.
  Result<void> operator()(const char* group, const Job& job, double target = 0) {
    const auto expected = CUDAXX_TRY(jobs.sample(job, vendor_));
    const std::string name = job.name + ' ' + type_name<T>;
    const auto before = automatic_.engine_counts().tuned;
    if (!agree(CUDAXX_TRY(jobs.sample(job, automatic_)), expected) ||
        !agree(CUDAXX_TRY(jobs.sample(job, tuned_)), expected)) {
      std::cerr << name << " differs from cuBLAS's\n";
      all_are_right = false;
    }
    run_.report({.group = group,
                 .name = name,
                 .timings = {time("cudaxx", job, automatic_),
                             time("cuBLAS", job, vendor_),
                             {"floor", {Jobs<T>::floor_of(job)}}},
                 .target = target,
                 .note = automatic_.engine_counts().tuned > before ? "" : "cuBLAS serves"});
    return {};
  }

  Jobs<T> jobs;

 private:
  using Sample = std::vector<std::complex<double>>;

  static bool agree(const Sample& values, const Sample& expected) {
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      error += std::norm(values[i] - expected[i]);
      size += std::norm(expected[i]);
    }
    constexpr std::size_t part = sizeof(typename Jobs<T>::Real);
    return std::sqrt(error / size) <= (part == 2 ? 1e-2 : part == 4 ? 5e-3 : 1e-10);
  }

  /// Apart from its rivals, since a slow one would make each turn a single call. A very slow call is timed once.
  bench::Timing time(const char* name, const Job& job, cublas::Context& blas) const {
    const auto call = [&] { job.run(blas).value(); };
    const auto start = std::chrono::steady_clock::now();
    call();
    run_.stream().synchronize().value();
    const double once = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return {name, {once > 2e-3 ? once : bench::take_turns(run_.stream(), {{name, call}}, {.turns = 3})[0].median()}};
  }

  const bench::Run& run_;
  cublas::Context automatic_ = cublas::Context::create(run_.stream()).value();
  cublas::Context vendor_ = cublas::Context::create(run_.stream()).value();
  cublas::Context tuned_ = cublas::Context::create(run_.stream()).value();
};

/// The targets hold for float, but for that of iamin.
template <class T>
void race_cliffs(Race<T>& race) {
  Jobs<T>& jobs = race.jobs;
  const auto cliff = [&](const Job& job, double target) {
    race("cliffs", job, std::is_same_v<T, float> ? target : 0).value();
  };
  constexpr int tall = 1 << 20;
  cliff(jobs.syr2k(8, tall, {.of_a = Layout::row_major}), 500);
  cliff(jobs.her2k(8, tall, {}), 500);
  for (const Layout layout : {Layout::column_major, Layout::row_major}) {
    cliff(jobs.trsv(8192, {.of_a = layout}), 1.7);
    cliff(jobs.trsm(8192, 8, {.of_a = layout}), 8);
    cliff(jobs.trsm(8192, 8, {.of_a = layout, .triangle = Triangle::upper}), 8);
  }
  cliff(jobs.tpsv(8192, {}), 0);
  cliff(jobs.tbsv(1 << 16, 1, {}), 0);
  cliff(jobs.hpr2(8192, {}), 0);
  cliff(jobs.trsm(8192, 64, {}), 0);
  cliff(jobs.trmm(8192, 8, {}), 4);
  cliff(jobs.symm(8192, 8, {}), 4);
  cliff(jobs.trsm(8, tall, {.side = Side::right}), 4);
  cliff(jobs.trmm(8, tall, {.side = Side::right}), 4);
  cliff(jobs.symm(8, tall, {.side = Side::right}), 4);
  cliff(jobs.gemm(70, 130, 150'001, {}), 0);
  cliff(jobs.syrk(180, 150'001, {}), 0);
  cliff(jobs.trmm(6001, 25, {}), 0);
  cliff(jobs.geam(4, 1 << 24, {}), 4);
  cliff(jobs.dgmm(4, 1 << 24, {}), 8);
  race("cliffs", jobs.iamin(1 << 26), std::is_same_v<T, double> ? 50 : 0).value();
}

template <class T>
void race_draws(Race<T>& race, Draw& draw) {
  for (const Routine& routine : routines(race.jobs, draw)) {
    for (int raced = 0; raced < routine.surveyed;) {
      const Job job = routine.draw();
      const double floor = Jobs<T>::floor_of(job);
      if (floor < least_floor || floor > most_floor) continue;
      const Result<void> done = race("survey", job);
      if (!done && is_misfit(done.error())) continue;
      done.value();
      ++raced;
    }
  }
}

template <class T>
void race_all(const bench::Run& run, Draw& draw) {
  Race<T> race(run);
  if constexpr (std::is_floating_point_v<T>) {
    if (run.wants("cliffs")) race_cliffs(race);
  }
  if (run.wants("survey")) race_draws(race, draw);
}

}  // namespace
}  // namespace survey

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  const char* const seed = std::getenv("CUDAXX_SURVEY_SEED");
  tune::Draw draw(seed != nullptr ? static_cast<unsigned>(std::stoul(seed)) : 1);
  survey::race_all<float>(run, draw);
  survey::race_all<double>(run, draw);
  survey::race_all<std::complex<float>>(run, draw);
  survey::race_all<std::complex<double>>(run, draw);
  survey::race_all<__nv_bfloat16>(run, draw);
  return survey::all_are_right ? 0 : 1;
}
