doxygen = find_program('doxygen', required: features['docs'])
if doxygen.found()
  doxyfile = configure_file(input: 'Doxyfile.in', output: 'Doxyfile', configuration: {
    'version': meson.project_version(),
    'headers': meson.project_source_root() / 'include',
    'output': meson.current_build_dir(),
    'warn_as_error': get_option('werror') ? 'FAIL_ON_WARNINGS' : 'NO',
  })
  # `meson compile reference` writes docs/reference/index.html in the build folder.
  custom_target('reference',
    output: 'reference',
    command: [doxygen, doxyfile],
    build_always_stale: true,
    build_by_default: features['docs'].enabled(),
  )
endif
