// getrf, getrs, getri, gels and trsm on batches.
//
// cuBLAS sees a row-major matrix as its transpose. The factors of that serve as well, with the opposite flag.

#include <cudaxx/cublas/batched_solvers.hpp>
#include <cudaxx/cublas/matrix.hpp>

#include "cublas/call/batches.hpp"
#include "cublas/call/layouts.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/batches/pivots.hpp"
#include "cublas/kernels/batches/pointer_table.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::refusal;

/// Requires `each` elements for each of `count` members.
Result<void> require_size(const Call& call, const char* name, DeviceSpan<const int> numbers, std::int64_t count,
                          std::int64_t each) {
  const auto size = static_cast<std::int64_t>(numbers.size());
  if (size == count * each) return call.require_int_size(size);
  return refusal(call.routine(), {name, " has ", size, " elements but ", count, " members need ", count * each});
}

Result<void> require_square(const Call& call, const Shape& a) {
  return a.rows == a.cols ? Result<void>() : refusal(call.routine(), {a, ", but must be square"});
}

Result<void> require_batch(const Call& call, const Strided& a, const char* output, std::int64_t count) {
  if (!a.is_batch) return refusal(call.routine(), {"a must be the batch that getrf_batched factored, not one matrix"});
  return require_count(call.routine(), "a", a, output, count);
}

/// cuBLAS takes a member's sizes as ints, and counts through it in one.
Result<void> require_small(const Call& call, const Strided& a) {
  if (a.pitch() <= (call.limits().index - 1) / a.lines()) return {};
  return call.unsupported({"a member has ", a.lines(), " lines that are ", a.pitch(),
                           " elements apart, which is more than cuBLAS can count"});
}

/// Runs `solve(handle, pointers to a's members, pointers to b's)`.
Result<void> with_pointers(const Call& call, const Strided& a, const Strided& b,
                           FunctionRef<Result<void>(cublasHandle_t, const void*, const void*)> solve) {
  CUDAXX_TRY(call.require_int_size(b.members));
  return call.vendor_steps([&](cublasHandle_t handle) -> Result<void> {
    const auto table = CUDAXX_TRY(make_pointer_table(call, a, b));
    return solve(handle, table.data, reinterpret_cast<void**>(table.data) + b.members);
  });
}

/// For a size that has been checked.
int as_int(std::int64_t size) { return static_cast<int>(size); }

}  // namespace

template <class T>
Result<void> getrf_batched(Context& context, MatrixBatch<T> as, DeviceSpan<int> pivots, DeviceSpan<int> info) {
  const MatrixView<T> a = Access::state(as);
  const Operand factors = out("a", as);
  const Call call = CUDAXX_TRY(
      Call::check("getrf_batched", context, factors, out("pivots", Strided(pivots)), out("info", Strided(info))));
  CUDAXX_TRY(require_square(call, {"a", a}));
  CUDAXX_TRY(require_size(call, "info", info, as.count(), 1));
  CUDAXX_TRY(require_size(call, "pivots", pivots, as.count(), a.rows()));
  CUDAXX_TRY(require_members_apart(call.routine(), factors));
  if (pivots.empty()) return cublas::fill(context, 0, info);
  CUDAXX_TRY(require_small(call, a));
  auto& entry =
      pick<T>(api::cublasSgetrfBatched, api::cublasDgetrfBatched, api::cublasCgetrfBatched, api::cublasZgetrfBatched);
  return with_pointers(call, as, as, [&](auto handle, auto matrices, auto) {
    return invoke(entry, handle, as_int(a.rows()), matrices, as_int(ld(a)), pivots.data(), info.data(),
                  as_int(as.count()));
  });
}
CUDAXX_INSTANTIATE_SDCZ(getrf_batched);

template <class T>
Result<void> getrs_batched(Context& context, BatchInput<MatrixInput<T>> as, DeviceSpan<const int> pivots,
                           MatrixBatch<T> bs) {
  constexpr Layout by_columns = Layout::column_major;
  const MatrixView<const T> a = as.first.view;
  const MatrixView<T> b = Access::state(bs);
  const Operand solutions = out("b", bs);
  const Call call =
      CUDAXX_TRY(Call::check("getrs_batched", context, in("a", as), in("pivots", Strided(pivots)), solutions));
  CUDAXX_TRY(require_square(call, {"a", a}));
  CUDAXX_TRY(require_product(call.routine(), {"a", a}, {"b", b}, {"b", b}));
  CUDAXX_TRY(require_batch(call, as, "b", bs.count()));
  CUDAXX_TRY(require_size(call, "pivots", pivots, bs.count(), a.rows()));
  CUDAXX_TRY(require_members_apart(call.routine(), solutions));
  if (b.empty() || bs.count() == 0) return {};
  if (!fits(b, by_columns)) return call.unsupported({"cuBLAS needs b column-major; copy it into that layout"});
  const auto flag = CUDAXX_TRY(call.operation_on("a", as.first, by_columns));
  CUDAXX_TRY(require_small(call, a));
  CUDAXX_TRY(require_small(call, b));
  auto& entry =
      pick<T>(api::cublasSgetrsBatched, api::cublasDgetrsBatched, api::cublasCgetrsBatched, api::cublasZgetrsBatched);
  const auto solve = [&](auto handle, auto factors, auto sides) -> Result<void> {
    const auto rows = CUDAXX_TRY(
        copy_checked_pivots(call, pivots, as_int(a.rows()),
                            "getrs_batched: a pivot is not from 1 to the order, so its member's results mean nothing"));
    int bad_argument = 0;
    return invoke(entry, handle, flag, as_int(b.rows()), as_int(b.cols()), factors, as_int(ld(a)), rows.data, sides,
                  as_int(ld(b, by_columns)), &bad_argument, as_int(bs.count()));
  };
  return with_pointers(call, as, bs, solve);
}
CUDAXX_INSTANTIATE_SDCZ(getrs_batched);

template <class T>
Result<void> getri_batched(Context& context, BatchInput<MatrixView<const T>> as, DeviceSpan<const int> pivots,
                           MatrixBatch<T> inverses, DeviceSpan<int> info) {
  const MatrixView<const T> a = as.first;
  const MatrixView<T> inverse = Access::state(inverses);
  const std::int64_t count = inverses.count();
  const Operand results = out("inverse", inverses);
  const Call call = CUDAXX_TRY(Call::check("getri_batched", context, in("a", as), in("pivots", Strided(pivots)),
                                           results, out("info", Strided(info))));
  CUDAXX_TRY(require_square(call, {"a", a}));
  CUDAXX_TRY(require_same_shape(call.routine(), {"a", a}, {"inverse", inverse}));
  CUDAXX_TRY(require_batch(call, as, "inverse", count));
  CUDAXX_TRY(require_size(call, "info", info, count, 1));
  CUDAXX_TRY(require_size(call, "pivots", pivots, count, a.rows()));
  CUDAXX_TRY(require_members_apart(call.routine(), results));
  if (pivots.empty()) return cublas::fill(context, 0, info);
  if (!fits(inverse, a.layout())) return call.unsupported({"cuBLAS needs a and inverse in one layout"});
  CUDAXX_TRY(require_small(call, a));
  CUDAXX_TRY(require_small(call, inverse));
  auto& entry =
      pick<T>(api::cublasSgetriBatched, api::cublasDgetriBatched, api::cublasCgetriBatched, api::cublasZgetriBatched);
  const auto invert = [&](auto handle, auto factors, auto outputs) -> Result<void> {
    const auto rows = CUDAXX_TRY(
        copy_checked_pivots(call, pivots, as_int(a.rows()),
                            "getri_batched: a pivot is not from 1 to the order, so its member's results mean nothing"));
    return invoke(entry, handle, as_int(a.rows()), factors, as_int(ld(a)), rows.data, outputs, as_int(ld(inverse)),
                  info.data(), as_int(count));
  };
  return with_pointers(call, as, inverses, invert);
}
CUDAXX_INSTANTIATE_SDCZ(getri_batched);

template <class T>
Result<void> gels_batched(Context& context, MatrixBatch<T> as, MatrixBatch<T> bs, DeviceSpan<int> info) {
  constexpr Layout by_columns = Layout::column_major;
  const MatrixView<T> a = Access::state(as);
  const MatrixView<T> b = Access::state(bs);
  const Operand factors = out("a", as);
  const Operand solutions = out("b", bs);
  const Call call = CUDAXX_TRY(Call::check("gels_batched", context, factors, solutions, out("info", Strided(info))));
  if (a.rows() != b.rows()) return mismatch(call.routine(), {"a", a}, {"b", b});
  CUDAXX_TRY(require_count(call.routine(), "a", as, "b", bs.count()));
  CUDAXX_TRY(require_size(call, "info", info, bs.count(), 1));
  CUDAXX_TRY(require_members_apart(call.routine(), factors));
  CUDAXX_TRY(require_members_apart(call.routine(), solutions));
  if (a.rows() < a.cols())
    return call.unsupported({Shape("a", a), ", and cuBLAS needs at least as many rows as columns"});
  if (a.empty() || b.empty() || info.empty()) return cublas::fill(context, 0, info);
  if (!fits(a, by_columns) || !fits(b, by_columns)) {
    return call.unsupported({"cuBLAS needs a and b column-major; copy them into that layout"});
  }
  CUDAXX_TRY(require_small(call, a));
  CUDAXX_TRY(require_small(call, b));
  auto& entry =
      pick<T>(api::cublasSgelsBatched, api::cublasDgelsBatched, api::cublasCgelsBatched, api::cublasZgelsBatched);
  return with_pointers(call, as, bs, [&](auto handle, auto left, auto right) {
    int bad_argument = 0;
    return invoke(entry, handle, CUBLAS_OP_N, as_int(a.rows()), as_int(a.cols()), as_int(b.cols()), left,
                  as_int(ld(a, by_columns)), right, as_int(ld(b, by_columns)), &bad_argument, info.data(),
                  as_int(bs.count()));
  });
}
CUDAXX_INSTANTIATE_SDCZ(gels_batched);

template <class T>
Result<void> trsm_batched(Context& context, Side side, Scalar<T> alpha, BatchInput<TriangularView<const T>> as,
                          MatrixBatch<T> bs) {
  const Structured<const T>& a = as.first;
  const MatrixView<T> b = Access::state(bs);
  Strided lines = storage_of(a);
  lines.members = as.count;
  lines.member_step = as.batch_stride;
  lines.is_batch = !as.is_shared;
  const Operand triangles = repeated(in("a", a), as.count, as.batch_stride * lines.element_size);
  const Operand solutions = out("b", bs);
  const Call call = CUDAXX_TRY(Call::check("trsm_batched", context, in("alpha", alpha), triangles, solutions));
  CUDAXX_TRY(require_product(call.routine(), side, shape("a", a), {"b", b}, {"b", b}));
  CUDAXX_TRY(require_count(call.routine(), "a", lines, "b", bs.count()));
  CUDAXX_TRY(require_members_apart(call.routine(), solutions));
  if (b.empty() || bs.count() == 0) return {};
  const auto layout =
      find_layout(b.layout(), [&](Layout l) { return fits(b, l) && operation(a.layout, a.conjugated, l); });
  if (!layout) return cannot_conjugate_beside_b(call);
  CUDAXX_TRY(require_small(call, lines));
  CUDAXX_TRY(require_small(call, b));
  const Extents size(b, *layout);
  if (is_zero(alpha)) return scale_only(call, output_for(alpha, alpha, bs));
  auto& entry = pick<T>(api::cublasStrsmBatched_64, api::cublasDtrsmBatched_64, api::cublasCtrsmBatched_64,
                        api::cublasZtrsmBatched_64);
  const cublasSideMode_t from = side_flag(side, *layout);
  const cublasOperation_t op = *operation(a.layout, a.conjugated, *layout);
  const auto solve = [&](const Call& step, Scalar<T> factor) {
    return with_pointers(step, lines, bs, [&](auto handle, auto left, auto right) {
      return invoke(entry, handle, from, fill_flag(a), op, diagonal_flag(a), size.m, size.n, factor, left, ld(a), right,
                    ld(b, *layout), bs.count());
    });
  };
  if (call.mode() == PointerMode::host || from == CUBLAS_SIDE_LEFT || op == CUBLAS_OP_N) return solve(call, alpha);
  // With a device scalar, cuBLAS would keep part of its workspace, and the handle could never be given another.
  CUDAXX_TRY(solve(call.in_mode(PointerMode::host), Scalar<T>(1)));
  return scale_only(call, output_for(alpha, alpha, bs));
}
CUDAXX_INSTANTIATE_SDCZ(trsm_batched);

}  // namespace cudaxx::cublas::detail
