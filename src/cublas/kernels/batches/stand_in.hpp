#pragma once

#include "cublas/call/call.hpp"
#include "cublas/kernels/systems/arguments.hpp"

namespace cudaxx::cublas::detail {

/// `kernel` is `copy_members`.
Result<void> enqueue_member_copy(const Call& call, const cudaxx::detail::OwnKernel& kernel,
                                 const kernels::MemberCopy& copy);

/// What cuBLAS works on in a batch's place: the batch itself, or a packed copy in a layout that cuBLAS takes.
class StandIn {
 public:
  /// A copy is made only if the batch does not fit `layout`, or with `is_forced`. That of a batch that is marked as
  /// conjugated holds the conjugates.
  static Result<StandIn> create(const Call& call, const Strided& batch, Layout layout, bool is_forced = false);

  [[nodiscard]] const Strided& batch() const noexcept { return used_; }
  /// Enqueues filling the copy.
  Result<void> load() const { return copy(used_, original_, nullptr); }
  /// Enqueues copying it back, but for the members whose number in `skips` is not 0.
  Result<void> store(const int* skips = nullptr) const { return copy(original_, used_, skips); }

 private:
  StandIn(const Call& call, const Strided& batch) noexcept : call_(&call), original_(batch), used_(batch) {}
  Result<void> copy(const Strided& to, const Strided& from, const int* skips) const;

  const Call* call_;
  Strided original_;
  Strided used_;
  CallMemory memory_;
  const cudaxx::detail::OwnKernel* kernel_ = nullptr;
};

}  // namespace cudaxx::cublas::detail
