# Each example checks its own result, so it is a test too.
foreach name : ['demo', 'mlp', 'pipeline', 'split_gemm'] + (has_nvrtc ? ['graph_solver', 'runtime_kernel', 'tile_sums', 'transformer'] : [])
  example_programs += {name: executable(name, name + '.cpp', dependencies: [cudaxx_dep, cuda_headers])}
endforeach

if has_nvrtc
  example_programs += {'llama': executable('decode', 'llama/decode.cpp', dependencies: [cudaxx_dep, cuda_headers])}
endif

if has_nccl
  example_programs += {'distributed_cg': executable('distributed_cg', 'distributed_cg.cpp', dependencies: cudaxx_dep)}
  # MPI's own C++ bindings are not used.
  mpi = dependency('mpi-c', 'mpich', 'ompi-c', method: 'pkg-config', include_type: 'system', required: false)
  if mpi.found()
    example_programs += {'distributed_cg_mpi': executable('distributed_cg_mpi', 'distributed_cg_mpi.cpp',
      cpp_args: ['-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX'], dependencies: [cudaxx_dep, mpi])}
  endif
endif
