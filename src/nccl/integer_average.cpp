#include "nccl/integer_average.hpp"

#include "driver/memory/visit.hpp"
#include "nccl/checks.hpp"

namespace cudaxx::nccl::detail {
namespace {

/// The argument of the kernel `convert_for_average`.
struct Conversion {
  const void* elements;
  const void* wide;
  std::uint64_t count;
  std::uint64_t ranks;
  std::uint64_t sign_bit;  ///< 0 for an unsigned type.
  unsigned element_size;
  unsigned divides;  ///< Whether it makes the elements from the wide numbers, and not the reverse.
};

/// Thread `i` converts element `i`. Flipping the sign bit makes it unsigned and keeps the order. Its wide form is that
/// number in 64 bits or, if it has as many already, its remainder and its quotient by the number of ranks.
constexpr char convert_for_average_ptx[] = R"(
.version 7.0
.target sm_50
.address_size 64

.visible .entry convert_for_average(.param .align 8 .b8 given[48]) {
  .reg .b32 %block, %threads, %thread, %word;
  .reg .b64 %i, %count, %element, %wide, %size, %ranks, %sign_bit, %number, %quotient, %rest;
  .reg .pred %is_past_end, %has_1_byte, %has_4_bytes, %has_8_bytes, %divides, %rounds_up;
  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %i, %thread;
  mad.wide.u32 %i, %block, %threads, %i;
  ld.param.u64 %count, [given+16];
  setp.ge.u64 %is_past_end, %i, %count;
  @%is_past_end ret;

  ld.param.u32 %word, [given+40];
  cvt.u64.u32 %size, %word;
  setp.eq.u64 %has_1_byte, %size, 1;
  setp.eq.u64 %has_4_bytes, %size, 4;
  setp.eq.u64 %has_8_bytes, %size, 8;
  ld.param.u64 %element, [given];
  mad.lo.u64 %element, %i, %size, %element;
  ld.param.u64 %wide, [given+8];
  selp.u64 %size, 16, 8, %has_8_bytes;
  mad.lo.u64 %wide, %i, %size, %wide;
  ld.param.u64 %ranks, [given+24];
  ld.param.u64 %sign_bit, [given+32];
  ld.param.u32 %word, [given+44];
  setp.ne.u32 %divides, %word, 0;
  @%divides bra divide;

  @%has_1_byte ld.u8 %number, [%element];
  @%has_4_bytes ld.u32 %number, [%element];
  @%has_8_bytes ld.u64 %number, [%element];
  xor.b64 %number, %number, %sign_bit;
  @%has_8_bytes div.u64 %quotient, %number, %ranks;
  @%has_8_bytes st.u64 [%wide+8], %quotient;
  @%has_8_bytes rem.u64 %number, %number, %ranks;
  st.u64 [%wide], %number;
  ret;

divide:
  ld.u64 %number, [%wide];
  rem.u64 %rest, %number, %ranks;
  div.u64 %number, %number, %ranks;
  @%has_8_bytes ld.u64 %quotient, [%wide+8];
  @%has_8_bytes add.u64 %number, %number, %quotient;
  // A negative average is truncated too.
  setp.lt.u64 %rounds_up, %number, %sign_bit;
  setp.ne.and.u64 %rounds_up, %rest, 0, %rounds_up;
  @%rounds_up add.u64 %number, %number, 1;
  xor.b64 %number, %number, %sign_bit;
  @%has_1_byte st.u8 [%element], %number;
  @%has_4_bytes st.u32 [%element], %number;
  @%has_8_bytes st.u64 [%element], %number;
  ret;
})";

std::size_t words_for(const DeviceRange& elements) { return elements.size * (elements.element_size == 8 ? 2 : 1); }

}  // namespace

Result<Averager> Averager::create(cudaxx::detail::KernelCache& cache) {
  return Averager{CUDAXX_TRY(cache.find(cudaxx::detail::ptx_image(convert_for_average_ptx), "convert_for_average"))};
}

Result<DeviceSpan<std::uint64_t>> Averager::room(const Stream& stream, std::size_t turn, std::size_t words) {
  if (!rooms.contains(turn) || rooms.at(turn).size() < words)
    rooms.insert_or_assign(turn, CUDAXX_TRY(DeviceBuffer<std::uint64_t>::allocate(stream, words)));
  return rooms.at(turn).subspan(0, words);
}

bool IntegerAverage::replaces(const CommunicatorState& state, const Transfer& transfer) noexcept {
  return transfer.reduction == Reduction::average && is_integer(transfer.type) && transfer.input.size > 0 &&
         state.averager;
}

IntegerAverage::IntegerAverage(const CommunicatorState& state, const Transfer& average, DeviceSpan<std::uint64_t> wide)
    : state_(&state), average_(average), exchange_(average) {
  exchange_.type = element_type<std::uint64_t>();
  exchange_.reduction = Reduction::sum;
  exchange_.input = exchange_.output = range_of(wide);
  exchange_.output.size = words_for(average.output);
  if (average.operation == Operation::reduce_scatter)
    exchange_.output.data = wide.data() + static_cast<std::size_t>(state.rank) * exchange_.output.size;
}

Result<IntegerAverage> IntegerAverage::enqueue(CommunicatorState& state, const Transfer& average, std::size_t turn) {
  const std::size_t words = words_for(average.input);
  // A graph may run on any stream, so it needs room of its own. The conversion makes it keep that.
  std::optional<DeviceBuffer<std::uint64_t>> own;
  if (CUDAXX_TRY(cudaxx::detail::recording_of(state.queue)) != nullptr)
    own = CUDAXX_TRY(DeviceBuffer<std::uint64_t>::allocate(state.stream, words));
  const IntegerAverage made(state, average,
                            own ? own->span() : CUDAXX_TRY(state.averager->room(state.stream, turn, words)));
  CUDAXX_TRY(made.enqueue_conversion(average.input, made.exchange_.input, false));
  return made;
}

Result<void> IntegerAverage::enqueue_division() const {
  return average_.output.size > 0 ? enqueue_conversion(average_.output, exchange_.output, true) : Result<void>();
}

Result<void> IntegerAverage::enqueue_conversion(const DeviceRange& elements, const DeviceRange& wide,
                                                bool divides) const {
  const char* const step = "an average of integers";
  auto visit = CUDAXX_TRY(cudaxx::detail::Visit::begin(step, state_->queue));
  for (const void* address : {elements.data, wide.data})
    CUDAXX_TRY(visit.add(step, address, cudaxx::detail::Home::unknown));
  const bool is_signed = is_signed_integer(average_.type);
  const Conversion conversion{elements.data,
                              wide.data,
                              elements.size,
                              static_cast<std::uint64_t>(state_->size),
                              is_signed ? std::uint64_t{1} << (8 * elements.element_size - 1) : 0,
                              static_cast<unsigned>(elements.element_size),
                              divides ? 1U : 0U};
  return cudaxx::detail::enqueue_on({step}, state_->queue, [&] {
    return state_->averager->kernel->enqueue(state_->queue.handle, LaunchConfig::covering(elements.size), conversion);
  });
}

}  // namespace cudaxx::nccl::detail
