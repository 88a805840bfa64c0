public_includes = include_directories('../include')
private_includes = include_directories('.')
dl = dependency('dl')
threads = dependency('threads')

# The emulator serves only the libraries of its own build: those that agree on all that passes between them.
fs.read('emulator/control.hpp') # so that an edit configures again
fs.read('loader/hooks.hpp')
configure_file(output: 'build_name.hpp', configuration: {'CUDAXX_BUILD_NAME': '"@0@ (controls @1@, @2@)"'.format(
  meson.project_version(),
  fs.hash('emulator/control.hpp', 'sha256').substring(0, 4) + fs.hash('loader/hooks.hpp', 'sha256').substring(0, 4),
  cpp.get_define('CUDAXX_STANDARD_LIBRARY', prefix: '#include <cudaxx/detail/standard_library.hpp>', include_directories: public_includes),
)})

cudaxx_args = []
cudaxx_sources = files(
  'core/error.cpp',
  'core/message.cpp',
  'loader/entry.cpp',
  'loader/open.cpp',
  'loader/status.cpp',
  'loader/version.cpp',
)
subdir('driver')
subdir('cublas')

has_nvrtc = get_option('nvrtc').require(cpp.has_header('nvrtc.h', args: cuda_args), error_message: 'nvrtc.h is missing').allowed()
cudaxx_sources += files('nvrtc/image.cpp', has_nvrtc ? 'nvrtc/compile.cpp' : 'nvrtc/absent.cpp')

cudnn_major = cpp.has_header('cudnn.h', args: cuda_args) ? cpp.get_define('CUDNN_MAJOR', prefix: '#include <cudnn_version.h>', args: cuda_args) : ''
has_cudnn = get_option('cudnn').require(cudnn_major == '9', error_message: 'the headers of cuDNN 9 are missing').allowed()
cudaxx_sources += files('cudnn/tensor.cpp', has_cudnn ? ['cudnn/context.cpp', 'cudnn/softmax.cpp'] : 'cudnn/absent.cpp')

# That function came in NCCL 2.23, the oldest that cudaxx runs on.
has_nccl = get_option('nccl').require(cpp.has_header_symbol('nccl.h', 'ncclCommInitRankScalable', args: cuda_args),
  error_message: 'the header of NCCL 2.23 or later is missing').allowed()
cudaxx_sources += files(has_nccl ? ['nccl/checks.cpp', 'nccl/communicator.cpp', 'nccl/integer_average.cpp', 'nccl/signature.cpp',
  'nccl/state.cpp', 'nccl/submit.cpp'] : 'nccl/absent.cpp')

subdir('formula')

cudaxx_sources += files('framework/device_resources.cpp', 'framework/framework.cpp')

cudaxx_lib = library('cudaxx', cudaxx_sources,
  cpp_args: cudaxx_args,
  include_directories: [public_includes, private_includes],
  dependencies: [cuda_headers, dl, threads],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,-Bsymbolic-functions',
  override_options: ['cpp_eh=default'],
  soversion: abi_version,
  install: true,
)
cudaxx_dep = declare_dependency(link_with: cudaxx_lib, include_directories: public_includes, dependencies: threads,
  variables: {'embed': embed.full_path()})
meson.override_dependency('cudaxx', cudaxx_dep)

# The rpath lets a program run from any prefix, and lets a static build find the emulator. nvcc takes
# -Xlinker, but not -Wl.
pkgconfig.generate(cudaxx_lib,
  description: 'A thin RAII C++20 SDK over the CUDA driver and cuBLAS',
  libraries: '-Xlinker -rpath=${libdir}',
  variables: {'embed': '${prefix}' / get_option('bindir') / 'cudaxx-embed'},
)

# The loader opens it by this name, beside libcudaxx.
emulator_lib = []
if get_option('emulator').allowed()
  subdir('emulator')
  emulator_lib = shared_library('cudaxx-emulator', emulator_sources,
    include_directories: private_includes,
    link_with: interpreter,
    dependencies: [cuda_headers, dl, threads],
    gnu_symbol_visibility: 'inlineshidden',
    link_args: '-Wl,-Bsymbolic',
    override_options: ['cpp_eh=default', 'cpp_rtti=true'],
    install: true,
  )
  # A test that makes raw calls links it in place of libcuda and libcublas.
  meson.override_dependency('cudaxx-emulator', declare_dependency(link_with: emulator_lib, dependencies: cudaxx_dep))
  pkgconfig.generate(name: 'cudaxx-emulator',
    description: 'The emulator, in place of libcuda and libcublas',
    libraries: emulator_lib,
    requires: cudaxx_lib,
  )
endif

cudaxx_testing_lib = library('cudaxx-testing', files('testing/compare.cpp', 'testing/emulator.cpp', 'testing/leak_check.cpp'),
  dependencies: [cudaxx_dep, dl],
  gnu_symbol_visibility: 'inlineshidden',
  link_depends: emulator_lib, # so that a parent project's `meson test` builds it
  soversion: abi_version,
  install: true,
  install_rpath: '$ORIGIN',
)
cudaxx_testing_dep = declare_dependency(link_with: cudaxx_testing_lib, dependencies: cudaxx_dep)
meson.override_dependency('cudaxx-testing', cudaxx_testing_dep)
pkgconfig.generate(cudaxx_testing_lib,
  description: 'Test helpers and emulator controls for cudaxx',
  requires: cudaxx_lib,
)

if get_option('pospace').allowed()
  subdir('pospace')
endif
