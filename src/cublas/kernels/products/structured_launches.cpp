// Runs the plans for triangular, symmetric and band matrices.

#include "cublas/call/describe.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/products/steps.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::SharedByLanes;

Result<void> enqueue_zeros(const Call& call, void* memory, std::int64_t bytes) {
  return api::cuMemsetD8Async(cudaxx::detail::device_address(memory), 0, static_cast<std::size_t>(bytes),
                              call.state().queue.handle);
}

Result<bool> run_triangle_sums(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  const Strided& y = product.y.place;
  const std::int64_t tiles = count_of(y.rows, kernels::triangle_tile);
  const std::int64_t reach = std::min<std::int64_t>(
      count_of(std::max({product.a.lower, product.a.upper, 0}), kernels::triangle_tile), tiles - 1);
  const std::int64_t count = std::min(2 * reach + 1, tiles);
  const std::int64_t bytes = count * y.rows * y.element_size;
  const auto enqueue = [&](const Strided& partials) -> Result<void> {
    if (reach < tiles - 1) CUDAXX_TRY(enqueue_zeros(call, partials.data, bytes));
    return enqueue_product(call, kernel, {narrow(tiles), narrow(reach + 1)},
                           kernels::TriangleProduct{product, partials});
  };
  if (tiles == 1) return serve(call, [&] { return enqueue({}); });  // A single tile stores the results itself.
  if (product.is_band && std::cmp_greater(bytes, call.limits().copy_bytes)) return false;
  return through_partials(call, product.y, count, enqueue);
}

Result<bool> run_expanded(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  Strided square = product.x;
  square.cols = square.rows;
  const auto memory = CUDAXX_TRY(square_memory(call, square));
  if (memory.data == nullptr) return false;
  const kernels::Expansion expansion{product, packed_like(square, memory.data, Layout::column_major)};
  CUDAXX_TRY(call.beside_engines(
      [&] { return enqueue_product(call, kernel, blocks_for(square.rows * square.cols), expansion); }));
  return unless_short(multiply(call, {expansion.whole, product.x, product.y}));
}

/// Strips are cut into runs, so that there are a few times as many blocks as the device holds.
Result<bool> run_strip_sums(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  constexpr std::int64_t most_groups = 65535;
  const Strided& x = product.x;
  const std::int64_t strips = count_of(x.rows, kernels::strip_side(x.element_size));
  const std::int64_t groups = count_of(x.cols, kernels::strip_group);
  const std::int64_t ways =
      product.as_stored != kernels::Entry::absent && product.transposed != kernels::Entry::absent ? 2 : 1;
  const std::int64_t wanted = count_of(std::int64_t{4} * kernel.resident_blocks, strips * groups * ways);
  const std::int64_t tiles_of_run = std::max<std::int64_t>(count_of(strips, wanted), 2);
  const std::int64_t runs = count_of(strips, tiles_of_run);
  if (groups > most_groups ||
      std::cmp_greater(ways * runs * x.rows * x.cols * x.element_size, call.limits().copy_bytes))
    return false;
  return through_partials(call, product.y, ways * runs, [&](const Strided& partials) {
    return enqueue_product(call, kernel, {narrow(strips), narrow(groups), narrow(ways * runs)},
                           kernels::StripProduct{product, partials, narrow(runs), static_cast<int>(tiles_of_run)});
  });
}

Result<bool> run_panel_solve(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product) {
  const Strided& x = product.x;
  const std::size_t shared = kernels::panel_solve_bytes(x.element_size);
  if (!CUDAXX_TRY(kernel.allow_shared_memory(shared))) return false;
  const auto blocks =
      std::min<std::int64_t>(count_of(x.cols, kernels::panel_width(x.element_size)), kernel.resident_blocks);
  return serve(call, [&] { return enqueue_product(call, kernel, {narrow(blocks)}, systems_of(product), shared); });
}

/// Borrows `memory`, unless a solve that was no smaller has.
Result<bool> run_strip_solve(const Call& call, const OwnKernel& kernel, const kernels::BandedProduct& product,
                             bool is_tall, CallMemory& memory) {
  const Strided& x = product.x;
  const int side = kernels::strip_side(x.element_size) * (is_tall ? 2 : 1);
  const std::int64_t strips = count_of(x.rows, side);
  // Fewer columns shorten each strip's turn, which pays while the device has room for most blocks.
  const int few = kernels::narrow_strip_group(x.element_size);
  const int group =
      2 * strips * count_of(x.cols, few) <= std::int64_t{3} * kernel.resident_blocks ? few : kernels::strip_group;
  const std::int64_t groups = count_of(x.cols, group);
  // With many groups, the blocks have no time to spare for an inverse.
  constexpr std::int64_t most_inverting_groups = 24;
  const bool inverts = groups <= most_inverting_groups && strips > kernels::first_inverted_strip &&
                       CUDAXX_TRY(kernel.allow_shared_memory(kernels::strip_solve_bytes(x.element_size, side, true)));
  const std::size_t shared = kernels::strip_solve_bytes(x.element_size, side, inverts);
  if (!CUDAXX_TRY(kernel.allow_shared_memory(shared))) return false;
  // Within this condition, an inverse adds about as much to the residual as the rounding of a row's sum may.
  const int condition = inverts ? std::clamp(std::max(product.a.lower, product.a.upper), 16, 2048) : 0;
  kernels::StripSolve solve{
      product, narrow(groups), group, static_cast<float>(condition), static_cast<int>(strips - 1) * side,
      nullptr, nullptr};
  const auto enqueue = [&] { return enqueue_product(call, kernel, {narrow(strips * groups)}, solve, shared); };
  if (strips == 1) return serve(call, enqueue);
  constexpr std::int64_t ticket_bytes = 128;
  const std::int64_t bytes = ticket_bytes + 2 * std::int64_t{solve.posted_rows} * x.cols * x.element_size;
  if (std::cmp_greater(bytes, call.limits().copy_bytes)) return false;
  if (memory.data == nullptr) memory = CUDAXX_TRY(planned_memory(call, bytes));
  if (memory.data == nullptr) return false;
  solve.tickets = reinterpret_cast<unsigned*>(memory.data);
  solve.words = reinterpret_cast<unsigned long long*>(memory.data + ticket_bytes);
  return serve(call, [&] { return enqueue_zeros(call, memory.data, bytes).and_then(enqueue); });
}

Result<bool> run_on_columns(const Call& call, const OwnKernel& kernel, Kernel name,
                            const kernels::StructuredColumns& work, CallMemory& for_strips) {
  if (name == Kernel::strip_sums) return run_strip_sums(call, kernel, work.product);
  if (name == Kernel::panel_solve) return run_panel_solve(call, kernel, work.product);
  if (name == Kernel::expand) return run_expanded(call, kernel, work.product);
  if (name == Kernel::strip_solve || name == Kernel::tall_strip_solve)
    return run_strip_solve(call, kernel, work.product, name == Kernel::tall_strip_solve, for_strips);
  return serve(call, [&] { return enqueue_product(call, kernel, blocks_for(work.product.x.cols), work); });
}

/// A solve with a dense triangle. The unknowns of its first half are taken from the second half's sides by gemm.
class Halving {
 public:
  Halving(const Call& call, const OwnKernel& kernel, const Plan& plan, const kernels::BandedProduct& whole)
      : call_(call), kernel_(kernel), plan_(plan), whole_(whole), triangle_(systems_of(whole).a) {}

  [[nodiscard]] bool needs_copies() const {
    return is_far_apart(call_.limits(), triangle_) || is_far_apart(call_.limits(), whole_.x);
  }

  /// Solves for that many unknowns from `first` on. Only the first kernel can decline: it needs most, and the others
  /// use its memory.
  Result<bool> solve(std::int64_t first, std::int64_t count, const kernels::Factor& alpha) {
    if (count <= plan_.stretch) {
      kernels::BandedProduct part = whole_;
      part.a.data = block(first, first, count, count).data;
      part.a.rows = part.a.cols = static_cast<int>(count);
      part.x = part.y.place = unknowns(first, count);
      part.y.alpha = alpha;
      return run_on_columns(call_, kernel_, plan_.kernel, {part, true}, memory_);
    }
    const std::int64_t earlier = cudaxx::detail::round_up(count / 2, plan_.stretch);
    const std::int64_t later = count - earlier;
    const std::int64_t known = whole_.is_upper() ? first + later : first;
    const std::int64_t rest = whole_.is_upper() ? first : first + earlier;
    if (!CUDAXX_TRY(solve(known, earlier, alpha))) return false;
    const DataType type = triangle_.type;
    CUDAXX_TRY(multiply_on_cublas(call_, {block(rest, known, later, earlier),
                                          unknowns(known, earlier),
                                          {unknowns(rest, later), host_factor(type, -1), alpha}}));
    return solve(rest, later, host_factor(type, 1));
  }

 private:
  [[nodiscard]] Strided block(std::int64_t top, std::int64_t left, std::int64_t rows, std::int64_t cols) const {
    return block_of(triangle_, top, left, rows, cols);
  }
  [[nodiscard]] Strided unknowns(std::int64_t first, std::int64_t count) const {
    return block_of(whole_.x, first, 0, count, whole_.x.cols);
  }

  const Call& call_;
  const OwnKernel& kernel_;
  const Plan& plan_;
  const kernels::BandedProduct& whole_;
  const Strided triangle_;
  CallMemory memory_;
};

}  // namespace

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::StructuredColumns& work) {
  if (plan.kernel == Kernel::tensor_sums) {
    const kernels::Systems triangle = systems_of(work.product);
    return try_tensor_sums(
        call, {{triangle.a, work.product.x, work.product.y}, false, triangle.part, triangle.has_unit_diagonal});
  }
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, work.product.x.type));
  if (kernel == nullptr) return false;
  if (CallMemory memory; plan.way != Plan::Way::halves) return run_on_columns(call, *kernel, plan.kernel, work, memory);
  Halving halving(call, *kernel, plan, work.product);
  if (halving.needs_copies()) return false;
  CUDAXX_TRY(reserve_workspace(call));
  return halving.solve(0, work.product.x.rows, work.product.y.alpha);
}

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::BandedProduct& product) {
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, product.x.type));
  if (kernel == nullptr) return false;
  const std::int64_t results = product.y.place.rows;
  if (plan.kernel == Kernel::triangle_sums) return run_triangle_sums(call, *kernel, product);
  const auto enqueue = [&](const Strided& place) {
    SharedByLanes<kernels::BandedProduct> shared{product, plan.lanes};
    shared.work.y.place = place;
    return enqueue_product(call, *kernel, blocks_for(results * plan.lanes), shared);
  };
  // The sums cannot replace x while other blocks still read it.
  if (product.is_in_place() && results > kernels::product_block) return through_partials(call, product.y, 1, enqueue);
  return serve(call, [&] { return enqueue(product.y.place); });
}

Result<bool> try_plan(const Call& call, const Plan& plan, const kernels::RankOne& update) {
  const OwnKernel* const kernel = CUDAXX_TRY(planned_kernel(call, product_kernels, plan.kernel, update.x.type));
  if (kernel == nullptr) return false;
  const std::int64_t threads = kernels::rank_one_threads(update.a.rows, update.a.cols);
  return serve(call, [&] { return enqueue_product(call, *kernel, blocks_for(threads), update); });
}

}  // namespace cudaxx::cublas::detail
