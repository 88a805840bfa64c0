pospace_under_test = declare_dependency(
  link_with: [pospace_internals, static_library('test-sha256', 'sha256.cpp', override_options: ['optimization=2'])],
  dependencies: pospace_dep,
)
suites += {
  'pospace': files('encoder.cpp', 'kernels.cpp', 'pipeline.cpp', 'random_seeds.cpp', 'reference.cpp'),
  'faults': suites['faults'] + files('../faults/pospace.cpp'),
}
suite_dependencies += {'pospace': pospace_under_test, 'faults': pospace_under_test}
