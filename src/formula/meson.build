formula_headers = []
foreach name : [
  'cublas/kernels/basics.cuh',
  'cublas/kernels/fused/fused.cuh',
  'cublas/kernels/fused/arguments.hpp',
  'cublas/kernels/merge.cuh',
  'cublas/kernels/narrow.cuh',
  'cublas/state/scratch.hpp',
  'formula/text/complex.cuh',
  'formula/text/complex_inverses.cuh',
  'formula/text/constants.cuh',
  'formula/text/math.cuh',
  'formula/tiles/arguments.hpp',
  'formula/tiles/operands.cuh',
  'formula/tiles/reductions.cuh',
  'formula/tiles/run.cuh',
  'formula/text/watch.cuh',
]
  formula_headers += '{"' + name + '", R"header(' + fs.read('..' / name) + ')header"}'
endforeach
configure_file(input: 'formula_headers.hpp.in', output: 'formula_headers.hpp',
  configuration: {'HEADERS': ',\n'.join(formula_headers)})

cudaxx_sources += files('evaluate.cpp', 'text/kernel.cpp', 'text/row_calls.cpp', 'text/source.cpp', 'text/statements.cpp',
  'tiles/launch.cpp', 'tiles/plan.cpp', 'tiles/source.cpp')
