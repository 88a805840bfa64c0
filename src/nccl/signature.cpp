#include "nccl/signature.hpp"

#include "driver/device/handle_pool.hpp"
#include "nccl/checks.hpp"

namespace cudaxx::nccl::detail {
namespace {

/// The argument of the kernel `check_signature`.
struct SignatureCheck {
  const std::uint32_t* found;
  std::uint32_t* word;
  std::uint32_t expected;
  std::uint32_t serial;
};

constexpr char check_signature_ptx[] = R"(
.version 7.0
.target sm_50
.address_size 64

.visible .entry check_signature(.param .align 8 .b8 check[24]) {
  .reg .b32 %found, %expected, %serial;
  .reg .b64 %place;
  .reg .pred %differs;
  ld.param.u64 %place, [check];
  ld.u32 %found, [%place];
  ld.param.u32 %expected, [check+16];
  setp.ne.u32 %differs, %found, %expected;
  ld.param.u64 %place, [check+8];
  ld.param.u32 %serial, [check+20];
  @%differs st.volatile.u32 [%place], %serial;
  ret;
})";

/// Of all that the ranks must agree on. A send and its receive have the same.
std::uint32_t hash_of(const Transfer& transfer) {
  std::uint64_t hash = 0;
  const auto mix = [&](auto... fields) {
    ((hash = (hash ^ hash >> 29U ^ static_cast<std::uint64_t>(fields)) * 0x9e3779b97f4a7c15U + 1), ...);
  };
  mix(std::max(transfer.input.size, transfer.output.size), std::min(transfer.operation, Operation::send),
      is_collective(transfer.operation) ? transfer.other_rank : 0, transfer.reduction, transfer.type.code,
      transfer.type.is_complex);
  return static_cast<std::uint32_t>(hash >> 32U);
}

}  // namespace

Result<Comparer> Comparer::create(const Stream& stream) {
  static std::atomic<std::uint32_t> serials = 0;
  cudaxx::detail::ContextState& context = *Access::state(stream)->context;
  auto cache = context.attachment<cudaxx::detail::KernelCache>();
  const auto* kernel = CUDAXX_TRY(cache->find(cudaxx::detail::ptx_image(check_signature_ptx), "check_signature"));
  Comparer made{std::move(cache), kernel, {}, ++serials};
  CUDAXX_TRY(cudaxx::detail::with_current(context.handle, [&]() -> Result<void> {
    made.word = CUDAXX_TRY(cudaxx::detail::take_pinned_spare<std::uint32_t>(context));
    return {};
  }));
  CUDAXX_TRY(made.room(stream, 0));
  return made;
}

Result<void> Comparer::verdict() const {
  if (std::atomic_ref(*word).load() != serial) return {};
  return unexpected(Error(Errc::communication_failed,
                          "the ranks differ in an operation, or in its size, element type, reduction or root"));
}

Result<DeviceSpan<std::uint32_t>> Comparer::room(const Stream& stream, std::size_t turn) {
  constexpr std::size_t words = 256;
  while (rooms.size() <= turn / words)
    rooms.push_back(CUDAXX_TRY(DeviceBuffer<std::uint32_t>::allocate(stream, words)));
  return rooms[turn / words].subspan(turn % words, 1);
}

Signature::Signature(CommunicatorState& state, DeviceSpan<std::uint32_t> word, std::uint32_t hash,
                     const Transfer& transfer)
    : state_(&state), word_(word), hash_(hash) {
  exchange_.operation = is_collective(transfer.operation) ? Operation::all_reduce : transfer.operation;
  exchange_.type = element_type<std::uint32_t>();
  exchange_.input = exchange_.output = range_of(word_);
  exchange_.other_rank = is_collective(transfer.operation) ? 0 : transfer.other_rank;
}

Result<Signature> Signature::enqueue(CommunicatorState& state, const Transfer& transfer, std::size_t turn) {
  const std::uint32_t hash = hash_of(transfer);
  // A graph may run on any stream, so it needs a word of its own. The fill makes it keep that.
  std::optional<DeviceBuffer<std::uint32_t>> own;
  if (CUDAXX_TRY(cudaxx::detail::recording_of(state.queue)) != nullptr)
    own = CUDAXX_TRY(DeviceBuffer<std::uint32_t>::allocate(state.stream, 1));
  const DeviceSpan<std::uint32_t> word = own ? own->span() : CUDAXX_TRY(state.comparer->room(state.stream, turn));
  // A receiver starts with another number, in case nothing comes.
  CUDAXX_TRY(word.fill(state.stream, transfer.operation == Operation::receive ? ~hash : hash));
  return Signature(state, word, hash, transfer);
}

Result<void> Signature::enqueue_check() const {
  if (exchange_.operation == Operation::send) return {};
  const auto senders = static_cast<std::uint32_t>(exchange_.operation == Operation::receive ? 1 : state_->size);
  const Comparer& comparer = *state_->comparer;
  return cudaxx::detail::enqueue_on({"comparing the ranks' calls"}, state_->queue, [&] {
    return comparer.kernel->enqueue(
        state_->queue.handle, {}, SignatureCheck{word_.data(), comparer.word.get(), senders * hash_, comparer.serial});
  });
}

}  // namespace cudaxx::nccl::detail
