catch2 = dependency('catch2-with-main', version: '>=3.4', include_type: 'system',
  default_options: ['tests=false', 'werror=false', 'warning_level=0'], required: features['tests'])
if not catch2.found()
  subdir_done()
endif

# The adoption suite takes minutes and other compilers: ask for it with `meson test --suite adoption`.
add_test_setup('default',
  exe_wrapper: find_program('with_backend.sh'),
  # The cache folder hides any table that cudaxx-tune has left for the user.
  env: {'NCCL_SOCKET_IFNAME': 'lo', 'NCCL_IB_DISABLE': '1', 'XDG_CACHE_HOME': meson.current_build_dir() / 'no-cache'},
  exclude_suites: 'adoption',
  is_default: not meson.is_subproject(),
)
on_gpu = find_program('on_gpu.sh')
python = find_program('python3')
python_environment = {
  'PYTHONPATH': meson.current_source_dir(),
  'CUDAXX_VERSION': meson.project_version(),
  'CUDAXX_BUILD': meson.project_build_root(),
  'CUDAXX_TOOLKIT_FLAGS': ' '.join(cuda_args),
}

test_dependencies = [cudaxx_testing_dep, catch2, cuda_headers]
test_support = declare_dependency(
  link_whole: static_library('test-support', 'support/report.cpp', dependencies: test_dependencies),
  include_directories: [include_directories('.', '..'), private_includes],
  dependencies: test_dependencies,
)

configure_file(output: 'build_options.hpp', configuration: {
  'CUDAXX_TOOLKIT_PATH': '"@0@"'.format(cuda_root),
  'CUDAXX_OLDEST_ARCHITECTURE': oldest_architecture,
  'CUDAXX_BUILT_TENSOR_SUMS': has_tensor_sums ? 1 : 0,
  'CUDAXX_HAS_NVRTC': has_nvrtc ? 1 : 0,
  'CUDAXX_HAS_NCCL': has_nccl ? 1 : 0,
})

catch2_test = {
  'args': '--allow-running-no-tests', # a program whose cases all skip has not failed; see support/report.cpp
  'suite': 'catch2',
  'depends': emulator_lib,
  'timeout': 600,
}

# One program a folder.
suites = {
  'contract': files(
    'contract/capture.cpp',
    'contract/clusters.cpp',
    'contract/cublas.cpp',
    'contract/cublas_lt.cpp',
    'contract/driver.cpp',
    'contract/exports.cpp',
    'contract/limits.cpp',
    'contract/tensor_maps.cpp',
  ),
  'cublas': files(
    'cublas/automatic_products.cpp',
    'cublas/batched.cpp',
    'cublas/batched_solvers.cpp',
    'cublas/bodies.cpp',
    'cublas/context.cpp',
    'cublas/exact.cpp',
    'cublas/extreme_diagonals.cpp',
    'cublas/graphs.cpp',
    'cublas/level2.cpp',
    'cublas/level3.cpp',
    'cublas/matrices.cpp',
    'cublas/numbers.cpp',
    'cublas/overlap.cpp',
    'cublas/pivots.cpp',
    'cublas/properties.cpp',
    'cublas/refusals.cpp',
    'cublas/rotations.cpp',
    'cublas/short_memory.cpp',
    'cublas/small_systems.cpp',
    'cublas/split.cpp',
    'cublas/strip_solves.cpp',
    'cublas/structured_numbers.cpp',
    'cublas/structured_refusals.cpp',
    'cublas/structured_views.cpp',
    'cublas/tensor_map.cpp',
    'cublas/tensor_sums.cpp',
    'cublas/tuned_columns.cpp',
    'cublas/tuned_products.cpp',
    'cublas/views.cpp',
    'cublas/zero_alpha.cpp',
  ),
  'core': files('core/error.cpp', 'core/expected.cpp'),
  'driver': files('driver/device.cpp', 'driver/foreign_memory.cpp', 'driver/graph_updates.cpp', 'driver/graphs.cpp',
    'driver/growable_buffer.cpp', 'driver/kept_memory.cpp', 'driver/kernels.cpp', 'driver/loops.cpp', 'driver/memory.cpp',
    'driver/overlap.cpp', 'driver/raw_statuses.cpp', 'driver/staged_copier.cpp', 'driver/streams.cpp', 'driver/typed_launches.cpp'),
  'plan': files('plan/plans.cpp', 'plan/tables.cpp', '../src/cublas/plan/dense_plans.cpp', '../src/cublas/plan/plan.cpp',
    '../src/cublas/plan/system_plans.cpp', '../src/cublas/plan/tiling.cpp', '../src/cublas/plan/wins.cpp',
    '../tools/tune/fit.cpp'),
  'emulator': files('emulator/controls.cpp', 'emulator/races.cpp', 'emulator/strictness.cpp'),
  'testing': files('testing/fixture.cpp', 'testing/matchers.cpp'),
  'heap': files('heap/blas_calls.cpp', 'heap/driver_calls.cpp', 'heap/emulator_calls.cpp', 'heap/watch.cpp'),
  'large': files('large/dimensions.cpp', 'large/strides.cpp'),
  'faults': files('faults/sweep.cpp', 'faults/driver.cpp', 'faults/cublas.cpp', 'faults/blas.cpp', 'faults/engines.cpp',
    'faults/framework.cpp', 'faults/mixed_gemm.cpp', 'faults/programs.cpp', has_nccl ? 'faults/nccl.cpp' : []),
  'machine': files('machine/capture.cpp', 'machine/child.cpp', 'machine/helper_threads.cpp', 'machine/host_memory.cpp',
    'machine/images.cpp', 'machine/installation.cpp',
    'machine/lifetime.cpp', 'machine/mixed_builds.cpp',
    'machine/other_devices.cpp', 'machine/process.cpp', 'machine/sharing.cpp', 'machine/threads.cpp'),
  'matmul': files('matmul/arguments.cpp', 'matmul/half_routines.cpp', 'matmul/mixed_gemm.cpp', 'matmul/own_kernels.cpp', 'matmul/plans.cpp', 'matmul/products.cpp', 'matmul/rounding.cpp'),
  'sequences': files('sequences/call.cpp', 'sequences/composer.cpp', 'sequences/dense.cpp', 'sequences/ledger.cpp',
    'sequences/matrix_routines.cpp', 'sequences/memory.cpp', 'sequences/sequences.cpp', 'sequences/solvers.cpp',
    'sequences/vector_routines.cpp'),
  'nvrtc': files('nvrtc/compile.cpp'),
  'nccl': files('nccl/one_thread.cpp', has_nccl ? ['nccl/joining.cpp', 'machine/child.cpp'] : []),
  'cudnn': files('cudnn/tensors.cpp', has_cudnn ? 'cudnn/operations.cpp' : []),
  'framework': files('framework/framework.cpp'),
}
if has_nvrtc
  suites += {'formula': files('formula/formulas.cpp', 'formula/matrices.cpp')}
endif
suite_dependencies = {'plan': declare_dependency(include_directories: '../tools')}
subdir('ptx')
subdir('tensor')
if get_option('pospace').allowed()
  subdir('pospace')
endif

foreach name, sources : suites
  program = executable('test-' + name, sources,
    dependencies: [test_support, suite_dependencies.get(name, [])],
    # Compiling is most of the wait, except for the millions of elements of `large`.
    override_options: get_option('optimization') in ['2', '3'] or (name == 'large' and get_option('b_sanitize') == 'none') ? ['optimization=1'] : [],
  )
  # These two watch the device's free memory or take most of it, so they need it to themselves, and go last.
  alone = name in ['machine', 'large']
  test(name, program, is_parallel: not alone, priority: alone ? -1 : (name in ['pospace', 'faults']).to_int(),
    kwargs: catch2_test + {'suite': name == 'large' ? ['catch2', 'large'] : 'catch2'})
  if name == 'core'
    test('empty-filter', program, args: [catch2_test['args'], '[no-such-tag]'], should_fail: true, depends: emulator_lib)
  endif
endforeach

example_settings = {
  'distributed_cg': {'CUDAXX_EMULATOR_DEVICES': '3'},
  'tile_sums': {'CUDAXX_EMULATOR_CAPABILITY': '9.0'},
}
foreach name, program : example_programs
  test('example-' + name, program, env: example_settings.get(name, {}), depends: emulator_lib, timeout: 300)
endforeach

if has_nccl
  scenarios = executable('nccl-scenarios', 'nccl/scenarios.cpp', dependencies: cudaxx_dep)
  test('ranks', python, args: files('nccl/ranks.py'), env: python_environment + {'CUDAXX_SCENARIOS': scenarios.full_path()},
    depends: [scenarios, emulator_lib], is_parallel: false, priority: -1, timeout: 600)
endif

if get_option('tools').allowed()
  test('info', python,
    args: files('tools/info.py'),
    env: python_environment + {'CUDAXX_INFO': cudaxx_info.full_path()},
    depends: [cudaxx_info, emulator_lib],
    timeout: 120,
  )
endif

if get_option('tools').allowed() and has_kernels
  test('tune', python, args: files('tools/tune.py'), env: python_environment, depends: [cudaxx_info, cudaxx_tune, emulator_lib],
    timeout: 300)
endif

if get_option('tools').allowed() and get_option('emulator').allowed() and nvcc.found()
  test('launcher', python, args: files('tools/launcher.py'), env: python_environment + {'CUDAXX_NVCC': nvcc.full_path()},
    depends: run_libraries, timeout: 300)
endif

test('summary', python, args: files('tools/summary.py'), env: python_environment)
test('layers', python, args: files('compile/layers.py'), env: python_environment)
foreach name : [
  'compile/headers',
  'compile/manual',
  'consumer/installed',
  'consumer/kernels',
  'consumer/projects',
  'consumer/released',
  'consumer/sources',
]
  test(fs.name(name), python,
    args: files(name + '.py'),
    env: python_environment,
    depends: [cudaxx_testing_lib, emulator_lib, get_variable('pospace_lib', []), get_variable('cudaxx_info', []),
      get_variable('cudaxx_tune', [])],
    suite: 'adoption',
    timeout: 900,
  )
endforeach

subdir('interop')
if has_kernels and get_option('tools').allowed() and get_option('emulator').allowed() and get_option('b_sanitize') == 'none'
  subdir('runtime')
endif
subdir('netlib')
