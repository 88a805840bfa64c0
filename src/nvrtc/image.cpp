// What does not need nvrtc.h.

#include <cudaxx/nvrtc.hpp>

#include "core/message.hpp"

#include <algorithm>

namespace cudaxx::nvrtc {

std::span<const std::byte> Image::bytes() const& noexcept {
  if (!cubin_.empty()) return std::as_bytes(std::span(cubin_));
  return std::as_bytes(std::span(ptx_.c_str(), ptx_.size() + 1));
}

Result<std::string> Image::symbol(std::string_view instantiation) const {
  const auto found = std::ranges::find(symbols_, instantiation, &Symbol::instantiation);
  if (found != symbols_.end()) return found->mangled;
  return cudaxx::detail::failure(Errc::not_found, "symbol",
                                 {"\"", instantiation, "\" is not among the options' instantiations"});
}

Result<Image> compile(Device device, std::string_view source, const Options& options) {
  const auto target = device.compute_capability();
  if (!target) return cudaxx::detail::prefixed({"nvrtc::compile"}, target.error());
  return compile(*target, source, options);
}

}  // namespace cudaxx::nvrtc
