#pragma once

// What a matmul's choice of algorithm depends on.

#include <cudaxx/cublas/matmul.hpp>

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// No algorithm of cuBLASLt needs more.
inline constexpr std::uint32_t best_alignment = 16;

/// A matrix without its address.
struct MatrixForm {
  /// A packed, aligned `size` x 1 matrix.
  static MatrixForm column(DataType type, std::int64_t size) noexcept {
    return {size, 1, size, Layout::column_major, type, best_alignment};
  }
  /// A packed, aligned 1 x `size` matrix.
  static MatrixForm row(DataType type, std::int64_t size) noexcept {
    return {1, size, size, Layout::row_major, type, best_alignment};
  }
  [[nodiscard]] std::int64_t width() const noexcept { return layout == Layout::column_major ? rows : cols; }
  [[nodiscard]] std::int64_t lines() const noexcept { return layout == Layout::column_major ? cols : rows; }

  std::int64_t rows;
  std::int64_t cols;
  std::int64_t leading_dimension;
  Layout layout;
  DataType type;
  std::uint32_t alignment;  ///< Of the first element, in bytes.

  friend bool operator==(const MatrixForm&, const MatrixForm&) = default;
};

struct BiasForm {
  MatrixForm values;  ///< One column or one row.
  BiasAxis axis;

  friend bool operator==(const BiasForm&, const BiasForm&) = default;
};

/// A matmul without its addresses and values.
struct Problem {
  MatrixForm d;
  MatrixForm a;
  MatrixForm b;
  std::optional<BiasForm> bias{};
  Activation activation = Activation::none;
  PointerMode scalars = PointerMode::host;
  MathMode math = MathMode::full_precision;
  bool scales_a = false;
  bool scales_b = false;
  /// The product is all zeros. cuBLASLt takes no inner size of 0, so `a` and `b` then stand for vectors of zeros.
  bool vanishes = false;

  [[nodiscard]] bool is_fp8() const noexcept { return a.type == DataType::e4m3 || a.type == DataType::e5m2; }
  [[nodiscard]] DataType accumulator() const noexcept { return d.type == DataType::f64 ? d.type : DataType::f32; }

  friend bool operator==(const Problem&, const Problem&) = default;
};

/// Whether cuBLASLt might leave out the bias and the activation. For a result that is one row or column it takes
/// kernels that do nothing at all when `alpha` is 0 and `beta` is 1, and the host cannot see device scalars.
inline bool may_skip_epilogue(const Problem& problem) noexcept {
  return (problem.d.rows == 1 || problem.d.cols == 1) && problem.scalars == PointerMode::device && !problem.vanishes;
}

/// Whether cuBLASLt may add the problem's bias within the product, on a device of that capability.
inline bool may_fuse_bias(const Problem& problem, ComputeCapability capability) noexcept {
  const BiasForm& bias = *problem.bias;
  const bool along_lines = (bias.axis == BiasAxis::per_row) == (problem.d.layout == Layout::column_major);
  const bool is_packed = bias.values.lines() == 1;
  // On 7.5 its heuristics overlook the bias's alignment, and choose kernels that fault.
  const bool is_aligned = bias.values.alignment == best_alignment || capability.major >= 8;
  // It wants the bias in the result's type, but in bfloat16 for a float result of FP8.
  const bool has_its_type =
      bias.values.type == problem.d.type && (!problem.is_fp8() || problem.d.type != DataType::f32);
  return along_lines && is_packed && is_aligned && has_its_type && !may_skip_epilogue(problem);
}

/// Makes every check that needs neither cuBLASLt nor a look at the device.
Result<Call> check_matmul(const char* routine, Context& context, const MatmulArguments& arguments);

/// The problem of checked arguments whose `d` has elements. With `ignores_inputs`, their product counts as zeros.
Result<Problem> problem_of(cublasHandle_t handle, const MatmulArguments& arguments, bool ignores_inputs);

/// Says which of FP8's rules the problem breaks on `device`, as `Errc::not_supported`.
Result<void> require_fp8_rules(const Problem& problem, Device device);

/// Refuses a `given` problem that an algorithm for `planned` cannot run, naming the difference.
Result<void> require_same_problem(const Problem& planned, Problem given);

std::ostream& operator<<(std::ostream& out, const Problem& problem);

}  // namespace cudaxx::cublas::detail
