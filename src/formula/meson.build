formula_headers = []
foreach name : [
  'cublas/tuned/kernels/basics.cuh',
  'cublas/tuned/kernels/fused.cuh',
  'cublas/tuned/kernels/fused_arguments.hpp',
  'cublas/tuned/kernels/merge.cuh',
  'cublas/tuned/kernels/scratch.hpp',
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
