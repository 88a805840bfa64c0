# These programs link the toolkit, as a user's own CUDA code would.
toolkit = [dl]
foreach name : ['cudart', 'cublas', 'cublasLt']
  toolkit += cpp.find_library(name, dirs: [cuda_root / 'lib64', cuda_root / 'lib'], required: false, disabler: true)
endforeach
emulate_or_run = find_program('../emulate_or_run.sh')

# A GPU of a later architecture compiles the PTX.
from_nvcc = {}
foreach output, recipe : {
  'kernels.o': [cudaxx_nvcc, 'kernels.cu', ['-c', '-arch=compute_75']],
  'per_thread.o': [cudaxx_nvcc, 'per_thread.cu', ['-c', '-arch=compute_75', '--default-stream=per-thread']],
  'sorting.o': [cudaxx_nvcc, 'sorting.cu', ['-c', '-arch=compute_75']],
  'interop.o': [cudaxx_nvcc, '../interop/runtime.cu', ['-c', '-arch=compute_75', '-I' + meson.project_source_root() / 'include']],
  'libsmall.so': [cudaxx_nvcc, 'small.cu', ['-shared', '-Xcompiler=-fPIC', '-arch=compute_75']],
  'small-90': [cudaxx_nvcc, 'small.cu', ['-arch=compute_90']],
  'small-static': [nvcc, 'small.cu', ['-arch=compute_75']],
  'small-shared': [nvcc, 'small.cu', ['-arch=compute_75', '-cudart=shared']],
}
  from_nvcc += {output: custom_target(input: recipe[1], output: output, depfile: output + '.d', build_by_default: true,
    env: {'CUDAXX_NVCC': nvcc.full_path()},
    command: [recipe[0], nvcc_flags, recipe[2], '-MMD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'],
  )}
endforeach

nccl = cpp.find_library('nccl', dirs: [cuda_root / 'lib64', cuda_root / 'lib'], required: false)
if has_nccl and nccl.found()
  raw_ranks = executable('test-runtime-ranks', 'ranks.cpp', dependencies: [test_support, toolkit, nccl], override_options: ['optimization=0'])
  test('runtime-ranks', emulate_or_run, args: [cudaxx_run.full_path(), raw_ranks], env: {'CUDAXX_EMULATOR_DEVICES': '3'},
    depends: run_libraries, timeout: 300)
endif

runtime_cases = executable('test-runtime',
  files('alone.cpp', 'devices.cpp', 'graphs.cpp', 'launches.cpp', 'libraries.cpp', 'memory.cpp', 'streams.cpp'),
  [from_nvcc['kernels.o'], from_nvcc['per_thread.o'], from_nvcc['sorting.o']],
  dependencies: [test_support, toolkit],
  override_options: ['optimization=0'],
)
test('runtime', emulate_or_run, args: [cudaxx_run.full_path(), runtime_cases],
  depends: [run_libraries, from_nvcc['libsmall.so']], timeout: 300)

test('runtime-findings', python,
  args: files('findings.py'),
  env: python_environment + {'CUDAXX_RUN': cudaxx_run.full_path(), 'CUDAXX_PROGRAMS': meson.current_build_dir()},
  depends: [run_libraries, runtime_cases, from_nvcc['libsmall.so'], from_nvcc['small-90'], from_nvcc['small-static'], from_nvcc['small-shared']],
  timeout: 300,
)

mixed = executable('test-runtime-interop', from_nvcc['interop.o'], dependencies: [cudaxx_dep, toolkit], link_language: 'cpp')
test('runtime-interop', emulate_or_run, args: [cudaxx_run.full_path(), mixed], depends: run_libraries, timeout: 300)

tensor_cores = custom_target(input: '../../examples/tensor_cores/main.cu', output: 'tensor_cores', depfile: 'tensor_cores.d',
  env: {'CUDAXX_NVCC': nvcc.full_path()}, build_by_default: true,
  command: [cudaxx_nvcc, nvcc_flags, '-gencode=arch=compute_90a,code=sm_90a', '-MMD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'])
test('example-tensor_cores', emulate_or_run, args: [cudaxx_run.full_path(), tensor_cores], depends: run_libraries, timeout: 120)
