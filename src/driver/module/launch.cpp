#include <cudaxx/launch.hpp>

#include "driver/call.hpp"
#include "driver/memory/visit.hpp"
#include "driver/module/module_state.hpp"
#include "loader/open.hpp"

#include <algorithm>
#include <cstring>

namespace cudaxx::detail {
namespace {

[[gnu::cold]] unexpected<Error> refuse(const KernelState& kernel, Parts parts) {
  return refusal(concat({"launch of ", kernel.name}), parts);
}

Result<void> check_extent(const KernelState& kernel, const char* name, Dim3 extent,
                          const std::array<unsigned, 3>& limits) {
  const std::array sizes{extent.x, extent.y, extent.z};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 0 || sizes[axis] > limits[axis]) [[unlikely]] {
      return refuse(kernel, {name, ".", std::string_view("xyz").substr(axis, 1), " is ", sizes[axis], ", outside 1 to ",
                             limits[axis]});
    }
  }
  return {};
}

bool is_clustered(const LaunchConfig& config) {
  return config.cluster.x != 1 || config.cluster.y != 1 || config.cluster.z != 1;
}

[[gnu::cold]] unexpected<Error> lacks(const KernelState& kernel, const char* feature) {
  return failure(Errc::not_supported, concat({"launch of ", kernel.name}),
                 {kernel.module->context->device, " has no ", feature});
}

Result<void> check_cluster(const KernelState& kernel, const LaunchConfig& config) {
  constexpr std::uint64_t most_portable_blocks = 8;
  const std::array grid{config.grid.x, config.grid.y, config.grid.z};
  const std::array cluster{config.cluster.x, config.cluster.y, config.cluster.z};
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    if (cluster[axis] > 0 && grid[axis] % cluster[axis] == 0) continue;
    return refuse(kernel, {"cluster.", std::string_view("xyz").substr(axis, 1), " is ", cluster[axis],
                           ", which does not divide the grid's ", grid[axis]});
  }
  if (const auto blocks = std::uint64_t{cluster[0]} * cluster[1] * cluster[2]; blocks > most_portable_blocks) {
    int allows_more = 0;  // A raw call can set it. The driver then judges the size.
    CUDAXX_TRY(in_context({"launch of ", kernel.name}, *kernel.module->context, [&] {
      return api::cuFuncGetAttribute(&allows_more, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, kernel.handle);
    }));
    if (allows_more == 0)
      return refuse(kernel, {"the cluster has ", blocks, " blocks, but the limit is ", most_portable_blocks});
  }
  if (!kernel.module->limits.has_clusters) return lacks(kernel, "clusters, which need a GPU of compute capability 9.0");
  return {};
}

Result<void> check_resident(const Kernel& handle, const KernelState& kernel, const LaunchConfig& config,
                            unsigned threads) {
  if (!kernel.module->limits.has_cooperative_launch) return lacks(kernel, "cooperative launches");
  const std::uint64_t blocks = std::uint64_t{config.grid.x} * config.grid.y * config.grid.z;
  const int units = CUDAXX_TRY(kernel.module->context->device.compute_units());
  const int resident = units * CUDAXX_TRY(handle.blocks_per_compute_unit(threads, config.shared_memory));
  if (std::cmp_less_equal(blocks, resident)) return {};
  return refuse(kernel,
                {"a cooperative grid has ", blocks, " blocks, but the device runs only ", resident, " at once"});
}

Result<void> check_shape(const Kernel& handle, KernelState& kernel, const LaunchConfig& config) {
  CUDAXX_TRY(check_extent(kernel, "grid", config.grid, kernel.module->limits.grid));
  CUDAXX_TRY(check_extent(kernel, "block", config.block, kernel.module->limits.block));
  const unsigned threads = config.block.x * config.block.y * config.block.z;
  if (threads > kernel.max_threads) {
    return refuse(kernel, {"the block has ", threads, " threads, but the kernel allows ", kernel.max_threads});
  }
  if (config.shared_memory > kernel.known_shared_memory.load(std::memory_order_relaxed)) [[unlikely]] {
    const std::size_t allowed = CUDAXX_TRY(handle.attributes()).max_dynamic_shared_memory;
    kernel.known_shared_memory = allowed;
    if (config.shared_memory > allowed) {
      return refuse(kernel, {"shared_memory is ", config.shared_memory, " bytes, but the kernel allows ", allowed,
                             "; see set_max_dynamic_shared_memory"});
    }
  }
  if (is_clustered(config)) CUDAXX_TRY(check_cluster(kernel, config));
  if (config.cooperative) CUDAXX_TRY(check_resident(handle, kernel, config, threads));
  return {};
}

bool reaches(ContextState& context, Device device) {
  const std::scoped_lock lock(context.mutex);
  const auto peer = context.peers.find(device);
  return peer != context.peers.end() && !peer->second.expired();
}

/// Zero has the same bits as an integer and as a floating-point number.
bool is_zero_bits(const void* value, std::size_t size) {
  return std::ranges::all_of(std::span(static_cast<const char*>(value), size), [](char byte) { return byte == 0; });
}

Result<void> check_arguments(const KernelState& kernel, std::span<const ArgumentInfo> arguments, void* const* values) {
  const auto& sizes = kernel.parameter_sizes;
  if (sizes && sizes->size() != arguments.size()) {
    return refuse(kernel, {"the kernel takes ", sizes->size(), " arguments but was given ", arguments.size()});
  }
  ContextState& context = *kernel.module->context;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ArgumentInfo& argument = arguments[i];
    if (sizes && (*sizes)[i] != argument.size) {
      return refuse(kernel, {"argument ", i, " has ", argument.size, " bytes but the kernel takes ", (*sizes)[i]});
    }
    if (argument.kind == ArgumentKind::out_of_range) {
      return refuse(kernel, {"argument ", i, " is a number that its parameter's type, of ", argument.size,
                             " bytes, cannot hold"});
    }
    if (const char* wanted = confused_number(kernel, i, argument.kind);
        wanted != nullptr && !is_zero_bits(values[i], argument.size)) {
      return refuse(kernel, {"argument ", i, " must be ", wanted});
    }
    if (argument.kind == ArgumentKind::device_memory && argument.device != context.device &&
        !reaches(context, argument.device)) {
      return wrong_device(concat({"launch of ", kernel.name}).c_str(), concat({"argument ", i}), argument.device,
                          context.device);
    }
  }
  return {};
}

Result<void> visit_arguments(Visit& visit, std::span<const ArgumentInfo> arguments, void* const* values) {
  using enum ArgumentKind;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ArgumentKind kind = arguments[i].kind;
    if (kind != device_memory && kind != pinned_memory && kind != pointer) continue;
    const void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), values[i], sizeof(address));
    if (address != nullptr) CUDAXX_TRY(visit.add("launch", address, arguments[i].device.home));
  }
  return {};
}

/// Replaces each address in pinned memory with the one at which the device sees it.
Result<void> translate_pinned(std::span<const ArgumentInfo> arguments, void** values) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].kind != ArgumentKind::pinned_memory) continue;
    const void*& pointer = *static_cast<const void**>(values[i]);
    CUdeviceptr address = 0;
    CUDAXX_TRY(api::cuMemHostGetDevicePointer_v2(&address, const_cast<void*>(pointer), 0));
    pointer = reinterpret_cast<const void*>(address);
  }
  return {};
}

/// A status cannot say which instruction a driver lacks.
unexpected<Error> with_drivers_reason(const Error& error) {
  const auto hooks = loader::hooks();
  const std::string reason = hooks ? (*hooks)->last_refusal() : "";
  return reason.empty() ? unexpected(error) : with_advice(error, {reason});
}

}  // namespace

Result<void> enqueue_kernel(CUstream stream, const KernelState& kernel, const LaunchConfig& config, void** values) {
  const Dim3 grid = config.grid;
  const Dim3 block = config.block;
  const auto shared = static_cast<unsigned>(config.shared_memory);
  const bool overlaps = config.overlap_previous && kernel.can_overlap;
  if (!overlaps && !config.cooperative && !is_clustered(config)) {
    return api::cuLaunchKernel(kernel.handle, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, values,
                               nullptr);
  }
  std::array<CUlaunchAttribute, 3> attributes{};
  CUlaunchConfig extended{grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, attributes.data(), 0};
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    attributes[extended.numAttrs].id = id;
    return attributes[extended.numAttrs++].value;
  };
  if (overlaps) add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
  if (config.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (is_clustered(config)) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {config.cluster.x, config.cluster.y, config.cluster.z};
  }
  return api::cuLaunchKernelEx(&extended, kernel.handle, values, nullptr);
}

Result<void> launch_kernel(const Stream& stream, const Kernel& kernel, const LaunchConfig& config,
                           std::span<const ArgumentInfo> infos, void** values) {
  const StreamState* queue = CUDAXX_TRY(state_of("launch", stream));
  KernelState* code = CUDAXX_TRY(state_of("launch", "the kernel", kernel));
  if (code->module->context->handle != queue->context->handle) {
    return refuse(*code, {"the kernel is of ", Access::make<DeviceContext>(code->module->context),
                          " but the stream is of ", stream.context()});
  }
  CUDAXX_TRY(check_shape(kernel, *code, config));
  CUDAXX_TRY(check_arguments(*code, infos, values));
  Visit visit = CUDAXX_TRY(Visit::begin("launch", *queue));
  CUDAXX_TRY(visit_arguments(visit, infos, values));
  if (visit.recording() != nullptr) visit.recording()->keep(code->module);
  return enqueue_on({"launch of ", code->name}, *queue, [&]() -> Result<void> {
    if (!code->module->limits.takes_host_pointers) CUDAXX_TRY(translate_pinned(infos, values));
    Result<void> launched = enqueue_kernel(queue->handle, *code, config, values);
    if (!launched && launched.error().code() == Errc::not_supported) launched = with_drivers_reason(launched.error());
    return launched;
  });
}

}  // namespace cudaxx::detail
