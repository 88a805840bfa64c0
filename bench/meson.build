harness = declare_dependency(
  link_with: static_library('bench-harness', 'harness.cpp', dependencies: cudaxx_dep),
  dependencies: [cudaxx_dep, cuda_headers],
)

# run.py runs every program named bench-*.
benchmarks = {
  'copies': [],
  'level1': [],
  'overhead': [],
  'solver': [],
}

foreach name, dependencies : benchmarks
  executable('bench-' + name, name + '.cpp', dependencies: [harness, dependencies])
endforeach
