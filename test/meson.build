catch2 = dependency('catch2-with-main', version: '>=3.4', include_type: 'system',
  default_options: ['tests=false', 'werror=false', 'warning_level=0'], required: features['tests'])
if not catch2.found()
  subdir_done()
endif

# One program a folder.
suites = {
  'contract': files('contract/cublas.cpp', 'contract/driver.cpp'),
  'emulator': files('emulator/controls.cpp', 'emulator/races.cpp', 'emulator/strictness.cpp'),
}

foreach name, sources : suites
  program = executable('test-' + name, sources,
    dependencies: [cudaxx_testing_dep, catch2, cuda_headers],
  )
  test(name, program, depends: emulator_lib, timeout: 600)
endforeach
