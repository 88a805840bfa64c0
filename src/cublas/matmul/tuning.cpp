#include "cublas/matmul/tuning.hpp"

#include <cudaxx/event.hpp>

#include "cublas/matmul/plan_on_copy.hpp"

#include <cmath>

namespace cudaxx::cublas::detail {
namespace {

/// A turn repeats its product for about this long, so that the events' own cost and resolution do not count.
constexpr double turn_seconds = 200e-6;
constexpr double most_repeats = 32;

/// Times work on a stream.
class Stopwatch {
 public:
  static Result<Stopwatch> create(const Stream& stream) {
    auto start = CUDAXX_TRY(Event::create(stream.context(), Timing::enabled));
    auto stop = CUDAXX_TRY(Event::create(stream.context(), Timing::enabled));
    return Stopwatch(stream, std::move(start), std::move(stop));
  }

  /// The seconds for one of `repeats` runs of `work`. One more goes ahead, so that the device is busy from the start.
  Result<double> time(int repeats, FunctionRef<Result<void>()> work) {
    CUDAXX_TRY(work());
    CUDAXX_TRY(start_.record(stream_));
    for (int i = 0; i < repeats; ++i) CUDAXX_TRY(work());
    CUDAXX_TRY(stop_.record(stream_));
    return CUDAXX_TRY(stop_.milliseconds_since(start_)) * 1e-3 / repeats;
  }

 private:
  Stopwatch(Stream stream, Event start, Event stop) noexcept
      : stream_(std::move(stream)), start_(std::move(start)), stop_(std::move(stop)) {}

  Stream stream_;
  Event start_;
  Event stop_;
};

}  // namespace

Result<Verdict> race(const Stream& stream, std::size_t candidates, FunctionRef<Result<void>(std::size_t)> run) {
  auto stopwatch = CUDAXX_TRY(Stopwatch::create(stream));
  int repeats = 1;
  const auto clock = [&](std::size_t index) { return stopwatch.time(repeats, [&] { return run(index); }); };
  repeats = static_cast<int>(std::min(std::ceil(turn_seconds / CUDAXX_TRY(clock(0))), most_repeats));
  return Tournament(candidates, clock).decide();
}

Result<DeviceBuffer<std::byte>> move_to_scratch(const Call& call, const MatrixForm& form, Strided& d) {
  const auto offset = reinterpret_cast<std::uintptr_t>(d.data) % best_alignment;
  const auto extent = static_cast<std::size_t>((form.lines() - 1) * form.leading_dimension + form.width());
  auto scratch = DeviceBuffer<std::byte>::zeros(call.state().stream, offset + extent * size_of(form.type));
  if (!scratch) return cudaxx::detail::prefixed({call.routine()}, scratch.error());
  d.data = scratch->data() + offset;
  return scratch;
}

Result<Tuning> LtPlan::tune(const Workbench& bench, const MatmulArguments& arguments) {
  const PlanOnCopy* const on_copy = CUDAXX_TRY(copy_for(bench, arguments));
  LtProduct& product = on_copy != nullptr ? on_copy->plan().product_ : product_;
  const LtProduct::Algorithm before = product.algorithm();
  const auto run_with = [&](const LtProduct::Algorithm& algorithm) {
    product.use(algorithm);
    Result<void> enqueued = run(bench, arguments);
    product.use(before);
    return enqueued;
  };

  // cuBLASLt refuses some candidates only when it sees the addresses.
  std::vector<LtProduct::Algorithm> candidates;
  for (const auto& candidate : CUDAXX_TRY(product.candidates(bench.site, addresses_of(arguments)))) {
    const Result<void> tried = run_with(candidate);
    if (tried) candidates.push_back(candidate);
    if (!tried && (candidates.empty() || tried.error().code() != Errc::not_supported)) return unexpected(tried.error());
  }

  const Verdict verdict = CUDAXX_TRY(race(bench.call.state().stream, candidates.size(),
                                          [&](std::size_t index) { return run_with(candidates[index]); }));
  product.use(candidates[verdict.winner]);
  return verdict.among(candidates.size());
}

}  // namespace cudaxx::cublas::detail
