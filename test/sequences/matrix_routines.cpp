// The products and updates of levels 2 and 3, in every precision. The models draw only the layouts that the manual
// allows, so no call may be refused.

#include "sequences/routine.hpp"

#include <cudaxx/cublas/batched.hpp>
#include <cudaxx/cublas/half.hpp>
#include <cudaxx/cublas/level2.hpp>

#include <cuda_fp8.h>

#include <numbers>

namespace sequences {
namespace {

using enum Storage;
using enum Structure;
using enum Layout;
using cublas::Side;

/// Whether cuBLAS would have to conjugate the matrix without transposing it. Then no vector may be reversed.
bool is_awkward(const Shape& a) {
  if (a.structure == hermitian) return a.type->is_complex() && a.layout == row_major;
  return a.conjugated && a.layout == column_major;
}

/// A square matrix for level 2, where only a dense one may be awkward.
Operand level2_square(Call& c, Structure structure, Storage storage) {
  const Index n = c.size();
  Shape shape = c.square(structure, storage, n, c.layout());
  if (structure == triangular) shape = c.or_adjoint(shape, c.layout());
  if (storage != dense && is_awkward(shape)) return level2_square(c, structure, storage);
  return c.any(shape);
}

void draw_factors(Call& c, const Type& type) {
  c.alpha = c.factor(type);
  c.beta = c.factor(type);
}

/// `y = alpha a x + beta y`. `out` is the type of `y`, if it is not the call's.
void expect_times_vector(Call& c, const Operand& a, Index count = 1, const Type* out = nullptr) {
  const bool may_reverse = !is_awkward(a) && c.type.size > 2;
  c.x = c.any(c.vector(a.cols, may_reverse, count));
  c.y = c.any(c.vector(a.rows, may_reverse, count, out));
  draw_factors(c, accumulator(c.type));
  c.expect(c.y, c.alpha * (a * c.x) + c.beta * c.y);
}

/// The count of a batch, and the most that its sizes are drawn around.
std::pair<Index, Index> draw_batch(Call& c, bool is_batched) {
  if (!is_batched) return {1, 1024};
  return c.form.coin() ? std::pair<Index, Index>(c.form.between(1, 3), 128) : std::pair<Index, Index>(c.size(), 16);
}

Model gemv_model(bool is_batched, const Type* out = nullptr) {
  return [=](Call& c) {
    const auto [count, most] = draw_batch(c, is_batched);
    const Index m = c.size(most);
    const Index n = is_batched ? c.size(most) : c.terms();
    const Shape a = c.matrix(m, n, c.layout(), c.type.size > 2 && c.form.one_in(3) ? 1 : count);
    expect_times_vector(c, c.a = c.any(c.or_adjoint(a, c.layout())), count, out);
  };
}

void gbmv_model(Call& c) {
  const Index m = c.size();
  const Index n = c.size();
  expect_times_vector(c, c.s = c.any(c.or_adjoint(c.band(m, n, c.layout()), column_major)));
}

Model symv_model(Structure structure, Storage storage) {
  return [=](Call& c) { expect_times_vector(c, c.s = level2_square(c, structure, storage)); };
}

Model trmv_model(Storage storage) {
  return [=](Call& c) {
    c.s = level2_square(c, triangular, storage);
    c.x = c.any(c.vector(c.s.rows, !is_awkward(c.s)));
    c.expect(c.x, c.s * c.x);
  };
}

Dense mirror(Structure structure, const Dense& a) { return structure == hermitian ? adjoint(a) : transpose(a); }

Model ger_model(Structure like) {
  return [=](Call& c) {
    const Index m = c.size();
    const Index n = c.size();
    c.a = c.any(c.matrix(m, n, c.layout()));
    const bool may_reverse = like == symmetric || !c.type.is_complex() || c.a.layout == column_major;
    c.x = c.any(c.vector(m, may_reverse));
    c.y = c.any(c.vector(n, may_reverse));
    c.alpha = c.factor(c.type);
    c.expect(c.a, c.alpha * c.x * mirror(like, c.y) + c.a);
  };
}

Model syr_model(Structure structure, Storage storage, int rank) {
  return [=](Call& c) {
    c.s = level2_square(c, structure, storage);
    c.x = c.any(c.vector(c.s.rows, !is_awkward(c.s)));
    if (rank == 2) c.y = c.any(c.vector(c.s.rows, !is_awkward(c.s)));
    c.alpha = c.factor(structure == hermitian && rank == 1 ? c.type.real() : c.type);
    const Dense term = c.alpha * c.x * mirror(structure, rank == 2 ? c.y : c.x);
    c.expect(c.s, (rank == 2 ? term + mirror(structure, term) : term) + c.s);
  };
}

void add_level2(Routines& all) {
  add(all, "gemv", four, gemv_model(false),
      [](auto v) { return cublas::gemv(v.blas, v.alpha(), v.input(v.all.a), v.x(), v.beta(), v.y()); });
  add(all, "gemv_batched", four, gemv_model(true), [](auto v) {
    return cublas::gemv_batched(v.blas, v.alpha(), v.shared_inputs(v.all.a), v.vectors(v.all.x), v.beta(),
                                v.vectors(v.all.y));
  });
  add(all, "gbmv", four, gbmv_model, []<class T>(Views<T> v) {
    const auto a = v.template conjugated_as<cublas::BandInput<T>>(v.all.s, v.band());
    return cublas::gbmv(v.blas, v.alpha(), a, v.x(), v.beta(), v.y());
  });
  add(all, "symv", four, symv_model(symmetric, dense),
      [](auto v) { return cublas::symv(v.blas, v.alpha(), v.symmetric(v.dense()), v.x(), v.beta(), v.y()); });
  add(all, "sbmv", reals, symv_model(symmetric, band),
      [](auto v) { return cublas::sbmv(v.blas, v.alpha(), v.symmetric(v.band()), v.x(), v.beta(), v.y()); });
  add(all, "spmv", reals, symv_model(symmetric, packed),
      [](auto v) { return cublas::spmv(v.blas, v.alpha(), v.symmetric(v.packed()), v.x(), v.beta(), v.y()); });
  add(all, "hemv", four, symv_model(hermitian, dense),
      [](auto v) { return cublas::hemv(v.blas, v.alpha(), v.hermitian(v.dense()), v.x(), v.beta(), v.y()); });
  add(all, "hbmv", four, symv_model(hermitian, band),
      [](auto v) { return cublas::hbmv(v.blas, v.alpha(), v.hermitian(v.band()), v.x(), v.beta(), v.y()); });
  add(all, "hpmv", four, symv_model(hermitian, packed),
      [](auto v) { return cublas::hpmv(v.blas, v.alpha(), v.hermitian(v.packed()), v.x(), v.beta(), v.y()); });
  add(all, "trmv", four, trmv_model(dense),
      [](auto v) { return cublas::trmv(v.blas, v.triangular(v.dense()), v.x()); });
  add(all, "tbmv", four, trmv_model(band), [](auto v) { return cublas::tbmv(v.blas, v.triangular(v.band()), v.x()); });
  add(all, "tpmv", four, trmv_model(packed),
      [](auto v) { return cublas::tpmv(v.blas, v.triangular(v.packed()), v.x()); });
  add(all, "ger", four, ger_model(symmetric),
      [](auto v) { return cublas::ger(v.blas, v.alpha(), v.x(), v.y(), v.a()); });
  add(all, "gerc", four, ger_model(hermitian),
      [](auto v) { return cublas::gerc(v.blas, v.alpha(), v.x(), v.y(), v.a()); });
  add(all, "syr", four, syr_model(symmetric, dense, 1),
      [](auto v) { return cublas::syr(v.blas, v.alpha(), v.x(), v.symmetric(v.dense())); });
  add(all, "spr", reals, syr_model(symmetric, packed, 1),
      [](auto v) { return cublas::spr(v.blas, v.alpha(), v.x(), v.symmetric(v.packed())); });
  add(all, "her", four, syr_model(hermitian, dense, 1),
      [](auto v) { return cublas::her(v.blas, v.real().alpha(), v.x(), v.hermitian(v.dense())); });
  add(all, "hpr", four, syr_model(hermitian, packed, 1),
      [](auto v) { return cublas::hpr(v.blas, v.real().alpha(), v.x(), v.hermitian(v.packed())); });
  add(all, "syr2", four, syr_model(symmetric, dense, 2),
      [](auto v) { return cublas::syr2(v.blas, v.alpha(), v.x(), v.y(), v.symmetric(v.dense())); });
  add(all, "spr2", reals, syr_model(symmetric, packed, 2),
      [](auto v) { return cublas::spr2(v.blas, v.alpha(), v.x(), v.y(), v.symmetric(v.packed())); });
  add(all, "her2", four, syr_model(hermitian, dense, 2),
      [](auto v) { return cublas::her2(v.blas, v.alpha(), v.x(), v.y(), v.hermitian(v.dense())); });
  add(all, "hpr2", four, syr_model(hermitian, packed, 2),
      [](auto v) { return cublas::hpr2(v.blas, v.alpha(), v.x(), v.y(), v.hermitian(v.packed())); });
}

/// Draws the operands of `alpha a b + beta c`, and gives that.
Dense draw_product(Call& c, bool is_batched, const Type* out) {
  const auto [count, most] = draw_batch(c, is_batched);
  const Index m = c.size(most);
  const Index n = c.size(most);
  const Index k = is_batched ? c.size(most) : c.terms();
  c.c = c.any(c.matrix(m, n, c.layout(), count, out));
  c.a = c.any(c.or_adjoint(c.matrix(m, k, c.layout(), c.type.size > 2 && c.form.one_in(3) ? 1 : count), c.c.layout));
  c.b = c.any(c.or_adjoint(c.matrix(k, n, c.layout(), count), c.c.layout));
  draw_factors(c, accumulator(c.type));
  return c.alpha * (c.a * c.b) + c.beta * c.c;
}

Model gemm_model(bool is_batched, const Type* out = nullptr) {
  return [=](Call& c) { c.expect(c.c, draw_product(c, is_batched, out)); };
}

/// Draws the side, and `b` to match a square matrix of order `n`.
void draw_side(Call& c, Index n, Layout layout) {
  c.side = c.form.coin() ? Side::left : Side::right;
  const Index other = c.size();
  c.b = c.any(c.side == Side::left ? c.matrix(n, other, layout) : c.matrix(other, n, layout));
}
Dense on_side(const Call& c, const Dense& square) { return c.side == Side::left ? square * c.b : c.b * square; }
void draw_c_like_b(Call& c) { c.c = c.any(c.matrix(c.b.rows, c.b.cols, c.b.layout)); }

Model symm_model(Structure structure) {
  return [=](Call& c) {
    const Index n = c.size();
    c.s = c.any(c.square(structure, dense, n, c.layout()));
    draw_side(c, n, structure == hermitian && c.type.is_complex() ? c.s.layout : c.layout());
    draw_c_like_b(c);
    draw_factors(c, c.type);
    c.expect(c.c, c.alpha * on_side(c, c.s) + c.beta * c.c);
  };
}

Model syrk_model(Structure structure, int rank) {
  return [=](Call& c) {
    const Index n = c.size();
    const Index k = c.terms();
    c.s = c.any(c.square(structure, dense, n, c.layout()));
    const Layout layout = c.layout();
    const auto factor = [&] {
      Shape shape = c.matrix(n, k, layout);
      shape.conjugated = structure == hermitian && c.type.is_complex() && layout != c.s.layout;
      return c.any(shape);
    };
    c.a = factor();
    if (rank == 2) c.b = factor();
    c.alpha = c.factor(structure == hermitian && rank == 1 ? c.type.real() : c.type);
    c.beta = c.factor(structure == hermitian ? c.type.real() : c.type);
    const Dense term = c.alpha * (c.a * mirror(structure, rank == 2 ? c.b : c.a));
    c.expect(c.s, (rank == 2 ? term + mirror(structure, term) : term) + c.beta * c.s);
  };
}

Model trmm_model(bool in_place) {
  return [=](Call& c) {
    const Index n = c.size();
    draw_side(c, n, c.layout());
    c.s = c.any(c.or_adjoint(c.square(triangular, dense, n, c.layout()), c.b.layout));
    if (!in_place) draw_c_like_b(c);
    c.alpha = c.factor(c.type);
    c.expect(in_place ? c.b : c.c, c.alpha * on_side(c, c.s));
  };
}

void geam_model(Call& c) {
  const Index m = c.size();
  const Index n = c.size();
  c.c = c.any(c.matrix(m, n, c.layout()));
  c.a = c.form.one_in(4) ? c.c : c.any(c.or_adjoint(c.matrix(m, n, c.layout()), c.c.layout));
  c.b = c.any(c.or_adjoint(c.matrix(m, n, c.layout()), c.c.layout));
  draw_factors(c, c.type);
  c.expect(c.c, c.alpha * c.a + c.beta * c.b);
}

void dgmm_model(Call& c) {
  c.x = c.any(c.vector(c.size()));
  draw_side(c, c.x.rows, c.layout());
  draw_c_like_b(c);
  c.expect(c.c, on_side(c, diag(c.x)));
}

void add_level3(Routines& all) {
  add(all, "gemm", four, gemm_model(false),
      [](auto v) { return cublas::gemm(v.blas, v.alpha(), v.input(v.all.a), v.input(v.all.b), v.beta(), v.c()); });
  add(all, "gemm_batched", four, gemm_model(true), [](auto v) {
    return cublas::gemm_batched(v.blas, v.alpha(), v.shared_inputs(v.all.a), v.inputs(v.all.b), v.beta(),
                                v.matrices(v.all.c));
  });
  add(all, "symm", four, symm_model(symmetric), [](auto v) {
    return cublas::symm(v.blas, v.all.side, v.alpha(), v.symmetric(v.dense()), v.b(), v.beta(), v.c());
  });
  add(all, "hemm", four, symm_model(hermitian), [](auto v) {
    return cublas::hemm(v.blas, v.all.side, v.alpha(), v.hermitian(v.dense()), v.b(), v.beta(), v.c());
  });
  add(all, "syrk", four, syrk_model(symmetric, 1),
      [](auto v) { return cublas::syrk(v.blas, v.alpha(), v.a(), v.beta(), v.symmetric(v.dense())); });
  add(all, "herk", four, syrk_model(hermitian, 1), [](auto v) {
    return cublas::herk(v.blas, v.real().alpha(), v.input(v.all.a), v.real().beta(), v.hermitian(v.dense()));
  });
  add(all, "syr2k", four, syrk_model(symmetric, 2),
      [](auto v) { return cublas::syr2k(v.blas, v.alpha(), v.a(), v.b(), v.beta(), v.symmetric(v.dense())); });
  add(all, "her2k", four, syrk_model(hermitian, 2), [](auto v) {
    return cublas::her2k(v.blas, v.alpha(), v.input(v.all.a), v.input(v.all.b), v.real().beta(),
                         v.hermitian(v.dense()));
  });
  add(all, "trmm", four, trmm_model(true),
      [](auto v) { return cublas::trmm(v.blas, v.all.side, v.alpha(), v.triangular(v.dense()), v.b()); });
  add(all, "trmm into c", four, trmm_model(false),
      [](auto v) { return cublas::trmm(v.blas, v.all.side, v.alpha(), v.triangular(v.dense()), v.b(), v.c()); });
  add(all, "geam", four, geam_model,
      [](auto v) { return cublas::geam(v.blas, v.alpha(), v.input(v.all.a), v.beta(), v.input(v.all.b), v.c()); });
  add(all, "dgmm", four, dgmm_model, [](auto v) { return cublas::dgmm(v.blas, v.all.side, v.x(), v.b(), v.c()); });
}

/// Draws a bias and an activation for `sum`. The bias, if there is one, is `x`.
void expect_epilogue(Call& c, Dense sum) {
  if (c.form.coin()) {
    const bool per_row = c.form.coin();
    c.axis = per_row ? cublas::BiasAxis::per_row : cublas::BiasAxis::per_column;
    c.x = c.any(c.vector(per_row ? sum.rows : sum.cols, false, 1, c.c.type));
    sum = sum + (per_row ? c.x * constant(1, 1, sum.cols) : constant(1, sum.rows, 1) * transpose(c.x));
  }
  using enum cublas::Activation;
  c.activation = c.form.pick({none, relu, gelu});
  const auto activate = [&](Number value) {
    const double x = value.real();
    if (c.activation != gelu) return c.activation == relu ? std::max(x, 0.0) : x;
    return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  };
  // The hardware's tanh is good to about 11 bits.
  c.expect(c.c, mapped(sum, activate), c.activation == gelu ? 0x1p-8 + c.c.type->epsilon : 0);
}

Model matmul_model(const Type* out = nullptr) {
  return [=](Call& c) { expect_epilogue(c, draw_product(c, false, out)); };
}

template <class Out>
cublas::MatmulOptions<Out> options_of(Views<Out> v) {
  cublas::MatmulOptions<Out> options{.alpha = v.alpha(), .beta = v.beta(), .activation = v.all.activation};
  if (v.all.x.image) options.bias = cublas::Bias<Out>{v.x(), v.all.axis};
  return options;
}

template <Waits tunes, class T>
Result<void> run_plan(Views<T> v) {
  auto plan = CUDAXX_TRY(cublas::MatmulPlan::create(v.blas, v.a(), v.b(), v.c(), options_of(v)));
  if (tunes == Waits::yes) CUDAXX_TRY(plan.tune(v.blas, v.a(), v.b(), v.c(), options_of(v)));
  return plan.run(v.blas, v.a(), v.b(), v.c(), options_of(v));
}

/// The products of 16-bit inputs. `Output` gives the `Views` for the result, whose type is `out`.
template <class Output>
void add_mixed(Routines& all, const std::string& suffix, const Type* out, Output) {
  add(all, "gemv" + suffix, halves, gemv_model(false, out),
      [](auto v) { return cublas::gemv(v.blas, v.alpha(), v.a(), v.x(), v.beta(), Output{}(v).y()); });
  add(all, "gemv_batched" + suffix, halves, gemv_model(true, out), [](auto v) {
    return cublas::gemv_batched(v.blas, v.alpha(), v.matrices(v.all.a), v.vectors(v.all.x), v.beta(),
                                Output{}(v).vectors(v.all.y));
  });
  add(all, "gemm" + suffix, halves, gemm_model(false, out),
      [](auto v) { return cublas::gemm(v.blas, v.alpha(), v.a(), v.b(), v.beta(), Output{}(v).c()); });
  add(all, "gemm_batched" + suffix, halves, gemm_model(true, out), [](auto v) {
    return cublas::gemm_batched(v.blas, v.alpha(), v.matrices(v.all.a), v.matrices(v.all.b), v.beta(),
                                Output{}(v).matrices(v.all.c));
  });
  add(all, "matmul" + suffix, halves, matmul_model(out),
      [](auto v) { return cublas::matmul(v.blas, v.a(), v.b(), Output{}(v).c(), options_of(Output{}(v))); });
}

/// As `draw_product`, in the one form that every GPU takes for single bytes. The sizes are multiples of `unit`.
Dense draw_byte_product(Call& c, Index unit, Index most, const Type& out) {
  c.is_tidy = true;
  const Index m = unit * c.size(most / unit);
  const Index n = unit * c.size(most / unit);
  const Index k = unit * c.size(most / unit);
  c.a = c.any(c.matrix(m, k, row_major));
  c.b = c.any(c.matrix(k, n, column_major));
  c.c = c.any(c.matrix(m, n, column_major, 1, &out));
  draw_factors(c, accumulator(out));
  return c.alpha * (c.a * c.b) + c.beta * c.c;
}

void int8_model(Call& c) { c.expect(c.c, draw_byte_product(c, 4, 512, i32)); }

/// Its sums are short, since the tensor cores add them in fewer bits than a float has. The two
/// numbers in `result` scale the inputs.
void fp8_model(Call& c) {
  const Dense sum = draw_byte_product(c, 16, 128, f16);
  Shape scales = c.contiguous(2, f32);
  scales.offset = c.form.between(0, 4);
  c.result = c.any(scales);
  const Number scale = Dense(c.result)(0, 0) * Dense(c.result)(1, 0);
  expect_epilogue(c, constant(scale) * (sum - c.beta * c.c) + c.beta * c.c);
}

Result<void> fp8_matmul(Views<__nv_fp8_e4m3> v) {
  auto options = options_of(v.as<__half>());
  options.a_scale = Views<float>::ref(v.all.result);
  options.b_scale = Views<float>::ref(v.all.result, 1);
  return cublas::matmul(v.blas, v.a(), v.b(), v.as<__half>().c(), options);
}

/// The smallest product that `MathMode::split` serves.
void split_model(Call& c) {
  for (Operand* operand : {&c.a, &c.b, &c.c}) *operand = c.any(c.matrix(2048, 2048, c.layout()));
  draw_factors(c, f32);
  c.expect(c.c, c.alpha * (c.a * c.b) + c.beta * c.c, c.rounding());
}

Result<void> split_gemm(Views<float> v) {
  const cublas::MathMode before = CUDAXX_TRY(v.blas.math_mode());
  CUDAXX_TRY(v.blas.set_math_mode(cublas::MathMode::split));
  auto done = cublas::gemm(v.blas, v.alpha(), v.a(), v.b(), v.beta(), v.c());
  CUDAXX_TRY(v.blas.set_math_mode(before));
  return done;
}

}  // namespace

void add_matrix_routines(Routines& all, const Features& features) {
  add_level2(all);
  add_level3(all);
  add_mixed(all, "", nullptr, [](auto v) { return v; });
  add_mixed(all, " to float", &f32, [](auto v) { return v.template as<float>(); });
  add(all, "gemm", Types<std::int8_t>{&i8}, int8_model, [](Views<std::int8_t> v) {
    const auto wide = v.as<int>();
    return cublas::gemm(v.blas, wide.alpha(), v.a(), v.b(), wide.beta(), wide.c());
  });
  add(all, "matmul", reals, matmul_model(),
      [](auto v) { return cublas::matmul(v.blas, v.a(), v.b(), v.c(), options_of(v)); });
  if (features.fp8) add(all, "matmul", Types<__nv_fp8_e4m3>{&e4m3}, fp8_model, [](auto v) { return fp8_matmul(v); });
  constexpr Types<float, __half> planned{&f32, &f16};
  add(all, "a plan", planned, matmul_model(), [](auto v) { return run_plan<Waits::no>(v); });
  add(all, "a tuned plan", planned, matmul_model(), [](auto v) { return run_plan<Waits::yes>(v); }, Waits::yes);
  if (features.real_gpu) add(all, "split gemm", floats, split_model, [](auto v) { return split_gemm(v); });
}

}  // namespace sequences
