// Lays out a product's tiles in shared memory, and launches `tensor_sums`.

#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/products/steps.hpp"
#include "cublas/kernels/tensor/arguments.hpp"
#include "cublas/plan/tiling.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using cudaxx::detail::round_up;
using kernels::SmallDivisor;
using kernels::StagedMatrix;
using kernels::TensorWork;
using kernels::Written;

/// A block's part of a matrix.
struct SharedTile {
  [[nodiscard]] bool by_columns() const {
    return matrix.cols == 1 || (matrix.rows > 1 && std::abs(matrix.row_step) <= std::abs(matrix.col_step));
  }
  /// How many of the tile's rows the matrix can fill.
  [[nodiscard]] int filled_rows() const { return static_cast<int>(std::min<std::int64_t>(rows, matrix.rows)); }

  const Strided& matrix;
  int rows;
};

StagedMatrix staged(const SharedTile& tile, int cols, int threads, int start, int size, int pitch) {
  const Strided& a = tile.matrix;
  const bool by_columns = tile.by_columns();
  const int length = by_columns ? tile.filled_rows() : cols;
  const int spacing = threads / length;
  return {.data = a.data,
          .member_step = a.member_step,
          .own_step = spacing * (by_columns ? a.col_step : a.row_step) * a.element_size,
          .row_step = static_cast<int>(a.row_step),
          .col_step = static_cast<int>(a.col_step),
          .conjugated = a.conjugated,
          .by_columns = by_columns,
          .length = SmallDivisor(length),
          .spacing = SmallDivisor(spacing),
          .shared = {start, size * (by_columns ? 1 : pitch), size * (by_columns ? pitch : 1), size * spacing * pitch}};
}

/// An operand's share of each stage. Its pitch spreads the elements of a fragment over the banks.
struct OperandTile : SharedTile {
  [[nodiscard]] int size() const { return static_cast<int>(matrix.element_size); }
  [[nodiscard]] int pitch(int terms) const {
    return (by_columns() ? rows : terms) | (size() == 2 ? 8 : by_columns() ? 32 / size() : 4);
  }
  [[nodiscard]] int bytes(int terms) const { return size() * pitch(terms) * (by_columns() ? terms : rows); }
  /// Of a stage, if each thread is to fetch at most that many elements.
  [[nodiscard]] int most_terms(int threads, int each) const {
    return by_columns() ? each * (threads / filled_rows()) : threads / count_of(filled_rows(), each);
  }
};

class TensorLaunch {
 public:
  TensorLaunch(const TensorWork& work, const Tiling& tiling)
      : work_(work),
        tiling_(tiling),
        columns_(work.product.b.transposed()),
        has_only_a_(work.is_square_of_a() && tiling.tiles_down * tiling.tiles_across == 1),
        a_{{work.product.a, tiling.height}},
        b_{{columns_, has_only_a_ ? tiling.height : tiling.width}} {}

  Result<void> enqueue(const Call& call, const OwnKernel& kernel, const kernels::Output& c) const {
    const kernels::DenseProduct& product = work_.product;
    const int terms = stage_terms();
    const int size = static_cast<int>(kernels::summed_size(product.a.element_size));
    const SharedTile results{c.place, tiling_.height};
    const int pitch = (results.by_columns() ? tiling_.height : tiling_.width) + 16 / size;
    const kernels::TensorProduct arguments{
        .a = staged(a_, terms, threads(), 0, a_.size(), a_.pitch(terms)),
        .b = staged(b_, terms, threads(), a_.bytes(terms), b_.size(), b_.pitch(terms)),
        .results = staged(results, static_cast<int>(std::min<std::int64_t>(tiling_.width, c.place.cols)), threads(), 0,
                          size, pitch),
        .c = c,
        .terms = static_cast<int>(product.terms()),
        .triangle = work_.triangle,
        .has_unit_diagonal = work_.has_unit_diagonal,
        .shares_rows = work_.is_square_of_a() && a_.rows == b_.rows,
        .is_mirrored = work_.is_mirrored,
        // Neighbouring blocks find the longer operand in the cache. But a large triangle's longest sums must start
        // first.
        .goes_down = product.rows() < product.cols() && product.rows() <= 512,
        .height = tiling_.height,
        .width = tiling_.width,
        .tiles_down = narrow(tiling_.tiles_down),
        .tiles_across = narrow(tiling_.tiles_across),
        .parts = narrow(tiling_.parts),
        .warps_down = tiling_.warps.down,
        .warps_across = SmallDivisor(tiling_.warps.across),
        .layers = SmallDivisor(tiling_.warps.layers),
        .stage_terms = terms,
        .stage_bytes = stage_bytes(terms)};
    const int shared = std::max(stage_bytes(terms) * (terms < stretch() ? 2 : 1),
                                size * pitch * (results.by_columns() ? tiling_.width : tiling_.height));
    const LaunchConfig config{.grid = {narrow(tiling_.tiles_down * tiling_.tiles_across * c.place.members)},
                              .block = {narrow(threads())},
                              .shared_memory = static_cast<std::size_t>(shared),
                              .overlap_previous = true};
    return kernel.enqueue(call.state().queue.handle, config, arguments);
  }

 private:
  [[nodiscard]] int threads() const { return 32 * tiling_.warps.count(); }
  [[nodiscard]] int fragment_terms() const { return kernels::fragment_terms(work_.product.a.element_size); }
  /// The most terms that a block takes.
  [[nodiscard]] int stretch() const {
    const auto share = static_cast<int>(count_of(work_.product.terms(), tiling_.parts));
    return round_up(share, tiling_.parts > 1 ? kernels::stretch_multiple : fragment_terms());
  }
  [[nodiscard]] int stage_bytes(int terms) const { return a_.bytes(terms) + (has_only_a_ ? 0 : b_.bytes(terms)); }

  /// As many as the block has room for, since each stage costs a barrier.
  [[nodiscard]] int stage_terms() const {
    const int room = kernels::tensor_shared_bytes / tiling_.warps.resident_blocks() - 1024;
    int most = std::min(threads(), 256);
    if (a_.size() == 2)
      most =
          std::min({most, a_.most_terms(threads(), kernels::held_of_a), b_.most_terms(threads(), kernels::held_of_b)});
    if (stretch() <= most && stage_bytes(stretch()) <= room) return stretch();
    // A line that is longer than half the block leaves the other threads idle.
    const auto suits = [&](int terms) {
      return 2 * stage_bytes(terms) <= room && (2 * terms <= threads() || terms == threads());
    };
    const int round = std::max(fragment_terms() * tiling_.warps.layers, 8);
    int terms = most > round ? most / round * round : most / fragment_terms() * fragment_terms();
    while (terms > fragment_terms() && !suits(terms)) terms -= terms > std::max(round, 16) ? round : fragment_terms();
    return terms;
  }

  const TensorWork& work_;
  const Tiling& tiling_;
  const Strided columns_;
  const bool has_only_a_;
  const OperandTile a_;
  const OperandTile b_;
};

/// The kernel writes no upper triangle, and has more room for `a` than for `b`.
TensorWork turned_to_suit(TensorWork work) {
  const bool turns = work.product.c.part == Written::upper;
  if (work.triangle == Written::all) work.product = turns ? work.product.transposed() : work.product.with_fewer_cols();
  return work;
}

}  // namespace

Result<bool> try_tensor_sums(const Call& call, const TensorWork& given) {
  const TensorWork work = turned_to_suit(given);
  const kernels::Output& c = work.product.c;
  const OwnKernel* const kernel =
      CUDAXX_TRY(planned_kernel(call, tensor_kernels, Kernel::tensor_sums, work.product.a.type));
  if (kernel == nullptr || !CUDAXX_TRY(kernel->allow_shared_memory(kernels::tensor_shared_bytes))) return false;
  const Tiling tiling = best_tiling(work, static_cast<int>(kernel->resident_blocks));
  const TensorLaunch launch(work, tiling);
  if (tiling.parts == 1 && !work.is_in_place()) return serve(call, [&] { return launch.enqueue(call, *kernel, c); });
  if (std::cmp_greater(tiling.parts * c.place.rows * c.place.cols * kernels::summed_size(c.place.element_size),
                       call.limits().copy_bytes))
    return false;
  return through_partials(call, c, tiling.parts, [&](const Strided& partials) {
    kernels::Output sums = plain_output(partials);
    sums.part = c.part;
    return launch.enqueue(call, *kernel, sums);
  });
}

}  // namespace cudaxx::cublas::detail
