#include <array>
#include <complex>

#include "faults/sweep.hpp"
#include "support/scale_kernel.hpp"

using cudaxx::Device;
using cudaxx::DeviceContext;
using cudaxx::Event;
using cudaxx::Graph;
using cudaxx::Module;
using cudaxx::Stream;
using cudaxx::Timing;
using Buffer = cudaxx::DeviceBuffer<float>;
using Pinned = cudaxx::PinnedBuffer<float>;
using Managed = cudaxx::ManagedBuffer<float>;

SWEEP_BESIDE_CONTEXT("driver_version") { return cudaxx::driver_version(); }
SWEEP_BESIDE_CONTEXT("library_version") { return cudaxx::library_version(cudaxx::Library::cublas); }

SWEEP_BESIDE_CONTEXT("Device::num_devices") { return Device::num_devices(); }
SWEEP_BESIDE_CONTEXT("Device::get_device") { return Device::get_device(0); }
SWEEP_BESIDE_CONTEXT("Device::from_native") { return Device::from_native(0); }
SWEEP_BESIDE_CONTEXT("Device::devices") { return Device::devices(); }
SWEEP_BESIDE_CONTEXT("Device::name") { return s.device.name(); }
SWEEP_BESIDE_CONTEXT("Device::uuid") { return s.device.uuid(); }
SWEEP_BESIDE_CONTEXT("Device::total_memory") { return s.device.total_memory(); }
SWEEP_BESIDE_CONTEXT("Device::get_attribute") { return s.device.get_attribute(cudaxx::DeviceAttribute::warp_size); }
SWEEP_BESIDE_CONTEXT("Device::compute_units") { return s.device.compute_units(); }
SWEEP_BESIDE_CONTEXT("Device::compute_capability") { return s.device.compute_capability(); }
SWEEP_BESIDE_CONTEXT("Device::hardware_type") { return s.device.hardware_type(); }
SWEEP_BESIDE_CONTEXT("Device::can_access_peer") { return s.device.can_access_peer(Scene::unopened_device()); }

SWEEP("DeviceContext::create") { return DeviceContext::create(Scene::unopened_device()); }
SWEEP_BESIDE_CONTEXT("DeviceContext::borrow") { return DeviceContext::borrow(s.context.native_handle()); }
SWEEP_BESIDE_CONTEXT("DeviceContext::make_current") { return s.context.make_current(); }
SWEEP("DeviceContext::synchronize") { return s.context.synchronize(); }
SWEEP("DeviceContext::stream_priorities") { return s.context.stream_priorities(); }
SWEEP("DeviceContext::memory_info") { return s.context.memory_info(); }
SWEEP_BESIDE_CONTEXT("DeviceContext::pool_statistics and trim_pool") {
  if (CUDAXX_TRY(s.device.get_attribute(cudaxx::DeviceAttribute::memory_pools_supported)) != 0) {
    CUDAXX_TRY(s.context.pool_statistics());
  }
  return s.context.trim_pool();
}
SWEEP("peer access") {
  const auto peer = CUDAXX_TRY(DeviceContext::create(Scene::unopened_device()));
  CUDAXX_TRY(s.context.enable_peer_access(peer));
  return s.context.disable_peer_access(peer);
}

SWEEP("Stream::create") { return Stream::create(s.context); }
SWEEP("Stream::create with a priority") { return Stream::create(s.device, -1); }
SWEEP_BESIDE_CONTEXT("Stream::borrow") { return Stream::borrow(s.stream.native_handle()); }
SWEEP("Stream::priority") { return s.stream.priority(); }
SWEEP("Stream::synchronize") { return s.stream.synchronize(); }
SWEEP("Stream::is_done") { return s.stream.is_done(); }
SWEEP_BESIDE_CONTEXT("Stream::is_capturing") { return s.stream.is_capturing(); }
SWEEP("Stream::wait") { return s.stream.wait(CUDAXX_TRY(Stream::create(s.context))); }
SWEEP("Stream::call_on_host") {
  return CUDAXX_TRY(Stream::create(s.context)).call_on_host([owned = CUDAXX_TRY(Buffer::allocate(s.stream, 4))] {});
}

SWEEP("Event::record") { return CUDAXX_TRY(Event::create(s.context)).record(s.stream); }
SWEEP("Event::synchronize") { return CUDAXX_TRY(Event::create_recorded(s.stream)).synchronize(); }
SWEEP("Event::is_done") { return CUDAXX_TRY(Event::create_recorded(s.stream)).is_done(); }
SWEEP("Event::milliseconds_since") {
  const auto event = CUDAXX_TRY(Event::create_recorded(s.stream, Timing::enabled));
  return event.milliseconds_since(event);
}

SWEEP("DeviceBuffer::allocate") { return Buffer::allocate(s.stream, 4); }
SWEEP("DeviceBuffer::zeros") { return Buffer::zeros(s.stream, 4); }
SWEEP("to_device") { return cudaxx::to_device(s.stream, std::vector{1.F, 2.F}); }
SWEEP("a buffer that is the last to hold its context") {
  return Buffer::zeros(CUDAXX_TRY(Stream::create(Scene::unopened_device())), 4);
}
SWEEP("DeviceBuffer::used_on") {
  const auto other = CUDAXX_TRY(Stream::create(s.context));
  auto buffer = CUDAXX_TRY(Buffer::allocate(s.stream, 4));
  CUDAXX_TRY(buffer.used_on(other));
  CUDAXX_TRY(other.wait(s.stream));
  return buffer.span().fill(other, 1);
}
SWEEP("DeviceScalar") { return CUDAXX_TRY(cudaxx::DeviceScalar<double>::create(s.stream, 0.1)).read(); }
SWEEP_BESIDE_CONTEXT("DeviceSpan::from_raw") { return cudaxx::DeviceSpan<float>::from_raw(s.x.data(), 4); }
SWEEP("DeviceSpan::to_vector") { return s.slot<float>(0).to_vector(s.stream); }
SWEEP("DeviceSpan::fill") { return s.slot<std::complex<float>>(0).fill(s.stream, {1, 2}); }
SWEEP("a copy within a device") { return s.slot<float>(0).copy_from(s.stream, s.slot<const float>(1)); }
SWEEP("a copy between devices") {
  const auto far = CUDAXX_TRY(Stream::create(Scene::unopened_device()));
  return CUDAXX_TRY(Buffer::allocate(far, s.slot<float>(0).size())).copy_from(s.slot<const float>(0));
}
SWEEP("a pitched upload") { return s.a.block(1, 1, 2, 2)->copy_from(s.stream, std::array{1.F, 2.F, 3.F, 4.F}); }
SWEEP("a strided download") { return s.a.diagonal().reversed().to_vector(s.stream); }
SWEEP("asynchronous copies") {
  auto host = CUDAXX_TRY(Pinned::allocate(s.context, s.slot<float>(0).size()));
  CUDAXX_TRY(s.slot<float>(0).copy_to_async(s.stream, host));
  CUDAXX_TRY(s.slot<float>(1).copy_from_async(s.stream, host));
  return s.stream.synchronize();
}
SWEEP("StagedCopier") {
  auto copier = CUDAXX_TRY(cudaxx::StagedCopier::create(s.context, {.threads = 2, .chunk_bytes = 80}));
  std::vector<std::byte> host(Scene::slot_bytes);
  CUDAXX_TRY(copier.download(s.stream, s.slot<std::byte>(0), host));
  return copier.upload(s.stream, host, s.slot<std::byte>(1));
}
SWEEP("PinnedBuffer::register_memory") {
  std::vector<float> host(4);
  return Pinned::register_memory(s.context, host);
}
SWEEP("ManagedBuffer") {
  const auto managed = CUDAXX_TRY(Managed::allocate(s.context, 4));
  CUDAXX_TRY(managed.prefetch_to_device(s.stream));
  CUDAXX_TRY(managed.prefetch_to_host(s.stream));
  return s.stream.synchronize();
}

SWEEP("Module::global") {
  const auto code = CUDAXX_TRY(Module::load(s.context, scale_ptx));
  return code.global<unsigned>("table");
}
SWEEP("a kernel's queries and launch") {
  const auto kernel = CUDAXX_TRY(load_scale_kernel(s.context));
  CUDAXX_TRY(kernel.blocks_per_compute_unit(32));
  CUDAXX_TRY(kernel.suggest_launch());
  CUDAXX_TRY(kernel.set_max_dynamic_shared_memory(1024));
  return cudaxx::launch(s.stream, kernel, {.block = {32}, .shared_memory = 16}, 4, 2.F, s.slot<float>(0));
}

SWEEP("a graph") {
  const auto graph = CUDAXX_TRY(Graph::capture(s.stream, [&] { return s.slot<float>(0).fill(s.stream, 2); }));
  return graph.launch(s.stream);
}
SWEEP("a graph that keeps a buffer, a module and a host function") {
  const auto graph = CUDAXX_TRY(Graph::capture(s.stream, [&]() -> Result<void> {
    auto buffer = CUDAXX_TRY(Buffer::zeros(s.stream, 4));
    CUDAXX_TRY(cudaxx::launch(s.stream, CUDAXX_TRY(load_scale_kernel(s.context)), {.block = {32}}, 4, 2.F, buffer));
    return s.stream.call_on_host([] {});
  }));
  return graph.launch(s.stream);
}
SWEEP("a graph with a branch") {
  const auto side = CUDAXX_TRY(Stream::create(s.context));
  return Graph::capture(s.stream, [&]() -> Result<void> {
    CUDAXX_TRY(side.wait(s.stream));
    CUDAXX_TRY(s.slot<float>(0).fill(side, 2));
    return s.stream.wait(side);
  });
}
SWEEP("a graph launched on streams that come and go") {
  const auto graph = CUDAXX_TRY(Graph::capture(s.stream, [&] { return s.stream.call_on_host([] {}); }));
  CUDAXX_TRY(graph.launch(CUDAXX_TRY(Stream::create(s.context))));
  return graph.launch(s.stream);
}
SWEEP("a graph launched on a borrowed stream") {
  const auto graph = CUDAXX_TRY(Graph::capture(s.stream, [&] { return s.stream.call_on_host([] {}); }));
  return graph.launch(CUDAXX_TRY(Stream::borrow(s.stream.native_handle())));
}
