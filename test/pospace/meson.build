pospace_sha256 = static_library('test-sha256', 'sha256.cpp', override_options: ['optimization=2'])

test('pospace',
  executable('test-pospace', 'encoder.cpp', 'kernels.cpp', 'pipeline.cpp', 'reference.cpp',
    link_with: [pospace_internals, pospace_sha256],
    dependencies: [pospace_dep, test_support],
  ),
  args: '--allow-running-no-tests',
  suite: 'catch2',
  depends: emulator_lib,
  timeout: 600,
)
