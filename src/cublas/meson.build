cudaxx_sources += files(
  'call/call.cpp',
  'call/multiply.cpp',
  'call/operand_checks.cpp',
  'call/overlap.cpp',
  'call/pieces.cpp',
  'call/shapes.cpp',
  'context.cpp',
  'kernels/batches/extremes.cpp',
  'kernels/batches/pivots.cpp',
  'kernels/batches/pointer_table.cpp',
  'kernels/batches/stand_in.cpp',
  'kernels/copy/launch.cpp',
  'kernels/find.cpp',
  'kernels/level1/launch.cpp',
  'kernels/level1/mend_norm.cpp',
  'kernels/padded/launch.cpp',
  'kernels/products/dense_launches.cpp',
  'kernels/products/solve_launches.cpp',
  'kernels/products/structured_launches.cpp',
  'kernels/products/steps.cpp',
  'kernels/products/tensor_launch.cpp',
  'kernels/split/launch.cpp',
  'kernels/systems/launch.cpp',
  'kernels/systems/transfers.cpp',
  'kernels/zero_alpha/launch.cpp',
  'matmul/lt_product.cpp',
  'matmul/matmul.cpp',
  'matmul/plan.cpp',
  'matmul/plan_on_copy.cpp',
  'matmul/problem.cpp',
  'matmul/supplies.cpp',
  'matmul/tuning.cpp',
  'plan/dense_plans.cpp',
  'plan/plan.cpp',
  'plan/system_plans.cpp',
  'plan/tiling.cpp',
  'plan/wins.cpp',
  'routines/batched_solvers.cpp',
  'routines/copy_fill.cpp',
  'routines/elementwise.cpp',
  'routines/gbmv.cpp',
  'routines/geam_dgmm.cpp',
  'routines/gemm_gemv.cpp',
  'routines/ger.cpp',
  'routines/level1_16bit.cpp',
  'routines/reductions.cpp',
  'routines/rotations.cpp',
  'routines/symv_symm.cpp',
  'routines/syr_syrk.cpp',
  'routines/trmm_trsm.cpp',
  'state/handle.cpp',
  'state/recorded_call.cpp',
  'state/scratch_memory.cpp',
  'state/table_file.cpp',
  'tensor_map.cpp',
  'view_checks.cpp',
)

configure_file(input: 'built_in_table.hpp.in', output: 'built_in_table.hpp',
  configuration: {'ARCHITECTURES': ' '.join(architectures), 'TABLE': fs.read('plan/h100.table')})

own_kernels = []
if has_kernels
  own_kernels += ['copy', 'level1', 'products', 'split', 'systems', 'zero_alpha']
  cudaxx_args += '-DCUDAXX_HAS_KERNELS'
endif
has_tensor_sums = has_kernels and ('90' in architectures or '90a' in architectures)
if has_tensor_sums
  own_kernels += 'tensor'
  cudaxx_args += '-DCUDAXX_HAS_TENSOR_SUMS'
endif

# The emulator's PTX is several times as large as the machine code, so only the emulator carries it.
own_images_with_ptx = []
foreach name : own_kernels
  headers = custom_target(input: 'kernels' / name / name + '.cu', output: [name + '_with_ptx.hpp', name + '_image.hpp'],
    depfile: name + '.d', command: name == 'tensor' ? embed_only_hopper : embed_up_to_hopper)
  own_images_with_ptx += headers[0]
  cudaxx_sources += headers[1]
endforeach
