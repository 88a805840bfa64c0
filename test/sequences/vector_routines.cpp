// Level 1, formulas, a user's kernel, and copies and fills of memory.

#include "sequences/routine.hpp"
#include "support/scale_kernel.hpp"

#include <cudaxx/cublas/half.hpp>
#include <cudaxx/cublas/level1.hpp>
#include <cudaxx/cublas/matrix.hpp>
#include <cudaxx/cublas/rotations.hpp>
#include <cudaxx/formula.hpp>
#include <cudaxx/staged_copier.hpp>

#include <algorithm>

namespace sequences {
namespace {

double magnitude(Number value) { return std::abs(value.real()) + std::abs(value.imag()); }

void draw_x(Call& c) { c.x = c.any(c.vector(c.length())); }
void draw_x_and_y(Call& c) {
  draw_x(c);
  c.y = c.any(c.vector(c.x.rows));
}
Operand scalar_of(Call& c, const Type& type, Number value) { return c.given(c.contiguous(1, type), constant(value)); }
void expect_result(Call& c, const Type& type, const Dense& value, double tolerance = 0) {
  c.result = c.any(c.contiguous(1, type));
  c.expect(c.result, value, tolerance);
}

void axpy_model(Call& c) {
  draw_x_and_y(c);
  c.alpha = c.factor(accumulator(c.type));
  c.expect(c.y, c.alpha * c.x + c.y);
}

Model scal_model(bool by_real) {
  return [=](Call& c) {
    draw_x(c);
    c.alpha = c.factor(by_real ? c.type.real() : accumulator(c.type));
    c.expect(c.x, c.alpha * c.x);
  };
}

void copy_model(Call& c) {
  draw_x_and_y(c);
  c.expect(c.y, c.x);
}

void swap_model(Call& c) {
  copy_model(c);
  c.expect(c.x, c.y);
}

Model dot_model(bool conjugates) {
  return [=](Call& c) {
    draw_x_and_y(c);
    expect_result(c, accumulator(c.type), (conjugates ? adjoint(c.x) : transpose(c.x)) * c.y);
  };
}

void asum_model(Call& c) {
  draw_x(c);
  expect_result(c, c.type.real(), constant(1, 1, c.x.rows) * mapped(c.x, magnitude));
}

void nrm2_model(Call& c) {
  draw_x(c);
  const Type& real = accumulator(c.type).real();
  expect_result(c, real, constant(std::sqrt((adjoint(c.x) * c.x)(0, 0))), 256 * real.epsilon);
}

/// The first place of the least `sign * magnitude`.
Model index_model(double sign) {
  return [=](Call& c) {
    draw_x(c);
    const Dense x = c.x;
    const auto found = std::ranges::min_element(x.values, {}, [&](Number value) { return sign * magnitude(value); });
    expect_result(c, i64, constant(static_cast<double>(found - x.values.begin())));
  };
}

/// Adds a reduction's two forms. The one that waits stores what it returns, so they share a model.
template <class... Ts, class Place, class Into, class Returning>
void add_reduction(Routines& all, const std::string& name, Types<Ts...> types, const Model& model, Place, Into,
                   Returning) {
  add(all, name + "_into", types, model, [](auto v) { return Into{}(v, Place{}(v)); });
  const auto store = [](auto v) -> Result<void> {
    const auto value = CUDAXX_TRY(Returning{}(v));
    return Place{}(v).write(v.blas.stream(), value);
  };
  add(all, name, types, model, store, Waits::yes);
}
constexpr auto to_result = [](auto v) { return v.result(); };
constexpr auto to_real = [](auto v) { return v.real().result(); };
constexpr auto to_index = [](auto v) { return Views<std::int64_t>::ref(v.all.result); };

/// What 16-bit elements have too.
template <class... Ts>
void add_basics(Routines& all, Types<Ts...> types) {
  add(all, "axpy", types, axpy_model, [](auto v) { return cublas::axpy(v.blas, v.alpha(), v.x(), v.y()); });
  add(all, "scal", types, scal_model(false), [](auto v) { return cublas::scal(v.blas, v.alpha(), v.x()); });
  add(all, "copy", types, copy_model, [](auto v) { return cublas::copy(v.blas, v.x(), v.y()); });
  add(all, "swap", types, swap_model, [](auto v) { return cublas::swap(v.blas, v.x(), v.y()); });
  add_reduction(
      all, "dot", types, dot_model(false), to_result,
      [](auto v, auto to) { return cublas::dot_into(v.blas, v.x(), v.y(), to); },
      [](auto v) { return cublas::dot(v.blas, v.x(), v.y()); });
  add_reduction(
      all, "nrm2", types, nrm2_model, to_real, [](auto v, auto to) { return cublas::nrm2_into(v.blas, v.x(), to); },
      [](auto v) { return cublas::nrm2(v.blas, v.x()); });
}

void add_level1(Routines& all) {
  add_basics(all, four);
  add(all, "scal by a real", complexes, scal_model(true),
      [](auto v) { return cublas::scal(v.blas, v.real().alpha(), v.x()); });
  add_reduction(
      all, "dotc", four, dot_model(true), to_result,
      [](auto v, auto to) { return cublas::dotc_into(v.blas, v.x(), v.y(), to); },
      [](auto v) { return cublas::dotc(v.blas, v.x(), v.y()); });
  add_reduction(
      all, "asum", four, asum_model, to_real, [](auto v, auto to) { return cublas::asum_into(v.blas, v.x(), to); },
      [](auto v) { return cublas::asum(v.blas, v.x()); });
  add_reduction(
      all, "iamax", four, index_model(-1), to_index,
      [](auto v, auto to) { return cublas::iamax_into(v.blas, v.x(), to); },
      [](auto v) { return cublas::iamax(v.blas, v.x()); });
  add_reduction(
      all, "iamin", four, index_model(1), to_index,
      [](auto v, auto to) { return cublas::iamin_into(v.blas, v.x(), to); },
      [](auto v) { return cublas::iamin(v.blas, v.x()); });

  const auto quotient = [](Call& c) {
    c.a = c.any(c.contiguous(1, c.type));
    c.b = scalar_of(c, c.type, {c.data.pick({-2., 1., 3.}), c.data.pick({0., 1.})});
    expect_result(c, c.type, constant(Dense(c.a)(0, 0) / Dense(c.b)(0, 0)), c.rounding());
  };
  add(all, "divide", four, quotient,
      [](auto v) { return cublas::divide(v.blas, v.ref(v.all.a), v.ref(v.all.b), v.result()); });
  const auto negative = [](Call& c) {
    c.a = c.any(c.contiguous(1, c.type));
    expect_result(c, c.type, constant(-1) * c.a);
  };
  add(all, "negate", four, negative, [](auto v) { return cublas::negate(v.blas, v.ref(v.all.a), v.result()); });
}

/// The cosine is `alpha` and the sine `beta`.
Model rot_model(bool by_real) {
  return [=](Call& c) {
    draw_x_and_y(c);
    c.alpha = c.factor(c.type.real());
    c.beta = c.factor(by_real ? c.type.real() : c.type);
    c.expect(c.x, c.alpha * c.x + c.beta * c.y);
    c.expect(c.y, c.alpha * c.y - conjugate(c.beta) * c.x);
  };
}

void rotg_model(Call& c) {
  c.a = scalar_of(c, c.type, {c.data.pick({1., 3., 5.}), c.data.pick({-1., 0., 2.})});
  c.b = scalar_of(c, c.type, {c.data.pick({2., 4.}), c.data.pick({-1., 0., 2.})});
  c.alpha = c.any(c.contiguous(1, c.type.real()));
  c.beta = c.any(c.contiguous(1, c.type));
  const Number a = Dense(c.a)(0, 0);
  const Number b = Dense(c.b)(0, 0);
  const double length = std::hypot(std::abs(a), std::abs(b));
  const Number sine = a / std::abs(a) * std::conj(b) / length;
  const Number z = std::abs(a) > std::abs(b) ? sine : length / a;
  c.expect(c.a, constant(a / std::abs(a) * length), c.rounding());
  c.expect(c.b, constant(c.type.is_complex() ? unspecified : z), c.rounding());
  c.expect(c.alpha, constant(std::abs(a) / length), c.rounding());
  c.expect(c.beta, constant(sine), c.rounding());
}

/// `rotmg` of the four numbers in `a`, and then `rotm` by what it gives.
void rotm_model(Call& c) {
  draw_x_and_y(c);
  const double y1 = c.data.pick({-3., 1., 2.});
  const double h21 = -y1 / 4;
  const double h12 = y1 / 8;
  const double u = 1 - h12 * h21;
  Dense state(4, 1);
  state.values = {2, 1, 4, y1};
  c.a = c.given(c.contiguous(4, c.type), state);
  state.values = {2 / u, 1 / u, 4 * u, y1};
  c.expect(c.a, state, c.rounding());
  c.expect(c.x, c.x + constant(h12) * c.y, c.rounding());
  c.expect(c.y, constant(h21) * c.x + c.y, c.rounding());
}

void add_rotations(Routines& all) {
  add(all, "rot", four, rot_model(false),
      [](auto v) { return cublas::rot(v.blas, v.x(), v.y(), v.real().alpha(), v.beta()); });
  add(all, "rot by a real", complexes, rot_model(true),
      [](auto v) { return cublas::rot(v.blas, v.x(), v.y(), v.real().alpha(), v.real().beta()); });
  add(all, "rotg_into", four, rotg_model, [](auto v) {
    return cublas::rotg_into(v.blas, v.ref(v.all.a), v.ref(v.all.b), v.real().ref(v.all.alpha), v.ref(v.all.beta));
  });
  const auto rotg = [](auto v) -> Result<void> {
    const auto rotation = CUDAXX_TRY(cublas::rotg(v.blas, v.value(v.all.a), v.value(v.all.b)));
    CUDAXX_TRY(v.ref(v.all.a).write(v.blas.stream(), rotation.r));
    CUDAXX_TRY(v.ref(v.all.b).write(v.blas.stream(), rotation.z));
    CUDAXX_TRY(v.real().ref(v.all.alpha).write(v.blas.stream(), rotation.c));
    return v.ref(v.all.beta).write(v.blas.stream(), rotation.s);
  };
  add(all, "rotg", four, rotg_model, rotg, Waits::yes);

  add(all, "rotmg_into and rotm", reals, rotm_model, []<class T>(Views<T> v) -> Result<void> {
    auto h = CUDAXX_TRY(cudaxx::DeviceScalar<cublas::ModifiedRotation<T>>::create(v.blas.stream()));
    const auto state = [&](std::size_t i) { return v.ref(v.all.a, i); };
    CUDAXX_TRY(cublas::rotmg_into(v.blas, state(0), state(1), state(2), state(3), h));
    return cublas::rotm(v.blas, v.x(), v.y(), h);
  });
  const auto rotmg = []<class T>(Views<T> v) -> Result<void> {
    T state[]{v.value(v.all.a, 0), v.value(v.all.a, 1), v.value(v.all.a, 2), v.value(v.all.a, 3)};
    const auto h = CUDAXX_TRY(cublas::rotmg(v.blas, state[0], state[1], state[2], state[3]));
    CUDAXX_TRY(v.span(v.all.a).copy_from(v.blas.stream(), std::span<const T>(state)));
    return cublas::rotm(v.blas, v.x(), v.y(), h);
  };
  add(all, "rotmg and rotm", reals, rotm_model, rotmg, Waits::yes);
  const auto shear = [](Call& c) {
    draw_x_and_y(c);
    c.expect(c.x, c.x + constant(3) * c.y);
    c.expect(c.y, c.y - constant(2) * c.x);
  };
  add(all, "rotm", reals, shear, []<class T>(Views<T> v) {
    return cublas::rotm(v.blas, v.x(), v.y(), cublas::ModifiedRotation<T>{.flag = 0, .h21 = -2, .h12 = 3});
  });
}

/// Either side may be the long one, whose sums need scratch memory.
void draw_a(Call& c) {
  const Index some = c.size(64);
  const Index many = c.terms();
  const Layout layout = c.layout();
  c.a = c.any(c.form.coin() ? c.matrix(some, many, layout) : c.matrix(many, some, layout));
}

void row_calls_model(Call& c) {
  draw_a(c);
  c.c = c.any(c.matrix(c.a.rows, c.a.cols, c.layout()));
  c.expect(c.c, c.a - c.a * constant(1, c.a.cols, 1) * constant(1, 1, c.a.cols));
}

/// The columns' sums go to `x`, the rows' largest values to `y`, and their places to `pivots`.
void lines_model(Call& c) {
  draw_a(c);
  c.x = c.any(c.vector(c.a.cols));
  c.y = c.any(c.vector(c.a.rows));
  c.pivots = c.any(c.contiguous(c.a.rows, i64));
  const Dense a = c.a;
  Dense largest(a.rows, 1);
  Dense places(a.rows, 1);
  for_each_place(a, [&](Index i, Index j, Index) {
    if (j > 0 && a(i, j).real() <= largest(i, 0).real()) return;
    largest(i, 0) = a(i, j);
    places(i, 0) = static_cast<double>(j);
  });
  c.expect(c.x, transpose(constant(1, 1, a.rows) * a));
  c.expect(c.y, largest);
  c.expect(c.pivots, places);
}

void add_formulas(Routines& all) {
  using namespace cudaxx::formula;
  const auto on_device = [](Call& c) {
    draw_x_and_y(c);
    c.alpha = c.any(c.contiguous(1, c.type));
    c.expect(c.y, c.alpha * c.x + c.y);
  };
  add(all, "a formula", Types<std::complex<double>>{&c64}, on_device, [](auto v) {
    return evaluate(v.blas, "y += a * x;", in("a", v.ref(v.all.alpha)), in("x", v.x()), inout("y", v.y()));
  });
  const auto with_sum = [](Call& c) {
    draw_x_and_y(c);
    c.expect(c.y, constant(3) * c.x);
    expect_result(c, c.type, transpose(c.x) * c.x);
  };
  add(all, "a formula with a sum", floats, with_sum, [](auto v) {
    return evaluate(v.blas, "y = a * x; s += x * x;", in("a", 3.f), in("x", v.x()), out("y", v.y()),
                    sum("s", v.result()));
  });
  add(all, "a formula with a row call", floats, row_calls_model,
      [](auto v) { return evaluate(v.blas, "c = a - row_sum(a);", in("a", v.a()), out("c", v.c())); });
  add(all, "a formula with results for its lines", floats, lines_model, [](auto v) {
    return evaluate(v.blas, "s += a; top = a;", in("a", v.a()), sum("s", cublas::per_column(v.x())),
                    largest("top", cublas::per_row(v.y()), Views<std::int64_t>::span(v.all.pivots)));
  });
}

/// A copy between spans of which either may be pinned.
void transfer_model(Call& c) {
  Shape from = c.contiguous(c.size(), c.type);
  Shape to = c.contiguous(from.rows, c.type);
  if (!c.form.one_in(3)) (c.form.coin() ? from : to).kind = Kind::pinned;
  c.x = c.any(from);
  c.y = c.any(to);
  c.expect(c.y, c.x);
}

/// The value to fill with is `alpha`.
void expect_filled(Call& c, const Operand& operand) {
  c.alpha = c.on_host(c.type);
  c.expect(operand, c.alpha * constant(1, operand.rows, operand.cols));
}

void add_memory(Routines& all, const Features& features) {
  constexpr Types<__half, float, double, std::complex<double>> sizes{&f16, &f32, &f64, &c64};
  add(all, "a copy of a span", sizes, transfer_model, [](auto v) {
    const Stream stream = v.blas.stream();
    if (v.all.x.kind) return v.span(v.all.y).copy_from_async(stream, v.pinned(v.all.x));
    if (v.all.y.kind) return v.span(v.all.x).copy_to_async(stream, v.pinned(v.all.y));
    return v.span(v.all.y).copy_from(stream, v.span(v.all.x));
  });
  const auto span = [](Call& c) { expect_filled(c, c.x = c.any(c.contiguous(c.length(), c.type))); };
  add(all, "a fill of a span", sizes, span,
      [](auto v) { return v.span(v.all.x).fill(v.blas.stream(), v.value(v.all.alpha)); });
  add(all, "a copy by way of a new buffer", floats, copy_model, [](auto v) -> Result<void> {
    auto between = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::zeros(v.blas.stream(), v.span(v.all.x).size()));
    CUDAXX_TRY(cublas::axpy(v.blas, 1, v.x(), between));
    return cublas::copy(v.blas, between, v.y());
  });

  const auto spans = [](Call& c) {
    c.x = c.any(c.contiguous(c.length(), c.type));
    c.y = c.any(c.contiguous(c.x.rows, c.type));
    c.expect(c.y, c.x);
  };
  const auto staged = [](auto v) -> Result<void> {
    const Stream stream = v.blas.stream();
    std::vector<double> host(v.span(v.all.x).size());
    auto copier =
        CUDAXX_TRY(cudaxx::StagedCopier::create(stream.context(), {.threads = 2, .chunk_bytes = host.size()}));
    CUDAXX_TRY(copier.download(stream, v.span(v.all.x), host));
    return copier.upload(stream, host, v.span(v.all.y));
  };
  add(all, "staged copies", Types<double>{&f64}, spans, staged, Waits::yes);

  // Gaps and changes of layout need cudaxx's own kernels.
  const auto filled = [features](Call& c) {
    c.is_tidy = c.is_tidy || !features.own_kernels;
    const Index rows = c.size();
    const Index cols = c.size();
    expect_filled(c, c.c = c.any(c.matrix(rows, cols, c.layout())));
  };
  add(all, "fill", four, filled, [](auto v) { return cublas::fill(v.blas, v.value(v.all.alpha), v.c()); });
  const auto copied = [features](Call& c) {
    c.is_tidy = c.is_tidy || !features.own_kernels;
    const Index rows = c.size();
    const Index cols = c.size();
    c.a = c.any(c.matrix(rows, cols, c.layout()));
    c.c = c.any(c.matrix(rows, cols, features.own_kernels ? c.layout() : c.a.layout));
    c.expect(c.c, c.a);
  };
  add(all, "copy of a matrix", four, copied, [](auto v) { return cublas::copy(v.blas, v.a(), v.c()); });

  const auto scaled = [](Call& c) {
    Shape shape = c.contiguous(c.size(512), f32);
    if (c.form.one_in(3)) shape.kind = Kind::pinned;
    c.x = c.any(shape);
    c.expect(c.x, constant(-2) * c.x);
  };
  add(all, "a user's kernel", floats, scaled, [](auto v) -> Result<void> {
    const Stream stream = v.blas.stream();
    const cudaxx::Kernel scale = CUDAXX_TRY(load_scale_kernel(stream.context()));
    const auto n = static_cast<unsigned>(v.all.x.rows);
    if (v.all.x.kind) return cudaxx::launch(stream, scale, {.block = {n}}, n, -2.f, v.pinned(v.all.x));
    return cudaxx::launch(stream, scale, {.block = {n}}, n, -2.f, v.span(v.all.x));
  });
}

}  // namespace

void add_vector_routines(Routines& all, const Features& features) {
  add_level1(all);
  add_rotations(all);
  add_memory(all, features);
  if (features.own_kernels) add_basics(all, halves);
  if (features.nvrtc) add_formulas(all);
}

}  // namespace sequences
