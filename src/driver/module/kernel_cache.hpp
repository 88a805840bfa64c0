#pragma once

// The kernels that cudaxx loads for its own use, each on first need. Every one takes a single struct.

#include "core/function_ref.hpp"
#include "driver/module/module_state.hpp"

namespace cudaxx::detail {

struct OwnKernel {
  static Result<OwnKernel> find(const Module& code, std::string_view name);

  /// Its context must be current.
  template <class Arguments>
  Result<void> enqueue(CUstream stream, const LaunchConfig& config, const Arguments& arguments) const {
    void* address = const_cast<Arguments*>(&arguments);
    return enqueue_kernel(stream, *Access::state(kernel), config, &address);
  }

  /// Tells whether a block can have that much dynamic shared memory on this device.
  Result<bool> allow_shared_memory(std::size_t bytes) const;

  Kernel kernel;
  unsigned resident_blocks;               ///< How many of its largest blocks the whole device runs at once.
  mutable std::size_t allowed_bytes = 0;  ///< Used atomically.
};

/// A device context's attachment. Unloading a module waits for the device, so what it holds stays until the context
/// goes. Thread-safe.
class KernelCache {
 public:
  explicit KernelCache(ContextState& context) noexcept : context_(context.unowned()) {}

  /// The kernel that goes by `key`. The first time, `make` loads it.
  Result<const OwnKernel*> find(std::string_view key, FunctionRef<Result<OwnKernel>(const DeviceContext&)> make);
  /// The kernel of that name in one of the library's own images. `Errc::not_supported`, with the remedy, if the image
  /// is empty or the device cannot load it.
  Result<const OwnKernel*> find(std::span<const std::byte> image, std::string_view name);

  /// A place to note a kernel that has been found, for a caller that numbers its kernels. It takes no lock.
  std::atomic<const OwnKernel*>& numbered(std::size_t number) noexcept { return numbered_[number]; }
  static constexpr std::size_t numbers = 2560;

 private:
  DeviceContext context_;
  std::array<std::atomic<const OwnKernel*>, numbers> numbered_{};
  std::mutex kernels_mutex_;
  std::map<std::string, OwnKernel, std::less<>> kernels_;
  std::mutex modules_mutex_;
  std::map<const std::byte*, Module> modules_;
};

/// The cache of the stream's context. A graph that this thread is capturing keeps it.
std::shared_ptr<KernelCache> kernel_cache(const StreamState& stream);

/// PTX that is written by hand, and so is there in every build, as an image.
template <std::size_t size>
std::span<const std::byte> ptx_image(const char (&text)[size]) noexcept {
  return std::as_bytes(std::span(text));
}

}  // namespace cudaxx::detail
