catch2 = dependency('catch2-with-main', version: '>=3.4', include_type: 'system',
  default_options: ['tests=false', 'werror=false', 'warning_level=0'], required: features['tests'])
if not catch2.found()
  subdir_done()
endif

add_test_setup('default', exe_wrapper: find_program('with_backend.sh'), is_default: not meson.is_subproject())

test_dependencies = [cudaxx_testing_dep, catch2, cuda_headers]
test_support = declare_dependency(
  link_whole: static_library('test-support', 'support/report.cpp', dependencies: test_dependencies),
  include_directories: [include_directories('.'), private_includes],
  dependencies: test_dependencies,
)

configure_file(output: 'toolkit_path.hpp', configuration: {'CUDAXX_TOOLKIT_PATH': '"@0@"'.format(cuda_root)})

# One program a folder.
suites = {
  'contract': files('contract/capture.cpp', 'contract/cublas.cpp', 'contract/driver.cpp', 'contract/exports.cpp'),
  'cublas': files('cublas/context.cpp', 'cublas/numbers.cpp', 'cublas/properties.cpp', 'cublas/refusals.cpp', 'cublas/views.cpp'),
  'core': files('core/error.cpp', 'core/expected.cpp'),
  'driver': files('driver/device.cpp', 'driver/graphs.cpp', 'driver/kernels.cpp', 'driver/memory.cpp', 'driver/staged_copier.cpp', 'driver/streams.cpp'),
  'emulator': files('emulator/controls.cpp', 'emulator/races.cpp', 'emulator/strictness.cpp'),
  'heap': files('heap/blas_calls.cpp'),
  'faults': files('faults/sweep.cpp', 'faults/driver.cpp', 'faults/cublas.cpp'),
}
suite_dependencies = {}
if get_option('pospace').allowed()
  subdir('pospace')
endif

foreach name, sources : suites
  test(name, executable('test-' + name, sources, dependencies: [test_support, suite_dependencies.get(name, [])]),
    args: '--allow-running-no-tests', # a program whose cases all skip has not failed
    suite: 'catch2',
    depends: emulator_lib,
    timeout: 600,
  )
endforeach

subdir('netlib')
