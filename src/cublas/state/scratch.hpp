#pragma once

// A cuBLAS context's small scratch memory. NVRTC compiles this file too, so it includes no standard header.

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

/// Pinned host memory that a reduction writes its result to, so that no copy has to follow it.
///
/// Each word holds the call's ticket above 32 bits of the result. A word arrives whole, so no fence is needed.
struct alignas(64) Mailbox {
  unsigned long long words[4];
  unsigned latest_ticket;  ///< Only the host uses it.
};

struct Scratch {
  unsigned partial[partial_words];                  ///< Each block's result, word by word.
  unsigned arrivals;                                ///< Each reduction adds 2^32 in all, so it is 0 between them.
  unsigned arrivals_of_part[2][max_reduce_blocks];  ///< Likewise, for the strips and the bands of a matrix formula.
  alignas(16) unsigned char temporary[16];          ///< One element, for the length of a call.
  Constants constants;
};

}  // namespace cudaxx::cublas::kernels
