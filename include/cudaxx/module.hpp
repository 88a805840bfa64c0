#pragma once

/// @file
/// Device code that is loaded while the program runs.
///
/// ```cpp
/// auto code = CUDAXX_TRY(cudaxx::Module::load_file(context, "kernels.fatbin"));
/// auto table = CUDAXX_TRY(code.global<float>("table"));
/// ```

#include <cudaxx/kernel.hpp>
#include <cudaxx/span.hpp>

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace cudaxx {

class Module;

namespace detail {
struct ModuleState;

struct ParameterInfo {
  std::size_t size;
  ArgumentKind kind;
};

template <class T>
concept CodeImage = requires(const T& image) { std::span<const std::byte>(image.bytes()); };

template <>
inline constexpr bool owns_viewed_memory<Module> = true;
}  // namespace detail

/// A shared handle on device code loaded into a context.
///
/// An image that is empty or cut short is `Errc::invalid_argument`; one that the driver rejects is
/// `Errc::compilation_failed`, with its log. The image is not needed after loading.
class CUDAXX_EXPORT Module {
 public:
  /// Loads a cubin, a fatbin, or PTX that ends in a zero byte. The images of NVRTC and `cudaxx-embed` run on the
  /// emulator too.
  static Result<Module> load(const DeviceContext& context, std::span<const std::byte> image);
  /// Loads an `nvrtc::Image`, which may be a temporary.
  template <detail::CodeImage Image>
  static Result<Module> load(const DeviceContext& context, const Image& image) {
    return load(context, image.bytes());
  }
  /// The same for the result of `nvrtc::compile`, or gives its error.
  template <detail::CodeImage Image>
  static Result<Module> load(const DeviceContext& context, const Result<Image>& image) {
    if (!image) return unexpected(image.error());
    return load(context, *image);
  }
  /// Loads PTX text.
  static Result<Module> load(const DeviceContext& context, std::string_view ptx);
  /// Loads a cubin, fatbin or PTX file; `Errc::not_found` if there is none.
  static Result<Module> load_file(const DeviceContext& context, const std::string& path);

  /// The kernel of that name, mangled unless it is `extern "C"`; `Errc::not_found` if there is none.
  Result<Kernel> kernel(std::string_view name) const;
  /// The same, with its parameters' types: `kernel<int, float*>("fill")`. It is `Errc::invalid_argument` if their
  /// number or sizes differ from the kernel's, and on the emulator also if an integer and a floating-point type are
  /// confused.
  template <class... Parameters>
  Result<TypedKernel<Parameters...>> kernel(std::string_view name) const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    auto found = kernel_taking(name, {{sizeof(Parameters), detail::kind_of<Parameters>}...});
    if (!found) return unexpected(std::move(found).error());
    return TypedKernel<Parameters...>(*std::move(found));
  }

  /// The `__device__` or `__constant__` variable of that name as elements of `T`, valid while the module lives.
  /// A graph that uses it keeps the module.
  /// `Errc::not_found` if there is none, and `Errc::invalid_argument` if it is not a whole number of them.
  template <DeviceStorable T>
  Result<DeviceSpan<T>> global(std::string_view name) const& {
    const auto bytes = CUDAXX_TRY(find_global(name, sizeof(T), alignof(T)));
    return DeviceSpan<T>::from_raw_unchecked(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T),
                                             bytes.device());
  }
  template <DeviceStorable T>
  void global(std::string_view) const&& = delete;

  [[nodiscard]] DeviceContext context() const noexcept;
  /// The `CUmodule`.
  [[nodiscard]] CUmod_st* native_handle() const noexcept;

 private:
  friend struct detail::Access;
  explicit Module(std::shared_ptr<detail::ModuleState> state) noexcept : state_(std::move(state)) {}
  Result<Kernel> kernel_taking(std::string_view name, std::initializer_list<detail::ParameterInfo> parameters) const;
  Result<DeviceSpan<std::byte>> find_global(std::string_view name, std::size_t element_size,
                                            std::size_t alignment) const;

  std::shared_ptr<detail::ModuleState> state_;
};

}  // namespace cudaxx
