cudaxx_sources += files(
  'call/call.cpp',
  'call/overlap.cpp',
  'call/pieces.cpp',
  'call/shapes.cpp',
  'context.cpp',
  'matmul/lt_product.cpp',
  'matmul/matmul.cpp',
  'matmul/plan.cpp',
  'matmul/problem.cpp',
  'matmul/supplies.cpp',
  'matmul/tuning.cpp',
  'routines/batched.cpp',
  'routines/elementwise.cpp',
  'routines/geam_dgmm.cpp',
  'routines/gemm.cpp',
  'routines/gemm_mixed.cpp',
  'routines/gemv.cpp',
  'routines/ger.cpp',
  'routines/reductions.cpp',
  'routines/rotations.cpp',
  'routines/symv_symm.cpp',
  'routines/syr_syrk.cpp',
  'routines/trmm_trsm.cpp',
  'state.cpp',
  'tuned/engine.cpp',
  'tuned/loaded_kernels.cpp',
  'view_checks.cpp',
)

if has_kernels
  cudaxx_sources += custom_target(input: 'tuned/kernels/level1.cu', output: 'level1_image.hpp', depfile: 'level1.d', command: embed_command)
  cudaxx_args += '-DCUDAXX_HAS_KERNELS'
endif
