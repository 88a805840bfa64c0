cudaxx_sources += files(
  'call/call.cpp',
  'call/operand_checks.cpp',
  'call/overlap.cpp',
  'call/pieces.cpp',
  'call/pointer_table.cpp',
  'call/shapes.cpp',
  'context.cpp',
  'matmul/lt_product.cpp',
  'matmul/matmul.cpp',
  'matmul/plan.cpp',
  'matmul/problem.cpp',
  'matmul/supplies.cpp',
  'matmul/tuning.cpp',
  'routines/batched.cpp',
  'routines/batched_solvers.cpp',
  'routines/copy_fill.cpp',
  'routines/elementwise.cpp',
  'routines/geam_dgmm.cpp',
  'routines/gemm.cpp',
  'routines/gemm_mixed.cpp',
  'routines/gemv.cpp',
  'routines/ger.cpp',
  'routines/level1_16bit.cpp',
  'routines/reductions.cpp',
  'routines/rotations.cpp',
  'routines/symv_symm.cpp',
  'routines/syr_syrk.cpp',
  'routines/trmm_trsm.cpp',
  'state.cpp',
  'tensor_map.cpp',
  'tuned/copy_launch.cpp',
  'tuned/engine.cpp',
  'tuned/fused_launch.cpp',
  'tuned/images.cpp',
  'tuned/loaded_kernels.cpp',
  'tuned/products.cpp',
  'tuned/split_product.cpp',
  'view_checks.cpp',
)

if has_kernels
  foreach name : ['copy', 'level1', 'level1_16bit', 'products', 'split']
    cudaxx_sources += custom_target(input: 'tuned/kernels' / name + '.cu', output: name + '_image.hpp', depfile: name + '.d',
      command: embed_command)
  endforeach
  cudaxx_args += '-DCUDAXX_HAS_KERNELS'
endif
