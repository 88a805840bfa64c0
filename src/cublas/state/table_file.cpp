#include "cublas/state/table_file.hpp"

#include <cudaxx/library.hpp>
#include <cudaxx/version.hpp>

#include "core/text.hpp"
#include "cublas/built_in_table.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>

namespace cudaxx::cublas::detail {
namespace {

struct KeptTableFile {
  explicit KeptTableFile(const cudaxx::detail::ContextState& /*context*/) {}

  std::mutex mutex;
  std::shared_ptr<const TableFile> file;
};

/// As the XDG Base Directory Specification has it, which ignores a relative path.
std::string table_path(std::string gpu) {
  const auto is_plain = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
  };
  std::ranges::replace_if(gpu, std::not_fn(is_plain), '-');
  for (const auto& [variable, rest] : {std::pair{"XDG_CACHE_HOME", "/cudaxx/"}, {"HOME", "/.cache/cudaxx/"}}) {
    const char* const folder = secure_getenv(variable);
    if (folder != nullptr && *folder == '/') return folder + (rest + gpu) + ".table";
  }
  return {};
}

/// Gives the fault, if there is one.
std::string read_wins(TableFile& file) {
  constexpr std::uintmax_t most_bytes = 1U << 20U;
  if (file.path.empty()) return "neither XDG_CACHE_HOME nor HOME names a cache folder";
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file.path, error);
  if (error == std::errc::no_such_file_or_directory) return "there is no " + file.path;
  if (error) return file.path + " cannot be read (" + error.message() + ')';
  if (size > most_bytes) return file.path + " is too large for a table";
  std::string bytes(size, ' ');
  if (!std::ifstream(file.path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    return file.path + " cannot be read";
  std::erase(bytes, '\r');
  const std::string_view text = cudaxx::detail::without_byte_order_mark(bytes);
  if (text.starts_with(file.heading) || file.heading.starts_with(text)) {
    file.wins = Wins::parse(text);
    return file.wins ? "" : file.path + " is damaged";
  }
  const std::string_view gpu_line(file.heading.data(), file.heading.find('\n') + 1);
  if (text.starts_with(gpu_line)) return file.path + " is for another version of cudaxx or cuBLAS, or another build";
  return file.path + (Wins::parse(text) ? " is for another GPU" : " is damaged");
}

Result<TableFile> read_table_file(Device device) {
  const std::string name = CUDAXX_TRY(device.name());
  const int multiprocessors = CUDAXX_TRY(device.get_attribute(DeviceAttribute::multiprocessor_count));
  const Version cublas = CUDAXX_TRY(library_version(Library::cublas));
  std::ostringstream heading;
  heading.imbue(std::locale::classic());
  heading << "# cudaxx-tune on " << name << " with " << multiprocessors << " multiprocessors\n"
          << "# cudaxx " CUDAXX_VERSION_STRING " with kernels for " << built_architectures << ", cuBLAS " << cublas
          << '\n';
  TableFile file{table_path(name), heading.str(), {}, {}};
  file.fault = read_wins(file);
  return file;
}

}  // namespace

Result<std::shared_ptr<const TableFile>> TableFile::of(cudaxx::detail::ContextState& context) {
  const auto kept = context.attachment<KeptTableFile>();
  const std::scoped_lock lock(kept->mutex);
  if (!kept->file) kept->file = std::make_shared<TableFile>(CUDAXX_TRY(read_table_file(context.device)));
  return kept->file;
}

}  // namespace cudaxx::cublas::detail
