# cudaxx-nvcc and cudaxx-run find what they need beside themselves, here and once installed. bin/ gets links.
run_folder = get_option('libdir') / 'cudaxx'
run_scripts = {}
foreach name : ['cudaxx-nvcc', 'cudaxx-run', 'carry_ptx.h']
  copy = configure_file(input: name, output: name, command: ['cp', '@INPUT@', '@OUTPUT@'], install_dir: run_folder)
  if name.startswith('cudaxx-')
    run_scripts += {name: find_program(copy)}
    meson.override_find_program(name, run_scripts[name])
    target = run_command('realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to', get_option('prefix') / get_option('bindir'),
      get_option('prefix') / run_folder / name, check: true)
    install_symlink(name, pointing_to: target.stdout().strip(), install_dir: get_option('bindir'))
  endif
endforeach
cudaxx_nvcc = run_scripts['cudaxx-nvcc']
cudaxx_run = run_scripts['cudaxx-run']

cuda_major = (cpp.get_define('CUDA_VERSION', prefix: '#include <cuda.h>', args: cuda_args).to_int() / 1000).to_string()
in_run_folder = {'install': true, 'install_dir': run_folder, 'install_rpath': '$ORIGIN:$ORIGIN/..'}
run_libraries = [emulator_lib]
run_libraries += shared_library('cudaxx-redirect', 'redirect.cpp',
  cpp_args: ['-DCUDAXX_CUDA_MAJOR="@0@"'.format(cuda_major), '-fno-exceptions'],
  dependencies: dl,
  override_options: ['b_sanitize=none', 'optimization=2'],
  kwargs: in_run_folder,
)

# It comes after the emulator in every search, and so serves only what that lacks.
headers = ['cuda.h', 'cuda_runtime_api.h', 'cublas_v2.h', 'cublasLt.h', 'cublasXt.h', 'cudaProfiler.h', 'cuda_profiler_api.h', 'nccl.h']
lacking = shared_library('cudaxx-lacking',
  custom_target(output: 'lacking.cpp', command: [find_program('list_functions.py'), '@OUTPUT@', ','.join(headers), cpp.cmd_array(), cuda_args]),
  link_with: emulator_lib,
  override_options: ['optimization=0', 'b_sanitize=none'],
  kwargs: in_run_folder,
)

foreach stem, version : {'cuda': '1', 'cudart': cuda_major, 'cublas': cuda_major, 'cublasLt': cuda_major, 'nccl': '2'}
  soname = 'lib@0@.so.@1@'.format(stem, version)
  # A program asks for the toolkit's symbols under the soname, as their version.
  run_libraries += shared_library('cudaxx-as-' + stem, 'stand_in.cpp',
    link_with: [emulator_lib, lacking],
    link_args: ['-Wl,-soname,' + soname, '-Wl,--default-symver', '-Wl,--no-as-needed', emulator_lib.full_path(), lacking.full_path()],
    override_options: ['b_sanitize=none'],
    kwargs: in_run_folder,
  )
endforeach
