// cudaxx-tune: measures where cudaxx's own kernels beat cuBLAS, and leaves a table for the automatic engine.

#include <cudaxx/version.hpp>

#include <unistd.h>

#include "cublas/state/state.hpp"
#include "tune/measure.hpp"

#include <charconv>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace {

namespace cublas = cudaxx::cublas;
namespace fs = std::filesystem;

constexpr std::string_view usage = R"(usage: cudaxx-tune [--device N] [--seconds N] [--kilobytes N] [--output FILE]

Measures where cudaxx's own kernels beat cuBLAS on a GPU, which should be otherwise idle. It leaves a table in the
user's cache folder. Programs that start afterwards use it, and cudaxx-info shows whether they do.

  --device N     the GPU; 0 by default
  --seconds N    how long to measure; 60 by default
  --kilobytes N  the largest operand, from 1 to 1048576; by default 262144, or an eighth of the free memory
  --output FILE  write the table there, where no program uses it
  --help         print this text
  --version      print cudaxx's version

The exit status is 0 if the table was written, 1 if it was not, and 2 for a wrong option.
)";

struct WrongOption : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Options {
  int device = 0;
  int seconds = 60;
  std::optional<int> kilobytes;
  std::optional<fs::path> output;
};

int number(const std::string& option, const std::string& value, int least, int most) {
  int parsed = -1;
  const char* const end = value.data() + value.size();
  if (std::from_chars(value.data(), end, parsed).ptr == end && parsed >= least && parsed <= most) return parsed;
  throw WrongOption(option + " needs a number from " + std::to_string(least) + " to " + std::to_string(most) +
                    ", not '" + value + "'");
}

Options parse(std::span<char*> arguments) {
  Options options;
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    const std::string option = arguments[i];
    const std::string value = i + 1 < arguments.size() ? arguments[i + 1] : "";
    if (option == "--device") {
      options.device = number(option, value, 0, 1023);
    } else if (option == "--seconds") {
      options.seconds = number(option, value, 1, 3600);
    } else if (option == "--kilobytes") {
      options.kilobytes = number(option, value, 1, 1 << 20);
    } else if (option == "--output" && !value.empty()) {
      options.output = value;
    } else {
      throw WrongOption(option == "--output" ? "--output needs a file" : "unknown option '" + option + "'");
    }
  }
  return options;
}

fs::path draft_of(const fs::path& path) { return path.string() + '.' + std::to_string(getpid()); }

/// Replaces the file as a whole, so that no program reads half of one.
void write(const fs::path& path, const std::string& text) {
  const fs::path draft = draft_of(path);
  std::error_code error;
  if (!(std::ofstream(draft) << text << std::flush)) error.assign(errno, std::generic_category());
  if (!error) fs::rename(draft, path, error);
  if (!error) return;
  std::error_code ignored;
  fs::remove(draft, ignored);
  throw std::system_error(error, "cannot write " + path.string());
}

/// The file that `path` names, through any links, if `write` can replace it.
fs::path writable(const fs::path& path) {
  const bool is_there = fs::exists(fs::symlink_status(path));
  if (is_there && !fs::is_regular_file(path)) throw std::runtime_error(path.string() + " is no plain file");
  fs::path file = is_there ? fs::canonical(path) : path;
  if (!std::ofstream(draft_of(file)))
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  fs::remove(draft_of(file));
  return file;
}

/// On a terminal it is drawn over itself, and elsewhere it only grows.
class ProgressBar {
 public:
  void operator()(double share) {
    const auto filled = static_cast<std::size_t>(share * width);
    if (filled == shown_) return;
    if (isatty(STDERR_FILENO) == 1) {
      std::cerr << "\r[" << std::string(filled, '#') << std::string(width - filled, ' ') << "] " << 100 * filled / width
                << '%';
    } else {
      std::cerr << std::string(filled - shown_, '#');
    }
    if (filled == width) std::cerr << '\n';
    shown_ = filled;
  }

 private:
  static constexpr std::size_t width = 50;
  std::size_t shown_ = 0;
};

void run(const Options& options) {
  const auto stream = cudaxx::Stream::create(cudaxx::Device::get_device(options.device).value()).value();
  auto blas = cublas::Context::create(stream).value();
  // The tuned engine fails, with the reason, where the own kernels cannot run.
  for (const auto engine : {cublas::Engine::tuned, cublas::Engine::automatic}) blas.set_engine(engine).value();

  const cublas::detail::TableFile& cached = *cudaxx::detail::Access::state(blas)->table_file;
  const fs::path path = options.output.value_or(cached.path);
  if (path.empty()) throw std::runtime_error(cached.fault);
  std::error_code error;
  if (!options.output) fs::create_directories(path.parent_path(), error);
  if (error) throw std::system_error(error, "cannot make the cache folder " + path.parent_path().string());
  const fs::path file = writable(path);

  const std::size_t bytes = options.kilobytes
                                ? static_cast<std::size_t>(*options.kilobytes) << 10U
                                : std::min(std::size_t{256} << 20U, stream.context().memory_info().value().free / 8);
  std::cerr << "Measuring " << stream.device().name().value() << " for " << options.seconds << " s\n";
  const auto samples = tune::measure(blas, {static_cast<double>(options.seconds), bytes}, ProgressBar());
  write(file, tune::table_for(cached.heading, samples));
  std::cout << "Wrote " << path.string() << " from " << samples.size() << " races\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv + 1, argv + argc);
  for (const std::string_view option : arguments) {
    if (option != "--help" && option != "-h" && option != "--version") continue;
    std::cout << (option == "--version" ? "cudaxx-tune " CUDAXX_VERSION_STRING "\n" : usage);
    return 0;
  }
  run(parse(arguments));
  return 0;
} catch (const WrongOption& wrong) {
  std::cerr << "cudaxx-tune: " << wrong.what() << "; see --help\n";
  return 2;
} catch (const std::exception& failure) {
  std::cerr << "cudaxx-tune: " << failure.what() << '\n';
  return 1;
}
