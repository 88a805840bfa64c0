cmake_minimum_required(VERSION 3.20)
project(test_package CXX)

find_package(cudaxx REQUIRED)
add_executable(dot dot.cpp)
target_link_libraries(dot PRIVATE cudaxx::cudaxx)
