test('interop', executable('test-interop', 'conversions.cpp', dependencies: test_support, cpp_args: '-std=c++2b'),
  kwargs: catch2_test,
)

eigen = dependency('eigen3', version: '>=3.4', include_type: 'system', required: false, disabler: true)
test('eigen', executable('test-eigen', 'eigen.cpp', dependencies: [test_support, eigen]), kwargs: catch2_test)

if cpp.has_header('dlpack/dlpack.h')
  test('dlpack', executable('test-dlpack', 'dlpack.cpp', dependencies: test_support), kwargs: catch2_test)
  dlpack_bridge = shared_library('dlpack-bridge', 'dlpack_bridge.cpp', dependencies: cudaxx_dep)
  rms_norm = shared_library('rms-norm', '../../examples/torch_operator/rms_norm.cpp', dependencies: cudaxx_dep)
  test('dlpack-peers', on_gpu, args: [python.full_path(), files('dlpack_peers.py')],
    env: python_environment + {'CUDAXX_BRIDGE': dlpack_bridge.full_path(), 'RMS_NORM_LIBRARY': rms_norm.full_path()},
    depends: [dlpack_bridge, rms_norm], timeout: 120)
endif

if not has_kernels
  subdir_done()
endif

# It links the toolkit, as a user's own CUDA code would.
libraries = []
foreach name, header : {'cusolver': 'cusolverDn.h', 'cusparse': 'cusparse.h'}
  libraries += cpp.find_library(name, dirs: [cuda_root / 'lib64', cuda_root / 'lib'], has_headers: header,
    header_args: cuda_args, required: false, disabler: true)
endforeach
test('libraries', on_gpu, args: executable('test-libraries', 'libraries.cpp', dependencies: [test_support, libraries]))
