suites += {'tensor': files('cluster_trials.cpp', 'copy_trials.cpp', 'trial.cpp', 'trials.cpp', 'warp_trials.cpp',
  'warpgroup_trials.cpp')}
