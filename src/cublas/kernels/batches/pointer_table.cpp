#include "cublas/kernels/batches/pointer_table.hpp"

#include "core/rounding.hpp"
#include "cublas/kernels/find.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// Where a batch's members start.
struct Members {
  const void* first;
  std::int64_t step;  ///< In bytes.
};

/// The argument of the kernel `list_members`.
struct PointerTable {
  void* pointers;
  std::int64_t count;
  Members a;
  Members b;
};

/// Thread `i` writes both batches' pointers to member `i`.
constexpr char list_members_ptx[] = R"(
.version 7.0
.target sm_50
.address_size 64

.visible .entry list_members(.param .align 8 .b8 table[48]) {
  .reg .b32 %block, %threads, %thread;
  .reg .b64 %i, %slot, %count, %member, %step;
  .reg .pred %is_past_end;
  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %i, %thread;
  mad.wide.u32 %i, %block, %threads, %i;
  ld.param.u64 %count, [table+8];
  setp.ge.u64 %is_past_end, %i, %count;
  @%is_past_end ret;
  ld.param.u64 %slot, [table];
  mad.lo.u64 %slot, %i, 8, %slot;
  ld.param.u64 %member, [table+16];
  ld.param.u64 %step, [table+24];
  mad.lo.u64 %member, %i, %step, %member;
  st.u64 [%slot], %member;
  mad.lo.u64 %slot, %count, 8, %slot;
  ld.param.u64 %member, [table+32];
  ld.param.u64 %step, [table+40];
  mad.lo.u64 %member, %i, %step, %member;
  st.u64 [%slot], %member;
  ret;
})";

}  // namespace

Result<CallMemory> make_pointer_table(const Call& call, const Strided& a, const Strided& b) {
  const std::int64_t count = b.members;
  const auto members_of = [](const Strided& batch) {
    return Members{batch.data, batch.member_step * batch.element_size};
  };
  const State& state = call.state();
  constexpr unsigned block = 128;
  const auto image = [] { return cudaxx::detail::ptx_image(list_members_ptx); };
  const auto* kernel = CUDAXX_TRY(find_kernel(call.state(), image, Kernel::list_members));
  auto table = CUDAXX_TRY(call.allocate(2 * static_cast<std::size_t>(count) * sizeof(void*)));
  const LaunchConfig config{.grid = {static_cast<unsigned>(cudaxx::detail::count_of(count, block))}, .block = {block}};
  CUDAXX_TRY(
      kernel->enqueue(state.queue.handle, config, PointerTable{table.data, count, members_of(a), members_of(b)}));
  return table;
}

}  // namespace cudaxx::cublas::detail
