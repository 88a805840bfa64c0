#pragma once

// NCCL does not compare its ranks' arguments, and ranks that disagree may get wrong numbers. So each operation is
// joined by a second, in the same group, which exchanges a hash of those arguments. A kernel then checks it.

#include <cudaxx/buffer.hpp>
#include <cudaxx/nccl.hpp>

#include "driver/module/kernel_cache.hpp"

namespace cudaxx::nccl::detail {

struct CommunicatorState;

/// What a communicator needs to check signatures.
struct Comparer {
  /// To load a kernel may wait for the device, so it is done before there is an operation to wait for.
  static Result<Comparer> create(const Stream& stream);

  /// Fails if a check that has run found a difference.
  [[nodiscard]] Result<void> verdict() const;
  /// Room for the hash of that operation of a group. Later groups reuse it, in the stream's order, because to free it
  /// may wait for the stream.
  Result<DeviceSpan<std::uint32_t>> room(const Stream& stream, std::size_t turn);

  std::shared_ptr<cudaxx::detail::KernelCache> cache;
  const cudaxx::detail::OwnKernel* kernel;
  /// Pinned. A check that fails stores `serial` there, which tells it from a late one of the word's last owner.
  std::shared_ptr<std::uint32_t> word;
  std::uint32_t serial;
  std::vector<DeviceBuffer<std::uint32_t>> rooms{};
};

/// That of one operation.
class Signature {
 public:
  /// Enqueues putting this rank's hash on the device. `turn` counts the operations of a group.
  static Result<Signature> enqueue(CommunicatorState& state, const Transfer& transfer, std::size_t turn);

  /// Sums the ranks' hashes, or takes the sender's to the receiver.
  [[nodiscard]] const Transfer& exchange() const noexcept { return exchange_; }
  /// Comes after the exchange. A difference changes the comparer's verdict.
  Result<void> enqueue_check() const;

 private:
  Signature(CommunicatorState& state, DeviceSpan<std::uint32_t> word, std::uint32_t hash, const Transfer& transfer);

  CommunicatorState* state_;
  DeviceSpan<std::uint32_t> word_;
  std::uint32_t hash_;
  Transfer exchange_{};
};

}  // namespace cudaxx::nccl::detail
