// Ranks that print what they see, for ranks.py to judge.
//
//   nccl-scenarios SCENARIO SIZE              every rank, each on a thread and an emulated device
//   nccl-scenarios SCENARIO SIZE RANK FILE    one rank on device 0; rank 0 leaves the id in the file

#include <cudaxx/nccl.hpp>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>

namespace {

namespace nccl = cudaxx::nccl;
using namespace std::chrono_literals;
using cudaxx::Result;
using Integers = cudaxx::DeviceBuffer<int>;

class Rank {
 public:
  Rank(int number, int size, bool is_process)
      : number_(number),
        size_(size),
        is_process_(is_process),
        stream_(cudaxx::Stream::create(cudaxx::Device::get_device(is_process ? 0 : number).value()).value()) {}

  void run(const std::string& scenario, const nccl::UniqueId& id) {
    // Processes that share a GPU take turns on it, and start slowly.
    const auto timeout = scenario == "collectives" ? 60s : is_process_ ? 12s : 2s;
    const bool is_last = number_ == size_ - 1;
    if (scenario == "never joins" && is_last) return;
    auto world = nccl::Communicator::create(stream_, id, number_, size_, {.timeout = timeout});
    if (!world) return survive(world.error());
    if (scenario == "collectives") return collectives(*world).value();

    auto x = cudaxx::to_device(stream_, {1}).value();
    nccl::all_reduce(*world, x, x).value();
    say("before", x);
    if (scenario == "disagree") {
      const auto reduction = is_last ? nccl::Reduction::max : nccl::Reduction::sum;
      return print(nccl::all_reduce(*world, x, x, reduction).and_then([&] { return x.to_vector(); }) ? "no error"
                                                                                                     : "error");
    }
    if (is_last) {
      std::this_thread::sleep_for(scenario == "skips" ? timeout + 1s : is_process_ ? 1s : 0s);
      if (scenario == "dies" && is_process_) std::raise(SIGKILL);
      return;
    }
    const auto after = nccl::all_reduce(*world, x, x).and_then([&] { return x.to_vector(); });
    if (after) return print("no error");
    survive(after.error());
    print(world->synchronize() ? "alive" : "dead");
  }

 private:
  void print(const std::string& line) const { std::cout << std::to_string(number_) + ": " + line + '\n' << std::flush; }

  template <class T>
  void say(const char* label, const cudaxx::DeviceBuffer<T>& values) const {
    std::ostringstream line;
    line << label;
    for (const T& value : values.to_vector().value()) line << ' ' << value;
    print(line.str());
  }

  void survive(const cudaxx::Error& error) const {
    std::cerr << error.message() + '\n';
    print(error.code() == cudaxx::Errc::communication_failed ? "communication failed"
          : error.code() == cudaxx::Errc::invalid_argument   ? "refused"
                                                             : "another error");
    say("usable", cudaxx::to_device(stream_, {7}).value());
  }

  Result<void> collectives(nccl::Communicator& world) const {
    using enum nccl::Reduction;
    const auto own = static_cast<std::size_t>(number_);
    const auto x = CUDAXX_TRY(cudaxx::to_device(stream_, {number_ + 1, -10 * number_}));
    auto y = CUDAXX_TRY(Integers::zeros(stream_, 2));
    const auto step = [&](const char* label, const Result<void>& done, const auto& result) {
      done.value();
      say(label, result);
    };
    step("reduce", nccl::reduce(world, x, y, sum, 1), y);
    step("sum", nccl::all_reduce(world, x, y, sum), y);
    step("product", nccl::all_reduce(world, x, y, product), y);
    step("min", nccl::all_reduce(world, x, y, min), y);
    step("max", nccl::all_reduce(world, x, y, max), y);
    step("average", nccl::all_reduce(world, x, y, average), y);
    constexpr auto least = std::numeric_limits<std::int64_t>::min();
    auto extremes = CUDAXX_TRY(cudaxx::to_device(stream_, {least + number_, ~least - number_}));
    step("wide average", nccl::all_reduce(world, extremes, extremes, average), extremes);
    step("broadcast", nccl::broadcast(world, number_ == 1 ? x.span() : cudaxx::DeviceSpan<const int>(), y, 1), y);
    step("ring", nccl::group([&] {
           return nccl::send(world, x, (number_ + 1) % size_).and_then([&] {
             return nccl::receive(world, y, (number_ + size_ - 1) % size_);
           });
         }),
         y);

    auto whole = CUDAXX_TRY(Integers::zeros(stream_, 2 * static_cast<std::size_t>(size_)));
    const auto part = CUDAXX_TRY(whole.subspan(2 * own, 2));
    CUDAXX_TRY(part.copy_from(stream_, x));
    step("all_gather", nccl::all_gather(world, part, whole), whole);
    step("reduce_scatter", nccl::reduce_scatter(world, whole, y), y);
    CUDAXX_TRY(whole.fill(2'000'000'000 + number_));
    step("scattered average", nccl::reduce_scatter(world, whole, y, average), y);
    CUDAXX_TRY(y.fill(-2'000'000'000 - number_));
    step("average in root", nccl::reduce(world, y, y, average, 1), y);
    auto complex = CUDAXX_TRY(cudaxx::to_device(stream_, {std::complex<double>(1, number_)}));
    step("complex", nccl::all_reduce(world, complex, complex), complex);

    CUDAXX_TRY(y.fill(1));
    const auto graph = CUDAXX_TRY(cudaxx::Graph::capture(stream_, [&] { return nccl::all_reduce(world, y, y); }));
    for (int launch = 0; launch < 3; ++launch) CUDAXX_TRY(graph.launch(stream_));
    step("graph", world.synchronize(), y);
    return {};
  }

  int number_;
  int size_;
  bool is_process_;
  cudaxx::Stream stream_;
};

nccl::UniqueId share_id(int number, const std::string& path) {
  nccl::UniqueId id;
  if (number == 0) {
    id = nccl::UniqueId::create().value();
    std::ofstream(path + ".part", std::ios::binary).write(reinterpret_cast<const char*>(&id), sizeof id);
    std::filesystem::rename(path + ".part", path);
  }
  while (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(&id), sizeof id))
    std::this_thread::sleep_for(10ms);
  return id;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int size = std::stoi(words.at(1));
  if (words.size() == 4) {
    const int number = std::stoi(words[2]);
    Rank(number, size, true).run(words[0], share_id(number, words[3]));
    return 0;
  }
  const nccl::UniqueId id = nccl::UniqueId::create().value();
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(size));
  for (int number = 0; number < size; ++number)
    threads.emplace_back([&, number] { Rank(number, size, false).run(words[0], id); });
}
