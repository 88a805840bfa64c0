#pragma once

// What every benchmark shares: contenders that take turns, and rows of results.

#include <cudaxx/cudaxx.hpp>

#include "tune/random_fill.hpp"

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// A vendor function for a baseline: `static const auto saxpy = RAW(cublas, cublasSaxpy_v2);`.
#define RAW(library, name) \
  reinterpret_cast<decltype(&::name)>(cudaxx::find_symbol(cudaxx::Library::library, #name).value())

namespace bench {

/// One way of doing a job. `run` does it once, and need not wait for the stream.
struct Contender {
  std::string name;
  std::function<void()> run;
};

/// How long to measure. A turn is as many calls as take `turn_seconds`, and then a wait for the stream.
struct Effort {
  int turns = 15;
  double turn_seconds = 2e-3;
};

/// The seconds that one call took, by the host's clock, in each turn.
struct Timing {
  std::string name;
  std::vector<double> turns;

  [[nodiscard]] double median() const;
};

/// Warms the contenders up, and then has them take turns in a rotating order, so that drift hits all alike.
std::vector<Timing> take_turns(const cudaxx::Stream& stream, const std::vector<Contender>& contenders,
                               Effort effort = {});

/// The same for a contender that reads and writes `bytes` in all, against the driver's copy that moves as many. The
/// speed-up is then its share of the copy's bandwidth.
std::vector<Timing> beside_a_copy(const cudaxx::Stream& stream, const Contender& contender, std::size_t bytes);

/// One line of results.
struct Row {
  std::string group;            ///< Such as `gemm`.
  std::string name;             ///< Such as `float 512 x 512 x 512`.
  std::vector<Timing> timings;  ///< cudaxx first; then the baseline, if there is one; then any others.
  double target = 0;            ///< The least speed-up that is wanted, if any.
  std::size_t size = 0;         ///< Elements of an operand, for charts.
  std::size_t bytes = 0;        ///< Moved by one call, for a bandwidth.
  std::string note{};
};

/// The median, over the turns, of the baseline's time over cudaxx's.
double speedup(const Row& row);

/// A benchmark program's GPU and output. Its arguments are `--json` and the groups to run; the default is all.
class Run {
 public:
  /// Exits with a message if there is no real GPU.
  Run(int argc, char** argv);

  [[nodiscard]] const cudaxx::Stream& stream() const noexcept { return stream_; }
  [[nodiscard]] bool wants(std::string_view group) const;
  /// Prints a line of a table, or with `--json` an object.
  void report(const Row& row) const;

 private:
  cudaxx::Stream stream_;
  cudaxx::CurrentContext current_;  // raw calls need it
  std::vector<std::string> groups_;
  bool json_ = false;
};

/// Exits with a message unless `holds`: a baseline's status, or a check of what was timed.
void require(bool holds, std::string_view what);

using tune::randomize;

}  // namespace bench
