#include "cublas/kernels/batches/pivots.hpp"

#include "cublas/kernels/find.hpp"
#include "driver/bad_index.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// The argument of the kernel `check_pivots`.
struct PivotCheck {
  const int* from;
  void* to;
  cudaxx::detail::BadIndexReport report;
  unsigned count;
  int order;
};

/// Thread `i` copies pivot `i`.
constexpr char check_pivots_ptx[] = R"(
.version 7.0
.target sm_50
.address_size 64

.visible .entry check_pivots(.param .align 8 .b8 check[40]) {
  .reg .b32 %block, %threads, %i, %count, %order, %pivot, %row;
  .reg .b64 %place, %message;
  .reg .pred %is_past_end, %is_bad;
  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %i, %tid.x;
  mad.lo.u32 %i, %block, %threads, %i;
  ld.param.u32 %count, [check+32];
  setp.ge.u32 %is_past_end, %i, %count;
  @%is_past_end ret;
  ld.param.u64 %place, [check];
  mad.wide.u32 %place, %i, 4, %place;
  ld.u32 %pivot, [%place];
  ld.param.u32 %order, [check+36];
  sub.u32 %row, %pivot, 1;
  setp.ge.u32 %is_bad, %row, %order;
  selp.u32 %pivot, 1, %pivot, %is_bad;
  ld.param.u64 %place, [check+8];
  mad.wide.u32 %place, %i, 4, %place;
  st.u32 [%place], %pivot;
  ld.param.u64 %place, [check+16];
  ld.param.u64 %message, [check+24];
  @%is_bad st.volatile.u64 [%place], %message;
  ret;
})";

}  // namespace

Result<CallMemory> copy_checked_pivots(const Call& call, const int* pivots, int size, int order,
                                       const char* complaint) {
  const cudaxx::detail::StreamState& queue = call.state().queue;
  const auto image = [] { return cudaxx::detail::ptx_image(check_pivots_ptx); };
  const auto* kernel = CUDAXX_TRY(find_kernel(call.state(), image, Kernel::check_pivots));
  auto copy = CUDAXX_TRY(call.allocate(static_cast<std::size_t>(size) * sizeof(int)));
  const auto count = static_cast<unsigned>(size);
  const auto enqueue = [&](cudaxx::detail::BadIndexReport report) {
    return kernel->enqueue(queue.handle, LaunchConfig::covering(count),
                           PivotCheck{pivots, copy.data, report, count, order});
  };
  CUDAXX_TRY(cudaxx::detail::with_index_report(queue, complaint, enqueue));
  return copy;
}

}  // namespace cudaxx::cublas::detail
