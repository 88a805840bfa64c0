// Copies and fills of matrices, a tile for each block. The entry points are named by their word's bytes, like `copy_4`.

#include "cublas/tuned/kernels/basics.cuh"
#include "cublas/tuned/kernels/copy_arguments.hpp"

namespace cudaxx::cublas::kernels {

/// A word's place in its tile.
struct Spot {
  unsigned along;
  unsigned line;
};

/// This block's tile. Those at the matrix's edges are cut short.
class Tile {
 public:
  __device__ explicit Tile(const CopyArguments& given)
      : given_(given),
        along_(std::int64_t{blockIdx.x % given.tiles_across} * given.tile_width.size),
        line_(std::int64_t{blockIdx.x / given.tiles_across} * given.tile_lines.size),
        width_(static_cast<unsigned>(min(given.width - along_, std::int64_t{given.tile_width.size}))),
        lines_(static_cast<unsigned>(min(given.lines - line_, std::int64_t{given.tile_lines.size}))) {}

  /// Calls `visit(i, spot)` for each of this thread's words. Neighbouring threads go along the lines, or across them.
  template <unsigned Unroll, bool Across, class Visit>
  __device__ void for_each(Visit visit) const {
    const TileSide side = Across ? given_.tile_lines : given_.tile_width;
#pragma unroll
    for (unsigned i = 0; i < Unroll; ++i) {
      const unsigned number = i * copy_block + threadIdx.x;
      const unsigned slow = __umulhi(2 * number, side.reciprocal);
      const unsigned fast = number - slow * side.size;
      const Spot spot = Across ? Spot{slow, fast} : Spot{fast, slow};
      if (spot.along < width_ && spot.line < lines_) visit(i, spot);
    }
  }

  template <class Word>
  __device__ Word& at(const Walk& walk, Spot spot) const {
    std::byte* const corner = walk.data + along_ * walk.step + line_ * walk.pitch;
    return *reinterpret_cast<Word*>(corner + spot.along * walk.step + spot.line * walk.pitch);
  }

 private:
  const CopyArguments& given_;
  std::int64_t along_;
  std::int64_t line_;
  unsigned width_;
  unsigned lines_;
};

template <class Word>
__device__ void fill(const CopyArguments& given) {
  const Tile tile(given);
  Word value;
  memcpy(&value, given.value, sizeof(Word));
  tile.for_each<copy_unroll(sizeof(Word)), false>([&](unsigned, Spot spot) { tile.at<Word>(given.to, spot) = value; });
}

template <class Word>
__device__ void copy(const CopyArguments& given) {
  constexpr unsigned unroll = copy_unroll(sizeof(Word));
  const Tile tile(given);
  Word words[unroll];
  tile.for_each<unroll, false>([&](unsigned i, Spot spot) { words[i] = tile.at<Word>(given.from, spot); });
  tile.for_each<unroll, false>([&](unsigned i, Spot spot) { tile.at<Word>(given.to, spot) = words[i]; });
}

/// For an input whose lines cross the output's. The tile turns in shared memory, so that both sides go in order.
template <class Word>
__device__ void transpose(const CopyArguments& given) {
  constexpr unsigned unroll = copy_unroll(sizeof(Word));
  __shared__ Word turned[unroll * copy_block * 3 / 2];  // A tile of two lines is padded most.
  const unsigned pitch = given.tile_lines.size | 1;     // An odd one spreads a warp over the banks.
  const Tile tile(given);
  Word words[unroll];
  tile.for_each<unroll, true>([&](unsigned i, Spot spot) { words[i] = tile.at<Word>(given.from, spot); });
  tile.for_each<unroll, true>([&](unsigned i, Spot spot) { turned[spot.along * pitch + spot.line] = words[i]; });
  __syncthreads();
  tile.for_each<unroll, false>(
      [&](unsigned, Spot spot) { tile.at<Word>(given.to, spot) = turned[spot.along * pitch + spot.line]; });
}

#define CUDAXX_DEFINE_KERNEL(routine, bytes, Word)                                                        \
  extern "C" __global__ void __launch_bounds__(copy_block) routine##_##bytes(const CopyArguments given) { \
    follow_previous_kernel();                                                                             \
    routine<Word>(given);                                                                                 \
  }
#define CUDAXX_DEFINE_KERNELS(bytes, Word) \
  CUDAXX_DEFINE_KERNEL(fill, bytes, Word)  \
  CUDAXX_DEFINE_KERNEL(copy, bytes, Word) CUDAXX_DEFINE_KERNEL(transpose, bytes, Word)

CUDAXX_DEFINE_KERNELS(1, std::uint8_t)
CUDAXX_DEFINE_KERNELS(2, std::uint16_t)
CUDAXX_DEFINE_KERNELS(4, std::uint32_t)
CUDAXX_DEFINE_KERNELS(8, uint2)
CUDAXX_DEFINE_KERNELS(16, uint4)

}  // namespace cudaxx::cublas::kernels
