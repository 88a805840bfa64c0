# Finds the toolkit's headers and nvcc. Nothing of the toolkit is linked.

cuda_root = get_option('toolkit_path')
if cuda_root == ''
  cuda_root = run_command('sh', '-c', 'printf %s "${CUDA_HOME-}"', check: true).stdout()
endif
nvcc = find_program(cuda_root == '' ? ['nvcc', '/usr/local/cuda/bin/nvcc'] : [cuda_root / 'bin/nvcc', 'nvcc'],
  required: get_option('kernels').disabled() ? get_option('kernels') : false)
if cuda_root == ''
  toolkit_nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
  cuda_root = toolkit_nvcc.found() ? fs.parent(fs.parent(toolkit_nvcc.full_path())) : '/usr/local/cuda'
endif

# conda-forge splits the headers between include and targets, where NVIDIA calls Arm servers sbsa. CUDA 13 keeps
# cuda::std in a folder of its own.
cuda_args = []
foreach base : ['.', 'targets' / host_machine.cpu_family() + '-linux', 'targets/sbsa-linux']
  include = base == '.' ? cuda_root / 'include' : cuda_root / base / 'include'
  foreach folder : [include, include / 'cccl']
    if fs.is_dir(folder) and folder != '/usr/include'
      cuda_args += '-isystem' + folder
    endif
  endforeach
endforeach
cuda_headers = declare_dependency(compile_args: cuda_args)
if not (cpp.has_header('cuda.h', args: cuda_args) and cpp.has_header('cublas_v2.h', args: cuda_args))
  error('cuda.h and cublas_v2.h are not under ' + cuda_root + '; set -Dtoolkit_path or CUDA_HOME, or use ./dev')
endif

embed = find_program('cudaxx-embed')
install_data('cudaxx-embed', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')

# The kernels mend some of cuBLAS's results, so a build goes without them only if the user has allowed that.
obstacle = nvcc.found() ? '' : 'nvcc is missing'
architectures = []
if nvcc.found()
  listed = run_command(embed, '--list', '--nvcc', nvcc.full_path(), '--architectures', ','.join(get_option('gpu_architectures')),
    check: false)
  if listed.returncode() != 0
    error('gpu_architectures: ' + listed.stderr())
  endif
  architectures = listed.stdout().split()
  if architectures.length() == 0
    obstacle = 'nvcc knows none of gpu_architectures; `nvcc --list-gpu-code` shows what it has'
  endif
endif

# nvcc tries the project's compiler first, which may have a launcher before it and flags after it, and then its own.
nvcc_command = []
if obstacle == ''
  host_compiler = ''
  foreach word : cpp.cmd_array()
    if host_compiler == '' and not word.endswith('cache')
      host_compiler = word
    endif
  endforeach
  foreach choice : [['-ccbin', host_compiler], []]
    nvcc_flags = [choice, '-std=c++20']
    trial = run_command(nvcc, nvcc_flags, '-ptx', '-arch=compute_' + architectures[0], files('trial.cu'),
      '-o', meson.current_build_dir() / 'trial.ptx', check: false)
    if trial.returncode() == 0
      nvcc_command = [nvcc, nvcc_flags]
      obstacle = ''
      break
    endif
    obstacle = 'nvcc works with neither ' + host_compiler + ' nor its default compiler:\n' + trial.stderr()
  endforeach
endif

has_kernels = get_option('kernels').require(obstacle == '',
  error_message: obstacle + '\nTo build without the own kernels, and so get only what cuBLAS gives, pass -Dkernels=disabled.').allowed()
if get_option('kernels').auto() and not has_kernels
  warning('building without the kernels, because ' + obstacle)
endif

oldest_architecture = 0
if has_kernels
  oldest_architecture = architectures[0].strip('af').to_int()
  # The command of a custom_target that turns one .cu file into a header, with a depfile.
  embed_start = [embed, '@INPUT@', '@OUTPUT0@', '--depfile', '@DEPFILE@', '--nvcc', nvcc, '--architectures']
  kernel_flags = [
    nvcc_flags, '-O3', '--expt-relaxed-constexpr', '-Xfatbin=-compress-all', '-I' + meson.project_source_root() / 'src',
    '-I' + meson.project_source_root() / 'include',
    get_option('werror') ? ['-Werror', 'all-warnings'] : [],
  ]
  embed_command = [embed_start, ','.join(architectures), '--', kernel_flags]
  # The same for the library's kernels, with a second header that has no PTX. They use nothing newer than 9.0, and making
  # PTX is most of nvcc's work, so later GPUs' machine code comes from that for 9.0.
  with_own_ptx = []
  from_hopper = []
  foreach each : architectures
    if '90' in architectures and each.strip('af').to_int() > 90 and each == each.strip('af')
      from_hopper += '-gencode=arch=compute_90,code=sm_' + each
    else
      with_own_ptx += each
    endif
  endforeach
  embed_up_to_hopper = [embed_start, ','.join(with_own_ptx), '--without-ptx', '@OUTPUT1@', '--', kernel_flags, from_hopper]
  embed_only_hopper = [embed_start, '90', '--without-ptx', '@OUTPUT1@', '--', kernel_flags]
  # The same for the tests' and benchmarks' kernels that need 9.0's own instructions.
  embed_for_hopper = [embed_start, '90a', '--', nvcc_flags]
endif
