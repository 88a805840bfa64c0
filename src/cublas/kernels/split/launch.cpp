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
#include "cublas/kernels/images.hpp"
#include "cublas/kernels/split/arguments.hpp"
#include "cublas/tuned/call_scratch.hpp"
#include "driver/module/kernel_cache.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using kernels::DenseProduct;
using kernels::SplitOperand;
using kernels::Strided;
using HalfBits = std::uint16_t;

static_assert(SplitLimits{}.panel <= std::int64_t{1} << kernels::most_terms_exponent);

/// Tensor cores are fastest on lines that start at multiples of this.
constexpr std::int64_t padded(std::int64_t size) { return cudaxx::detail::round_up(size, 64); }

/// The side of the fewest equal panels that cover `size`.
std::int64_t panel_side(std::int64_t size, std::int64_t most) {
  return std::min(padded(count_of(size, count_of(size, most))), most);
}

template <class T>
Strided moved(Strided a, std::int64_t row, std::int64_t col, std::int64_t member = 0) {
  a.data = static_cast<const T*>(a.data) + (row * a.row_step + col * a.col_step + member * a.member_step);
  return a;
}

constexpr std::int64_t tiles_for(std::int64_t rows) { return count_of(rows, kernels::redo_tile); }

/// The words that an operand's sizes, marks and peaks take.
constexpr std::int64_t measure_words(std::int64_t rows, std::int64_t terms) {
  return terms + 2 * rows + padded(tiles_for(rows) * terms / kernels::cell_terms);
}

/// Where each thing lies in the scratch memory of a panel, in words of 4 bytes.
struct PanelScratch {
  explicit PanelScratch(const DenseProduct& panel)
      : rows(padded(panel.rows)), cols(padded(panel.cols)), terms(padded(panel.terms)) {}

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
SplitOperand place_operand(const Strided& source, std::int64_t rows, std::int64_t terms, int* sizes,
                           const int* other_sizes, int* halves) {
  int* const row_sizes = sizes + padded(terms);
  SplitOperand operand{source,
                       {},
                       {},
                       rows,
                       terms,
                       padded(terms),
                       sizes,
                       other_sizes,
                       row_sizes,
                       row_sizes + padded(rows),
                       row_sizes + 2 * padded(rows)};
  operand.high = operand.is_row_major() ? Strided{halves, 2 * padded(terms), 1, 0, false}
                                        : Strided{halves, 1, padded(rows), 0, false};
  operand.low = moved<HalfBits>(operand.high, 0, padded(terms));
  return operand;
}

template <class Arguments>
Result<void> enqueue_split_kernel(const State& state, const char* name, std::int64_t down, std::int64_t across,
                                  unsigned threads, const Arguments& arguments) {
  const Dim3 grid{static_cast<unsigned>(down), static_cast<unsigned>(across)};
  return CUDAXX_TRY(cudaxx::detail::kernel_cache(state.queue)->find(split_kernels(), name))
      ->enqueue(state.queue.handle, {.grid = grid, .block = {threads}, .overlap_previous = true}, arguments);
}

template <class Arguments>
Result<void> enqueue_on_lines(const State& state, const char* name, std::int64_t width, std::int64_t lines,
                              const Arguments& arguments) {
  return enqueue_split_kernel(state, name, count_of(width, kernels::product_block),
                              count_of(lines, kernels::split_lines), kernels::product_block, arguments);
}

Result<void> enqueue_panel(const State& state, cublasHandle_t handle, const DenseProduct& panel, int* memory) {
  const PanelScratch at(panel);
  const SplitOperand a =
      place_operand(panel.a, panel.rows, panel.terms, memory, memory + at.sizes_of_b, memory + at.halves_of_a);
  SplitOperand b = place_operand(panel.b.transposed(), panel.cols, panel.terms, memory + at.sizes_of_b, memory,
                                 memory + at.halves_of_b);
  std::swap(b.high, b.low);  // Now one product of twice the terms pairs each high part with a low one.

  CUDAXX_TRY(api::cuMemsetD32Async(cudaxx::detail::device_address(memory), 0, static_cast<std::size_t>(at.halves_of_a),
                                   state.queue.handle));
  for (const char* step : {"measure_terms", "measure_rows", "split_into_halves"}) {
    for (const SplitOperand& operand : {a, b}) {
      const auto [width, lines] =
          operand.is_row_major() ? std::pair{at.terms, operand.rows} : std::pair{operand.rows, at.terms};
      CUDAXX_TRY(enqueue_on_lines(state, step, width, lines, operand));
    }
  }

  auto* const sums = reinterpret_cast<float*>(memory + at.sums);
  const auto multiply = [&](float alpha, const Strided& left, const Strided& right, std::int64_t terms, float beta) {
    return api::cublasGemmEx_64(handle, a.is_row_major() ? CUBLAS_OP_T : CUBLAS_OP_N,
                                b.is_row_major() ? CUBLAS_OP_N : CUBLAS_OP_T, panel.rows, panel.cols, terms, &alpha,
                                left.data, CUDA_R_16F, std::max(left.row_step, left.col_step), right.data, CUDA_R_16F,
                                std::max(right.row_step, right.col_step), &beta, sums, CUDA_R_32F, at.rows,
                                CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  };
  CUDAXX_TRY(multiply(1.F / (1U << kernels::low_part_shift), a.high, b.low, 2 * at.terms, 0));
  const std::int64_t run = panel_side(at.terms, state.split_limits.run);
  for (std::int64_t first = 0; first < at.terms; first += run) {
    CUDAXX_TRY(multiply(1, moved<HalfBits>(a.high, 0, first), moved<HalfBits>(b.high, 0, first),
                        std::min(run, at.terms - first), 1));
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
  CUDAXX_TRY(enqueue_split_kernel(state, "redo_sums", tiles_for(panel.rows), tiles_for(panel.cols), kernels::redo_block,
                                  joined));
  return enqueue_on_lines(state, "join_sums", panel.rows, panel.cols, joined);
}

/// The part of one member of `whole` that starts there, and is no larger than `largest`.
DenseProduct panel_of(const DenseProduct& whole, const DenseProduct& largest, std::int64_t member, std::int64_t row,
                      std::int64_t col, std::int64_t term) {
  DenseProduct panel{moved<float>(whole.a, row, term, member),
                     moved<float>(whole.b, term, col, member),
                     whole.c,
                     std::min(largest.rows, whole.rows - row),
                     std::min(largest.cols, whole.cols - col),
                     std::min(largest.terms, whole.terms - term)};
  panel.c.place = moved<float>(whole.c.place, row, col, member);
  if (term > 0) panel.c.beta = factor_for<float>(Scalar<float>(1));
  return panel;
}

/// Other GPUs' tensor cores are at most a few times as fast as their float units, so three products would lose.
Result<bool> has_fast_tensor_cores(Device device) {
  const auto [major, minor] = CUDAXX_TRY(device.compute_capability());
  return (major == 8 && minor == 0) || major == 9 || major == 10;
}

}  // namespace

Result<bool> try_split_product(const Call& call, const DenseProduct& product) {
  State& state = call.state();
  const SplitLimits& limits = state.split_limits;
  if (std::min({product.rows, product.cols, product.terms}) < limits.least_side) return false;
  if (!CUDAXX_TRY(has_fast_tensor_cores(state.device))) return false;
  if (const auto loaded = cudaxx::detail::kernel_cache(state.queue)->find(split_kernels(), "join_sums"); !loaded) {
    return loaded.error().code() == Errc::not_supported ? Result<bool>(false) : unexpected(loaded.error());
  }

  DenseProduct largest = product;
  for (std::int64_t* side : {&largest.rows, &largest.cols, &largest.terms}) *side = panel_side(*side, limits.panel);
  const auto bytes = PanelScratch(largest).words * std::int64_t{sizeof(int)};
  const auto scratch = CUDAXX_TRY(CallScratch::take(call, bytes, CallScratch::Beside::cublas));
  if (!scratch) return false;
  CUDAXX_TRY(call.in_mode(PointerMode::host).vendor_steps([&](cublasHandle_t handle) -> Result<void> {
    for (std::int64_t member = 0; member < product.members; ++member) {
      for (std::int64_t col = 0; col < product.cols; col += largest.cols) {
        for (std::int64_t row = 0; row < product.rows; row += largest.rows) {
          for (std::int64_t term = 0; term < product.terms; term += largest.terms) {
            CUDAXX_TRY(
                enqueue_panel(state, handle, panel_of(product, largest, member, row, col, term), scratch.data<int>()));
          }
        }
      }
    }
    return {};
  }));
  return true;
}

}  // namespace cudaxx::cublas::detail
