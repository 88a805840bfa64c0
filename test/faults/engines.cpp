// What an inference engine uses: typed and cooperative launches, updates, and memory that is not from the pool.

#include <cudaxx/testing/emulator.hpp>

#include "faults/sweep.hpp"
#include "support/scale_ptx.hpp"

SWEEP("a typed, cooperative launch") {
  const auto code = CUDAXX_TRY(cudaxx::Module::load(s.context, scale_ptx));
  const auto scale = CUDAXX_TRY(code.kernel<int, float, float*>("scale"));
  return cudaxx::launch(s.stream, scale, {.cooperative = true}, 1, 2, s.slot<float>(0));
}
SWEEP("Graph::update, in place and not") {
  const auto writing = [&](float value) {
    return
        [&s, value] { return s.stream.call_on_host([] {}).and_then([&] { return s.result.write(s.stream, value); }); };
  };
  auto graph = CUDAXX_TRY(cudaxx::Graph::capture(s.stream, writing(1)));
  CUDAXX_TRY(graph.launch(s.stream));
  CUDAXX_TRY(graph.update(s.stream, writing(2)));
  CUDAXX_TRY(graph.launch(s.stream));
  return graph.update(s.stream, [&] { return s.result.write(s.stream, 3); });
}
SWEEP("a growable buffer") {
  auto bytes = CUDAXX_TRY(cudaxx::GrowableBuffer<char>::reserve(s.stream, 1U << 30U));
  for (const std::size_t size : {1U, 70U << 20U, 2U}) CUDAXX_TRY(bytes.resize(size));
  return bytes.span().fill(s.stream, 1);
}
SWEEP("an exported buffer") {
  const auto exported = CUDAXX_TRY(cudaxx::ExportedBuffer<float>::allocate(s.stream, 4));
  if (!cudaxx::testing::emulator::active()) return {};
  return cudaxx::ImportedBuffer<float>::open(s.stream, exported.handle());
}
SWEEP("a tensor map") {
  skip_unless_emulator("sets the compute capability");
  CUDAXX_TRY(cudaxx::testing::emulator::set_compute_capability({9, 0}));
  return cublas::TiledTensorMap::create(s.context, s.a, {4, 4});
}
