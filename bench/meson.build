harness = declare_dependency(
  link_with: static_library('bench-harness', 'harness.cpp', include_directories: '../tools', dependencies: [cudaxx_dep, cuda_headers]),
  include_directories: '../tools',
  dependencies: [cudaxx_dep, cuda_headers],
)

# run.py runs every program named bench-*.
benchmarks = {
  'copies': [],
  'gemm': [],
  'level1': [],
  'overhead': [],
  'solver': [],
}
if has_nvrtc
  benchmarks += {'decode': [], 'formula': [], 'rows': []}
endif
if has_nccl
  benchmarks += {'nccl': []}
endif
if has_kernels
  benchmarks += {'matrices': [], 'products': [], 'survey': [], 'systems': []}
endif
if get_option('pospace').allowed() and has_kernels
  benchmarks += {'pospace': [pospace_dep]}
endif

foreach name, dependencies : benchmarks
  executable('bench-' + name, name + '.cpp', dependencies: [harness, dependencies])
endforeach

if has_kernels and get_option('emulator').allowed()
  executable('bench-emulator', 'emulator/interpreter.cpp',
    custom_target(input: 'emulator/workloads.cu', output: 'workloads_image.hpp', depfile: 'workloads.d', command: embed_command),
    custom_target(input: '../examples/tensor_cores/gemms.cu', output: 'tensor_gemms_image.hpp', depfile: 'tensor_gemms.d', command: embed_for_hopper),
    include_directories: '..',
    dependencies: [cudaxx_testing_dep, cuda_headers],
  )
endif

if has_kernels and get_option('emulator').allowed() and get_option('tools').allowed()
  compile = [cudaxx_nvcc, nvcc_flags, '-O2', '-arch=sm_80', '@INPUT@', '-o', '@OUTPUT@']
  with_nvcc = {'env': {'CUDAXX_NVCC': nvcc.full_path()}}
  one_kernel = custom_target(input: 'emulator/one_kernel.cu', output: 'one_kernel.o', command: [compile, '-c'], kwargs: with_nvcc)
  custom_target(input: ['emulator/launcher.cu', one_kernel], output: 'bench-launcher',
    command: [compile, '-DCUDAXX_RUN="@0@"'.format(cudaxx_run.full_path())],
    depends: run_libraries,
    build_by_default: true,
    kwargs: with_nvcc,
  )
endif
