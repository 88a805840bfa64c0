#pragma once

// A row of the table of routines: how to draw and model a call, and how to make it. Only the latter knows the type.

#include "sequences/call.hpp"

#include <cudaxx/cublas/batch_view.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace sequences {

/// Draws the operands, and says what to expect.
using Model = std::function<void(Call&)>;

struct Routine {
  std::string name;  ///< With the type.
  const Type* type;
  Model model;
  Result<void> (*enqueue)(cublas::Context&, const Operands&);
  bool waits;
};
using Routines = std::vector<Routine>;

/// What this build and backend have.
struct Features {
  bool own_kernels;
  bool nvrtc;
  bool real_gpu;
  bool fp8;
};

void add_vector_routines(Routines& all, const Features& features);
void add_matrix_routines(Routines& all, const Features& features);
void add_solvers(Routines& all, const Features& features);
/// Calls that succeed, but make the next wait fail.
Routines solvers_with_bad_pivots();

/// A call's operands, as the views that a routine on elements of `T` takes.
template <class T>
struct Views {
  using Factor = cublas::Accumulator<T>;

  template <class U>
  [[nodiscard]] Views<U> as() const {
    return {blas, all};
  }
  [[nodiscard]] auto real() const { return as<cublas::Real<T>>(); }

  static const Spans<T>& spans(const Operand& o) { return dynamic_cast<const Spans<T>&>(*o.buffer->memory); }
  static cudaxx::DeviceSpan<T> rest(const Operand& o) {
    const auto offset = static_cast<std::size_t>(o.offset);
    return spans(o).device.subspan(offset, spans(o).device.size() - offset).value();
  }
  static cudaxx::DeviceSpan<T> span(const Operand& o) {
    return rest(o).subspan(0, static_cast<std::size_t>(o.rows)).value();
  }
  static cudaxx::PinnedSpan<T> pinned(const Operand& o) {
    return spans(o).pinned.subspan(static_cast<std::size_t>(o.offset), static_cast<std::size_t>(o.rows)).value();
  }
  static cudaxx::DeviceRef<T> ref(const Operand& o, std::size_t i = 0) { return rest(o).at(i).value(); }
  static T value(const Operand& o, Index i = 0) {
    return reinterpret_cast<const T*>(o.image->bytes.data())[o.offset + i];
  }
  static cublas::Scalar<T> scalar(const Operand& o) {
    return o.buffer ? cublas::Scalar<T>(ref(o)) : cublas::Scalar<T>(value(o));
  }
  static cublas::VectorView<T> vector(const Operand& o) {
    const auto view = cublas::as_vector(rest(o), o.rows, o.pitch).value();
    return o.reversed ? view.reversed() : view;
  }
  static cublas::MatrixView<T> matrix(const Operand& o) {
    return cublas::as_matrix(rest(o), o.rows, o.cols, o.layout, o.pitch).value();
  }
  static cublas::VectorBatch<T> vectors(const Operand& o) {
    const auto view = cublas::as_vector_batch(rest(o), o.count, o.rows, o.pitch, o.batch_stride).value();
    return o.reversed ? view.reversed() : view;
  }
  static cublas::MatrixBatch<T> matrices(const Operand& o) {
    return cublas::as_matrix_batch(rest(o), o.count, o.rows, o.cols, o.layout, o.pitch, o.batch_stride).value();
  }
  /// `view` as an `Input`, conjugated if the operand is.
  template <class Input, class View>
  static Input conjugated_as(const Operand& o, View view) {
    return o.conjugated ? Input(view.transposed().adjoint()) : Input(view);
  }
  static auto input(const Operand& o) { return conjugated_as<cublas::MatrixInput<T>>(o, matrix(o)); }
  static auto inputs(const Operand& o) {
    return conjugated_as<cublas::BatchInput<cublas::MatrixInput<T>>>(o, matrices(o));
  }
  /// The same, but a batch of one is shared.
  static auto shared_inputs(const Operand& o) { return o.count == 1 ? decltype(inputs(o))(input(o)) : inputs(o); }

  auto alpha() const { return Views<Factor>::scalar(all.alpha); }
  auto beta() const { return Views<Factor>::scalar(all.beta); }
  auto result() const { return Views<Factor>::ref(all.result); }
  auto a() const { return matrix(all.a); }
  auto b() const { return matrix(all.b); }
  auto c() const { return matrix(all.c); }
  auto x() const { return vector(all.x); }
  auto y() const { return vector(all.y); }

  auto dense() const { return matrix(all.s); }
  auto band() const {
    return cublas::as_band(rest(all.s), all.s.rows, all.s.cols, all.s.band, all.s.layout, all.s.pitch).value();
  }
  auto packed() const { return cublas::as_packed(rest(all.s), all.s.rows, all.s.layout).value(); }
  auto symmetric(auto stored) const { return cublas::as_symmetric(stored, all.s.triangle).value(); }
  auto hermitian(auto stored) const { return cublas::as_hermitian(stored, all.s.triangle).value(); }
  auto triangular(auto stored) const {
    auto view = cublas::as_triangular(stored, all.s.triangle, all.s.diagonal).value();
    return conjugated_as<decltype(view)>(all.s, view);
  }

  cublas::Context& blas;
  const Operands& all;
};

template <class... Ts>
struct Types {
  std::array<const Type*, sizeof...(Ts)> described;
};
inline constexpr Types<float> floats{&f32};
inline constexpr Types<float, double> reals{&f32, &f64};
inline constexpr Types<std::complex<float>, std::complex<double>> complexes{&c32, &c64};
inline constexpr Types<float, double, std::complex<float>, std::complex<double>> four{&f32, &f64, &c32, &c64};
inline constexpr Types<__half, __nv_bfloat16> halves{&f16, &bf16};

/// The type of the factors and sums of a routine on `type`.
inline const Type& accumulator(const Type& type) { return type.size == 2 ? f32 : type; }

enum class Waits { no, yes };

/// Adds a row for each type. `Enqueue` is a lambda that takes the `Views` and makes the call.
template <class... Ts, class Enqueue>
void add(Routines& all, const std::string& name, Types<Ts...> types, const Model& model, Enqueue,
         Waits waits = Waits::no) {
  Result<void> (*const typed[])(cublas::Context&,
                                const Operands&){[](cublas::Context& blas, const Operands& operands) -> Result<void> {
    return Enqueue{}(Views<Ts>{blas, operands});
  }...};
  for (std::size_t i = 0; i < sizeof...(Ts); ++i) {
    const Type* type = types.described[i];
    all.push_back({name + " in " + type->name, type, model, typed[i], waits == Waits::yes});
  }
}

}  // namespace sequences
