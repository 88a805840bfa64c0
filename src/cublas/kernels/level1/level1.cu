// Level 1, in every type and at any stride.

#include "cublas/kernels/fused/fused.cuh"
#include "cublas/kernels/level1/accumulators.cuh"
#include "cublas/kernels/level1/arguments.hpp"

namespace cudaxx::cublas::kernels {

/// What only moves 16-bit elements keeps their bits.
using u16 = unsigned short;

/// A barrier at which every thread of the block has its loads. A store to a line that is still being fetched stalls,
/// which costs `swap` up to 15%: there, no store depends on the load of its own address.
template <FusedShape shape, class T>
class Landing : public FusedSteps {
 public:
  __device__ T& at(int) { return all_; }

  template <class S>
  __device__ void store(const S&) {
    [[maybe_unused]] __shared__ volatile T landed[shape.block];
    landed[threadIdx.x] = all_;
    __syncthreads();
  }

 private:
  T all_{};
};

template <FusedShape shape, class T>
struct Level1 {
  using W = Wide<T>;
  using In = FusedVector<shape, T, true, false>;
  using Out = FusedVector<shape, T, false, true>;
  using InOut = FusedVector<shape, T, true, true>;

  __device__ void axpy() const {
    const FusedScalar<W> factor(first());
    if (is_zero(factor.at(0))) return;
    run([](W alpha, W x, W& y) { y = multiply_add(alpha, x, y); }, factor, In(x()), InOut(y()));
  }
  __device__ void scal() const {
    run([](W alpha, W& x) { x = alpha * x; }, FusedScalar<W>(first()), InOut(x()));
  }
  __device__ void copy() const {
    run([](W x, W& y) { y = x; }, In(x()), Out(y()));
  }
  __device__ void swap() const {
    const auto exchange = [](W& landed, W& x, W& y) {
      landed += x + y;
      const W old = x;
      x = y;
      y = old;
    };
    run(exchange, Landing<shape, W>(), InOut(x()), InOut(y()));
  }

  __device__ void dot() const {
    run([](W& term, W x, W y) { term = x * y; }, FusedSum<shape, W>(first()), In(x()), In(y()));
  }
  __device__ void dotc() const {
    run([](W& term, W x, W y) { term = conjugate(x) * y; }, FusedSum<shape, W>(first()), In(x()), In(y()));
  }
  __device__ void asum() const {
    run([](W& term, W x) { term = magnitude(x); }, FusedSum<shape, W>(first()), In(x()));
  }
  __device__ void nrm2() const {
    run([](W& term, W x) { term = x; }, FusedSum<shape, typename Norm<W>::T, Norm<W>>(first()), In(x()));
  }
  __device__ void iamax() const { search<Largest>(); }
  __device__ void iamin() const { search<Smallest>(); }
  template <template <class> class Extreme>
  __device__ void search() const {
    using R = decltype(magnitude(W{}));
    run([](R& size, W x) { size = magnitude(x); }, FusedSum<shape, std::int64_t, Extreme<R>>(first()), In(x()));
  }

  __device__ void divide() const { scalar(first()) = scalar(x()) / scalar(y()); }
  __device__ void negate() const { scalar(first()) = -scalar(x()); }

  template <class Element, class... Operands>
  __device__ void run(Element element, Operands... operands) const {
    run_fused<shape>(given, element, operands...);
  }
  __device__ static T& scalar(const FusedOperand& operand) { return *static_cast<T*>(operand.data); }
  __device__ const FusedOperand& first() const { return given.operands[0]; }
  __device__ const FusedOperand& x() const { return given.operands[1]; }
  __device__ const FusedOperand& y() const { return given.operands[2]; }

  const Level1Arguments& given;
};

#define CUDAXX_DEFINE_KERNEL(routine, T)                                                       \
  extern "C" __global__ void __launch_bounds__(level1_shape(Kernel::routine, sizeof(T)).block) \
      routine##_##T(const Level1Arguments given) {                                             \
    follow_previous_kernel();                                                                  \
    Level1<level1_shape(Kernel::routine, sizeof(T)), T>{given}.routine();                      \
  }
CUDAXX_LEVEL1(CUDAXX_DEFINE_KERNEL)

}  // namespace cudaxx::cublas::kernels
