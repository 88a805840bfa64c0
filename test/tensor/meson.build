suites += {'tensor': files('cluster_trials.cpp', 'copy_trials.cpp', 'mistakes.cpp', 'trial.cpp', 'trials.cpp',
  'warp_trials.cpp', 'warpgroup_trials.cpp')}
if has_kernels
  gemms = '../../examples/tensor_cores/gemms.cu'
  suites += {'tensor': suites['tensor'] + files('programs.cpp') + [
    custom_target(input: gemms, output: 'gemms_image.hpp', depfile: 'gemms.d', command: embed_for_hopper),
    custom_target(input: gemms, output: 'debug_gemms_image.hpp', depfile: 'debug_gemms.d', command: embed_for_hopper + '-G'),
    custom_target(input: 'libraries.cu', output: 'libraries_image.hpp', depfile: 'libraries.d', command: embed_for_hopper),
  ]}
endif
