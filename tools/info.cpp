// cudaxx-info: says what cudaxx can use on this machine, and why it cannot use the rest.

#include "survey.hpp"

#include <algorithm>
#include <array>
#include <clocale>
#include <cuchar>
#include <iomanip>
#include <iostream>
#include <span>
#include <sstream>
#include <string_view>
#include <utility>

namespace {

using cudaxx::DeviceAttribute;
using std::cout;

constexpr std::string_view usage = R"(usage: cudaxx-info [--all] [--json] [--help] [--version]

Lists NVIDIA's libraries and the devices as cudaxx sees them, with the reason for each that it cannot use.

  --all      show every device attribute, not only the main ones
  --json     print JSON, with every attribute
  --help     print this text
  --version  print cudaxx's version

CUDAXX_BACKEND=emulator lists the emulator's devices instead.
The exit status is 0 if a device is usable, 1 if none is, and 2 for a wrong option or backend.
)";

constexpr std::array main_attributes{
    DeviceAttribute::max_threads_per_block,
    DeviceAttribute::warp_size,
    DeviceAttribute::multiprocessor_count,
    DeviceAttribute::global_memory_bus_width,
    DeviceAttribute::l2_cache_size,
    DeviceAttribute::managed_memory,
    DeviceAttribute::max_shared_memory_per_block_optin,
    DeviceAttribute::memory_pools_supported,
};

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

void print_device_rows(const info::UsableDevice& device, bool all) {
  const auto row = [all](const auto& name, const auto& value) {
    cout << "  " << std::setw(all ? 52 : 35) << text(name) << ' ' << value << '\n';
  };
  row("uuid", device.uuid);
  row("compute capability", device.capability);
  row("memory", text(device.total_memory >> 20U, " MiB, ", device.free_memory >> 20U, " MiB free"));
  row("table of wins", device.table);
  for (const auto& [attribute, value] : device.attributes) {
    if (all || std::ranges::count(main_attributes, attribute) > 0) row(attribute, value);
  }
}

void print_table(const info::Survey& survey, bool all) {
  cout << std::left << "cudaxx " CUDAXX_VERSION_STRING ", " << survey.backend << " backend\n\n";
  for (const auto& [library, loaded] : survey.libraries) {
    cout << std::setw(13) << text(library) << std::setw(9) << (loaded ? text(loaded->version) : "-")
         << (loaded ? loaded->path : loaded.error().message()) << '\n';
  }
  if (!survey.devices) {
    cout << "\nno device: " << survey.devices.error() << '\n';
    return;
  }
  for (int id = 0; const auto& device : *survey.devices) {
    cout << "\ndevice " << id++ << ": " << (device ? device->name : text("not usable: ", device.error())) << '\n';
    if (device) print_device_rows(*device, all);
  }
}

/// JSON is UTF-8, but a path need not be. Each stray byte becomes the replacement character.
std::string as_utf8(std::string_view bytes) {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  std::string valid;
  while (!bytes.empty()) {
    std::mbstate_t state{};
    char32_t code = 0;
    const std::size_t length = std::mbrtoc32(&code, bytes.data(), bytes.size(), &state);
    const bool is_character = length > 0 && length <= bytes.size() && code <= U'\U0010FFFF';
    valid += is_character ? bytes.substr(0, length) : "\xEF\xBF\xBD";
    bytes.remove_prefix(is_character ? length : 1);
  }
  return valid;
}

template <class T>
std::string json_string(const T& value) {
  std::ostringstream out;
  for (const char c : as_utf8(text(value))) {
    if (c == '"' || c == '\\') {
      out << '\\' << c;
    } else if (static_cast<unsigned char>(c) < ' ') {
      out << "\\u" << std::hex << std::setw(4) << std::setfill('0') << static_cast<int>(c);
    } else {
      out << c;
    }
  }
  return '"' + out.str() + '"';
}

void print_members(const info::LoadedLibrary& library) {
  cout << "\"version\": " << json_string(library.version) << ", \"path\": " << json_string(library.path);
}

void print_members(const info::UsableDevice& device) {
  cout << "\"name\": " << json_string(device.name) << ", \"uuid\": " << json_string(device.uuid)
       << ",\n     \"compute_capability\": " << json_string(device.capability)
       << ", \"total_memory\": " << device.total_memory << ", \"free_memory\": " << device.free_memory
       << ",\n     \"table\": " << json_string(device.table) << ",\n     \"attributes\": {";
  for (const char* separator = ""; const auto& [attribute, value] : device.attributes) {
    cout << std::exchange(separator, ",") << "\n       " << json_string(attribute) << ": " << value;
  }
  cout << '}';
}

template <class T>
void print_members(const cudaxx::Result<T>& result) {
  if (result) return print_members(*result);
  cout << "\"error\": " << json_string(result.error());
}

void print_json(const info::Survey& survey) {
  cout << "{\n  \"version\": \"" CUDAXX_VERSION_STRING "\",\n  \"backend\": " << json_string(survey.backend)
       << ",\n  \"libraries\": [";
  for (const char* separator = ""; const auto& [library, loaded] : survey.libraries) {
    cout << std::exchange(separator, ",") << "\n    {\"name\": " << json_string(library) << ", ";
    print_members(loaded);
    cout << '}';
  }
  cout << "],\n  \"devices\": [";
  for (std::size_t id = 0; survey.devices && id < survey.devices->size(); ++id) {
    cout << (id > 0 ? "," : "") << "\n    {\"id\": " << id << ", ";
    print_members((*survey.devices)[id]);
    cout << '}';
  }
  cout << ']';
  if (!survey.devices) cout << ",\n  \"error\": " << json_string(survey.devices.error());
  cout << "\n}\n";
}

}  // namespace

int main(int argc, char** argv) {
  bool all = false;
  bool json = false;
  for (const std::string_view option : std::span(argv + 1, argv + argc)) {
    if (option == "--help" || option == "-h" || option == "--version") {
      cout << (option == "--version" ? "cudaxx-info " CUDAXX_VERSION_STRING "\n" : usage);
      return 0;
    }
    if (option != "--all" && option != "--json") {
      std::cerr << "cudaxx-info: unknown option '" << option << "'; see --help\n";
      return 2;
    }
    (option == "--all" ? all : json) = true;
  }

  const auto survey = info::survey();
  if (!survey) {
    std::cerr << "cudaxx-info: " << survey.error() << '\n';
    return 2;
  }
  json ? print_json(*survey) : print_table(*survey, all);
  return survey->has_usable_device() ? 0 : 1;
}
