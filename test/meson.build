catch2 = dependency('catch2-with-main', version: '>=3.4', include_type: 'system',
  default_options: ['tests=false', 'werror=false', 'warning_level=0'], required: features['tests'])
if not catch2.found()
  subdir_done()
endif

# One program a folder.
suites = {
}

foreach name, sources : suites
  program = executable('test-' + name, sources,
    dependencies: [cudaxx_dep, catch2, cuda_headers],
  )
  test(name, program, timeout: 600)
endforeach
