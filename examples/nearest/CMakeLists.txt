# An ordinary CUDA project, which knows nothing of cudaxx. docs/existing-projects.md says how to test one with no GPU.
cmake_minimum_required(VERSION 3.20)
project(nearest CXX CUDA)
find_package(CUDAToolkit REQUIRED)
enable_testing()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)

add_library(normalize STATIC normalize.cu)
set_target_properties(normalize PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(nearest SHARED nearest.cu)
target_link_libraries(nearest PRIVATE normalize CUDA::cublas)

add_executable(tests tests.cpp)
target_link_libraries(tests PRIVATE nearest)
add_test(NAME nearest COMMAND tests)
