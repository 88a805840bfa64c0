// Takes the place of context.cpp and softmax.cpp in a build without the feature. No `Context` can exist there.

#include <cudaxx/cudnn.hpp>

#include "core/message.hpp"

namespace cudaxx::cudnn {
namespace {

unexpected<Error> not_built(const char* routine) {
  return cudaxx::detail::failure(Errc::unavailable, routine,
                                 {"cudaxx was built without cuDNN; build it with -Dcudnn=enabled"});
}

}  // namespace

Result<Context> Context::create(const Stream&) { return not_built("cudnn::Context::create"); }
Result<Version> Context::version() const { return not_built("version"); }
Stream Context::stream() const noexcept { return cudaxx::detail::Access::make<Stream>(nullptr); }
cudnnContext* Context::native_handle() const noexcept { return nullptr; }

Result<void> detail::softmax_forward(Context&, const AnyTensor&, const AnyTensor&, SoftmaxOptions) {
  return not_built("softmax_forward");
}
Result<void> detail::softmax_backward(Context&, const AnyTensor&, const AnyTensor&, const AnyTensor&, SoftmaxOptions) {
  return not_built("softmax_backward");
}

}  // namespace cudaxx::cudnn
