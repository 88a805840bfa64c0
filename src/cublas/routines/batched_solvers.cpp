// getrf, getrs, getri, gels and trsm on batches.
//
// cuBLAS sees a row-major matrix as its transpose. The factors of that serve as well, with the opposite flag.

#include <cudaxx/cublas/batched_solvers.hpp>
#include <cudaxx/cublas/matrix.hpp>

#include "cublas/call/batches.hpp"
#include "cublas/call/layouts.hpp"
#include "cublas/call/structured.hpp"
#include "cublas/kernels/batches/pivots.hpp"
#include "cublas/kernels/batches/pointer_table.hpp"
#include "cublas/routines/scale_only.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::refusal;

Operand numbers_in(const char* name, DeviceSpan<const int> numbers) { return in(name, VectorView<const int>(numbers)); }
Operand numbers_out(const char* name, DeviceSpan<int> numbers) { return out(name, VectorView<int>(numbers)); }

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

template <class Member>
Result<void> require_batch(const Call& call, const BatchInput<Member>& a, const char* output, std::int64_t count) {
  if (a.is_shared) return refusal(call.routine(), {"a must be the batch that getrf_batched factored, not one matrix"});
  return require_count(call.routine(), "a", a, output, count);
}

/// cuBLAS takes a member's sizes as ints, and counts through it in one.
Result<void> require_small(const Call& call, std::int64_t lines, std::int64_t pitch) {
  if (pitch <= (call.state().limits.index - 1) / lines) return {};
  return call.unsupported(
      {"a member has ", lines, " lines that are ", pitch, " elements apart, which is more than ", "cuBLAS can count"});
}

template <class T>
Result<void> require_small(const Call& call, MatrixView<T> a) {
  return require_small(call, as_stored(a).cols(), ld(a));
}

template <class T>
Members members_of(T* first, std::int64_t batch_stride) {
  return {first, size_in_bytes<T>(batch_stride)};
}
template <class T>
Members members_of(const MatrixBatch<T>& batch) {
  return members_of(Access::state(batch).data(), batch.batch_stride());
}

/// Runs `solve(handle, pointers to a's members, pointers to b's)`.
template <class T, class Solve>
Result<void> with_pointers(const Call& call, std::int64_t count, Members a, Members b, const Solve& solve) {
  CUDAXX_TRY(call.require_int_size(count));
  return call.vendor_steps([&](cublasHandle_t handle) -> Result<void> {
    const auto table = CUDAXX_TRY(make_pointer_table(call, count, a, b));
    auto* const pointers = reinterpret_cast<decltype(to_c(std::declval<T*>())) const*>(table.data);
    return solve(handle, pointers, pointers + count);
  });
}

/// For a size that has been checked.
int as_int(std::int64_t size) { return static_cast<int>(size); }

}  // namespace

template <class T>
Result<void> getrf_batched(Context& context, MatrixBatch<T> as, DeviceSpan<int> pivots, DeviceSpan<int> info) {
  const MatrixView<T> a = Access::state(as);
  const Operand factors = batch_out("a", as);
  const Call call = CUDAXX_TRY(
      Call::check("getrf_batched", context, {factors, numbers_out("pivots", pivots), numbers_out("info", info)}));
  CUDAXX_TRY(require_square(call, {"a", a}));
  CUDAXX_TRY(require_size(call, "info", info, as.count(), 1));
  CUDAXX_TRY(require_size(call, "pivots", pivots, as.count(), a.rows()));
  CUDAXX_TRY(require_members_apart(call.routine(), factors));
  if (pivots.empty()) return cublas::fill(context, 0, info);
  CUDAXX_TRY(require_small(call, a));
  auto& entry =
      pick<T>(api::cublasSgetrfBatched, api::cublasDgetrfBatched, api::cublasCgetrfBatched, api::cublasZgetrfBatched);
  return with_pointers<T>(call, as.count(), members_of(as), members_of(as), [&](auto handle, auto matrices, auto) {
    return entry(handle, as_int(a.rows()), matrices, as_int(ld(a)), pivots.data(), info.data(), as_int(as.count()));
  });
}
CUDAXX_INSTANTIATE_SDCZ(getrf_batched);

template <class T>
Result<void> getrs_batched(Context& context, BatchInput<MatrixInput<T>> as, DeviceSpan<const int> pivots,
                           MatrixBatch<T> bs) {
  constexpr Layout by_columns = Layout::column_major;
  const MatrixView<const T> a = as.first.view;
  const MatrixView<T> b = Access::state(bs);
  const Operand solutions = batch_out("b", bs);
  const Call call =
      CUDAXX_TRY(Call::check("getrs_batched", context, {batch_in("a", as), numbers_in("pivots", pivots), solutions}));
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
    return entry(handle, flag, as_int(b.rows()), as_int(b.cols()), factors, as_int(ld(a)),
                 reinterpret_cast<const int*>(rows.data), sides, as_int(ld(b, by_columns)), &bad_argument,
                 as_int(bs.count()));
  };
  return with_pointers<T>(call, bs.count(), members_of(a.data(), as.batch_stride), members_of(bs), solve);
}
CUDAXX_INSTANTIATE_SDCZ(getrs_batched);

template <class T>
Result<void> getri_batched(Context& context, BatchInput<MatrixView<const T>> as, DeviceSpan<const int> pivots,
                           MatrixBatch<T> inverses, DeviceSpan<int> info) {
  const MatrixView<const T> a = as.first;
  const MatrixView<T> inverse = Access::state(inverses);
  const std::int64_t count = inverses.count();
  const Operand results = batch_out("inverse", inverses);
  const Call call = CUDAXX_TRY(Call::check(
      "getri_batched", context, {batch_in("a", as), numbers_in("pivots", pivots), results, numbers_out("info", info)}));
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
    return entry(handle, as_int(a.rows()), factors, as_int(ld(a)), reinterpret_cast<const int*>(rows.data), outputs,
                 as_int(ld(inverse)), info.data(), as_int(count));
  };
  return with_pointers<T>(call, count, members_of(a.data(), as.batch_stride), members_of(inverses), invert);
}
CUDAXX_INSTANTIATE_SDCZ(getri_batched);

template <class T>
Result<void> gels_batched(Context& context, MatrixBatch<T> as, MatrixBatch<T> bs, DeviceSpan<int> info) {
  constexpr Layout by_columns = Layout::column_major;
  const MatrixView<T> a = Access::state(as);
  const MatrixView<T> b = Access::state(bs);
  const Operand factors = batch_out("a", as);
  const Operand solutions = batch_out("b", bs);
  const Call call = CUDAXX_TRY(Call::check("gels_batched", context, {factors, solutions, numbers_out("info", info)}));
  if (a.rows() != b.rows()) return mismatch(call.routine(), {"a", a}, {"b", b});
  CUDAXX_TRY(require_count(call.routine(), "a", BatchInput<MatrixView<T>>(as), "b", bs.count()));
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
  return with_pointers<T>(call, bs.count(), members_of(as), members_of(bs), [&](auto handle, auto left, auto right) {
    int bad_argument = 0;
    return entry(handle, CUBLAS_OP_N, as_int(a.rows()), as_int(a.cols()), as_int(b.cols()), left,
                 as_int(ld(a, by_columns)), right, as_int(ld(b, by_columns)), &bad_argument, info.data(),
                 as_int(bs.count()));
  });
}
CUDAXX_INSTANTIATE_SDCZ(gels_batched);

template <class T>
Result<void> trsm_batched(Context& context, Side side, Scalar<T> alpha, BatchInput<TriangularView<const T>> as,
                          MatrixBatch<T> bs) {
  const Structured<const T>& a = structured(as.first);
  const MatrixView<T> b = Access::state(bs);
  const Operand triangles = repeated(in("a", a), as.count, size_in_bytes<T>(as.batch_stride));
  const Operand solutions = batch_out("b", bs);
  const Call call = CUDAXX_TRY(Call::check("trsm_batched", context, {in("alpha", alpha), triangles, solutions}));
  CUDAXX_TRY(require_product(call.routine(), side, shape("a", a), {"b", b}, {"b", b}));
  CUDAXX_TRY(require_count(call.routine(), "a", as, "b", bs.count()));
  CUDAXX_TRY(require_members_apart(call.routine(), solutions));
  if (b.empty() || bs.count() == 0) return {};
  const auto layout =
      find_layout(b.layout(), [&](Layout l) { return fits(b, l) && operation(a.layout, a.conjugated, l); });
  if (!layout) return cannot_conjugate_beside_b(call);
  CUDAXX_TRY(require_small(call, a.order, ld(a)));
  CUDAXX_TRY(require_small(call, b));
  const Extents size(b, *layout);
  if (is_zero(alpha)) {  // A product with no terms clears b, and reads nothing.
    return call.vendor(gemm_batched_entry<T>, CUBLAS_OP_N, CUBLAS_OP_N, size.m, size.n, 0, alpha, a.data, size.m, 0,
                       a.data, 1, 0, alpha, b, ld(b, *layout), bs.batch_stride(), bs.count());
  }
  auto& entry = pick<T>(api::cublasStrsmBatched_64, api::cublasDtrsmBatched_64, api::cublasCtrsmBatched_64,
                        api::cublasZtrsmBatched_64);
  const auto solve = [&](auto handle, auto left, auto right) {
    return entry(handle, side_flag(side, *layout), fill_flag(a), *operation(a.layout, a.conjugated, *layout),
                 diagonal_flag(a), size.m, size.n, to_c(alpha), left, ld(a), right, ld(b, *layout), bs.count());
  };
  return with_pointers<T>(call, bs.count(), members_of(a.data, as.batch_stride), members_of(bs), solve);
}
CUDAXX_INSTANTIATE_SDCZ(trsm_batched);

}  // namespace cudaxx::cublas::detail
