#include "driver/module/kernel_cache.hpp"

#include "core/own_kernels.hpp"
#include "driver/capture.hpp"
#include "driver/module/image.hpp"
#include "loader/open.hpp"

namespace cudaxx::detail {
namespace {

/// The PTX behind the machine code starts at 8.0. A backend that runs only that would load the image all the same, and
/// refuse each launch.
Result<void> require_ptx_for(Device device) {
  if (!CUDAXX_TRY(loader::hooks())->runs_ptx || CUDAXX_TRY(device.compute_capability()).major >= 8) return {};
  return unexpected(Error(Errc::not_supported,
                          "this needs cudaxx's own kernels, which this backend runs from compute capability 8.0 on"));
}

}  // namespace

Result<OwnKernel> OwnKernel::find(const Module& code, std::string_view name) {
  auto kernel = CUDAXX_TRY(find_kernel(code, name, 1));
  const int units = CUDAXX_TRY(code.context().device().compute_units());
  const int blocks = units * CUDAXX_TRY(kernel.blocks_per_compute_unit(Access::state(kernel)->max_threads));
  return OwnKernel{std::move(kernel), static_cast<unsigned>(blocks)};
}

Result<bool> OwnKernel::allow_shared_memory(std::size_t bytes) const {
  const std::atomic_ref allowed(allowed_bytes);
  if (allowed == 0) {
    // All threads share the kernel's limit. Each asks for the most, so none lowers what another is about to use.
    const std::size_t room = CUDAXX_TRY(dynamic_shared_room(kernel));
    CUDAXX_TRY(kernel.set_max_dynamic_shared_memory(room));
    allowed = room;
  }
  return bytes <= allowed;
}

Result<const OwnKernel*> KernelCache::find(std::string_view key,
                                           FunctionRef<Result<OwnKernel>(const DeviceContext&)> make) {
  std::unique_lock lock(kernels_mutex_);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return &found->second;
  // Compiling is slow, so other threads go on meanwhile. If two make the same kernel, the first is kept.
  lock.unlock();
  const OwnKernel made = CUDAXX_TRY(make(context_));
  const std::scoped_lock again(kernels_mutex_);
  return &kernels_.emplace(key, made).first->second;
}

Result<const OwnKernel*> KernelCache::find(std::span<const std::byte> image, std::string_view name) {
  if (image.empty()) {
    return unexpected(Error(Errc::not_supported, "this needs cudaxx's own kernels, and it was built without nvcc"));
  }
  return find(name, [&](const DeviceContext& context) -> Result<OwnKernel> {
    if (is_binary_image(image)) CUDAXX_TRY(require_ptx_for(context.device()));
    const std::scoped_lock lock(modules_mutex_);
    if (!modules_.contains(image.data())) {
      modules_.emplace(image.data(), CUDAXX_TRY(Module::load(context, image).transform_error(explain_unloadable)));
    }
    return OwnKernel::find(modules_.at(image.data()), name).transform_error(explain_unloadable);
  });
}

std::shared_ptr<KernelCache> kernel_cache(const StreamState& stream) {
  auto cache = stream.context->attachment<KernelCache>();
  keep_if_capturing(cache);
  return cache;
}

}  // namespace cudaxx::detail
