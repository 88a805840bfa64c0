# Each example checks its own result, so it is a test too. The value says whether the emulator can run it.
examples = {
  'demo': true,
  'graph_solver': true,
  'mlp': false,
  'pipeline': true,
  'split_gemm': true,
}
if has_nvrtc
  examples += {'runtime_kernel': false}
endif

foreach name, runs_on_emulator : examples
  program = executable(name, name + '.cpp', dependencies: [cudaxx_dep, cuda_headers])
  example_programs += [{'name': name, 'program': program, 'runs_on_emulator': runs_on_emulator}]
endforeach
