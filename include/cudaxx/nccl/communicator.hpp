#pragma once

/// @file
/// One rank's place in a set of GPUs that exchange data.
///
/// ```cpp
/// auto id = CUDAXX_TRY(nccl::UniqueId::create());  // One rank makes it, and sends its bytes to the others.
/// auto world = CUDAXX_TRY(nccl::Communicator::create(stream, id, 0, 1, {.timeout = std::chrono::seconds(10)}));
/// ```

#include <cudaxx/stream.hpp>

#include <array>
#include <chrono>
#include <memory>
#include <span>
#include <vector>

namespace cudaxx::nccl {

namespace detail {
struct CommunicatorState;
}

/// Lets the ranks of one communicator find each other. It is plain bytes, and serves once.
class CUDAXX_EXPORT UniqueId {
 public:
  /// The process that makes it listens for the ranks, and must live until they have joined. `Errc::unavailable` if NCCL
  /// is missing or older than 2.23, or cudaxx was built without it.
  static Result<UniqueId> create();

  friend bool operator==(const UniqueId&, const UniqueId&) = default;

 private:
  std::array<char, 128> bytes_{};
};

/// How a communicator behaves.
struct CommunicatorOptions {
  /// The longest that any one call waits. A wait for the stream includes its other work, so allow for that.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  /// Whether each operation also compares the ranks' arguments, on the device. All ranks must give the same value.
  /// With false, each call is just NCCL's own, whose average of integers can wrap.
  bool compare_calls = true;
};

/// One rank, bound to a stream. Move-only; serves one thread at a time.
///
/// While it has work pending, every cudaxx call that waits for that stream watches the peers and the timeout. After a
/// failure it is dead: its pending work is abandoned, the outputs of that work are undefined, and each later call on it
/// gives the same error. The stream and the device stay usable.
///
/// A thread of its own ends any other wait for a lost peer at the timeout. Dropping it waits for its pending work and
/// for NCCL to close, and gives up likewise.
class CUDAXX_EXPORT Communicator {
 public:
  /// Joins as `rank` of `size` ranks, and waits for the others. Each needs a GPU of its own.
  ///
  /// A rank outside the size, an id that was never made or a timeout that is not positive is `Errc::invalid_argument`.
  /// So is `NCCL_COMM_BLOCKING=1`, under which no timeout would hold. If a rank does not join in time, it is
  /// `Errc::communication_failed`.
  static Result<Communicator> create(const Stream& stream, const UniqueId& id, int rank, int size,
                                     const CommunicatorOptions& options = {});
  /// Makes all the ranks in this process: one for each stream, in order. Two streams on one device are
  /// `Errc::invalid_argument`. A thread that drives several of them must put their calls in a `group`.
  static Result<std::vector<Communicator>> create_all(std::span<const Stream> streams,
                                                      const CommunicatorOptions& options = {});

  Communicator(Communicator&&) noexcept = default;
  Communicator& operator=(Communicator&&) noexcept = default;

  [[nodiscard]] int rank() const noexcept;
  /// The number of ranks.
  [[nodiscard]] int size() const noexcept;
  [[nodiscard]] Stream stream() const noexcept;
  /// The `ncclComm_t`, which is non-blocking. Null once it is dead. From now on, every wait for the stream watches it.
  [[nodiscard]] ncclComm* native_handle() const;

  /// Waits for the stream. If a peer fails, or the timeout passes first, it is `Errc::communication_failed`.
  Result<void> synchronize() const;

 private:
  friend struct cudaxx::detail::Access;
  explicit Communicator(std::shared_ptr<detail::CommunicatorState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::CommunicatorState> state_;
};

}  // namespace cudaxx::nccl
