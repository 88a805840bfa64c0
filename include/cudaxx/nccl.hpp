#pragma once

/// @file
/// Operations across GPUs and machines, on NCCL.
///
/// Each enqueues on the communicator's stream, and works in a capture. Every rank must make the same collective calls
/// in the same order, with the same sizes, element type, reduction and root. An operand is a buffer, span or device
/// scalar of 8-, 32- or 64-bit integers, or of any real or complex floating-point type.
///
/// A call is `Errc::invalid_argument`, and changes nothing, for sizes that do not match, memory on another device, a
/// rank outside the communicator, or operands that overlap other than as stated. So is a group whose ranks disagree.
/// An FP8 reduction before NCCL 2.24 or compute capability 9.0 is `Errc::not_supported`, and changes nothing either. A
/// failure of NCCL or of a peer kills the communicator.
///
/// ```cpp
/// CUDAXX_TRY(nccl::all_reduce(world, x, y, nccl::Reduction::sum));
/// CUDAXX_TRY(world.synchronize());
/// ```

#include <cudaxx/cudaxx.hpp>
#include <cudaxx/nccl/communicator.hpp>
#include <cudaxx/nccl/detail/transfer.hpp>

namespace cudaxx::nccl {

/// How the ranks' elements combine. Complex numbers have only `sum` and `average`. An average of integers is
/// truncated, and is right even if their sum does not fit their type.
enum class Reduction { sum, product, min, max, average };

/// Every rank's `y` gets the reduction of all the ranks' `x`. `y` may be `x`.
template <detail::Elements X, detail::Elements Y>
Result<void> all_reduce(Communicator& world, X&& x, Y&& y, Reduction reduction = Reduction::sum) {
  return detail::submit(world, detail::Operation::all_reduce, detail::span_of(x), detail::span_of(y), reduction);
}

/// The same into the `y` of `root` alone. The other ranks' `y` is not used, and may be empty.
template <detail::Elements X, detail::Elements Y>
Result<void> reduce(Communicator& world, X&& x, Y&& y, Reduction reduction, int root) {
  return detail::submit(world, detail::Operation::reduce, detail::span_of(x), detail::span_of(y), reduction, root);
}

/// Every rank's `y` gets the `x` of `root`. `y` may be `x`. The other ranks' `x` is not used, and may be empty.
template <detail::Elements X, detail::Elements Y>
Result<void> broadcast(Communicator& world, X&& x, Y&& y, int root) {
  return detail::submit(world, detail::Operation::broadcast, detail::span_of(x), detail::span_of(y), {}, root);
}

/// Every rank's `whole` gets all the ranks' `part`s, in the order of the ranks. `part` may be this rank's part of
/// `whole`.
template <detail::Elements Part, detail::Elements Whole>
Result<void> all_gather(Communicator& world, Part&& part, Whole&& whole) {
  return detail::submit(world, detail::Operation::all_gather, detail::span_of(part), detail::span_of(whole));
}

/// Each rank's `part` gets its own part of the reduction of all the `whole`s. `part` may be that part of `whole`.
template <detail::Elements Whole, detail::Elements Part>
Result<void> reduce_scatter(Communicator& world, Whole&& whole, Part&& part, Reduction reduction = Reduction::sum) {
  return detail::submit(world, detail::Operation::reduce_scatter, detail::span_of(whole), detail::span_of(part),
                        reduction);
}

/// Sends `x` to `peer`, which must `receive` as many elements. The stream may wait until it does, so ranks that send to
/// each other must put their sends and receives in a `group`. So must a rank that sends to itself.
template <detail::Elements X>
Result<void> send(Communicator& world, X&& x, int peer) {
  const auto input = detail::span_of(x);
  return detail::submit(world, detail::Operation::send, input, DeviceSpan<typename decltype(input)::value_type>(), {},
                        peer);
}

/// Receives into `y` what `peer` sends.
template <detail::Elements Y>
Result<void> receive(Communicator& world, Y&& y, int peer) {
  const auto output = detail::span_of(y);
  return detail::submit(world, detail::Operation::receive, DeviceSpan<typename decltype(output)::value_type>(), output,
                        {}, peer);
}

/// Starts together the operations that `body` asks for, on any communicators, once it has returned `Result<void>`.
///
/// If `body` fails or throws, none of them starts. No output may
/// overlap another operation's operands. A group inside a group joins it.
template <cudaxx::detail::Recording Body>
Result<void> group(Body body) {
  return detail::submit_together(cudaxx::detail::recorder_of(body));
}

}  // namespace cudaxx::nccl
