# Each example checks its own result, so it is a test too.
foreach name : ['demo', 'graph_solver', 'mlp', 'pipeline', 'split_gemm'] + (has_nvrtc ? ['runtime_kernel'] : [])
  example_programs += {name: executable(name, name + '.cpp', dependencies: [cudaxx_dep, cuda_headers])}
endforeach
