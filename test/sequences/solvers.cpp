// Triangular solves and the batched solvers. A model draws the solution, and multiplies to get the right-hand side.

#include "sequences/routine.hpp"

#include <cudaxx/cublas/batched_solvers.hpp>
#include <cudaxx/cublas/level2.hpp>

#include <algorithm>

namespace sequences {
namespace {

/// Square matrices `d + n`, where `d` is diagonal and no index has both a row and a column of `n`. So `n n` is 0, and
/// at any order each triangle has a small, exact inverse. Below the diagonal, `n` is multiplied by `lower_scale`.
Dense solvable(Call& c, Index order, Index count, double lower_scale = 1) {
  Dense a(order, order, count);
  const auto entry = [&] {
    return c.data.pick({-2., -1., 1., 2.}) * (c.type.is_complex() && c.data.coin() ? Number(0, 1) : Number(1));
  };
  for (Index k = 0; k < count; ++k) {
    std::vector<bool> has_row(static_cast<std::size_t>(order));
    for (auto&& flag : has_row) flag = c.data.coin();
    for (Index i = 0; i < order; ++i) {
      a(i, i, k) = entry();
      for (int tries = 0; tries < 6 && has_row[static_cast<std::size_t>(i)]; ++tries) {
        const Index j =
            c.data.coin() ? c.data.below(order) : std::clamp<Index>(i + c.data.between(-3, 3), 0, order - 1);
        if (!has_row[static_cast<std::size_t>(j)]) a(i, j, k) = entry() * (i > j ? lower_scale : 1);
      }
    }
  }
  return a;
}

/// The inverse of a triangle of a `solvable` matrix.
Dense inverse_of(const Dense& triangle) {
  Dense a = triangle;
  for_each_place(a, [&](Index i, Index j, Index k) {
    a(i, j, k) = (i == j ? 1. : -1.) * triangle(i, j, k) / (triangle(i, i, k) * triangle(j, j, k));
  });
  return a;
}

Model trsv_model(Storage storage) {
  return [=](Call& c) {
    const Index n = c.size();
    Shape s = c.square(Structure::triangular, storage, n, c.layout());
    s = c.or_adjoint(s, storage == Storage::dense ? c.layout() : Layout::column_major);
    c.s = c.given(s, solvable(c, n, 1));
    const Shape x = c.vector(n, !s.conjugated || s.layout == Layout::row_major);
    const Dense solution = c.random(x);
    c.x = c.given(x, c.s * solution);
    c.expect(c.x, solution, c.solver_rounding());
  };
}

/// The order and count of a batch. Even a tiny one may be of order 65, from which cuBLAS calls itself.
std::pair<Index, Index> draw_systems(Call& c) {
  const Index n = c.form.one_in(8) ? 65 : c.size(128);
  return {n, n > 33 ? c.form.between(1, 2) : c.size(128)};
}

Model trsm_model(bool is_batched) {
  return [=](Call& c) {
    const auto [n, count] = is_batched ? draw_systems(c) : std::pair<Index, Index>(c.size(), 1);
    const Index other = c.size(is_batched ? 32 : 1024);
    const bool left = c.form.coin();
    c.side = left ? cublas::Side::left : cublas::Side::right;
    const Shape b = c.matrix(left ? n : other, left ? other : n, c.layout(), count);
    const Shape s = c.square(Structure::triangular, Storage::dense, n, c.layout(), count);
    c.s = c.given(is_batched ? s : c.or_adjoint(s, b.layout), solvable(c, n, count));
    const Dense solution = c.random(b);
    c.b = c.given(b, left ? c.s * solution : solution * c.s);
    c.alpha = c.factor(c.type);
    c.expect(c.b, c.alpha * solution, c.solver_rounding());
  };
}

/// Matrices by their LU factors. Every multiplier is below 1, so partial pivoting has only these pivots to choose.
struct Factored {
  explicit Factored(Call& c, std::pair<Index, Index> systems)
      : n(systems.first), count(systems.second), factors(solvable(c, n, count, 0.25)) {
    for_each_place(factors, [&](Index i, Index j, Index k) {
      (i > j ? lower : upper)(i, j, k) = factors(i, j, k);
      if (i == j) lower(i, j, k) = exchange(i, j, k) = 1;
    });
    for (Index k = 0; k < count; ++k) {
      for (Index i = 0; i < n; ++i) {
        const Index pivot = c.data.between(i, n - 1);
        pivots(k * n + i, 0) = static_cast<double>(pivot + 1);
        for (Index j = 0; j < n; ++j) std::swap(exchange(i, j, k), exchange(pivot, j, k));
      }
    }
  }

  [[nodiscard]] Dense matrix() const { return transpose(exchange) * (lower * upper); }
  [[nodiscard]] Dense inverse() const { return inverse_of(upper) * inverse_of(lower) * exchange; }

  Index n;
  Index count;
  Dense factors;
  Dense lower{n, n, count};
  Dense upper{n, n, count};
  Dense exchange{n, n, count};  ///< The rows' permutation.
  Dense pivots{n * count, 1};
};

/// A row-major matrix holds the factors of its transpose.
Dense as_laid_out(const Shape& a, const Dense& value) {
  return a.layout == Layout::row_major ? transpose(value) : value;
}

void expect_info(Call& c, Index count, Number value = 0) {
  c.info = c.any(c.contiguous(count, i32));
  c.expect(c.info, constant(value, count));
}

void getrf_model(Call& c) {
  const Factored lu(c, draw_systems(c));
  const Shape a = c.matrix(lu.n, lu.n, c.layout(), lu.count);
  c.a = c.given(a, as_laid_out(a, lu.matrix()));
  c.pivots = c.any(c.contiguous(lu.n * lu.count, i32));
  c.expect(c.a, as_laid_out(a, lu.factors), c.solver_rounding());
  c.expect(c.pivots, lu.pivots);
  expect_info(c, lu.count);
}

enum class Pivots { good, bad };

/// Draws `a` and `pivots` as `getrf_batched` would leave them, except for a bad pivot.
Factored draw_factors(Call& c, Pivots pivots) {
  Factored lu(c, draw_systems(c));
  const auto past = static_cast<double>(lu.n + 1);
  if (pivots == Pivots::bad) c.data.among(lu.pivots.values) = c.data.pick({0., -1., past, past + 8, 1e6});
  const Shape a = c.matrix(lu.n, lu.n, c.layout(), lu.count);
  c.a = c.given(a, as_laid_out(a, lu.factors));
  c.pivots = c.given(c.contiguous(lu.n * lu.count, i32), lu.pivots);
  return lu;
}

Model getrs_model(Pivots pivots) {
  return [=](Call& c) {
    const Factored lu = draw_factors(c, pivots);
    c.a.conjugated = c.or_adjoint(c.a, Layout::column_major).conjugated;
    const Dense a = as_laid_out(c.a, c.a.conjugated ? conjugate(lu.matrix()) : lu.matrix());
    const Shape b = c.matrix(lu.n, c.size(32), Layout::column_major, lu.count);
    const Dense solution = c.random(b);
    c.b = c.given(b, a * solution);
    c.expect(c.b, pivots == Pivots::good ? solution : constant(unspecified) * solution, c.solver_rounding());
  };
}

Model getri_model(Pivots pivots) {
  return [=](Call& c) {
    const Factored lu = draw_factors(c, pivots);
    const Dense inverse = as_laid_out(c.a, lu.inverse());
    c.c = c.any(c.matrix(lu.n, lu.n, c.a.layout, lu.count));
    c.expect(c.c, pivots == Pivots::good ? inverse : constant(unspecified) * inverse, c.solver_rounding());
    expect_info(c, lu.count, pivots == Pivots::good ? 0 : unspecified);
  };
}

void solve_model(Call& c) {
  const Factored lu(c, draw_systems(c));
  c.a = c.given(c.matrix(lu.n, lu.n, c.layout(), lu.count), lu.matrix());
  const Shape b = c.matrix(lu.n, c.size(32), c.layout(), lu.count);
  const Dense solution = c.random(b);
  c.b = c.given(b, lu.matrix() * solution);
  c.expect(c.b, solution, c.solver_rounding());
  expect_info(c, lu.count);
}

/// The other triangle must stay as it is.
void potrf_model(Call& c) {
  const auto [n, count] = draw_systems(c);
  Dense lower = solvable(c, n, count);
  for_each_place(lower, [&](Index i, Index j, Index k) {
    if (i <= j) lower(i, j, k) = i == j ? 4 : 0;
  });
  const Dense square = lower * conjugate(transpose(lower));
  c.a = c.given(c.matrix(n, n, c.layout(), count), square);
  for_each_place(lower, [&](Index i, Index j, Index k) {
    if (i < j) lower(i, j, k) = square(i, j, k);
  });
  c.expect(c.a, lower, c.solver_rounding());
  expect_info(c, count);
}

void gels_model(Call& c) {
  const auto [n, count] = draw_systems(c);
  const Index m = n + c.form.between(0, 3);
  const Index sides = c.size(32);
  const Dense square = solvable(c, m, count);
  Dense a(m, n, count);
  for_each_place(a, [&](Index i, Index j, Index k) { a(i, j, k) = square(i, j, k) * (i == j ? 16. : 1.); });
  const Dense solution = c.random(c.matrix(n, sides, Layout::column_major, count));
  c.a = c.given(c.matrix(m, n, Layout::column_major, count), a);
  c.b = c.given(c.matrix(m, sides, Layout::column_major, count), a * solution);
  Dense b = constant(unspecified, m, sides, count);
  for_each_place(solution, [&](Index i, Index j, Index k) { b(i, j, k) = solution(i, j, k); });
  c.expect(c.a, constant(unspecified, m, n, count));
  c.expect(c.b, b, c.solver_rounding());
  expect_info(c, count);
}

cudaxx::DeviceSpan<int> ints(const Operand& operand) { return Views<int>::span(operand); }

void add_users_of_pivots(Routines& all, Pivots pivots) {
  add(all, "getrs_batched", four, getrs_model(pivots),
      [](auto v) { return cublas::getrs_batched(v.blas, v.inputs(v.all.a), ints(v.all.pivots), v.matrices(v.all.b)); });
  add(all, "getri_batched", four, getri_model(pivots), [](auto v) {
    return cublas::getri_batched(v.blas, v.matrices(v.all.a), ints(v.all.pivots), v.matrices(v.all.c),
                                 ints(v.all.info));
  });
}

}  // namespace

void add_solvers(Routines& all, const Features& features) {
  if (features.own_kernels) {
    add(all, "solve_batched", four, solve_model, [](auto v) {
      return cublas::solve_batched(v.blas, v.matrices(v.all.a), v.matrices(v.all.b), ints(v.all.info));
    });
    add(all, "potrf_batched", four, potrf_model, [](auto v) {
      return cublas::potrf_batched(v.blas, cublas::as_hermitian(v.matrices(v.all.a), cublas::Triangle::lower),
                                   ints(v.all.info));
    });
  }
  add(all, "trsv", four, trsv_model(Storage::dense),
      [](auto v) { return cublas::trsv(v.blas, v.triangular(v.dense()), v.x()); });
  add(all, "tbsv", four, trsv_model(Storage::band),
      [](auto v) { return cublas::tbsv(v.blas, v.triangular(v.band()), v.x()); });
  add(all, "tpsv", four, trsv_model(Storage::packed),
      [](auto v) { return cublas::tpsv(v.blas, v.triangular(v.packed()), v.x()); });
  add(all, "trsm", four, trsm_model(false),
      [](auto v) { return cublas::trsm(v.blas, v.all.side, v.alpha(), v.triangular(v.dense()), v.b()); });
  add(all, "trsm_batched", four, trsm_model(true), [](auto v) {
    const auto a = cublas::as_triangular(v.matrices(v.all.s), v.all.s.triangle, v.all.s.diagonal).value();
    return cublas::trsm_batched(v.blas, v.all.side, v.alpha(), a, v.matrices(v.all.b));
  });
  add(all, "getrf_batched", four, getrf_model,
      [](auto v) { return cublas::getrf_batched(v.blas, v.matrices(v.all.a), ints(v.all.pivots), ints(v.all.info)); });
  add_users_of_pivots(all, Pivots::good);
  add(all, "gels_batched", four, gels_model,
      [](auto v) { return cublas::gels_batched(v.blas, v.matrices(v.all.a), v.matrices(v.all.b), ints(v.all.info)); });
}

Routines solvers_with_bad_pivots() {
  Routines all;
  add_users_of_pivots(all, Pivots::bad);
  return all;
}

}  // namespace sequences
