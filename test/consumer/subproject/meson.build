project('consumer', 'cpp', default_options: ['cpp_std=c++20'])

executable('program', 'program.cpp', dependencies: dependency('cudaxx'))
foreach name : ['controls', 'standard_types']
  test(name, executable(name, name + '.cpp', dependencies: dependency('cudaxx-testing'), cpp_args: '-std=c++23'))
endforeach
