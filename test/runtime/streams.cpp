// Default streams, events and callbacks.
#include <thread>

#include "runtime/fixture.hpp"

TEST_CASE_METHOD(Runtime, "the legacy stream orders itself with blocking streams", "[runtime]") {
  int* const x = on_device({0});
  launch_append(x, 1, new_stream());
  launch_append(x, 2);
  launch_append(x, 3, new_stream());
  launch_append(x, 4, cudaStreamLegacy);
  launch_append(x, 5, cudaStreamPerThread);
  CHECK(on_host(x) == Ints{12345});
}

TEST_CASE_METHOD(Runtime, "a source that is built for it has a default stream for each thread", "[runtime]") {
  unsigned long long own = 0;
  unsigned long long named = 0;
  unsigned long long legacy = 0;
  unsigned long long of_another = 0;
  OK(per_thread::default_stream_id(&own));
  OK(cudaStreamGetId(cudaStreamPerThread, &named));
  OK(cudaStreamGetId(nullptr, &legacy));
  std::thread([&] { per_thread::default_stream_id(&of_another); }).join();
  CHECK(own == named);
  CHECK(own != legacy);
  CHECK(own != of_another);

  // Unlike the legacy stream, it can be captured.
  int* const x = on_device({9});
  cudaGraph_t graph = nullptr;
  std::size_t count = 0;
  OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  OK(per_thread::clear_and_add(x));
  OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  OK(cudaGraphGetNodes(graph, nullptr, &count));
  CHECK(count == 2);
  OK(cudaGraphDestroy(graph));

  int value = 0;
  OK(per_thread::clear_and_add(x));
  OK(per_thread::copy_to_host(&value, x));
  CHECK(value == 5);
}

TEST_CASE_METHOD(Runtime, "a stream keeps its flags and priority", "[runtime]") {
  int greatest = 0;
  int priority = 0;
  unsigned flags = 0;
  cudaStream_t own = nullptr;
  OK(cudaDeviceGetStreamPriorityRange(nullptr, &greatest));
  OK(cudaStreamCreateWithPriority(&own, cudaStreamNonBlocking, -100));
  OK(cudaStreamGetPriority(own, &priority));
  OK(cudaStreamGetFlags(own, &flags));
  CHECK(priority == greatest);
  CHECK(flags == cudaStreamNonBlocking);
  OK(cudaStreamDestroy(own));
}

TEST_CASE_METHOD(Runtime, "events order and time streams, and polling sets no error", "[runtime]") {
  int* const x = on_device({0});
  cudaStream_t first = new_stream(cudaStreamNonBlocking);
  cudaStream_t second = new_stream(cudaStreamNonBlocking);
  cudaEvent_t start = record(first);
  launch_append(x, 1, first);
  cudaEvent_t untimed = record(first, cudaEventDisableTiming);
  OK(cudaStreamWaitEvent(second, untimed));
  launch_append(x, 2, second);
  cudaEvent_t end = record(second);
  while (cudaEventQuery(end) == cudaErrorNotReady) std::this_thread::yield();
  OK(cudaGetLastError());
  OK(cudaStreamQuery(second));
  CHECK(on_host(x) == Ints{12});

  float milliseconds = -1;
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds >= 0);
  CHECK(cudaEventElapsedTime(&milliseconds, start, untimed) == cudaErrorInvalidResourceHandle);
}

TEST_CASE_METHOD(Runtime, "callbacks and host functions run in their stream's order", "[runtime]") {
  int* x = nullptr;
  OK(cudaMallocHost(untyped(x), sizeof *x));
  *x = 0;
  cudaStream_t own = new_stream();
  launch_append(x, 1, own);
  OK(cudaLaunchHostFunc(own, [](void* value) { *static_cast<int*>(value) *= 2; }, x));
  launch_append(x, 3, own);
  const auto negate = [](cudaStream_t, cudaError_t status, void* value) {
    if (status == cudaSuccess) *static_cast<int*>(value) *= -1;
  };
  OK(cudaStreamAddCallback(own, negate, x, 0));
  OK(cudaStreamSynchronize(own));
  CHECK(*x == -23);
  OK(cudaFreeHost(x));
}
