// Runs the plans for solves with a triangle that is too large for one thread.

#include "cublas/call/describe.hpp"
#include "cublas/kernels/copy/launch.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/products/steps.hpp"
#include "cublas/kernels/products/tensor_arguments.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::BandedProduct;

/// Within this condition, an inverse adds about as much to the residual as the rounding of a row's sum may.
float most_condition(const kernels::Banded& a) {
  return static_cast<float>(std::clamp(std::max(a.lower, a.upper), 16, 2048));
}

/// Scratch memory in which strips take their tickets and post their unknowns; see post.cuh.
class Post {
 public:
  /// For that many columns of all strips but the last.
  Post(const Strided& x, std::int64_t cols)
      : bytes_(ticket_bytes + (x.rows - 1) / side(x) * side(x) * cols * x.element_size) {}

  /// With that much more memory after it. Tells whether there was room.
  Result<bool> borrow(const Call& call, std::int64_t more = 0) {
    if (std::cmp_greater(bytes_ + more, call.limits().copy_bytes)) return false;
    memory_ = CUDAXX_TRY(planned_memory(call, bytes_ + more));
    return memory_.data != nullptr;
  }

  /// A kernel sets every bit. Unlike a memset, it lets the next launch be set up while it runs.
  Result<void> enqueue_emptying(const Call& call) const {
    Strided bytes;
    bytes.data = memory_.data;
    bytes.rows = bytes.col_step = bytes_;
    bytes.cols = 1;
    constexpr unsigned char ones = 0xff;
    return enqueue_copy(call.state(), bytes, {}, &ones);
  }

  [[nodiscard]] unsigned* tickets() const { return reinterpret_cast<unsigned*>(memory_.data); }
  [[nodiscard]] std::byte* boxes() const { return memory_.data + ticket_bytes; }
  [[nodiscard]] std::byte* end() const { return memory_.data + bytes_; }

 private:
  static constexpr std::int64_t ticket_bytes = 128;  ///< A cache line of its own.
  static int side(const Strided& x) { return kernels::solve_side(x.element_size); }

  std::int64_t bytes_;
  CallMemory memory_;
};

Result<bool> run_strip_solve(const Call& call, const OwnKernel& kernel, const BandedProduct& product) {
  const Strided& x = product.x;
  const std::int64_t strips = count_of(x.rows, kernels::solve_side(x.element_size));
  const auto shared = [&](bool inverts) {
    return static_cast<std::size_t>(kernels::strip_solve_bytes(x.element_size, inverts));
  };
  const bool inverts = strips > kernels::first_inverted_strip && CUDAXX_TRY(kernel.allow_shared_memory(shared(true)));
  // With more columns, blocks wait for room, and a cluster would wait for its last one.
  const std::int64_t cluster =
      x.cols == 1 ? std::min<std::int64_t>(call.state().planner.table.strips_of_cluster, strips) : 1;
  const LaunchConfig config{.grid = {narrow(cudaxx::detail::round_up(strips, cluster) * x.cols)},
                            .block = {kernels::product_block},
                            .shared_memory = shared(inverts),
                            .overlap_previous = true,
                            .cluster = {narrow(cluster)}};
  kernels::StripSolve solve{product, narrow(x.cols), inverts ? most_condition(product.a) : 0, nullptr, nullptr};
  const auto enqueue = [&] { return kernel.enqueue(call.state().queue.handle, config, solve); };
  if (strips == 1) return serve(call, enqueue);
  Post post(x, x.cols);
  if (!CUDAXX_TRY(post.borrow(call))) return false;
  solve.tickets = post.tickets();
  solve.post = post.boxes();
  return serve(call, [&] { return post.enqueue_emptying(call).and_then(enqueue); });
}

Result<bool> run_tensor_solve(const Call& call, const OwnKernel& kernel, int width, const BandedProduct& product) {
  const Strided& x = product.x;
  const int side = kernels::solve_side(x.element_size);
  const std::int64_t strips = count_of(x.rows, side);
  const std::int64_t groups = count_of(x.cols, width);
  const LaunchConfig config{.grid = {narrow(strips * groups)},
                            .block = {narrow(kernels::solve_threads(x.element_size, width))},
                            .shared_memory = static_cast<std::size_t>(kernels::solve_bytes(x.element_size, width)),
                            .overlap_previous = true};
  const auto* inverter = CUDAXX_TRY(find_kernel(call.state(), tensor_kernels, Kernel::invert_tiles, x.type));
  const auto of_inverter = static_cast<std::size_t>(kernels::last_tiles_bytes(x.element_size));
  if (!CUDAXX_TRY(inverter->allow_shared_memory(of_inverter)) ||
      !CUDAXX_TRY(kernel.allow_shared_memory(config.shared_memory)))
    return false;

  Post post(x, groups * width);
  const std::int64_t inverses_bytes = strips * 2 * side * side * x.element_size;
  if (!CUDAXX_TRY(post.borrow(call, inverses_bytes + strips))) return false;
  const kernels::TensorSolve solve{.product = product,
                                   .a = kernels::FedMatrix(systems_of(product).a),
                                   .inverses = post.end(),
                                   .are_inverted = reinterpret_cast<bool*>(post.end() + inverses_bytes),
                                   .most_condition = most_condition(product.a),
                                   .groups = kernels::QuickDivisor(groups),
                                   .tickets = post.tickets(),
                                   .post = post.boxes()};
  return serve(call, [&]() -> Result<void> {
    CUDAXX_TRY(post.enqueue_emptying(call));
    CUDAXX_TRY(enqueue_product(call, *inverter, {narrow(strips)}, solve, of_inverter));
    return kernel.enqueue(call.state().queue.handle, config, solve);
  });
}

/// A triangle that is too large for `panel_solve` is halved. The unknowns of its first half are taken from the second
/// half's sides by gemm.
Result<void> solve_in_panels(const Call& call, const OwnKernel& kernel, const kernels::Systems& whole) {
  const Strided& x = whole.b;
  const std::int64_t order = kernels::panel_order(x.element_size);
  if (x.rows <= order) {
    const auto blocks =
        std::min<std::int64_t>(count_of(x.cols, kernels::panel_width(x.element_size)), kernel.resident_blocks);
    return call.tuned([&] {
      return enqueue_product(call, kernel, {narrow(blocks)}, whole, kernels::panel_solve_bytes(x.element_size));
    });
  }
  const auto part = [&](std::int64_t first, std::int64_t count) {
    kernels::Systems some = whole;
    some.a = block_of(whole.a, first, first, count, count);
    some.b = block_of(x, first, 0, count, x.cols);
    return some;
  };
  const std::int64_t earlier = cudaxx::detail::round_up(x.rows / 2, order);
  const std::int64_t later = x.rows - earlier;
  const auto [known, rest] =
      whole.part == kernels::Written::upper ? std::pair{later, std::int64_t{0}} : std::pair{std::int64_t{0}, earlier};
  const kernels::Systems first = part(known, earlier);
  kernels::Systems second = part(rest, later);
  second.alpha = host_factor(x.type, 1);
  CUDAXX_TRY(solve_in_panels(call, kernel, first));
  CUDAXX_TRY(multiply_on_cublas(
      call,
      {block_of(whole.a, rest, known, later, earlier), first.b, {second.b, host_factor(x.type, -1), whole.alpha}}));
  return solve_in_panels(call, kernel, second);
}

Result<bool> run_panel_solve(const Call& call, const OwnKernel& kernel, const Plan& plan,
                             const kernels::Systems& systems) {
  if (!CUDAXX_TRY(kernel.allow_shared_memory(kernels::panel_solve_bytes(systems.a.element_size)))) return false;
  if (plan.way == Plan::Way::halves) {
    if (is_far_apart(call.limits(), systems.a) || is_far_apart(call.limits(), systems.b)) return false;
    CUDAXX_TRY(reserve_workspace(call));
  }
  return solve_in_panels(call, kernel, systems).transform([] { return true; });
}

}  // namespace

Result<bool> try_solve(const Call& call, const Plan& plan, const BandedProduct& product) {
  const bool is_plain = plan.kernel == Kernel::panel_solve || plan.kernel == Kernel::strip_solve;
  const OwnKernel* const kernel =
      CUDAXX_TRY(planned_kernel(call, is_plain ? product_kernels : tensor_kernels, plan.kernel, product.x.type));
  if (kernel == nullptr) return false;
  switch (plan.kernel) {
    case Kernel::panel_solve: return run_panel_solve(call, *kernel, plan, systems_of(product));
    case Kernel::strip_solve: return run_strip_solve(call, *kernel, product);
    case Kernel::tensor_solve_8: return run_tensor_solve(call, *kernel, 8, product);
    case Kernel::tensor_solve_16: return run_tensor_solve(call, *kernel, 16, product);
    default: return run_tensor_solve(call, *kernel, 32, product);
  }
}

}  // namespace cudaxx::cublas::detail
