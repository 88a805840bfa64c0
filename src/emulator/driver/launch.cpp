// Kernel launches.
#include <span>

#include "emulator/model/entry.hpp"
#include "emulator/model/interpreted.hpp"
#include "emulator/model/schedule.hpp"
#include "emulator/model/stand_in.hpp"

namespace cudaxx::emulator {
namespace {

void check_shape(const LaunchShape& shape, const Function& function) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    require(shape.grid[axis] > 0 && shape.grid[axis] <= static_cast<unsigned>(limits::grid[axis]));
    require(shape.block[axis] > 0 && shape.block[axis] <= static_cast<unsigned>(limits::block[axis]));
  }
  require(shape.block[0] * shape.block[1] * shape.block[2] <= static_cast<unsigned>(function.max_threads()));
  require(function.allows_dynamic_shared(shape.shared_bytes));
}

/// A launch that may overlap the one before it need not. Clusters are not modelled.
LaunchOptions options_of(const CUlaunchConfig& config, const Function& function) {
  LaunchOptions options;
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      options.is_cooperative = attribute.value.cooperative != 0;
      require(!options.is_cooperative || state().settings.architecture >= 60, CUDA_ERROR_NOT_SUPPORTED);
      continue;
    }
    const bool overlaps = attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    require(overlaps && state().settings.architecture >= 90, CUDA_ERROR_NOT_SUPPORTED);
    options.overlaps_previous = attribute.value.programmaticStreamSerializationAllowed != 0;
  }
  const auto threads = static_cast<int>(config.blockDimX * config.blockDimY * config.blockDimZ);
  const int resident = limits::multiprocessors * active_blocks(function, threads, config.sharedMemBytes);
  require(!options.is_cooperative || std::int64_t{config.gridDimX} * config.gridDimY * config.gridDimZ <= resident,
          CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  return options;
}

void enqueue_launch(CUfunction handle, const CUlaunchConfig& config, void** arguments, void** extra) {
  last_refusal().clear();
  const auto function = lookup<Function>(handle);
  const auto stream = healthy_stream(config.hStream);
  if (function->context != stream->context) {
    refuse(CUDA_ERROR_INVALID_HANDLE, "the kernel and the stream belong to different contexts");
  }
  const LaunchShape shape{{config.gridDimX, config.gridDimY, config.gridDimZ},
                          {config.blockDimX, config.blockDimY, config.blockDimZ},
                          config.sharedMemBytes};
  check_shape(shape, *function);
  require(extra == nullptr, CUDA_ERROR_NOT_SUPPORTED);
  const LaunchOptions options = options_of(config, *function);
  if (function->code == nullptr || stand_ins().contains(function->name))
    return enqueue(stream, stand_in_work(function, shape, arguments));
  enqueue(stream, interpreted_work(*function, shape, options, arguments));
}

}  // namespace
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
