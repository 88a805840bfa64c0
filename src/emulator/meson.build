emulator_sources = files(
  'cublas/call.cpp',
  'cublas/handle.cpp',
  'cublas/level1.cpp',
  'cublas/level2.cpp',
  'cublas/level3.cpp',
  'cublas/lt.cpp',
  'cublas/lt_product.cpp',
  'cublas/lt_transform.cpp',
  'cublas/mixed.cpp',
  'cublas/openblas.cpp',
  'cublas/solvers.cpp',
  'cublas/transfers.cpp',
  'driver/allocation.cpp',
  'driver/capture.cpp',
  'driver/clusters.cpp',
  'driver/contexts.cpp',
  'driver/controls.cpp',
  'driver/copies.cpp',
  'driver/devices.cpp',
  'driver/entry_points.cpp',
  'driver/fills.cpp',
  'driver/graph_nodes.cpp',
  'driver/graphs.cpp',
  'driver/launch.cpp',
  'driver/managed.cpp',
  'driver/modules.cpp',
  'driver/node_parameters.cpp',
  'driver/nodes.cpp',
  'driver/per_thread.cpp',
  'driver/pools.cpp',
  'driver/sharing.cpp',
  'driver/statuses.cpp',
  'driver/streams.cpp',
  'driver/tensor_maps.cpp',
  'driver/virtual_memory.cpp',
  'model/capture.cpp',
  'model/contexts.cpp',
  'model/copy.cpp',
  'model/coverage.cpp',
  'model/current_context.cpp',
  'model/entry.cpp',
  'model/failure.cpp',
  'model/fill.cpp',
  'model/graph.cpp',
  'model/interpreted.cpp',
  'model/launcher.cpp',
  'model/memory.cpp',
  'model/module.cpp',
  'model/multiprocessor.cpp',
  'model/objects.cpp',
  'model/races.cpp',
  'model/region.cpp',
  'model/replay.cpp',
  'model/schedule.cpp',
  'model/stand_in.cpp',
  'model/state.cpp',
  'model/timeline.cpp',
  'runtime/call.cpp',
  'runtime/copies.cpp',
  'runtime/devices.cpp',
  'runtime/errors.cpp',
  'runtime/graph_nodes.cpp',
  'runtime/graphs.cpp',
  'runtime/kernels.cpp',
  'runtime/lacking.cpp',
  'runtime/memory.cpp',
  'runtime/properties.cpp',
  'runtime/registry.cpp',
  'runtime/streams.cpp',
)

own_includes = ''
own_calls = ''
foreach name : own_kernels
  own_includes += '#include "cublas/@0@_with_ptx.hpp"\n'.format(name)
  own_calls += name + '_with_ptx(), '
endforeach
emulator_sources += [own_images_with_ptx, configure_file(input: 'own_images.hpp.in', output: 'own_images.hpp',
  configuration: {'INCLUDES': own_includes, 'CALLS': own_calls})]

# These come last. nccl.h adds overloads of the runtime's functions, whose types runtime/ takes in a unity build.
if has_nccl
  emulator_sources += files('model/ranks.cpp', 'nccl/communicators.cpp', 'nccl/elements.cpp', 'nccl/group.cpp',
    'nccl/operations.cpp', 'nccl/settings.cpp')
endif

subdir('ptx')
