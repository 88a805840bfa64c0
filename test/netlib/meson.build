# A sanitizer's runtime must be the first library of a program, and the testers are not ours to link.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

netlib_shim = shared_library('netlib-shim', 'bridge.cpp', 'shim.cpp',
  dependencies: cudaxx_dep,
  gnu_symbol_visibility: 'inlineshidden',
)
netlib_runner = find_program('run.py')

foreach level : ['1', '2', '3']
  foreach type : ['s', 'd', 'c', 'z']
    test('netlib-' + level + type, netlib_runner, args: [netlib_shim, level, type], depends: emulator_lib, suite: 'netlib', timeout: 600)
    # Interpreting their many thousands of calls would take minutes.
    test('netlib-tuned-' + level + type, on_gpu, args: [netlib_runner.full_path(), netlib_shim, level, type],
      env: {'CUDAXX_NETLIB_TUNED': '1'}, suite: 'netlib', timeout: 600)
  endforeach
endforeach
