// Allocations, copies and fills.
#include <array>
#include <numeric>

#include "runtime/fixture.hpp"

TEST_CASE_METHOD(Runtime, "what a GPU refuses is only a status", "[runtime]") {
  int* const x = on_device({1, 2});
  std::array<int, 64> host{};
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, std::size_t{1} << 45U) == cudaErrorMemoryAllocation);
  CHECK(cudaFree(x + 1) == cudaErrorInvalidValue);
  CHECK(cudaMemcpy(host.data(), x, sizeof host, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
  CHECK(cudaMemcpy(host.data(), x, 4, static_cast<cudaMemcpyKind>(7)) == cudaErrorInvalidMemcpyDirection);
  CHECK(cudaMemcpy2D(host.data(), 2, x, 4, 4, 2, cudaMemcpyDeviceToHost) == cudaErrorInvalidPitchValue);
  CHECK(cudaMemset(x, 0, std::size_t{64} << 20U) == cudaErrorInvalidValue);
  CHECK(cudaMemset(nullptr, 0, 4) == cudaErrorInvalidValue);
  CHECK(cudaHostUnregister(host.data()) == cudaErrorHostMemoryNotRegistered);
  CHECK(cudaMemcpyToSymbol(host.data(), host.data(), 4) == cudaErrorInvalidSymbol);
  CHECK(cudaMemcpyToSymbol(weights_symbol(), host.data(), 8, 4) == cudaErrorInvalidValue);
  CHECK(on_host(x, 2) == Ints{1, 2});
}

TEST_CASE_METHOD(Runtime, "nothing can be allocated, copied, filled and freed", "[runtime]") {
  void* memory = nullptr;
  OK(cudaMalloc(&memory, 0));
  CHECK(memory == nullptr);
  OK(cudaMemcpy(memory, memory, 0, cudaMemcpyDefault));
  OK(cudaMemset(memory, 0, 0));
  OK(cudaFree(memory));
}

TEST_CASE_METHOD(Runtime, "a copy goes in every direction, and a fill sets bytes", "[runtime]") {
  int* const x = on_device({1, 2, 3});
  int* const y = on_device({0, 0, 0});
  Ints first(3);
  Ints second(3);
  OK(cudaMemset(x + 1, 0x301, sizeof *x));
  OK(cudaMemcpy(y, x, 12, cudaMemcpyDeviceToDevice));
  OK(cudaMemcpy(first.data(), y, 12, cudaMemcpyDefault));
  OK(cudaMemcpy(second.data(), first.data(), 12, cudaMemcpyHostToHost));
  CHECK(second == Ints{1, 0x01010101, 3});

  cudaStream_t own = new_stream(cudaStreamNonBlocking);
  OK(cudaMemsetAsync(y, 0, 8, own));
  OK(cudaMemcpyAsync(first.data(), y, 12, cudaMemcpyDeviceToHost, own));
  CHECK(first == Ints{0, 0, 3});  // Pageable memory needs no wait.
}

TEST_CASE_METHOD(Runtime, "pitched memory is copied and filled by lines", "[runtime]") {
  char* lines = nullptr;
  std::size_t pitch = 0;
  OK(cudaMallocPitch(untyped(lines), &pitch, 12, 2));
  CHECK(pitch >= 12);
  Ints values{1, 2, 3, 4, 5, 6};
  OK(cudaMemcpy2D(lines, pitch, values.data(), 12, 12, 2, cudaMemcpyHostToDevice));
  OK(cudaMemset2D(lines + 4, pitch, 0, 4, 2));
  OK(cudaMemset2DAsync(lines + pitch + 8, pitch, 0xff, 4, 1));
  OK(cudaMemcpy2DAsync(values.data(), 12, lines, pitch, 12, 2, cudaMemcpyDeviceToHost));
  OK(cudaDeviceSynchronize());
  CHECK(values == Ints{1, 0, 3, 4, 0, -1});
  OK(cudaFree(lines));
}

TEST_CASE_METHOD(Runtime, "a box is copied and filled within a volume", "[runtime]") {
  Ints values(12);
  std::iota(values.begin(), values.end(), 1);
  const cudaExtent whole{8, 3, 2};
  cudaMemcpy3DParms up{};
  OK(cudaMalloc3D(&up.dstPtr, whole));
  up.srcPtr = {values.data(), 8, 2, 3};
  up.extent = whole;
  up.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&up));
  OK(cudaMemset3D(up.dstPtr, 0, {4, 2, 2}));

  Ints box(4);
  cudaMemcpy3DParms down{};
  down.srcPtr = up.dstPtr;
  down.srcPos = {0, 1, 1};
  down.dstPtr = {box.data(), 8, 2, 2};
  down.extent = {8, 2, 1};
  down.kind = cudaMemcpyDeviceToHost;
  OK(cudaMemcpy3DAsync(&down));
  OK(cudaDeviceSynchronize());
  CHECK(box == Ints{0, 10, 11, 12});
  OK(cudaFree(up.dstPtr.ptr));
}

TEST_CASE_METHOD(Runtime, "kernels reach pinned, registered and managed memory, and a pointer says its kind",
                 "[runtime]") {
  const auto type_of = [](const void* pointer) {
    cudaPointerAttributes attributes{};
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
  };
  int* pinned = nullptr;
  int* managed = nullptr;
  int* registered = nullptr;
  Ints plain(1024, 3);
  unsigned flags = 0;
  CHECK(type_of(plain.data()) == cudaMemoryTypeUnregistered);
  OK(cudaHostAlloc(untyped(pinned), 4, cudaHostAllocPortable));
  OK(cudaHostGetFlags(&flags, pinned));
  CHECK((flags & cudaHostAllocPortable) != 0);
  OK(cudaMallocManaged(untyped(managed), 4));
  OK(cudaHostRegister(plain.data(), 4096, cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer(untyped(registered), plain.data(), 0));
  CHECK(type_of(pinned) == cudaMemoryTypeHost);
  CHECK(type_of(plain.data()) == cudaMemoryTypeHost);
  CHECK(type_of(managed) == cudaMemoryTypeManaged);
  CHECK(type_of(on_device({0})) == cudaMemoryTypeDevice);

  *pinned = 1;
  *managed = 2;
#if CUDART_VERSION >= 13000
  OK(cudaMemAdvise(managed, 4, cudaMemAdviseSetPreferredLocation, {cudaMemLocationTypeDevice, 0}));
  OK(cudaMemPrefetchAsync(managed, 4, {cudaMemLocationTypeDevice, 0}, 0));
#else
  OK(cudaMemAdvise(managed, 4, cudaMemAdviseSetPreferredLocation, 0));
  OK(cudaMemPrefetchAsync(managed, 4, 0));
#endif
  for (int* x : {pinned, managed, registered}) launch_append(x, 7);
  OK(cudaDeviceSynchronize());
  CHECK(Ints{*pinned, *managed, plain[0]} == Ints{17, 27, 37});
  OK(cudaMemset(pinned, 0, 4));
  CHECK(*pinned == 0);  // That fill waits.

  OK(cudaHostUnregister(plain.data()));
  OK(cudaFree(managed));
  OK(cudaFreeHost(pinned));
}

TEST_CASE_METHOD(Runtime, "variables have their first values, and the host and kernels share them", "[runtime]") {
  std::size_t size = 0;
  int* weights = nullptr;
  OK(cudaGetSymbolSize(&size, weights_symbol()));
  OK(cudaGetSymbolAddress(untyped(weights), weights_symbol()));
  CHECK(size == 8);
  CHECK(on_host(weights, 2) == Ints{3, 4});
  CHECK(managed_tally() == 100);

  int value = 20;
  managed_tally() = 1000;
  OK(cudaMemcpyToSymbolAsync(weights_symbol(), &value, 4, 4, cudaMemcpyHostToDevice));
  OK(cudaLaunchKernel(stub(add_weights), 1, 1, nullptr, 0, nullptr));
  OK(cudaMemcpyFromSymbol(&value, total_symbol(), 4));
  CHECK(value == 23);
  CHECK(managed_tally() == 1023);
  OK(cudaMemcpyFromSymbol(&value, &managed_tally(), 4));
  CHECK(value == 1023);
}

TEST_CASE_METHOD(Runtime, "stream-ordered memory comes from the device's current pool", "[runtime]") {
  const auto used = [](cudaMemPool_t pool) {
    std::uint64_t bytes = 0;
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
    return bytes;
  };
  cudaMemPool_t usual = nullptr;
  cudaMemPool_t own = nullptr;
  cudaMemPool_t current = nullptr;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  OK(cudaDeviceGetDefaultMemPool(&usual, 0));
  OK(cudaMemPoolCreate(&own, &properties));
  const std::uint64_t before = used(usual);

  std::array<int*, 3> x{};
  OK(cudaMallocAsync(untyped(x[0]), 4096, nullptr));
  OK(cudaMallocFromPoolAsync(untyped(x[1]), 4096, own, nullptr));
  OK(cudaDeviceSetMemPool(0, own));
  OK(cudaMallocAsync(untyped(x[2]), 4096, nullptr));
  CHECK(used(usual) == before + 4096);
  CHECK(used(own) == 8192);
  OK(cudaMemsetAsync(x[2], 0, 4));
  launch_append(x[2], 5);
  CHECK(on_host(x[2]) == Ints{5});

  for (int* each : x) OK(cudaFreeAsync(each, nullptr));
  OK(cudaDeviceSynchronize());
  CHECK(used(own) == 0);
  OK(cudaMemPoolDestroy(own));
  OK(cudaDeviceGetMemPool(&current, 0));
  CHECK(current == usual);
}
