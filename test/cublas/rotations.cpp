#include "cublas/trial.hpp"

namespace model {
namespace {

template <class T>
cudaxx::DeviceScalar<T> on_device(const Gpu& gpu, T value = {}) {
  return REQUIRE_OK(cudaxx::DeviceScalar<T>::create(gpu.stream, value));
}

template <class T>
cublas::Rotation<T> rotg_on_device(Gpu& gpu, T a, T b) {
  auto r = on_device(gpu, a);
  auto z = on_device(gpu, b);
  auto c = on_device<cublas::Real<T>>(gpu);
  auto s = on_device<T>(gpu);
  REQUIRE_OK(cublas::rotg_into(gpu.blas, r, z, c, s));
  return {c.read().value(), s.read().value(), r.read().value(), z.read().value()};
}

template <class T>
cublas::ModifiedRotation<T> rotmg_on_device(Gpu& gpu, T& d1, T& d2, T& x1, T y1) {
  auto first = on_device(gpu, d1);
  auto second = on_device(gpu, d2);
  auto x = on_device(gpu, x1);
  const auto y = on_device(gpu, y1);
  auto h = on_device<cublas::ModifiedRotation<T>>(gpu);
  REQUIRE_OK(cublas::rotmg_into(gpu.blas, first, second, x, y, h));
  d1 = first.read().value();
  d2 = second.read().value();
  x1 = x.read().value();
  return h.read().value();
}

/// The same transformation with every entry spelled out.
template <class T>
cublas::ModifiedRotation<T> in_full(const cublas::ModifiedRotation<T>& h) {
  if (h.flag == -2) return {-1, 1, 0, 0, 1};
  if (h.flag == 0) return {-1, 1, h.h21, h.h12, 1};
  if (h.flag == 1) return {-1, h.h11, -1, 1, h.h22};
  return h;
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("rot turns pairs at any stride, by a real or complex sine", "[cublas]", Elements) {
  const auto check_rot = []<class Sine>(Trial<TestType>& t, Sine) {
    const auto x = t.vector(t.extent());
    const auto y = t.vector(x.view.size());
    const auto c = t.template factor<cublas::Real<TestType>>();
    const auto s = t.template factor<Sine>();
    t.expect(x, c.value * x.value + s.value * y.value);
    t.check(cublas::rot(t.blas, x.view, y.view, c.scalar, s.scalar), y,
            c.value * y.value + -std::conj(s.value) * x.value);
  };
  property<TestType>("any sine", Engines::vendor_only, [&](Trial<TestType>& t) { check_rot(t, TestType()); });
  property<TestType>("real sine", Engines::vendor_only,
                     [&](Trial<TestType>& t) { check_rot(t, cublas::Real<TestType>()); });
}

TEMPLATE_LIST_TEST_CASE("rotg zeroes the second of a pair, on either side", "[cublas]", Elements) {
  using T = TestType;
  Gpu gpu;
  reference::Draw draw(1);
  for (int trial = 0; trial < 40; ++trial) {
    const bool on_host = trial % 2 == 0;
    const T a = draw.between(0, 4) == 0 ? T() : draw.value<T>();
    const T b = draw.between(0, 4) == 0 ? T() : draw.value<T>();
    CAPTURE(on_host, a, b);

    const cublas::Rotation<T> g = on_host ? REQUIRE_OK(cublas::rotg(gpu.blas, a, b)) : rotg_on_device(gpu, a, b);

    const long double c = g.c;
    const Wide s = g.s;
    const long double error = 16 * reference::epsilon<T>;
    CHECK(std::abs(c * c + std::norm(s) - 1) <= error);
    CHECK(std::abs(c * Wide(a) + s * Wide(b) - Wide(g.r)) <= error);
    CHECK(std::abs(c * Wide(b) - std::conj(s) * Wide(a)) <= error);
  }
}

TEMPLATE_TEST_CASE("rotm applies each form of transformation, from either side", "[cublas]", float, double) {
  using T = TestType;
  property<T>("rotm", Engines::vendor_only, [](Trial<T>& t) {
    const auto x = t.vector(t.extent());
    const auto y = t.vector(x.view.size());
    cublas::ModifiedRotation<T> h{.flag = static_cast<T>(t.draw.between(-2, 1))};
    for (T* entry : {&h.h11, &h.h21, &h.h12, &h.h22}) *entry = t.draw.template value<T>();
    const auto stored = REQUIRE_OK(cudaxx::DeviceScalar<cublas::ModifiedRotation<T>>::create(t.blas.stream(), h));
    const auto full = in_full(h);
    CAPTURE(h.flag);
    t.expect(x, Wide(full.h11) * x.value + Wide(full.h12) * y.value);
    t.check(
        t.has_device_scalars() ? cublas::rotm(t.blas, x.view, y.view, stored) : cublas::rotm(t.blas, x.view, y.view, h),
        y, Wide(full.h21) * x.value + Wide(full.h22) * y.value);
  });
}

TEMPLATE_TEST_CASE("rotmg zeroes the second of a weighted pair and keeps its length", "[cublas]", float, double) {
  using T = TestType;
  Gpu gpu;
  reference::Draw draw(2);
  for (int trial = 0; trial < 40; ++trial) {
    const bool on_host = trial % 2 == 0;
    T d1 = draw.value<T>() + 2;
    T d2 = draw.value<T>() + 2;
    const T x = draw.value<T>();
    const T y = draw.between(0, 4) == 0 ? 0 : draw.value<T>();
    const long double squared_length = 1.L * d1 * x * x + 1.L * d2 * y * y;
    CAPTURE(on_host, d1, d2, x, y);

    T x1 = x;
    const auto h =
        in_full(on_host ? REQUIRE_OK(cublas::rotmg(gpu.blas, d1, d2, x1, y)) : rotmg_on_device(gpu, d1, d2, x1, y));

    const long double error = 16 * reference::epsilon<T>;
    CHECK(std::abs(1.L * h.h11 * x + 1.L * h.h12 * y - x1) <= error);
    CHECK(std::abs(1.L * h.h21 * x + 1.L * h.h22 * y) <= error);
    CHECK(std::abs(1.L * d1 * x1 * x1 - squared_length) <= error * squared_length);
  }
}

TEST_CASE("a capture takes a rotation made on the device, and refuses a returned one", "[cublas]") {
  Gpu gpu;
  auto a = on_device(gpu, 3.);
  auto b = on_device(gpu, 4.);
  auto c = on_device(gpu, 0.);
  auto s = on_device(gpu, 0.);
  auto x = gpu.upload<double>({3, 5});
  auto y = gpu.upload<double>({4, 0});

  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(gpu.stream, [&]() -> Result<void> {
    CHECK_THAT(cublas::rotg(gpu.blas, 3., 4.), is_refused("captur"));
    CUDAXX_TRY(cublas::rotg_into(gpu.blas, a, b, c, s));
    return cublas::rot(gpu.blas, x, y, c, s);
  }));
  REQUIRE_OK(graph.launch(gpu.stream));

  CHECK_THAT(x, holds({5, 3}, {.absolute = 1e-14}));
  CHECK_THAT(y, holds({0, -4}, {.absolute = 1e-14}));
}

}  // namespace model
