#pragma once

// What a fragment of the manual, or a header's example, may use without declaring it. Fragments are only compiled.

#include <cuda.h>
#include <cuda_bf16.h>
#include <cudaxx/framework.hpp>
#include <cudaxx/nccl.hpp>
#include <cudaxx/nvrtc.hpp>
#include <cudaxx/pospace.hpp>
#include <cudaxx/testing/compare.hpp>
#include <cudaxx/testing/emulator.hpp>
#include <cudaxx/testing/leak_check.hpp>

#include <iostream>

namespace cublas = cudaxx::cublas;
namespace cudnn = cudaxx::cudnn;
namespace emulator = cudaxx::testing::emulator;
namespace nccl = cudaxx::nccl;
namespace nvrtc = cudaxx::nvrtc;
namespace pospace = cudaxx::pospace;

extern cudaxx::Device device;
extern cudaxx::DeviceContext context;
extern cudaxx::Stream stream;
extern cublas::Context blas;
extern nccl::Communicator world;
extern cudaxx::Module code;
extern cudaxx::Kernel kernel;
extern cudaxx::DeviceBuffer<float> x, y;
extern cublas::MatrixView<float> a, b, c;
extern std::vector<float> host;
extern int n;
