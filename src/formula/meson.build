formula_headers = []
foreach name : [
  'cublas/kernels/basics.cuh',
  'cublas/kernels/fused/fused.cuh',
  'cublas/kernels/fused/arguments.hpp',
  'cublas/kernels/merge.cuh',
  'cublas/kernels/narrow.cuh',
  'cublas/state/scratch.hpp',
  'formula/complex.cuh',
  'formula/constants.cuh',
  'formula/math.cuh',
  'formula/watch.cuh',
]
  formula_headers += '{"' + name + '", R"header(' + fs.read('..' / name) + ')header"}'
endforeach
configure_file(input: 'formula_headers.hpp.in', output: 'formula_headers.hpp',
  configuration: {'HEADERS': ',\n'.join(formula_headers)})

cudaxx_sources += files('evaluate.cpp', 'kernel.cpp')
