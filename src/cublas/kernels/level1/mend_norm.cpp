#include "cublas/kernels/level1/mend_norm.hpp"

#include "core/rounding.hpp"

#include <algorithm>

namespace cudaxx::cublas::detail {
namespace {

/// The argument of the kernel `mend_norm`. Steps count bytes.
struct NormToMend {
  void* norm;
  double least_sure;
  const std::byte* first;
  const std::byte* end;
  std::int64_t step;   ///< From one element to the next.
  std::int64_t sweep;  ///< From one of a thread's elements to its next.
  void* partials;
  unsigned* arrivals;
  std::uint32_t is_complex;
  std::uint32_t part_bytes;
};

/// A block is one warp. If the norm is tiny, so is every part, and the threads add the squares of the parts times
/// 2^580, in double. If it is NaN, a thread's sum is infinity if it meets one, and otherwise 0. The last block to
/// arrive adds the blocks' sums in a fixed order.
constexpr char mend_norm_ptx[] = R"(
.version 7.0
.target sm_50
.address_size 64

.visible .entry mend_norm(.param .align 8 .b8 given[72]) {
  .reg .b32 %lane, %block, %blocks, %i, %n, %part, %part_bytes, %low, %high;
  .reg .b64 %norm, %place, %end, %step, %partials;
  .reg .f32 %single;
  .reg .f64 %x, %least_sure, %largest, %sum;
  .reg .pred %p, %is_double, %was_nan, %is_last;
  ld.param.u64 %norm, [given];
  ld.param.f64 %least_sure, [given+8];
  ld.param.u32 %part_bytes, [given+68];
  setp.eq.u32 %is_double, %part_bytes, 8;
  @!%is_double ld.global.f32 %single, [%norm];
  @!%is_double cvt.f64.f32 %x, %single;
  @%is_double ld.global.f64 %x, [%norm];
  setp.ge.f64 %p, %x, %least_sure;
  @%p ret;
  setp.nan.f64 %was_nan, %x, %x;

  mov.u32 %lane, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %blocks, %nctaid.x;
  mad.lo.u32 %i, %block, 32, %lane;
  ld.param.u32 %n, [given+64];
  and.b32 %part, %i, %n;
  shr.u32 %i, %i, %n;
  ld.param.u64 %place, [given+16];
  mad.wide.u32 %place, %part, %part_bytes, %place;
  ld.param.u64 %step, [given+32];
  cvt.u64.u32 %end, %i;
  mad.lo.u64 %place, %end, %step, %place;
  ld.param.u64 %end, [given+24];
  ld.param.u64 %step, [given+40];
  mov.f64 %sum, 0.0;
  mov.f64 %largest, 0.0;
next_part:
  setp.ge.u64 %p, %place, %end;
  @%p bra parts_done;
  @!%is_double ld.global.f32 %single, [%place];
  @!%is_double cvt.f64.f32 %x, %single;
  @%is_double ld.global.f64 %x, [%place];
  abs.f64 %x, %x;
  max.f64 %largest, %largest, %x;
  mul.f64 %x, %x, 0d6430000000000000;
  fma.rn.f64 %sum, %x, %x, %sum;
  add.u64 %place, %place, %step;
  bra next_part;
parts_done:
  setp.eq.f64 %p, %largest, 0d7FF0000000000000;
  @%was_nan selp.f64 %sum, %largest, 0.0, %p;
  ld.param.u64 %partials, [given+48];
  mov.pred %is_last, 0;

add_lanes:
  mov.u32 %n, 16;
next_distance:
  mov.b64 {%low, %high}, %sum;
  shfl.sync.bfly.b32 %low, %low, %n, 31, -1;
  shfl.sync.bfly.b32 %high, %high, %n, 31, -1;
  mov.b64 %x, {%low, %high};
  add.f64 %sum, %sum, %x;
  shr.u32 %n, %n, 1;
  setp.ne.u32 %p, %n, 0;
  @%p bra next_distance;
  @%is_last bra deliver;

  bar.sync 0;
  setp.ne.u32 %p, %lane, 0;
  @%p bra arrived;
  mad.wide.u32 %place, %block, 8, %partials;
  st.global.f64 [%place], %sum;
  membar.gl;
  ld.param.u64 %place, [given+56];
  sub.u32 %n, %blocks, 1;
  atom.global.inc.u32 %i, [%place], %n;
  membar.gl;
  setp.eq.u32 %is_last, %i, %n;
arrived:
  bar.red.or.pred %is_last, 0, %is_last;
  @!%is_last ret;
  mov.f64 %sum, 0.0;
  mov.u32 %i, %lane;
next_partial:
  setp.ge.u32 %p, %i, %blocks;
  @%p bra add_lanes;
  mad.wide.u32 %place, %i, 8, %partials;
  ld.volatile.global.f64 %x, [%place];
  add.f64 %sum, %sum, %x;
  add.u32 %i, %i, 32;
  bra next_partial;

deliver:
  setp.eq.and.f64 %p, %sum, 0.0, %was_nan;
  setp.ne.or.u32 %p, %lane, 0, %p;
  @%p ret;
  sqrt.rn.f64 %x, %sum;
  mul.f64 %x, %x, 0d1BB0000000000000;
  cvt.rn.f32.f64 %single, %x;
  @!%is_double st.global.f32 [%norm], %single;
  @%is_double st.global.f64 [%norm], %x;
  ret;
})";

}  // namespace

Result<const OwnKernel*> find_norm_mender(State& state) {
  return find_kernel(state, [] { return cudaxx::detail::ptx_image(mend_norm_ptx); }, Kernel::mend_norm);
}

Result<void> mend_norm(const Call& call, const OwnKernel& mender, const Strided& x, void* norm) {
  const std::uint32_t parts = is_complex(x.type) ? 2 : 1;
  const std::uint32_t part_bytes = x.element_size / parts;
  constexpr unsigned warp = 32;
  constexpr std::int64_t least_parts_of_block = 1024;
  const std::int64_t blocks = std::min<std::int64_t>(cudaxx::detail::count_of(x.rows * parts, least_parts_of_block),
                                                     kernels::max_reduce_blocks);
  kernels::Scratch* const scratch = CUDAXX_TRY(call.small_scratch());
  const auto* const first = static_cast<const std::byte*>(x.data);
  const std::int64_t step = inc(x) * x.element_size;
  const NormToMend arguments{.norm = norm,
                             .least_sure = part_bytes == 4 ? least_sure_norm<float> : least_sure_norm<double>,
                             .first = first,
                             .end = first + x.rows * step,
                             .step = step,
                             .sweep = blocks * warp / parts * step,
                             .partials = scratch->partial,
                             .arrivals = &scratch->arrivals,
                             .is_complex = parts - 1,
                             .part_bytes = part_bytes};
  return mender.enqueue(call.state().queue.handle, {.grid = {static_cast<unsigned>(blocks)}, .block = {warp}},
                        arguments);
}

}  // namespace cudaxx::cublas::detail
