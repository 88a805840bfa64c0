#pragma once

#include <cudaxx/testing/emulator.hpp>

#include <vector>

#include "runtime/kernels.hpp"
#include "support/common.hpp"

/// The call must succeed.
#define OK(...) REQUIRE(static_cast<int>(__VA_ARGS__) == 0)

namespace emulator = cudaxx::testing::emulator;
using Ints = std::vector<int>;

/// A `Gpu` that frees what its helpers made.
class Runtime : public Gpu {
 public:
  Runtime() { cudaGetLastError(); }
  ~Runtime() {
    for (void* memory : allocations_) cudaFree(memory);
    for (cudaStream_t made : streams_) cudaStreamDestroy(made);
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
  }

  template <class T = int>
  T* on_device(const std::vector<T>& values) {
    OK(cudaMalloc(&allocations_.emplace_back(), values.size() * sizeof(T)));
    OK(cudaMemcpy(allocations_.back(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    OK(cudaStreamSynchronize(nullptr));
    return static_cast<T*>(allocations_.back());
  }

  /// It waits only for the legacy stream.
  template <class T>
  static std::vector<T> on_host(const T* memory, std::size_t n = 1) {
    std::vector<T> values(n);
    OK(cudaMemcpy(values.data(), memory, n * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

  cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
    OK(cudaStreamCreateWithFlags(&streams_.emplace_back(), flags));
    return streams_.back();
  }

  cudaEvent_t record(cudaStream_t on, unsigned flags = cudaEventDefault) {
    OK(cudaEventCreateWithFlags(&events_.emplace_back(), flags));
    OK(cudaEventRecord(events_.back(), on));
    return events_.back();
  }

 private:
  std::vector<void*> allocations_;
  std::vector<cudaStream_t> streams_;
  std::vector<cudaEvent_t> events_;
};

template <class... Parameters>
void* stub(void (*kernel)(Parameters...)) {
  return reinterpret_cast<void*>(kernel);
}

/// For the parameter of a call that makes an allocation.
template <class T>
void** untyped(T*& pointer) {
  return reinterpret_cast<void**>(&pointer);
}
