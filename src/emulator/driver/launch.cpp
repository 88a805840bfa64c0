#include "emulator/driver/launch.hpp"

#include <span>

#include "emulator/driver/clusters.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/interpreted.hpp"
#include "emulator/model/schedule.hpp"
#include "emulator/model/stand_in.hpp"

namespace cudaxx::emulator {
namespace {

void check_shape(const LaunchShape& shape, const Function& function) {
  require(fits_device(shape));
  require(shape.block[0] * shape.block[1] * shape.block[2] <= static_cast<unsigned>(function.max_threads()));
  require(function.allows_dynamic_shared(shape.shared_bytes));
}

/// A launch that may overlap the one before it need not, and code that has no instruction to wait with never does.
LaunchOptions options_of(const CUlaunchConfig& config, const Function& function) {
  LaunchOptions options{.cluster = cluster_of(function, config)};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    switch (attribute.id) {
      case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        options.is_cooperative = attribute.value.cooperative != 0;
        require(!options.is_cooperative || state().settings.architecture >= 60, CUDA_ERROR_NOT_SUPPORTED);
        break;
      case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        options.overlaps_previous =
            attribute.value.programmaticStreamSerializationAllowed != 0 && function.target >= 90;
        break;
      case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:  // It is read with the grid. The rest change only a launch's speed.
      case CU_LAUNCH_ATTRIBUTE_IGNORE:
      case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      case CU_LAUNCH_ATTRIBUTE_PRIORITY: break;
      default: lack(format("launch attribute %d", attribute.id));
    }
  }
  const auto threads = static_cast<int>(config.blockDimX * config.blockDimY * config.blockDimZ);
  const int resident = limits::multiprocessors * active_blocks(function, threads, config.sharedMemBytes);
  require(!options.is_cooperative || std::int64_t{config.gridDimX} * config.gridDimY * config.gridDimZ <= resident,
          CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  return options;
}

/// The address of each argument in the buffer that `extra` gives.
std::vector<void*> unpack_arguments(const Function& function, void** extra) {
  require_covered(function.code != nullptr, "packed arguments for a kernel that has no PTX");
  std::byte* buffer = nullptr;
  std::size_t size = 0;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    require(*extra == CU_LAUNCH_PARAM_BUFFER_POINTER || *extra == CU_LAUNCH_PARAM_BUFFER_SIZE);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<std::byte*>(extra[1]);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) size = out(static_cast<std::size_t*>(extra[1]));
  }
  std::vector<void*> arguments;
  std::size_t end = 0;
  for (const ptx::Slot& slot : function.code->signature.arguments) {
    end = (end + slot.alignment - 1) / slot.alignment * slot.alignment + slot.size;
    require(buffer != nullptr && end <= size);
    arguments.push_back(buffer + end - slot.size);
  }
  return arguments;
}

/// Null for machine code, whose parameters are not known.
std::shared_ptr<KernelCall> describe_launch(const Function& function, const CUlaunchConfig& config, void** arguments) {
  if (function.code == nullptr) return nullptr;
  auto call = std::make_shared<KernelCall>();
  call->attributes.assign(config.attrs, config.attrs + config.numAttrs);
  call->cluster = cluster_of(function, config).value_or(ptx::Extent{});
  for (const ptx::Slot& slot : function.code->signature.arguments) {
    const auto* value = static_cast<const std::byte*>(*arguments++);
    call->arguments.push_back(call->values.emplace_back(value, value + slot.size).data());
  }
  call->parameters = {function.as<CUfunction>(), config.gridDimX,  config.gridDimY,  config.gridDimZ,
                      config.blockDimX,          config.blockDimY, config.blockDimZ, config.sharedMemBytes,
                      call->arguments.data(),    nullptr,          nullptr,          nullptr};
  return call;
}

void enqueue_launch(CUfunction handle, const CUlaunchConfig& config, void** arguments, void** extra) {
  last_refusal().clear();
  const auto function = lookup<Function>(handle);
  const auto stream = healthy_stream(config.hStream);
  if (function->context != stream->context) {
    refuse(CUDA_ERROR_INVALID_HANDLE, "the kernel and the stream belong to different contexts");
  }
  enqueue(stream, launch_work(function, config, arguments, extra, stream->capture != nullptr));
}

}  // namespace

bool fits_device(const LaunchShape& shape) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (shape.grid[axis] == 0 || shape.grid[axis] > static_cast<unsigned>(limits::grid[axis])) return false;
    if (shape.block[axis] == 0 || shape.block[axis] > static_cast<unsigned>(limits::block[axis])) return false;
  }
  return shape.block[0] * shape.block[1] * shape.block[2] <= static_cast<unsigned>(limits::threads_per_block);
}

Work launch_work(const std::shared_ptr<Function>& function, const CUlaunchConfig& config, void** arguments,
                 void** extra, bool is_for_graph) {
  const LaunchShape shape{{config.gridDimX, config.gridDimY, config.gridDimZ},
                          {config.blockDimX, config.blockDimY, config.blockDimZ},
                          config.sharedMemBytes};
  check_shape(shape, *function);
  require(arguments == nullptr || extra == nullptr);
  std::vector<void*> unpacked;
  if (extra != nullptr) arguments = (unpacked = unpack_arguments(*function, extra)).data();
  const LaunchOptions options = options_of(config, *function);
  Work work = function->code == nullptr || stand_ins().contains(function->name)
                  ? stand_in_work(function, shape, arguments)
                  : interpreted_work(*function, shape, options, arguments);
  if (is_for_graph) work.kernel_call = describe_launch(*function, config, arguments);
  return work;
}

}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void** extra) {
  const CUlaunchConfig config{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, nullptr, 0};
  return enter(__func__, [&] { enqueue_launch(handle, config, arguments, extra); });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction handle, void** arguments, void** extra) {
  return enter(__func__, [&] { enqueue_launch(handle, out(config), arguments, extra); });
}

CUresult cuLaunchCooperativeKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                   CUstream stream, void** arguments) {
  CUlaunchAttribute together{};
  together.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  together.value.cooperative = 1;
  const CUlaunchConfig config{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, &together, 1};
  return enter(__func__, [&] { enqueue_launch(handle, config, arguments, nullptr); });
}
