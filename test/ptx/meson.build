suites += {'ptx': files('accesses.cpp', 'form.cpp', 'forms.cpp', 'launches.cpp', 'malformed.cpp', 'operands.cpp',
  'patterns.cpp')}
if has_kernels
  # One architecture is enough here, since a GPU of another compiles the PTX.
  embed_for_tests = [embed, '@INPUT@', '@OUTPUT@', '--nvcc', nvcc, '--architectures', '80', '--', nvcc_flags, '-w']
  suites += {'ptx': suites['ptx'] + files('gallery.cpp', 'idioms.cpp', 'programs.cpp') + [
    custom_target(input: 'gallery.cu', output: 'gallery_image.hpp', command: embed_for_tests),
    custom_target(input: 'idioms.cu', output: 'idioms_image.hpp', command: embed_for_tests),
    custom_target(input: 'idioms.cu', output: 'debug_idioms_image.hpp', command: embed_for_tests + '-G'),
    custom_target(input: 'programs.cu', output: 'programs_image.hpp', command: embed_for_tests),
    custom_target(input: 'programs.cu', output: 'debug_programs_image.hpp', command: embed_for_tests + '-G'),
  ]}
endif

if get_option('emulator').allowed()
  suites += {'ptx-outcomes': files('outcomes.cpp')}
  suite_dependencies += {'ptx-outcomes': declare_dependency(link_with: interpreter)}
  # Only so that it is compiled and linted.
  static_library('ptx-fuzz', 'fuzz.cpp', include_directories: private_includes)
endif
