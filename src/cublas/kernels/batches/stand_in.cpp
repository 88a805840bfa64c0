#include "cublas/kernels/batches/stand_in.hpp"

#include "cublas/call/layouts.hpp"
#include "cublas/kernels/products/steps.hpp"

namespace cudaxx::cublas::detail {

Result<void> enqueue_member_copy(const Call& call, const OwnKernel& kernel, const kernels::MemberCopy& copy) {
  const Strided& to = copy.to;
  return enqueue_product(call, kernel, blocks_for(std::min(to.members * to.rows * to.cols, kernels::most_threads)),
                         copy);
}

Result<StandIn> StandIn::create(const Call& call, const Strided& batch, Layout layout, bool is_forced) {
  StandIn made(call, batch);
  if (!is_forced && !batch.conjugated && fits(batch, layout)) return made;
  const auto kernel = find_kernel(call.state(), system_kernels, Kernel::copy_members, batch.type);
  if (!kernel) return cudaxx::detail::prefixed({call.routine()}, kernel.error());
  made.kernel_ = *kernel;
  made.memory_ =
      CUDAXX_TRY(call.allocate(static_cast<std::size_t>(batch.members * batch.rows * batch.cols * batch.element_size)));
  made.used_ = packed_like(batch, made.memory_.data, layout);
  made.used_.conjugated = false;
  return made;
}

Result<void> StandIn::copy(const Strided& to, const Strided& from, const int* skips) const {
  if (memory_.data == nullptr) return {};
  return call_->beside_engines([&] { return enqueue_member_copy(*call_, *kernel_, {to, from, skips}); });
}

}  // namespace cudaxx::cublas::detail
