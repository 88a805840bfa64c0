#include "framework/resources_state.hpp"

#include "driver/call.hpp"

#include <ostream>
#include <ranges>

namespace cudaxx {
namespace {

Result<detail::ResourcesState*> opened(const char* routine, const DeviceResources& resources) {
  return detail::state_of(routine, "the opened device", resources);
}

/// The context in `slot`, made now if there is none or the caller has moved it out.
template <class LibraryContext>
Result<std::reference_wrapper<LibraryContext>> made_once(std::optional<LibraryContext>& slot, const Stream& stream) {
  if (!slot || !detail::Access::state(*slot)) slot = CUDAXX_TRY(LibraryContext::create(stream));
  return std::ref(*slot);
}

template <class Image>
Result<Module> load_and_keep(const DeviceResources& resources, Image image) {
  detail::ResourcesState* state = CUDAXX_TRY(opened("load_module", resources));
  return state->modules.emplace_back(CUDAXX_TRY(Module::load(state->stream.context(), image)));
}

}  // namespace

Device DeviceResources::device() const noexcept { return stream().device(); }
DeviceContext DeviceResources::context() const noexcept { return stream().context(); }
Stream DeviceResources::stream() const noexcept {
  return state_ ? state_->stream : detail::Access::make<Stream>(nullptr);
}

Result<std::reference_wrapper<cublas::Context>> DeviceResources::cublas() & {
  detail::ResourcesState* state = CUDAXX_TRY(opened("cublas", *this));
  return made_once(state->blas, state->stream);
}

Result<std::reference_wrapper<cudnn::Context>> DeviceResources::cudnn() & {
  detail::ResourcesState* state = CUDAXX_TRY(opened("cudnn", *this));
  return made_once(state->dnn, state->stream);
}

Result<Module> DeviceResources::load_module(std::span<const std::byte> image) { return load_and_keep(*this, image); }
Result<Module> DeviceResources::load_module(std::string_view ptx) { return load_and_keep(*this, ptx); }
std::vector<Module> DeviceResources::modules() const { return state_ ? state_->modules : std::vector<Module>(); }

Result<Kernel> DeviceResources::kernel(std::string_view name) const {
  const std::vector<Module>& loaded = CUDAXX_TRY(opened("kernel", *this))->modules;
  for (const Module& module : std::views::reverse(loaded)) {
    auto found = module.kernel(name);
    if (found || found.error().code() != Errc::not_found) return found;
  }
  return detail::failure(Errc::not_found, "kernel", {"no module loaded on ", device(), " has \"", name, "\""});
}

std::ostream& operator<<(std::ostream& out, const DeviceResources& resources) {
  if (resources.device() == detail::no_device()) return out << "moved-from resources";
  return out << "resources of " << resources.device();
}

}  // namespace cudaxx
