#include "cudnn/state.hpp"
#include "driver/memory/visit.hpp"

#include <limits>

namespace cudaxx::cudnn::detail {
namespace {

using cudaxx::detail::DataType;
using cudaxx::detail::refusal;

struct NamedTensor {
  const char* name;
  const AnyTensor& tensor;
  bool may_be_output = false;
};

bool share_memory(const AnyTensor& first, const AnyTensor& second) {
  const auto start = [](const AnyTensor& tensor) { return reinterpret_cast<std::uintptr_t>(tensor.memory.data); };
  const std::size_t bytes = first.memory.size_bytes();
  return start(first) < start(second) + bytes && start(second) < start(first) + bytes;
}

Result<void> check_softmax(const char* routine, Device device, std::initializer_list<NamedTensor> inputs,
                           NamedTensor output) {
  const AnyTensor& result = output.tensor;
  const bool is_empty = result.memory.size == 0;
  CUDAXX_TRY(cudaxx::detail::require_on_device(routine, output.name, result.memory.device, is_empty, device));
  for (const auto& [name, input, may_be_output] : inputs) {
    if (input.shape != result.shape)
      return refusal(routine, {name, " is ", input.shape, " but ", output.name, " is ", result.shape});
    if (input.layout != result.layout)
      return refusal(routine, {name, " is ", input.layout, " but ", output.name, " is ", result.layout});
    CUDAXX_TRY(cudaxx::detail::require_on_device(routine, name, input.memory.device, is_empty, device));
    if (share_memory(input, result) && (!may_be_output || input.memory.data != result.memory.data)) {
      return refusal(routine, {output.name, " overlaps ", name});
    }
  }
  if (result.memory.size <= std::numeric_limits<int>::max()) return {};
  return cudaxx::detail::failure(Errc::not_supported, routine,
                                 {"cuDNN takes fewer than 2^31 elements, but ", output.name, " is ", result.shape});
}

cudnnDataType_t cudnn_type(DataType type) {
  switch (type) {
    case DataType::f64: return CUDNN_DATA_DOUBLE;
    case DataType::f16: return CUDNN_DATA_HALF;
    case DataType::bf16: return CUDNN_DATA_BFLOAT16;
    default: return CUDNN_DATA_FLOAT;
  }
}

/// Describes the tensor as NCHW, with the elements of each softmax as its channels.
Result<void> describe_groups(cudnnTensorDescriptor_t descriptor, const AnyTensor& tensor, SoftmaxOver over) {
  const auto [n, c, h, w] = tensor.shape;
  const Shape groups = over == SoftmaxOver::instance   ? Shape{n, c * h * w}
                       : tensor.layout == Layout::nhwc ? Shape{n * h * w, c}
                                                       : Shape{n, c, h * w};
  return api::cudnnSetTensor4dDescriptor(descriptor, CUDNN_TENSOR_NCHW, cudnn_type(tensor.type),
                                         static_cast<int>(groups.n), static_cast<int>(groups.c),
                                         static_cast<int>(groups.h), 1);
}

/// What the two directions pass alike.
struct SoftmaxCall {
  cudnnHandle_t handle;
  cudnnSoftmaxAlgorithm_t algorithm;
  cudnnTensorDescriptor_t tensor;
  const void* one;
  const void* zero;
  void* output;
};

template <class Enqueue>
Result<void> run_softmax(const char* routine, Context& context, std::initializer_list<NamedTensor> inputs,
                         NamedTensor output, SoftmaxOptions options, Enqueue enqueue) {
  const State& state = *CUDAXX_TRY(cudaxx::detail::state_of(routine, "the cuDNN context", context));
  CUDAXX_TRY(check_softmax(routine, state.stream.device(), inputs, output));
  const AnyTensor& result = output.tensor;
  if (result.memory.size == 0) return {};
  auto visit = CUDAXX_TRY(cudaxx::detail::Visit::begin(routine, state.queue, {result.memory}));
  for (const NamedTensor& input : inputs)
    CUDAXX_TRY(visit.add(routine, input.tensor.memory.data, input.tensor.memory.device.home));
  return cudaxx::detail::enqueue_on({routine}, state.queue, [&]() -> Result<void> {
    CUstream bound = nullptr;
    CUDAXX_TRY(api::cudnnGetStream(state.handle, &bound));
    if (bound != state.queue.handle) {
      return unexpected(Error(Errc::invalid_argument, "a raw call has set another stream on the cuDNN handle"));
    }
    CUDAXX_TRY(describe_groups(state.tensor, result, options.over));
    const auto with_factors = [&](auto one, auto zero) {
      return enqueue(SoftmaxCall{state.handle, options.logarithm ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE,
                                 state.tensor, &one, &zero, const_cast<void*>(result.memory.data)});
    };
    const Result<void> done = result.type == DataType::f64 ? with_factors(1., 0.) : with_factors(1.F, 0.F);
    return done ? done : cudaxx::detail::diagnose(state.queue, done.error());
  });
}

}  // namespace

Result<void> softmax_forward(Context& context, const AnyTensor& x, const AnyTensor& y, SoftmaxOptions options) {
  return run_softmax("softmax_forward", context, {{"x", x}}, {"y", y}, options, [&](const SoftmaxCall& call) {
    return api::cudnnSoftmaxForward(call.handle, call.algorithm, CUDNN_SOFTMAX_MODE_CHANNEL, call.one, call.tensor,
                                    x.memory.data, call.zero, call.tensor, call.output);
  });
}

Result<void> softmax_backward(Context& context, const AnyTensor& y, const AnyTensor& dy, const AnyTensor& dx,
                              SoftmaxOptions options) {
  return run_softmax("softmax_backward", context, {{"y", y}, {"dy", dy, true}}, {"dx", dx}, options,
                     [&](const SoftmaxCall& call) {
                       return api::cudnnSoftmaxBackward(call.handle, call.algorithm, CUDNN_SOFTMAX_MODE_CHANNEL,
                                                        call.one, call.tensor, y.memory.data, call.tensor,
                                                        dy.memory.data, call.zero, call.tensor, call.output);
                     });
}

}  // namespace cudaxx::cudnn::detail
