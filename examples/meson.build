# Each example checks its own result, so it is a test too.
foreach name : ['demo', 'mlp', 'pipeline', 'split_gemm'] + (has_nvrtc ? ['graph_solver', 'runtime_kernel', 'tile_sums', 'transformer'] : [])
  example_programs += {name: executable(name, name + '.cpp', dependencies: [cudaxx_dep, cuda_headers])}
endforeach
