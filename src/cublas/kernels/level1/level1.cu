// The entry points of the tuned engine, named like `axpy_f32`.

#include "cublas/kernels/level1/map.cuh"
#include "cublas/kernels/level1/reduce.cuh"

namespace cudaxx::cublas::kernels {

template <class T>
__device__ void divide(const ScalarArguments& arguments) {
  *static_cast<T*>(arguments.result) = *static_cast<const T*>(arguments.a) / *static_cast<const T*>(arguments.b);
}

template <class T>
__device__ void negate(const ScalarArguments& arguments) {
  *static_cast<T*>(arguments.result) = -*static_cast<const T*>(arguments.a);
}

template <class Routine>
struct ArgumentsOf;
template <class Arguments>
struct ArgumentsOf<void(const Arguments&)> {
  using type = Arguments;
};

template <class Arguments>
constexpr int block_for = std::is_same_v<Arguments, ReduceArguments> ? reduce_block : map_block;

#define CUDAXX_DEFINE_KERNEL(routine, T)                                                           \
  extern "C" __global__ void __launch_bounds__(block_for<ArgumentsOf<decltype(routine<T>)>::type>) \
      routine##_##T(ArgumentsOf<decltype(routine<T>)>::type arguments) {                           \
    follow_previous_kernel();                                                                      \
    routine<T>(arguments);                                                                         \
  }
CUDAXX_KERNELS(CUDAXX_DEFINE_KERNEL)

}  // namespace cudaxx::cublas::kernels
