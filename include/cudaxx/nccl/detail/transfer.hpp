#pragma once

// The untyped call behind NCCL's operations.

#include <cudaxx/detail/data_type.hpp>
#include <cudaxx/detail/graph.hpp>
#include <cudaxx/nccl/communicator.hpp>
#include <cudaxx/span.hpp>

#include <complex>

namespace cudaxx::nccl {

enum class Reduction;

namespace detail {

using cudaxx::detail::DeviceRange;
using cudaxx::detail::OneOf;
using cudaxx::detail::range_of;

enum class Operation { all_reduce, reduce, broadcast, all_gather, reduce_scatter, send, receive };

struct ElementType {
  int code;  ///< The `ncclDataType_t`; of the parts, for a complex number.
  bool is_complex;
};

template <class T>
constexpr ElementType element_type() noexcept {
  if constexpr (OneOf<T, std::complex<float>, std::complex<double>>) {
    return {element_type<typename T::value_type>().code, true};
  } else if constexpr (std::is_integral_v<T>) {
    static_assert(sizeof(T) != 2 && !OneOf<T, bool>, "NCCL has integers of 8, 32 and 64 bits");
    return {static_cast<int>(sizeof(T) / 4 * 2) + (std::is_unsigned_v<T> ? 1 : 0), false};
  } else {
    static_assert(OneOf<T, __half, float, double, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2>,
                  "NCCL lacks this element type");
    return {OneOf<T, __half>          ? 6
            : OneOf<T, float>         ? 7
            : OneOf<T, double>        ? 8
            : OneOf<T, __nv_bfloat16> ? 9
            : OneOf<T, __nv_fp8_e4m3> ? 10
                                      : 11,
            false};
  }
}

struct Transfer {
  Operation operation;
  ElementType type;
  DeviceRange input;
  DeviceRange output;
  Reduction reduction;
  int other_rank;  ///< The root or the peer.
};

CUDAXX_EXPORT Result<void> submit(Communicator& communicator, const Transfer& transfer);
CUDAXX_EXPORT Result<void> submit_together(cudaxx::detail::Recorder body);

template <DeviceMemory Memory>
auto span_of(Memory&& memory) noexcept {
  return memory.span();
}
template <class Scalar>
  requires requires(Scalar&& scalar) { std::forward<Scalar>(scalar).ref(); }
auto span_of(Scalar&& scalar) noexcept {
  return scalar.ref().span();
}

/// A span, or a buffer or device scalar that is not a temporary.
template <class T>
concept Elements = requires(T&& memory) { span_of(std::forward<T>(memory)); };

template <class In, class Out>
Result<void> submit(Communicator& communicator, Operation operation, DeviceSpan<In> input, DeviceSpan<Out> output,
                    Reduction reduction = {}, int other_rank = 0) {
  static_assert(std::is_same_v<const In, const Out>, "the input and the output must have one element type");
  static_assert(!std::is_const_v<Out>, "the output is const");
  return submit(communicator, {operation, element_type<std::remove_const_t<Out>>(), range_of(input), range_of(output),
                               reduction, other_rank});
}

}  // namespace detail
}  // namespace cudaxx::nccl
