// Scales a host array chunk by chunk on two streams, so that one chunk's copies overlap the other's arithmetic.

#include <cudaxx/cublas.hpp>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <vector>

namespace cublas = cudaxx::cublas;
using cudaxx::Result;

constexpr std::size_t chunk_size = 1U << 16U;
constexpr std::size_t chunks = 16;

/// Device memory for one chunk, with the events that hand it from one stream to the other.
struct Slot {
  cudaxx::DeviceBuffer<float> memory;
  cudaxx::Event uploaded;
  cudaxx::Event drained;
};

Result<bool> run() {
  const auto context = CUDAXX_TRY(cudaxx::DeviceContext::create(cudaxx::Device()));
  auto host = CUDAXX_TRY(cudaxx::PinnedBuffer<float>::allocate(context, chunks * chunk_size));
  std::iota(host.begin(), host.end(), 0.F);

  const auto uploads = CUDAXX_TRY(cudaxx::Stream::create(context));
  const auto work = CUDAXX_TRY(cudaxx::Stream::create(context));
  auto blas = CUDAXX_TRY(cublas::Context::create(work));
  std::vector<Slot> slots;
  while (slots.size() < 2) {
    auto memory = CUDAXX_TRY(cudaxx::DeviceBuffer<float>::allocate(uploads, chunk_size));
    auto uploaded = CUDAXX_TRY(cudaxx::Event::create(context));
    auto drained = CUDAXX_TRY(cudaxx::Event::create(context));
    slots.push_back({std::move(memory), std::move(uploaded), std::move(drained)});
  }

  for (std::size_t i = 0; i < chunks; ++i) {
    Slot& slot = slots[i % slots.size()];
    const auto chunk = CUDAXX_TRY(host.span().subspan(i * chunk_size, chunk_size));
    CUDAXX_TRY(uploads.wait(slot.drained));
    CUDAXX_TRY(slot.memory.copy_from_async(chunk));
    CUDAXX_TRY(slot.uploaded.record(uploads));

    CUDAXX_TRY(work.wait(slot.uploaded));
    CUDAXX_TRY(cublas::scal(blas, 2, slot.memory));
    CUDAXX_TRY(slot.memory.span().copy_to_async(work, chunk));
    CUDAXX_TRY(slot.drained.record(work));
  }
  CUDAXX_TRY(work.synchronize());

  float index = 0;
  const auto wrong = std::ranges::count_if(host, [&](float value) { return value != 2 * index++; });
  std::cout << host.size() << " values doubled in " << chunks << " chunks, " << wrong << " wrong\n";
  return wrong == 0;
}

int main() {
  const Result<bool> right = run();
  if (!right) std::cerr << right.error() << '\n';
  return right.value_or(false) ? 0 : 1;
}
