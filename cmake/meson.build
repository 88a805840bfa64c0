foreach name : ['cudaxxConfig.cmake', 'cudaxxConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'libdir': get_option('prefix') / get_option('libdir'),
      'bindir': get_option('prefix') / get_option('bindir'),
      'includedir': get_option('prefix') / get_option('includedir'),
      'suffix': get_option('default_library') == 'static' ? '.a' : '.so',
    },
    install_dir: get_option('libdir') / 'cmake/cudaxx',
  )
endforeach
