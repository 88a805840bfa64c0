#include <cudaxx/nvrtc.hpp>

#include "core/message.hpp"
#include "core/text.hpp"
#include "driver/module/image.hpp"
#include "loader/nvrtc_api.hpp"
#include "loader/open.hpp"
#include "nvrtc/builtins.hpp"
#include "nvrtc/include_folders.hpp"

#include <algorithm>
#include <functional>

namespace cudaxx::nvrtc {
namespace {

using cudaxx::detail::concat;
using cudaxx::detail::without_byte_order_mark;

unexpected<Error> bad_input(cudaxx::detail::Parts why) {
  return unexpected(Error(Errc::invalid_argument, concat(why)));
}

/// NVRTC takes C strings, and would silently stop at a zero byte.
Result<void> require_text(std::string_view what, std::string_view text) {
  const std::size_t zero = text.find('\0');
  if (zero == std::string_view::npos) return {};
  return bad_input({what, " holds a zero byte at offset ", zero});
}

Result<void> check_input(std::string_view source, const Options& options) {
  CUDAXX_TRY(require_text("the source", source));
  CUDAXX_TRY(require_text("the name", options.name));
  for (const std::string& instantiation : options.instantiations)
    CUDAXX_TRY(require_text("an instantiation", instantiation));
  for (const Header& header : options.headers) {
    CUDAXX_TRY(require_text("a header's name", header.name));
    CUDAXX_TRY(require_text("header " + header.name, header.source));
    if (header.name.empty()) return bad_input({"a header has no name"});
    if (std::ranges::count(options.headers, header.name, &Header::name) > 1)
      return bad_input({"two headers are named ", header.name});
  }
  for (const std::string& flag : options.flags) CUDAXX_TRY(require_text("a flag", flag));
  return {};
}

bool sets_architecture(const std::string& flag) {
  return flag.starts_with("-arch") || flag.starts_with("--gpu-architecture");
}

/// Whether the flag names the target's own instructions, as `-arch=sm_90a` does, or its family's, as `-arch=sm_100f`.
bool is_lettered_for(ComputeCapability target, std::string_view flag) {
  if (flag.ends_with(concat({"_", target.major, target.minor, "a"}))) return true;
  for (int minor = 0; minor <= target.minor; ++minor) {
    if (flag.ends_with(concat({"_", target.major, minor, "f"}))) return true;
  }
  return false;
}

/// Asks for machine code if NVRTC knows the target, and otherwise for the newest PTX that the target can run.
Result<std::string> architecture_flag(ComputeCapability target, const Options& options) {
  if (target.major < 1 || target.major > 999 || target.minor < 0 || target.minor > 9) {
    return bad_input({target, " is no compute capability"});
  }
  const bool is_specific = options.architecture_specific;
  const auto chosen = std::ranges::find_if(options.flags, sets_architecture);
  if (chosen != options.flags.end()) {
    if (std::ranges::count_if(options.flags, sets_architecture) + (is_specific ? 1 : 0) > 1)
      return bad_input({"the options set the architecture twice, so leave out ", *chosen});
    if (is_lettered_for(target, *chosen)) return *chosen;
    return bad_input({"the target sets the architecture, so leave out ", *chosen, "; a flag may only ask for what ",
                      target, " or its family alone has, as -arch=sm_90a does for 9.0"});
  }
  if (is_specific && target.major < 9)
    return bad_input({"architecture_specific needs compute capability 9.0 or more, not ", target});
  int count = 0;
  CUDAXX_TRY(api::nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(static_cast<std::size_t>(count));
  CUDAXX_TRY(api::nvrtcGetSupportedArchs(known.data()));
  const int wanted = target.major * 10 + target.minor;
  const auto newer = std::ranges::upper_bound(known, wanted);
  if (newer == known.begin()) {
    const ComputeCapability oldest{known.front() / 10, known.front() % 10};
    return unexpected(
        Error(Errc::not_supported, concat({"this NVRTC needs compute capability ", oldest, " or more, not ", target})));
  }
  if (newer[-1] == wanted || is_specific) return concat({"-arch=sm_", wanted, is_specific ? "a" : ""});
  return concat({"-arch=compute_", newer[-1]});
}

/// The user's flags, so that their folders are searched first, and then cudaxx's.
std::vector<std::string> all_flags(const Options& options, const std::string& architecture,
                                   std::span<const std::filesystem::path> include_folders) {
  std::vector<std::string> flags = options.flags;
  std::erase_if(flags, sets_architecture);
  flags.push_back(architecture);
  flags.insert(flags.begin(), concat({"--pre-include=", detail::builtins_name}));
  // A driver that runs the PTX can then name lines of the source. A debug build has them already.
  const bool is_debug = std::ranges::count(flags, "-G") + std::ranges::count(flags, "--device-debug") > 0;
  const bool has_lines = std::ranges::count(flags, "-lineinfo") + std::ranges::count(flags, "--generate-line-info") > 0;
  if (const auto hooks = loader::hooks(); !is_debug && !has_lines && hooks && (*hooks)->runs_ptx)
    flags.emplace_back("-lineinfo");
  for (const auto& folder : include_folders) flags.push_back("-I" + folder.string());
  return flags;
}

/// The strings of a range, as NVRTC takes them.
template <class Range, class Projection = std::identity>
std::vector<const char*> c_strings(const Range& range, Projection projection = {}) {
  std::vector<const char*> strings(range.size());
  std::ranges::transform(
      range, strings.begin(), [](const std::string& text) { return without_byte_order_mark(text).data(); }, projection);
  return strings;
}

}  // namespace

/// One NVRTC program, from its source to its image.
class detail::Compilation {
 public:
  Compilation() = default;
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation() {
    if (program_ == nullptr) return;
    if (const auto destroyed = api::nvrtcDestroyProgram(&program_); !destroyed)
      cudaxx::detail::report(destroyed.error());
  }

  Result<Image> run(ComputeCapability target, std::string_view source, const Options& options) && {
    CUDAXX_TRY(check_input(source, options));
    const std::string architecture = CUDAXX_TRY(architecture_flag(target, options));
    auto header_sources = c_strings(options.headers, &Header::source);
    auto header_names = c_strings(options.headers, &Header::name);
    header_sources.push_back(builtins_source);
    header_names.push_back(builtins_name);
    CUDAXX_TRY(api::nvrtcCreateProgram.create(&program_, std::string(without_byte_order_mark(source)).c_str(),
                                              options.name.c_str(), static_cast<int>(header_names.size()),
                                              header_sources.data(), header_names.data()));
    for (const std::string& instantiation : options.instantiations) {
      CUDAXX_TRY(api::nvrtcAddNameExpression(program_, instantiation.c_str()));
    }

    const std::string library = CUDAXX_TRY(library_path(Library::nvrtc));
    const auto folders = include_folders_beside(library);
    const std::vector<std::string> flags = all_flags(options, architecture, folders);
    const auto compiled = api::nvrtcCompileProgram(program_, static_cast<int>(flags.size()), c_strings(flags).data());
    Image image;
    image.log_ = CUDAXX_TRY(fetch_text(api::nvrtcGetProgramLogSize, api::nvrtcGetProgramLog));
    if (!compiled) {
      std::string message = compiled.error().message() + '\n' + image.log_;
      if (folders.empty() && image.log_.find("open source file") != std::string::npos) {
        message +=
            "CUDA's own headers are not installed beside " + library + "; install them, or name their folder with -I";
      }
      return unexpected(Error(compiled.error().code(), std::move(message)));
    }

    image.cubin_ = CUDAXX_TRY(fetch(api::nvrtcGetCUBINSize, api::nvrtcGetCUBIN));
    image.ptx_ = CUDAXX_TRY(fetch_text(api::nvrtcGetPTXSize, api::nvrtcGetPTX));
    if (image.cubin_.empty() && image.ptx_.empty()) return bad_input({"these flags give neither machine code nor PTX"});
    if (!image.cubin_.empty() && !image.ptx_.empty()) {
      image.cubin_.append(cudaxx::detail::twins_marker).append(image.ptx_).append(2, '\0');
    }
    for (const std::string& instantiation : options.instantiations) {
      const char* mangled = nullptr;
      CUDAXX_TRY(api::nvrtcGetLoweredName(program_, instantiation.c_str(), &mangled));
      image.symbols_.push_back({instantiation, mangled});
    }
    return image;
  }

 private:
  using SizeEntry = decltype(api::nvrtcGetPTXSize);
  using BytesEntry = decltype(api::nvrtcGetPTX);

  Result<std::string> fetch(SizeEntry& get_size, BytesEntry& get_bytes) const {
    std::size_t size = 0;
    CUDAXX_TRY(get_size(program_, &size));
    std::string bytes(size, '\0');
    if (size > 0) CUDAXX_TRY(get_bytes(program_, bytes.data()));
    return bytes;
  }

  Result<std::string> fetch_text(SizeEntry& get_size, BytesEntry& get_bytes) const {
    std::string text = CUDAXX_TRY(fetch(get_size, get_bytes));
    if (text.ends_with('\0')) text.pop_back();
    return text;
  }

  nvrtcProgram program_ = nullptr;
};

Result<Image> compile(ComputeCapability target, std::string_view source, const Options& options) {
  auto image = detail::Compilation().run(target, source, options);
  if (!image) return cudaxx::detail::prefixed({"nvrtc::compile"}, image.error());
  return image;
}

}  // namespace cudaxx::nvrtc
