cudaxx_info = executable('cudaxx-info', 'info.cpp', 'survey.cpp',
  cpp_args: '-DCUDAXX_VERSION="@0@"'.format(meson.project_version()),
  dependencies: cudaxx_dep,
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
