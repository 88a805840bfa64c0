#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iomanip>
#include <iostream>

namespace bench {
namespace {

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double seconds_per_call(const cudaxx::Stream& stream, const Contender& contender, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) contender.run();
  stream.synchronize().value();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

int calls_in_a_turn(const cudaxx::Stream& stream, const Contender& contender, double turn_seconds) {
  seconds_per_call(stream, contender, 1);
  for (int calls = 1;; calls *= 4) {
    const double each = seconds_per_call(stream, contender, calls);
    if (each * calls * 4 >= turn_seconds) return static_cast<int>(std::ceil(turn_seconds / each));
  }
}

cudaxx::Stream open_gpu() {
  auto stream = cudaxx::Stream::create(cudaxx::Device());
  require(stream.has_value(), stream ? "" : "a benchmark needs a GPU: " + stream.error().message());
  require(cudaxx::backend().value() == cudaxx::Backend::cuda, "a benchmark needs a GPU, not the emulator");
  return *std::move(stream);
}

void print_json(const Row& row) {
  std::cout << R"({"group": )" << std::quoted(row.group) << R"(, "name": )" << std::quoted(row.name) << R"(, "note": )"
            << std::quoted(row.note) << R"(, "size": )" << row.size << R"(, "bytes": )" << row.bytes
            << R"(, "target": )" << row.target << R"(, "speedup": )" << speedup(row) << R"(, "seconds": {)";
  for (const Timing& timing : row.timings) {
    std::cout << (&timing == row.timings.data() ? "" : ", ") << std::quoted(timing.name) << ": " << timing.median();
  }
  std::cout << "}}\n";
}

void print_line(const Row& row) {
  std::printf("%-10s %-44s", row.group.c_str(), row.name.c_str());
  if (row.timings.size() > 1) std::printf(" %5.2fx%s", speedup(row), speedup(row) < row.target ? "!" : " ");
  for (const Timing& timing : row.timings) std::printf("  %s %.3f us", timing.name.c_str(), timing.median() * 1e6);
  if (row.bytes > 0) std::printf("  %.0f GB/s", static_cast<double>(row.bytes) / row.timings[0].median() / 1e9);
  std::printf("  %s\n", row.note.c_str());
}

}  // namespace

double Timing::median() const { return median_of(turns); }

std::vector<Timing> take_turns(const cudaxx::Stream& stream, const std::vector<Contender>& contenders, Effort effort) {
  std::vector<Timing> timings;
  int calls = 1;  // the same for all, so that the closing wait weighs on all alike
  for (const Contender& contender : contenders) {
    timings.push_back({contender.name, {}});
    const int own = calls_in_a_turn(stream, contender, effort.turn_seconds);
    calls = timings.size() == 1 ? own : std::min(calls, own);
  }
  for (std::size_t turn = 0; turn < static_cast<std::size_t>(effort.turns); ++turn) {
    for (std::size_t place = 0; place < contenders.size(); ++place) {
      const std::size_t who = (turn + place) % contenders.size();
      timings[who].turns.push_back(seconds_per_call(stream, contenders[who], calls));
    }
  }
  return timings;
}

std::vector<Timing> beside_a_copy(const cudaxx::Stream& stream, const Contender& contender, std::size_t bytes) {
  auto from = cudaxx::DeviceBuffer<float>::allocate(stream, bytes / 2 / sizeof(float)).value();
  auto to = cudaxx::DeviceBuffer<float>::allocate(stream, from.size()).value();
  randomize(stream, from.span());
  return take_turns(stream, {contender, {"memcpy", [&] { to.copy_from(from).value(); }}}, {.turns = 7});
}

double speedup(const Row& row) {
  if (row.timings.size() < 2) return 0;
  std::vector<double> ratios(row.timings[0].turns.size());
  std::ranges::transform(row.timings[1].turns, row.timings[0].turns, ratios.begin(), std::divides());
  return median_of(ratios);
}

Run::Run(int argc, char** argv)
    : stream_(open_gpu()), current_(stream_.context().make_current().value()), groups_(argv + 1, argv + argc) {
  json_ = std::erase(groups_, "--json") > 0;
}

bool Run::wants(std::string_view group) const {
  return groups_.empty() || std::ranges::find(groups_, group) != groups_.end();
}

void Run::report(const Row& row) const {
  json_ ? print_json(row) : print_line(row);
  std::fflush(stdout);
}

void require(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << what << '\n';
  std::exit(EXIT_FAILURE);
}

}  // namespace bench
