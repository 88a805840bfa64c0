#include "cublas/kernels/products/steps.hpp"

#include <algorithm>
#include <bit>

namespace cudaxx::cublas::detail {

Result<bool> serve(const Call& call, FunctionRef<Result<void>()> enqueue) {
  return call.tuned(enqueue).transform([] { return true; });
}

Result<void> enqueue_partial_sums(const Call& call, const Strided& partials, const kernels::Output& c) {
  // A result gets the lanes that load its parts in one batch, as far as the device has room for them.
  const std::int64_t results = partials.rows * partials.cols;
  const std::int64_t wanted = std::min<std::int64_t>(
      cudaxx::detail::count_of(partials.members, kernels::partials_of_batch(partials.element_size)),
      (1 << 17) / results);
  const unsigned lanes = std::bit_ceil(narrow(std::clamp<std::int64_t>(wanted, 1, kernels::product_block)));
  const auto* kernel = CUDAXX_TRY(find_kernel(call.state(), product_kernels, Kernel::add_partials, c.place.type));
  return enqueue_product(call, *kernel, blocks_for(results * lanes),
                         kernels::SharedByLanes<kernels::PartialSums>{{partials, c}, lanes});
}

Strided partials_for(const kernels::Output& c, std::int64_t count) {
  Strided sums = c.place;
  if (sums.element_size == 2) sums.type = DataType::f32;
  sums.element_size = size_of(sums.type);
  sums.members = count;
  return packed_like(sums, nullptr, Layout::column_major);
}

Result<bool> through_partials(const Call& call, const kernels::Output& c, std::int64_t count,
                              FunctionRef<Result<void>(const Strided&)> enqueue) {
  Strided partials = partials_for(c, count);
  const auto memory = CUDAXX_TRY(planned_memory(call, count * partials.member_step * partials.element_size));
  if (memory.data == nullptr) return false;
  partials.data = memory.data;
  return serve(call,
               [&] { return enqueue(partials).and_then([&] { return enqueue_partial_sums(call, partials, c); }); });
}

Result<CallMemory> square_memory(const Call& call, const Strided& square) {
  return planned_memory(call, square.rows * square.cols * square.element_size, ScratchMemory::Beside::product);
}

}  // namespace cudaxx::cublas::detail
