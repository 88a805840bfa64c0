suites += {'ptx': files('accesses.cpp', 'form.cpp', 'forms.cpp', 'launches.cpp', 'malformed.cpp', 'operands.cpp',
  'patterns.cpp')}
if has_kernels
  # One architecture is enough here, since a GPU of another compiles the PTX.
  embed_for_tests = [embed, '@INPUT@', '@OUTPUT@', '--nvcc', nvcc, '--architectures', '80', '--', nvcc_flags, '-w']
  suites += {'ptx': suites['ptx'] + files('gallery.cpp', 'idioms.cpp', 'programs.cpp') + [
    custom_target(input: 'gallery.cu', output: 'gallery_image.hpp', command: embed_for_tests),
    custom_target(input: 'tile_gallery.cu', output: 'tile_gallery_image.hpp', depfile: 'tile_gallery.d', command: embed_for_hopper),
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

# A program with no sanitizer cannot load an emulator that has one.
if has_kernels and is_variable('cudaxx_run') and get_option('b_sanitize') == 'none'
  thrust_program = custom_target(input: 'thrust.cu', output: 'thrust', env: {'CUDAXX_NVCC': nvcc.full_path()},
    command: [cudaxx_nvcc, nvcc_flags, '-arch=sm_80', '-w', '@INPUT@', '-o', '@OUTPUT@'], build_by_default: true)
  foreach seed : ['0', '1']
    test('thrust-seed-' + seed, cudaxx_run, args: ['--seed', seed, thrust_program], depends: run_libraries, timeout: 120)
  endforeach
endif
