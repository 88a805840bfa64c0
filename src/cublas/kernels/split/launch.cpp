// A float product from three products of halves.
//
// 1. Each column of a and its row of b are scaled by inverse powers of two, until their largest numbers are level.
// 2. Each row of a and column of b is scaled by a power of two, until its largest number is near the top of a half.
// 3. Each number is split into a high and a low half, which hold 22 bits together.
// 4. cuBLAS sums `high * low + low * high`, and then `high * high`. The tensor cores' error grows with the length of a
//    sum, so the latter is summed in runs, which are added in float.
// 5. A sum that is not finite, or that may have lost something to a half's narrow range, is computed again in plain
//    float: alone if its tile has few such sums, and otherwise with the whole tile, at about the speed of a plain gemm.
// 6. The other sums are scaled back, and all are stored.

#include "cublas/kernels/split/launch.hpp"

#include "core/rounding.hpp"
#include "cublas/call/describe.hpp"
#include "cublas/kernels/attempt.hpp"
#include "cublas/kernels/split/arguments.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::DenseProduct;
using kernels::SplitOperand;

static_assert(SplitLimits{}.panel <= std::int64_t{1} << kernels::most_terms_exponent);

/// Tensor cores are fastest on lines that start at multiples of this.
constexpr std::int64_t padded(std::int64_t size) { return cudaxx::detail::round_up(size, 64); }

/// The side of the fewest equal panels that cover `size`.
std::int64_t panel_side(std::int64_t size, std::int64_t most) {
  return std::min(padded(count_of(size, count_of(size, most))), most);
}

/// The part of one member of `a` that starts there, and is no larger than `largest`.
Strided part_from(Strided a, std::int64_t row, std::int64_t col, std::int64_t member, const Strided& largest) {
  a.data = bytes_of(a.data) + (row * a.row_step + col * a.col_step + member * a.member_step) * a.element_size;
  a.rows = std::min(largest.rows, a.rows - row);
  a.cols = std::min(largest.cols, a.cols - col);
  a.members = 1;
  return a;
}

Strided from_term(const Strided& a, std::int64_t term) { return part_from(a, 0, term, 0, a); }

constexpr std::int64_t tiles_for(std::int64_t rows) { return count_of(rows, kernels::redo_tile); }

/// The words that an operand's sizes, marks and peaks take.
constexpr std::int64_t measure_words(std::int64_t rows, std::int64_t terms) {
  return terms + 2 * rows + padded(tiles_for(rows) * terms / kernels::cell_terms);
}

/// Where each thing lies in the scratch memory of a panel, in words of 4 bytes.
struct PanelScratch {
  explicit PanelScratch(const DenseProduct& panel)
      : rows(padded(panel.rows())), cols(padded(panel.cols())), terms(padded(panel.terms())) {}

  std::int64_t rows;
  std::int64_t cols;
  std::int64_t terms;
  std::int64_t sizes_of_b = measure_words(rows, terms);  ///< Those of a start at 0.
  std::int64_t tile_marks = sizes_of_b + measure_words(cols, terms);
  std::int64_t halves_of_a = tile_marks + padded(tiles_for(rows) * tiles_for(cols));
  std::int64_t halves_of_b = halves_of_a + rows * terms;
  std::int64_t sums = halves_of_b + cols * terms;
  std::int64_t words = sums + rows * cols;
};

/// Its halves keep its layout, with the low parts as further terms.
SplitOperand place_operand(const Strided& source, int* sizes, const int* other_sizes, int* halves) {
  const std::int64_t rows = padded(source.rows);
  const std::int64_t terms = padded(source.cols);
  int* const row_sizes = sizes + terms;
  SplitOperand operand{source, {}, {}, terms, sizes, other_sizes, row_sizes, row_sizes + rows, row_sizes + 2 * rows};
  Strided& high = operand.high;
  high.data = halves;
  high.rows = rows;
  high.cols = 2 * terms;
  high.element_size = size_of(DataType::f16);
  high.layout = operand.is_row_major() ? Layout::row_major : Layout::column_major;
  high.set_pitch(high.width());
  operand.low = from_term(high, terms);
  return operand;
}

template <class Arguments>
Result<void> enqueue_split_kernel(State& state, Kernel kernel, std::int64_t down, std::int64_t across, unsigned threads,
                                  const Arguments& arguments) {
  const Dim3 grid{static_cast<unsigned>(down), static_cast<unsigned>(across)};
  return CUDAXX_TRY(find_kernel(state, split_kernels, kernel))
      ->enqueue(state.queue.handle, {.grid = grid, .block = {threads}, .overlap_previous = true}, arguments);
}

template <class Arguments>
Result<void> enqueue_on_lines(State& state, Kernel name, std::int64_t width, std::int64_t lines,
                              const Arguments& arguments) {
  return enqueue_split_kernel(state, name, count_of(width, kernels::product_block),
                              count_of(lines, kernels::split_lines), kernels::product_block, arguments);
}

Result<void> enqueue_panel(State& state, cublasHandle_t handle, const DenseProduct& panel, int* memory) {
  const PanelScratch at(panel);
  const SplitOperand a = place_operand(panel.a, memory, memory + at.sizes_of_b, memory + at.halves_of_a);
  SplitOperand b = place_operand(panel.b.transposed(), memory + at.sizes_of_b, memory, memory + at.halves_of_b);
  std::swap(b.high, b.low);  // Now one product of twice the terms pairs each high part with a low one.

  CUDAXX_TRY(api::cuMemsetD32Async(cudaxx::detail::device_address(memory), 0, static_cast<std::size_t>(at.halves_of_a),
                                   state.queue.handle));
  for (const Kernel step : {Kernel::measure_terms, Kernel::measure_rows, Kernel::split_into_halves}) {
    for (const SplitOperand& operand : {a, b}) {
      const auto [width, lines] =
          operand.is_row_major() ? std::pair{at.terms, operand.source.rows} : std::pair{operand.source.rows, at.terms};
      CUDAXX_TRY(enqueue_on_lines(state, step, width, lines, operand));
    }
  }

  auto* const sums = reinterpret_cast<float*>(memory + at.sums);
  const auto multiply = [&](float alpha, const Strided& left, const Strided& right, std::int64_t terms, float beta) {
    return api::cublasGemmEx_64(handle, a.is_row_major() ? CUBLAS_OP_T : CUBLAS_OP_N,
                                b.is_row_major() ? CUBLAS_OP_N : CUBLAS_OP_T, panel.rows(), panel.cols(), terms, &alpha,
                                left.data, CUDA_R_16F, ld(left), right.data, CUDA_R_16F, ld(right), &beta, sums,
                                CUDA_R_32F, at.rows, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  };
  CUDAXX_TRY(multiply(1.F / (1U << kernels::low_part_shift), a.high, b.low, 2 * at.terms, 0));
  const std::int64_t run = panel_side(at.terms, state.planner.table.split.run);
  for (std::int64_t first = 0; first < at.terms; first += run) {
    CUDAXX_TRY(multiply(1, from_term(a.high, first), from_term(b.high, first), std::min(run, at.terms - first), 1));
  }
  const kernels::JoinArguments joined{panel,
                                      sums,
                                      at.rows,
                                      a.row_sizes,
                                      b.row_sizes,
                                      a.is_lossy,
                                      b.is_lossy,
                                      a.cell_peaks,
                                      b.cell_peaks,
                                      at.terms / kernels::cell_terms,
                                      memory + at.tile_marks};
  CUDAXX_TRY(enqueue_split_kernel(state, Kernel::redo_sums, tiles_for(panel.rows()), tiles_for(panel.cols()),
                                  kernels::redo_block, joined));
  return enqueue_on_lines(state, Kernel::join_sums, panel.rows(), panel.cols(), joined);
}

/// The panel of `whole` that starts there.
DenseProduct panel_of(const DenseProduct& whole, const DenseProduct& largest, std::int64_t member, std::int64_t row,
                      std::int64_t col, std::int64_t term) {
  DenseProduct panel{part_from(whole.a, row, term, member, largest.a), part_from(whole.b, term, col, member, largest.b),
                     whole.c};
  panel.c.place = part_from(whole.c.place, row, col, member, largest.c.place);
  if (term > 0) panel.c.beta = factor_for(DataType::f32, Scalar<float>(1));
  return panel;
}

}  // namespace

Result<bool> try_split(const Call& call, const DenseProduct& product) {
  State& state = call.state();
  if (CUDAXX_TRY(planned_kernel(call, split_kernels, Kernel::join_sums, DataType::opaque)) == nullptr) return false;
  DenseProduct largest = product;
  for (Strided* a : {&largest.a, &largest.b, &largest.c.place}) {
    for (std::int64_t* side : {&a->rows, &a->cols}) *side = panel_side(*side, state.planner.table.split.panel);
  }
  const auto bytes = PanelScratch(largest).words * std::int64_t{sizeof(int)};
  const auto scratch = CUDAXX_TRY(planned_memory(call, bytes, ScratchMemory::Beside::cublas));
  if (scratch.data == nullptr) return false;
  CUDAXX_TRY(call.in_mode(PointerMode::host).vendor_steps([&](cublasHandle_t handle) -> Result<void> {
    for (std::int64_t member = 0; member < product.members(); ++member) {
      for (std::int64_t col = 0; col < product.cols(); col += largest.cols()) {
        for (std::int64_t row = 0; row < product.rows(); row += largest.rows()) {
          for (std::int64_t term = 0; term < product.terms(); term += largest.terms()) {
            CUDAXX_TRY(enqueue_panel(state, handle, panel_of(product, largest, member, row, col, term),
                                     reinterpret_cast<int*>(scratch.data)));
          }
        }
      }
    }
    return {};
  }));
  return true;
}

}  // namespace cudaxx::cublas::detail
