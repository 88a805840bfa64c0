project('cudaxx', 'cpp',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release', 'pkgconfig.relocatable=true'],
)

# The number in the libraries' sonames. It goes up with each binary break; see docs/versions.md.
abi_version = '2'

cpp = meson.get_compiler('cpp')
fs = import('fs')
pkgconfig = import('pkgconfig')
if not cpp.compiles('static_assert(__cplusplus >= 202002L);', name: 'C++20')
  error('cudaxx needs C++20: set cpp_std to c++20 or later, in the top project if this is a subproject')
endif

# In a unity build, one file's local names would seem to shadow and leak into the next.
warnings = get_option('unity') == 'off' ? ['-Wshadow'] : ['-Wshadow=local', '-Wno-subobject-linkage']
add_project_arguments(cpp.get_supported_arguments(warnings, '-Wconversion'), language: 'cpp')

# These four are for work on cudaxx itself, so a parent project gets them only by asking.
features = {}
foreach name : ['tests', 'examples', 'benchmarks', 'docs']
  features += {name: get_option(name).disable_auto_if(meson.is_subproject())}
endforeach

subdir('cuda')
subdir('src')
subdir('cmake')
if get_option('tools').allowed()
  subdir('tools')
endif
example_programs = {}
if features['examples'].allowed()
  subdir('examples')
endif
if features['benchmarks'].allowed()
  subdir('bench')
endif
subdir('test')
subdir('docs')

install_subdir('include/cudaxx', install_dir: get_option('includedir'))
