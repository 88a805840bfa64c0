# Both look into a cuBLAS context, for its table.
tool = {
  'include_directories': private_includes,
  'dependencies': [cudaxx_dep, cuda_headers],
  'install': true,
  'install_rpath': '$ORIGIN/..' / get_option('libdir'),
}
cudaxx_info = executable('cudaxx-info', 'info.cpp', 'survey.cpp', kwargs: tool)
if has_kernels
  cudaxx_tune = executable('cudaxx-tune', 'tune/fit.cpp', 'tune/main.cpp', 'tune/measure.cpp', kwargs: tool,
    override_options: ['cpp_eh=default'])
endif

if get_option('emulator').allowed()
  subdir('run')
endif
