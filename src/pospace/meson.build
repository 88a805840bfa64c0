pospace_args = []
pospace_sources = files('arguments.cpp', 'erasure_code.cpp', 'image.cpp', 'pipeline.cpp', 'reference.cpp', 'tables.cpp')
if has_kernels
  pospace_sources += custom_target(input: 'kernels/kernels.cu', output: 'pospace_image.hpp', depfile: 'pospace.d', command: embed_command)
  pospace_args += '-DCUDAXX_HAS_KERNELS'
endif

# Tests link this part too. It is always optimised: a record is six million hashes.
pospace_internals = static_library('pospace-internals', pospace_sources,
  cpp_args: pospace_args,
  include_directories: [public_includes, private_includes],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=2'],
)

pospace_lib = library('cudaxx-pospace', 'pospace.cpp',
  link_whole: pospace_internals,
  dependencies: cudaxx_dep,
  gnu_symbol_visibility: 'inlineshidden',
  soversion: abi_version,
  install: true,
  install_rpath: '$ORIGIN',
)
pospace_dep = declare_dependency(link_with: pospace_lib, dependencies: cudaxx_dep)
meson.override_dependency('cudaxx-pospace', pospace_dep)

pkgconfig.generate(pospace_lib,
  description: 'Proof-of-space record encoding in the Autonomys format',
  requires: cudaxx_lib,
)
