#include "tune/measure.hpp"

#include <cuda_bf16.h>

#include "cublas/state/state.hpp"
#include "tune/draws.hpp"

#include <chrono>

namespace tune {
namespace {

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

class Races {
 public:
  Races(cublas::Context& blas, Effort effort, const std::function<void(double)>& progress)
      : blas_(blas), effort_(effort), progress_(progress) {
    // Longer ones would take cuBLAS most of the time, and the rules reach beyond the sizes that were tried.
    draw_.longest_band = 1 << 16;
    draw_.longest_update = 1 << 17;
  }
  Races(const Races&) = delete;
  Races& operator=(const Races&) = delete;
  ~Races() { planner_.referee = nullptr; }

  /// Until that share of the whole time has passed, the routine that has had the least of its part runs next.
  template <class T>
  void run_until(double share) {
    Jobs<T> jobs(stream_, effort_.operand_bytes);
    // Arithmetic may take as long as it does to stream the operands.
    const double most_floor =
        Jobs<T>::floor_of({"", 2. * static_cast<double>(effort_.operand_bytes) / sizeof(T), 0, 0, {}});
    std::vector<Routine> all = routines(jobs, draw_);
    std::erase_if(all, [](const Routine& routine) { return routine.weight == 0; });
    std::vector<double> spent(all.size());
    while (passed() < share || std::ranges::min(spent) == 0) {
      const auto next = static_cast<std::size_t>(std::ranges::min_element(spent) - spent.begin());
      const double start = now();
      for (bool has_raced = false; !has_raced;) {
        draw_.vary();
        const Job job = all[next].draw();
        // Most draws are so small that the launch sets their time, and a few of those tell as much as all.
        const double size = Jobs<T>::floor_of(job) / most_floor;
        has_raced = size <= 1 && draw_.fraction() < std::cbrt(size) && race(job);
      }
      spent[next] += (now() - start) / all[next].weight;
      progress_(std::min(passed(), 1.));
    }
  }

  std::vector<Sample> samples;

 private:
  using Offers = std::vector<std::pair<Contest, Traits>>;

  [[nodiscard]] double passed() const { return (now() - start_) / effort_.seconds; }

  /// Times cuBLAS and each way that the planner offers. Tells whether the job could run.
  bool race(const Job& job) {
    Offers offered;
    planner_.referee = [&](Contest contest, const Traits& traits) {
      offered.emplace_back(contest, traits);
      return false;
    };
    const Result<void> tried = job.prepare().and_then([&] { return job.run(blas_); });
    if (!tried && is_misfit(tried.error())) return false;
    tried.and_then([&] { return stream_.synchronize(); }).value();
    if (offered.empty()) return true;

    const double on_cublas = seconds_for(job, std::nullopt, offered);
    double best = std::numeric_limits<double>::infinity();
    std::ranges::reverse(offered);
    for (const auto& [contest, traits] : offered) {
      samples.push_back({contest, traits, seconds_for(job, contest, offered), on_cublas, best});
      best = std::min(best, samples.back().seconds);
    }
    return true;
  }

  /// Of one call among many, in the best of a few turns. A product within the way goes by the table in use.
  double seconds_for(const Job& job, std::optional<Contest> way, const Offers& offered) {
    constexpr double turn_seconds = 200e-6;
    planner_.referee = [&, way](Contest contest, const Traits& traits) {
      if (std::ranges::count(offered, contest, &Offers::value_type::first) > 0) return contest == way;
      return planner_.table.has_win(contest, traits);
    };
    const auto each_of = [&](int calls) {
      const double start = now();
      for (int call = 0; call < calls; ++call) job.run(blas_).value();
      stream_.synchronize().value();
      return (now() - start) / calls;
    };
    const double once = each_of(1);                // It may have had to load a kernel.
    if (!way && once > turn_seconds) return once;  // cuBLAS has run the job before.
    const int calls = static_cast<int>(std::ceil(turn_seconds / once));
    const double first = each_of(calls);
    return first > turn_seconds ? std::min(once, first)
                                : std::min(first, each_of(std::max(calls, static_cast<int>(turn_seconds / first))));
  }

  cublas::Context& blas_;
  const Effort effort_;
  const std::function<void(double)>& progress_;
  const cudaxx::Stream stream_ = blas_.stream();
  cublas::detail::Planner& planner_ = cudaxx::detail::Access::state(blas_)->planner;
  Draw draw_{0};
  const double start_ = now();
};

}  // namespace

std::vector<Sample> measure(cublas::Context& blas, Effort effort, const std::function<void(double)>& progress) {
  Races races(blas, effort, progress);
  races.run_until<float>(0.25);
  races.run_until<double>(0.46);
  races.run_until<std::complex<float>>(0.65);
  races.run_until<std::complex<double>>(0.84);
  races.run_until<__nv_bfloat16>(1);
  return std::move(races.samples);
}

}  // namespace tune
