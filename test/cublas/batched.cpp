#include "cublas/trial.hpp"

#include <numeric>

namespace model {
namespace {

/// A batch of matrices, transposed or adjoint, or one of those that is shared.
template <class T>
struct Matrices {
  Matrices(Trial<T>& t, Index count, Index rows, Index cols)
      : form(t.draw.between(0, 2)),
        shared(t.draw.between(0, 3) == 0),
        layout(t.layout()),
        width(form == 0 ? cols : rows),
        stored(t.matrix_batch(shared ? 1 : count, form == 0 ? rows : cols, width, layout)) {}

  [[nodiscard]] cublas::MatrixBatchInputOf<T> input() const {
    const auto batch = form == 1 ? stored.view.transposed() : stored.view;
    if (shared && form == 2) return batch.adjoint().at(0).value();
    if (shared) return batch.at(0).value();
    if (form == 2) return batch.adjoint();
    return batch;
  }
  Exact operator[](Index i) const {
    const Exact member = stored.value.columns(shared ? 0 : i * width, width);
    return form == 0 ? member : form == 1 ? transpose(member) : adjoint(member);
  }
  [[nodiscard]] bool suits(Layout result) const { return !cublas::ComplexElement<T> || form != 2 || layout == result; }

  Index form;
  bool shared;
  Layout layout;
  Index width;
  Operand<cublas::MatrixBatch<T>> stored;
};

}  // namespace

TEMPLATE_LIST_TEST_CASE("batched products are right for spaced, interleaved and shared operands", "[cublas]",
                        Elements) {
  using T = TestType;
  property<T>("gemm_batched", [](Trial<T>& t) {
    const Index count = t.draw.between(0, 5);
    const Index rows = t.extent();
    const Index cols = t.extent();
    const Index inner = t.extent();
    const Layout layout = t.layout();
    const Matrices a(t, count, rows, inner);
    const Matrices b(t, count, inner, cols);
    const auto c = t.matrix_batch(count, rows, cols, layout);
    const auto alpha = t.factor();
    const auto beta = t.factor();
    t.spoil_if_zero(c, beta);
    t.hide_behind(alpha, a.stored, b.stored);
    Exact products(rows, 0);
    for (Index i = 0; i < count; ++i) products.append(a[i] * b[i]);
    CAPTURE(a.form, a.shared, b.form, b.shared);
    t.check(cublas::gemm_batched(t.blas, alpha.scalar, a.input(), b.input(), beta.scalar, c.view), c,
            alpha.value * products + beta.value * c.value, a.suits(layout) && b.suits(layout));
  });
  for (const bool reverses : {false, true}) {
    property<T>(reverses ? "gemv_batched, reversed" : "gemv_batched", [&](Trial<T>& t) {
      const Index count = t.draw.between(0, 5);
      const Index rows = t.extent();
      const Index cols = t.extent();
      const bool shared = t.draw.between(0, 3) == 0;
      const Matrices a(t, count, rows, cols);
      const auto x = t.vector_batch(shared ? 1 : count, cols, reverses && t.draw.coin());
      const auto y = t.vector_batch(count, rows, reverses && t.draw.coin());
      const auto alpha = t.factor();
      const auto beta = t.factor();
      t.spoil_if_zero(y, beta);
      t.hide_behind(alpha, a.stored, x);
      Exact products(rows, 0);
      for (Index i = 0; i < count; ++i) products.append(a[i] * x.value.columns(shared ? 0 : i, 1));
      CAPTURE(a.form, a.shared, shared);
      const auto xs = shared ? cublas::VectorBatchInputOf<T>(x.view.at(0).value()) : x.view;
      t.check(cublas::gemv_batched(t.blas, alpha.scalar, a.input(), xs, beta.scalar, y.view), y,
              alpha.value * products + beta.value * y.value, !reverses || a.suits(Layout::column_major));
    });
  }
}

TEST_CASE("a batch may have more members than a grid has blocks in depth", "[cublas]") {
  constexpr Index count = 70'000;
  Gpu gpu;
  std::vector<float> values(2 * count);
  std::iota(values.begin(), values.end(), 0.F);
  const auto inputs = gpu.upload(values);
  const auto exchange = gpu.upload<float>({0, 1, 1, 0});
  const auto a = cublas::as_matrix(exchange, 2, 2).value();
  auto outputs = gpu.upload(std::vector<float>(2 * count));

  SECTION("gemv_batched") {
    REQUIRE_OK(cublas::gemv_batched(gpu.blas, 1, a, cublas::as_vector_batch(inputs, count, 2).value(), 0,
                                    cublas::as_vector_batch(outputs, count, 2).value()));
  }
  SECTION("gemm_batched") {
    REQUIRE_OK(cublas::gemm_batched(gpu.blas, 1, a, cublas::as_matrix_batch(inputs, count, 2, 1).value(), 0,
                                    cublas::as_matrix_batch(outputs, count, 2, 1).value()));
  }

  for (std::size_t i = 0; i < values.size(); i += 2) std::swap(values[i], values[i + 1]);
  CHECK_THAT(outputs, holds(values));
}

}  // namespace model
