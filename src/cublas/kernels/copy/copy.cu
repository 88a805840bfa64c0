// Copies and fills of matrices, a tile for each block.

#include "cublas/kernels/basics.cuh"
#include "cublas/kernels/copy/arguments.hpp"

#include <type_traits>

namespace cudaxx::cublas::kernels {

/// The words of this block's tile that this thread takes in one sweep. Tiles at the matrix's edges are cut short.
template <class Word>
class Path {
 public:
  static constexpr unsigned longest = copy_unroll(sizeof(Word));

  /// Neighbouring threads go along the output's lines, or `across` them.
  __device__ Path(const CopyArguments& given, const Sweep& sweep, bool across)
      : corner_along_(std::int64_t{blockIdx.x % given.tiles_across} * given.tiling.tile.along),
        corner_line_(std::int64_t{blockIdx.x / given.tiles_across} * given.tiling.tile.line),
        step_(sweep.moves_along ? Spot{sweep.threads.along, 0} : Spot{0, sweep.threads.line}) {
    const unsigned side = across ? sweep.threads.line : sweep.threads.along;
    first_ = across ? Spot{threadIdx.x / side, threadIdx.x % side} : Spot{threadIdx.x % side, threadIdx.x / side};
    if (!across && side % 32 == 0) {
      // Two warps that store into one sector of memory slow each other, so a line's threads start at a whole one.
      const unsigned to_sector = -reinterpret_cast<std::uintptr_t>(start_in(given.to, 0)) % 32 / sizeof(Word);
      first_.along += to_sector - (first_.along + to_sector < side ? 0 : side);
    }
    const auto width = static_cast<unsigned>(min(given.to.rows - corner_along_, std::int64_t{given.tiling.tile.along}));
    const auto lines = static_cast<unsigned>(min(given.to.cols - corner_line_, std::int64_t{given.tiling.tile.line}));
    const bool has_words =
        first_.along < min(width, sweep.threads.along) && first_.line < min(lines, sweep.threads.line);
    const unsigned ahead = sweep.moves_along ? width - first_.along : lines - first_.line;
    count_ = has_words ? (ahead - 1) / (step_.along + step_.line) + 1 : 0;
  }

  /// Calls `visit(i, word)` for each of them in a matrix.
  template <class Visit>
  __device__ void in_matrix(const detail::Strided& a, Visit visit) const {
    Word* place = start_in(a, first_.along);
    const std::int64_t step = step_.along * a.row_step + step_.line * a.col_step;
    for_each([&](unsigned i) {
      visit(i, *place);
      move_by_bytes(place, step);
    });
  }

  /// The same in a tile that lies turned in shared memory.
  template <class Visit>
  __device__ void in_turned(Word* tile, unsigned pitch, Visit visit) const {
    Word* place = tile + first_.along * pitch + first_.line;
    for_each([&](unsigned i) { visit(i, place[i * (step_.along * pitch + step_.line)]); });
  }

 private:
  __device__ Word* start_in(const detail::Strided& a, unsigned along) const {
    return reinterpret_cast<Word*>(static_cast<std::byte*>(a.data) + (corner_along_ + along) * a.row_step +
                                   (corner_line_ + first_.line) * a.col_step);
  }

  /// To test for the end takes as long as to move a word, so a whole path is not tested.
  template <class Step>
  __device__ void for_each(Step step) const {
    if (count_ >= longest) {
#pragma unroll
      for (unsigned i = 0; i < longest; ++i) step(i);
      return;
    }
#pragma unroll
    for (unsigned i = 0; i < longest && i < count_; ++i) step(i);
  }

  std::int64_t corner_along_;
  std::int64_t corner_line_;
  Spot step_;
  Spot first_;
  unsigned count_;
};

/// A word in a register of its own. The compiler would pack narrow ones, and wait for each load to do so.
template <class Word>
using Held = std::conditional_t<sizeof(Word) < sizeof(unsigned), unsigned, Word>;

template <class Word>
__device__ void fill(const CopyArguments& given) {
  Word value;
  memcpy(&value, given.value, sizeof(Word));
  Path<Word>(given, given.tiling.writing, false).in_matrix(given.to, [&](unsigned, Word& word) { word = value; });
}

template <class Word>
__device__ void copy(const CopyArguments& given) {
  const Path<Word> path(given, given.tiling.writing, false);
  Held<Word> held[path.longest];
  path.in_matrix(given.from, [&](unsigned i, const Word& word) { held[i] = word; });
  path.in_matrix(given.to, [&](unsigned i, Word& word) { word = held[i]; });
}

/// For an input whose lines cross the output's. The tile turns in shared memory, so that both sides go in order.
template <class Word>
__device__ void transpose(const CopyArguments& given) {
  const Path<Word> reading(given, given.tiling.reading, true);
  __shared__ Word turned[turned_room(sizeof(Word))];
  Held<Word> held[reading.longest];
  reading.in_matrix(given.from, [&](unsigned i, const Word& word) { held[i] = word; });
  const Path<Word> writing(given, given.tiling.writing, false);
  reading.in_turned(turned, given.tiling.turned_pitch, [&](unsigned i, Word& word) { word = held[i]; });
  __syncthreads();
  writing.in_turned(turned, given.tiling.turned_pitch, [&](unsigned i, const Word& word) { held[i] = word; });
  writing.in_matrix(given.to, [&](unsigned i, Word& word) { word = held[i]; });
}

#define CUDAXX_DEFINE_KERNEL(routine, type, Word)                                                              \
  extern "C" __global__ void __launch_bounds__(copy_block) routine##_words_##type(const CopyArguments given) { \
    follow_previous_kernel();                                                                                  \
    routine<Word>(given);                                                                                      \
  }
#define CUDAXX_DEFINE_KERNELS(type, Word) \
  CUDAXX_DEFINE_KERNEL(fill, type, Word)  \
  CUDAXX_DEFINE_KERNEL(copy, type, Word) CUDAXX_DEFINE_KERNEL(transpose, type, Word)

// Each word is one number, since nvcc may store a `uint4` part by part.
CUDAXX_DEFINE_KERNELS(u8, std::uint8_t)
CUDAXX_DEFINE_KERNELS(u16, std::uint16_t)
CUDAXX_DEFINE_KERNELS(u32, std::uint32_t)
CUDAXX_DEFINE_KERNELS(u64, std::uint64_t)
CUDAXX_DEFINE_KERNELS(c64, __uint128_t)

}  // namespace cudaxx::cublas::kernels
