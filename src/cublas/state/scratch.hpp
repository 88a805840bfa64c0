#pragma once

// A cuBLAS context's small device memory. NVRTC compiles this file too, so it includes no standard header.

namespace cudaxx::cublas::kernels {

constexpr int max_reduce_blocks = 2048;
/// Room for the largest result of level 1 from each block. A kernel with more to leave runs fewer blocks.
constexpr int partial_words = 6 * max_reduce_blocks;

/// The numbers 0 and 1 in every type that a scalar can have. A complex number serves as the real one too.
struct Constants {
  alignas(16) double zero[4];  ///< cuBLAS clears two numbers at once.
  alignas(16) double double_one[2];
  alignas(8) float float_one[2];
  long long integer_one;
  double minus_one;
};

struct Scratch {
  unsigned partial[partial_words];          ///< Each block's result, word by word.
  unsigned arrivals;                        ///< Each reduction adds 2^32 in all, so it is 0 between them.
  alignas(16) unsigned char temporary[16];  ///< One element, for the length of a call.
  Constants constants;
};

}  // namespace cudaxx::cublas::kernels
