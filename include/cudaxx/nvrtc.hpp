#pragma once

/// @file
/// Compiles CUDA C++ while the program runs.
///
/// Without NVRTC, or in a build without the feature `nvrtc`, `compile` is `Errc::unavailable`. The real compiler
/// serves the emulator too.
///
/// ```cpp
/// const char* source = R"(extern "C" __global__ void set(int* x) { *x = 1; })";
/// auto code = CUDAXX_TRY(cudaxx::Module::load(context, cudaxx::nvrtc::compile(device, source)));
/// ```

#include <cudaxx/cudaxx.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cudaxx::nvrtc {

namespace detail {
class Compilation;
}

/// A header in memory, which the source can `#include` by its name.
struct Header {
  std::string name;
  std::string source;
};

/// What to compile besides the source, and how.
struct Options {
  std::string name = "source.cu";    ///< What the log calls the source.
  std::vector<std::string> flags{};  ///< NVRTC's options, such as `-DN=4` or `-I/a/folder`.
  std::vector<Header> headers{};
  /// Kernels and variables to instantiate and find the symbols of, such as `scale<float>` or `&ns::counter`.
  std::vector<std::string> instantiations{};
  /// Allows instructions that only the target itself has, such as `wgmma`: `sm_90a` in place of `sm_90`.
  bool architecture_specific = false;
};

/// Compiled device code, for `Module::load`. It belongs to no device or context.
class CUDAXX_EXPORT Image {
 public:
  /// A cubin, followed by its PTX for the emulator; or PTX alone, which the driver compiles, if the target is newer
  /// than this NVRTC.
  [[nodiscard]] std::span<const std::byte> bytes() const& noexcept;
  void bytes() const&& = delete;
  /// The PTX text.
  [[nodiscard]] const std::string& ptx() const& noexcept { return ptx_; }
  void ptx() const&& = delete;
  /// The compiler's warnings.
  [[nodiscard]] const std::string& log() const& noexcept { return log_; }
  void log() const&& = delete;
  /// The name by which `Module` finds one of `Options::instantiations`, spelled as there; else `Errc::not_found`.
  Result<std::string> symbol(std::string_view instantiation) const;

 private:
  friend class detail::Compilation;
  Image() = default;

  struct Symbol {
    std::string instantiation;
    std::string mangled;
  };

  std::string cubin_;
  std::string ptx_;
  std::string log_;
  std::vector<Symbol> symbols_;
};

}  // namespace cudaxx::nvrtc

/// @cond
template <>
inline constexpr bool cudaxx::detail::owns_viewed_memory<cudaxx::nvrtc::Image> = true;
/// @endcond

namespace cudaxx::nvrtc {

/// Compiles `source` for devices of that compute capability. It needs no driver and no GPU. Thread-safe.
///
/// Bad source is `Errc::compilation_failed` and a bad flag `Errc::invalid_argument`, each with the log in the message.
/// A capability that is too old for this NVRTC is `Errc::not_supported`.
CUDAXX_EXPORT Result<Image> compile(ComputeCapability target, std::string_view source, const Options& options = {});

/// Compiles `source` for the compute capability of `device`.
CUDAXX_EXPORT Result<Image> compile(Device device, std::string_view source, const Options& options = {});

}  // namespace cudaxx::nvrtc
