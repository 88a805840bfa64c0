// Takes the place of compile.cpp in a build without the feature.

#include <cudaxx/nvrtc.hpp>

#include "core/message.hpp"

namespace cudaxx::nvrtc {

Result<Image> compile(ComputeCapability, std::string_view, const Options&) {
  return cudaxx::detail::failure(Errc::unavailable, "nvrtc::compile",
                                 {"cudaxx was built without NVRTC; build it with -Dnvrtc=enabled"});
}

}  // namespace cudaxx::nvrtc
