# Finds the toolkit's headers and nvcc. Nothing of the toolkit is linked.

cuda_root = get_option('toolkit_path')
if cuda_root == ''
  cuda_root = run_command('sh', '-c', 'printf %s "${CUDA_HOME-}"', check: true).stdout()
endif
nvcc = find_program(cuda_root == '' ? ['nvcc', '/usr/local/cuda/bin/nvcc'] : [cuda_root / 'bin/nvcc', 'nvcc'],
  required: get_option('kernels'))
if cuda_root == ''
  toolkit_nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
  cuda_root = toolkit_nvcc.found() ? fs.parent(fs.parent(toolkit_nvcc.full_path())) : '/usr/local/cuda'
endif

# conda-forge splits the headers between the two folders, and CUDA 13 keeps cuda::std in a folder of its own.
cuda_args = []
foreach base : [cuda_root / 'include', cuda_root / 'targets' / host_machine.cpu_family() + '-linux/include']
  foreach folder : [base, base / 'cccl']
    if fs.is_dir(folder) and folder != '/usr/include'
      cuda_args += '-isystem' + folder
    endif
  endforeach
endforeach
cuda_headers = declare_dependency(compile_args: cuda_args)
if not (cpp.has_header('cuda.h', args: cuda_args) and cpp.has_header('cublas_v2.h', args: cuda_args))
  error('cuda.h and cublas_v2.h are not under ' + cuda_root + '; set -Dtoolkit_path or CUDA_HOME, or use ./dev')
endif

if nvcc.found()
  known_architectures = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  architectures = []
  foreach architecture : get_option('gpu_architectures')
    if known_architectures.contains('sm_' + architecture)
      architectures += architecture
    endif
  endforeach
  if architectures.length() == 0
    error('nvcc knows none of gpu_architectures; it has ' + ' '.join(known_architectures))
  endif

  # The command of a custom_target that compiles one .cu file to a fatbin, with a depfile.
  fatbin_command = [
    nvcc, '-fatbin', '-std=c++20', '-O3', '--expt-relaxed-constexpr',
    '-I' + meson.project_source_root() / 'src', '-MMD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@',
    '-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[0]),
  ]
  foreach architecture : architectures
    fatbin_command += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
  endforeach
  if get_option('werror')
    fatbin_command += ['-Werror', 'all-warnings']
  endif

  # The command of a capturing custom_target that turns a fatbin into a header. It defines CUDAXX_FATBIN, the path for
  # CUDAXX_EMBED, and changes whenever the fatbin does.
  embed_command = [find_program('embed.sh'), '@INPUT@']
endif
