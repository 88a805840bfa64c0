#include "cublas/kernels/products/steps.hpp"

namespace cudaxx::cublas::detail {

Result<bool> serve(const Call& call, FunctionRef<Result<void>()> enqueue) {
  return call.tuned(enqueue).transform([] { return true; });
}

Result<void> enqueue_partial_sums(const Call& call, const Strided& partials, const kernels::Output& c) {
  // Many results fill the device by themselves, and are read best by few lanes each.
  const std::int64_t results = partials.rows * partials.cols;
  const unsigned lanes = lanes_for(partials.members, results > 1024 ? 4 : 32);
  const auto* kernel = CUDAXX_TRY(find_kernel(call.state(), product_kernels, Kernel::add_partials, c.place.type));
  return enqueue_product(call, *kernel, blocks_for(results * lanes),
                         kernels::SharedByLanes<kernels::PartialSums>{{partials, c}, lanes});
}

Result<bool> through_partials(const Call& call, const kernels::Output& c, std::int64_t count,
                              FunctionRef<Result<void>(const Strided&)> enqueue) {
  Strided sums = c.place;
  if (sums.element_size == 2) sums.type = DataType::f32;
  sums.element_size = size_of(sums.type);
  sums.members = count;
  const auto memory = CUDAXX_TRY(planned_memory(call, count * sums.rows * sums.cols * sums.element_size));
  if (memory.data == nullptr) return false;
  const Strided partials = packed_like(sums, memory.data, Layout::column_major);
  return serve(call,
               [&] { return enqueue(partials).and_then([&] { return enqueue_partial_sums(call, partials, c); }); });
}

Result<CallMemory> square_memory(const Call& call, const Strided& square) {
  return planned_memory(call, square.rows * square.cols * square.element_size, ScratchMemory::Beside::product);
}

}  // namespace cudaxx::cublas::detail
