#pragma once

#include "support/common.hpp"
#include "support/scale_kernel.hpp"

/// One of each thing that owns a resource. Making it takes no Catch2 assertion, so any thread may.
struct Everything {
  static constexpr float dot_after_work = 30 * 30 + 40 * 40;

  /// Uses each of them, without waiting. `buffer` ends up as {30, 40}.
  Result<void> enqueue_work() {
    CUDAXX_TRY(buffer.copy_from_async(pinned));
    CUDAXX_TRY(cudaxx::launch(stream, kernel, {.block = {2}}, 2, 5.F, buffer));
    CUDAXX_TRY(graph.launch(stream));
    CUDAXX_TRY(managed.span().copy_from(stream, buffer));
    CUDAXX_TRY(stream.call_on_host([] {}));
    return event.record(stream);
  }

  cudaxx::Stream stream = cudaxx::Stream::create(cudaxx::Device()).value();
  cudaxx::Event event = cudaxx::Event::create(stream.context()).value();
  cudaxx::PinnedBuffer<float> pinned = three_and_four(stream.context());
  cudaxx::ManagedBuffer<float> managed = cudaxx::ManagedBuffer<float>::allocate(stream.context(), 2).value();
  cudaxx::DeviceBuffer<float> buffer = cudaxx::to_device(stream, pinned).value();
  cudaxx::Kernel kernel = load_scale_kernel(stream.context()).value();
  cublas::Context blas = cublas::Context::create(stream).value();
  cudaxx::Graph graph = cudaxx::Graph::capture(stream, [this] { return cublas::scal(blas, 2, buffer); }).value();

 private:
  static cudaxx::PinnedBuffer<float> three_and_four(const cudaxx::DeviceContext& context) {
    auto values = cudaxx::PinnedBuffer<float>::allocate(context, 2).value();
    values[0] = 3;
    values[1] = 4;
    return values;
  }
};
