cudaxx_info = executable('cudaxx-info', 'info.cpp', 'survey.cpp',
  dependencies: cudaxx_dep,
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)

if get_option('emulator').allowed()
  subdir('run')
endif
