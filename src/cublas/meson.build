cudaxx_sources += files(
  'batched.cpp',
  'call.cpp',
  'context.cpp',
  'elementwise.cpp',
  'general.cpp',
  'matmul/lt_product.cpp',
  'matmul/matmul.cpp',
  'matmul/plan.cpp',
  'matmul/problem.cpp',
  'matmul/supplies.cpp',
  'matmul/tuning.cpp',
  'matrix_elementwise.cpp',
  'mixed_gemm.cpp',
  'overlap.cpp',
  'pieces.cpp',
  'reductions.cpp',
  'rotations.cpp',
  'shapes.cpp',
  'symmetric.cpp',
  'symmetric_updates.cpp',
  'triangular.cpp',
  'tuned_engine.cpp',
  'tuned_kernels.cpp',
  'view_checks.cpp',
)

if has_kernels
  level1_fatbin = custom_target(input: 'kernels/level1.cu', output: 'level1.fatbin', depfile: 'level1.d', command: fatbin_command)
  cudaxx_sources += custom_target(input: level1_fatbin, output: 'level1_fatbin.hpp', capture: true, command: embed_command)
  cudaxx_args += '-DCUDAXX_HAS_KERNELS'
endif
