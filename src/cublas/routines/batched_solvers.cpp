// The batched solvers.
//
// cuBLAS sees a row-major matrix as its transpose. The factors of that serve as well, with the opposite flag.

#include <cudaxx/cublas/batched_solvers.hpp>
#include <cudaxx/cublas/matrix.hpp>

#include "cublas/call/batches.hpp"
#include "cublas/call/layouts.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/batches/extremes.hpp"
#include "cublas/kernels/batches/pivots.hpp"
#include "cublas/kernels/batches/pointer_table.hpp"
#include "cublas/kernels/batches/stand_in.hpp"
#include "cublas/kernels/run/run.hpp"
#include "cublas/kernels/systems/launch.hpp"

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::refusal;
using kernels::Systems;
using Task = Systems::Task;

constexpr Layout by_columns = Layout::column_major;

/// Requires `each` elements for each of `count` members.
Result<void> require_size(const Call& call, const char* name, DeviceSpan<const int> numbers, std::int64_t count,
                          std::int64_t each) {
  const auto size = static_cast<std::int64_t>(numbers.size());
  if (size != count * each)
    return refusal(call.routine(), {name, " has ", size, " elements but ", count, " members need ", count * each});
  if (size < call.limits().index) return {};
  return call.unsupported(
      {name, " has ", size, " elements, but must have fewer than ", call.limits().index, "; slice the batch"});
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
                           FunctionRef<Result<void>(cublasHandle_t, void* const*, void* const*)> solve) {
  CUDAXX_TRY(call.require_int_size(b.members));
  return call.vendor_steps([&](cublasHandle_t handle) -> Result<void> {
    const auto table = CUDAXX_TRY(make_pointer_table(call, a, b));
    void* const* const pointers = reinterpret_cast<void**>(table.data);
    return solve(handle, pointers, pointers + b.members);
  });
}

/// For a size that has been checked.
int as_int(std::int64_t size) { return static_cast<int>(size); }

/// The dense members of a batch of triangles, with that many members even if they share one.
template <class T>
Strided squares_of(const Structured<T>& first, std::int64_t count, std::int64_t step) {
  Strided squares = square_of(first);
  squares.conjugated = first.conjugated;
  squares.members = count;
  squares.member_step = step;
  return squares;
}

template <class T>
Result<void> factor_on_cublas(const Call& call, const Strided& a, int* pivots, int* info) {
  auto& entry =
      pick<T>(api::cublasSgetrfBatched, api::cublasDgetrfBatched, api::cublasCgetrfBatched, api::cublasZgetrfBatched);
  return with_pointers(call, a, a, [&](auto handle, auto matrices, auto) {
    const auto factor = [&](const Systems& slice, std::int64_t first) {
      return invoke(entry, handle, as_int(a.rows), matrices + first, as_int(ld(a)), slice.pivots, slice.info,
                    as_int(slice.a.members));
    };
    return factor_with_care(call, {.task = Task::getrf, .a = a, .pivots = pivots, .info = info}, factor);
  });
}

/// cuBLAS would follow a bad pivot out of the member.
Result<CallMemory> checked_pivots(const Call& call, const Systems& systems) {
  return copy_checked_pivots(call, systems.pivots, as_int(systems.a.rows * systems.a.members), as_int(systems.a.rows),
                             bad_pivot_complaint(systems.task));
}

template <class T>
Result<void> substitute_on_cublas(const Call& call, Systems systems) {
  const Strided& a = systems.a;
  const Strided& b = systems.b;
  auto& entry =
      pick<T>(api::cublasSgetrsBatched, api::cublasDgetrsBatched, api::cublasCgetrsBatched, api::cublasZgetrsBatched);
  return with_pointers(call, a, b, [&](auto handle, auto factors, auto sides) -> Result<void> {
    const auto rows = CUDAXX_TRY(checked_pivots(call, systems));
    systems.pivots = reinterpret_cast<int*>(rows.data);
    int bad_argument = 0;
    return solve_with_care(call, systems, [&](const Systems& slice, std::int64_t first) {
      return invoke(entry, handle, *operation(a, by_columns), as_int(b.rows), as_int(b.cols), factors + first,
                    as_int(ld(a)), slice.pivots, sides + first, as_int(ld(b, by_columns)), &bad_argument,
                    as_int(slice.b.members));
    });
  });
}

/// From the right, everything is transposed.
Systems triangular_systems(Side side, const Form& form, const Strided& squares, const Strided& b, AnyScalar alpha) {
  const bool is_left = side == Side::left;
  return {.task = Task::trsm,
          .a = is_left ? squares : squares.transposed(),
          .b = is_left ? b : b.transposed(),
          .part = (form.triangle == Triangle::lower) == is_left ? kernels::Written::lower : kernels::Written::upper,
          .has_unit_diagonal = form.diagonal == Diagonal::unit,
          .alpha = factor_for(b.type, alpha)};
}

template <class T>
Result<void> trsm_on_cublas(const Call& call, Side side, Scalar<T> alpha, const Structured<const T>& a,
                            const Strided& squares, const Strided& bs) {
  const Layout layout = operation(squares, bs.layout) ? bs.layout : flipped(bs.layout);
  const cublasSideMode_t from = side_flag(side, layout);
  const cublasOperation_t op = *operation(squares, layout);
  // With a device scalar, cuBLAS would keep part of its workspace there, and the handle could never get another.
  const bool scales_apart = call.mode() == PointerMode::device && from == CUBLAS_SIDE_RIGHT && op != CUBLAS_OP_N;
  const auto sides =
      CUDAXX_TRY(StandIn::create(call, bs, layout, scales_apart && bs.members == 1 && is_far_apart(call.limits(), bs)));
  const Strided& b = sides.batch();
  auto& entry = pick<T>(api::cublasStrsmBatched_64, api::cublasDtrsmBatched_64, api::cublasCtrsmBatched_64,
                        api::cublasZtrsmBatched_64);
  const Extents size(b, layout);
  const auto solve = [&](const Call& step, Scalar<T> factor) {
    return with_pointers(step, squares, b, [&](auto handle, auto left, auto right) {
      const auto on_slice = [&](const Systems& slice, std::int64_t first) {
        return invoke(entry, handle, from, fill_flag(a), op, diagonal_flag(a), size.m, size.n, factor, left + first,
                      ld(a), right + first, ld(b, layout), slice.b.members);
      };
      return solve_with_care(step, triangular_systems(side, a, squares, b, factor), on_slice);
    });
  };
  CUDAXX_TRY(sides.load());
  if (scales_apart) {
    CUDAXX_TRY(solve(call.in_mode(PointerMode::host), Scalar<T>(1)));
    CUDAXX_TRY(scale_only(call, output_for(alpha, alpha, b)));
  } else {
    CUDAXX_TRY(solve(call, alpha));
  }
  return sides.store();
}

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
  const Strided stored = a.layout() == by_columns ? as : as.transposed();
  return run(call, Systems{.task = Task::getrf, .a = stored, .pivots = pivots.data(), .info = info.data()},
             [&] { return factor_on_cublas<T>(call, stored, pivots.data(), info.data()); });
}
CUDAXX_INSTANTIATE_SDCZ(getrf_batched);

template <class T>
Result<void> getrs_batched(Context& context, BatchInput<MatrixInput<T>> as, DeviceSpan<const int> pivots,
                           MatrixBatch<T> bs) {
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
  CUDAXX_TRY(require_small(call, a));
  CUDAXX_TRY(require_small(call, b));
  const Systems systems{Task::getrs, as, bs, const_cast<int*>(pivots.data())};
  return run(call, systems, [&]() -> Result<void> {
    // cuBLAS cannot conjugate a alone, so then the sides and the results are conjugated.
    const bool conjugates = !operation(systems.a, by_columns);
    const auto sides = CUDAXX_TRY(StandIn::create(call, conjugated_if(conjugates, bs), by_columns));
    CUDAXX_TRY(sides.load());
    CUDAXX_TRY(
        substitute_on_cublas<T>(call, {Task::getrs, conjugated_if(conjugates, as), sides.batch(), systems.pivots}));
    return sides.store();
  });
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
  CUDAXX_TRY(require_small(call, a));
  CUDAXX_TRY(require_small(call, inverse));
  auto& entry =
      pick<T>(api::cublasSgetriBatched, api::cublasDgetriBatched, api::cublasCgetriBatched, api::cublasZgetriBatched);
  // The factors in a row-major matrix are those of its transpose, whose inverse is that of `a` transposed.
  const auto as_stored = [&](const Strided& batch) { return a.layout() == by_columns ? batch : batch.transposed(); };
  const Systems systems{Task::getri, as_stored(as), as_stored(inverses), const_cast<int*>(pivots.data()), info.data()};
  return run(call, systems, [&]() -> Result<void> {
    const auto made = CUDAXX_TRY(StandIn::create(call, inverses, a.layout()));
    CUDAXX_TRY(with_pointers(call, as, made.batch(), [&](auto handle, auto factors, auto outputs) -> Result<void> {
      const auto rows = CUDAXX_TRY(checked_pivots(call, systems));
      const Systems checked{Task::getri, as, made.batch(), reinterpret_cast<int*>(rows.data), info.data()};
      return solve_with_care(call, checked, [&](const Systems& slice, std::int64_t first) {
        return invoke(entry, handle, as_int(a.rows()), factors + first, as_int(ld(a)), slice.pivots, outputs + first,
                      as_int(ld(made.batch())), slice.info, as_int(slice.a.members));
      });
    }));
    return made.store();
  });
}
CUDAXX_INSTANTIATE_SDCZ(getri_batched);

template <class T>
Result<void> solve_batched(Context& context, BatchInput<MatrixInput<T>> as, MatrixBatch<T> bs, DeviceSpan<int> info) {
  Strided a = as;
  const MatrixView<T> b = Access::state(bs);
  const Operand solutions = out("b", bs);
  const Call call =
      CUDAXX_TRY(Call::check("solve_batched", context, in("a", a), solutions, out("info", Strided(info))));
  CUDAXX_TRY(require_square(call, {"a", a}));
  CUDAXX_TRY(require_product(call.routine(), {"a", a}, {"b", b}, {"b", b}));
  CUDAXX_TRY(require_count(call.routine(), "a", a, "b", bs.count()));
  CUDAXX_TRY(require_size(call, "info", info, bs.count(), 1));
  CUDAXX_TRY(require_members_apart(call.routine(), solutions));
  if (b.empty() || info.empty()) return cublas::fill(context, 0, info);
  a.members = bs.count();
  CUDAXX_TRY(require_small(call, a));
  CUDAXX_TRY(require_small(call, b));
  return run(call, Systems{.task = Task::solve, .a = a, .b = bs, .info = info.data()}, [&]() -> Result<void> {
    CUDAXX_TRY(call.require_int_size(a.members * a.rows));
    const auto factors = CUDAXX_TRY(StandIn::create(call, a, by_columns, true));
    const auto sides = CUDAXX_TRY(StandIn::create(call, bs, by_columns, true));
    // The pivots, and then an `info` of its own, so that a step that finds no memory changes nothing.
    const auto numbers = CUDAXX_TRY(call.allocate(static_cast<std::size_t>(a.members * (a.rows + 1)) * sizeof(int)));
    const Systems factored{Task::getrs, factors.batch(), sides.batch(), reinterpret_cast<int*>(numbers.data)};
    int* const found = factored.pivots + a.members * a.rows;
    CUDAXX_TRY(factors.load().and_then([&] { return sides.load(); }));
    CUDAXX_TRY(factor_on_cublas<T>(call, factored.a, factored.pivots, found));
    CUDAXX_TRY(substitute_on_cublas<T>(call, factored));
    CUDAXX_TRY(sides.store(found));
    return call.beside_engines([&] {
      using cudaxx::detail::device_address;
      return api::cuMemcpyDtoDAsync_v2(device_address(info.data()), device_address(found), info.size_bytes(),
                                       call.state().queue.handle);
    });
  });
}
CUDAXX_INSTANTIATE_SDCZ(solve_batched);

template <class T>
Result<void> potrf_batched(Context& context, const Structured<T>& first, std::int64_t count, std::int64_t batch_stride,
                           DeviceSpan<int> info) {
  const Strided a = squares_of(first, count, batch_stride);
  const Operand factors = repeated(out("a", first), count, batch_stride * a.element_size);
  const Call call = CUDAXX_TRY(Call::check("potrf_batched", context, factors, out("info", Strided(info))));
  CUDAXX_TRY(require_size(call, "info", info, count, 1));
  if (count > 1) CUDAXX_TRY(require_members_apart(call.routine(), factors));
  if (a.empty() || info.empty()) return cublas::fill(context, 0, info);
  CUDAXX_TRY(require_small(call, a));
  // The transpose of an upper factor is the lower factor of the transpose.
  return factor_cholesky(call, first.triangle == Triangle::lower ? a : a.transposed(), info.data());
}
CUDAXX_INSTANTIATE_SDCZ(potrf_batched);

template <class T>
Result<void> gels_batched(Context& context, MatrixBatch<T> as, MatrixBatch<T> bs, DeviceSpan<int> info) {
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
  if (a.rows() < a.cols()) return call.unsupported({Shape("a", a), ", but must have at least as many rows as columns"});
  if (a.empty() || b.empty() || info.empty()) return cublas::fill(context, 0, info);
  CUDAXX_TRY(require_small(call, a));
  CUDAXX_TRY(require_small(call, b));
  auto& entry =
      pick<T>(api::cublasSgelsBatched, api::cublasDgelsBatched, api::cublasCgelsBatched, api::cublasZgelsBatched);
  return run(call, Systems{.task = Task::gels, .a = as, .b = bs, .info = info.data()}, [&]() -> Result<void> {
    const auto left = CUDAXX_TRY(StandIn::create(call, as, by_columns));
    const auto right = CUDAXX_TRY(StandIn::create(call, bs, by_columns));
    CUDAXX_TRY(left.load().and_then([&] { return right.load(); }));
    CUDAXX_TRY(with_pointers(call, left.batch(), right.batch(), [&](auto handle, auto matrices, auto sides) {
      int bad_argument = 0;
      const Systems systems{.task = Task::gels, .a = left.batch(), .b = right.batch(), .info = info.data()};
      return factor_with_care(call, systems, [&](const Systems& slice, std::int64_t first) {
        return invoke(entry, handle, CUBLAS_OP_N, as_int(a.rows()), as_int(a.cols()), as_int(b.cols()),
                      matrices + first, as_int(ld(systems.a, by_columns)), sides + first,
                      as_int(ld(systems.b, by_columns)), &bad_argument, slice.info, as_int(slice.a.members));
      });
    }));
    return left.store().and_then([&] { return right.store(); });
  });
}
CUDAXX_INSTANTIATE_SDCZ(gels_batched);

template <class T>
Result<void> trsm_batched(Context& context, Side side, Scalar<T> alpha, BatchInput<TriangularView<const T>> as,
                          MatrixBatch<T> bs) {
  const Structured<const T>& a = as.first;
  const MatrixView<T> b = Access::state(bs);
  Strided squares = squares_of(a, as.count, as.batch_stride);
  squares.is_batch = !as.is_shared;
  const Operand triangles = repeated(in("a", a), as.count, as.batch_stride * squares.element_size);
  const Operand solutions = out("b", bs);
  const Call call = CUDAXX_TRY(Call::check("trsm_batched", context, in("alpha", alpha), triangles, solutions));
  CUDAXX_TRY(require_product(call.routine(), side, shape("a", a), {"b", b}, {"b", b}));
  CUDAXX_TRY(require_count(call.routine(), "a", squares, "b", bs.count()));
  CUDAXX_TRY(require_members_apart(call.routine(), solutions));
  if (b.empty() || bs.count() == 0) return {};
  squares.members = bs.count();
  CUDAXX_TRY(call.require_int_size(squares.members));
  CUDAXX_TRY(require_small(call, squares));
  CUDAXX_TRY(require_small(call, b));
  const kernels::Output output = output_for(alpha, Scalar<T>(0), bs);
  if (is_zero(alpha)) return scale_only(call, output);
  return run(call, triangular_systems(side, a, squares, bs, alpha), [&] {
    return heeding_zero_alpha(call, {output}, [&] { return trsm_on_cublas<T>(call, side, alpha, a, squares, bs); });
  });
}
CUDAXX_INSTANTIATE_SDCZ(trsm_batched);

}  // namespace cudaxx::cublas::detail
