#pragma once

// How the blocks of a triangular solve pass on their unknowns.

#include "cublas/kernels/operands.cuh"
#include "cublas/kernels/products/cluster.cuh"

namespace cudaxx::cublas::kernels {

/// Clusters take their strips in the order in which they start, so each block waits only for ones that run. The counter
/// starts as all ones. The whole cluster must call it.
__device__ inline unsigned take_ticket(unsigned* counter) {
  __shared__ unsigned ticket;
  const bool takes = threadIdx.x == 0 && Cluster::rank() == 0;
  const unsigned taken = takes && counter != nullptr ? atomicAdd(counter, 1) + 1 : blockIdx.x;
  if (Cluster::size() > 1) Cluster::synchronize();  // All its blocks have started then.
#pragma unroll 1
  for (int rank = 0; takes && rank < Cluster::size(); ++rank) *Cluster::in_block(rank, &ticket) = taken;
  Cluster::synchronize();
  return ticket;
}

/// An unknown on its way. A word is all ones until it has come. It arrives whole, so no fence is needed. A box that may
/// be `near`, in shared memory, is used by atomic operations, since compute-sanitizer takes any others there for a
/// race.
template <class T>
class Letter {
 public:
  Letter() = default;
  /// As it is at this time.
  __device__ explicit Letter(const T* box, bool is_near = false) {
    Word* const words = reinterpret_cast<Word*>(const_cast<T*>(box));
#pragma unroll
    for (int i = 0; i < count; ++i)
      words_[i] = is_near ? atomicCAS(words + i, absent, absent) : *const_cast<volatile Word*>(words + i);
  }

  __device__ static void empty(T* box) { memset(box, 0xff, sizeof(T)); }
  __device__ static void send(T* box, T unknown, bool may_be_near = false) {
    Word words[count];
    memcpy(words, &unknown, sizeof(T));
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const Word word = words[i] == absent ? absent / 2 : words[i];  // Another NaN stands for that one.
      if (may_be_near) {
        atomicExch(reinterpret_cast<Word*>(box) + i, word);
      } else {
        reinterpret_cast<volatile Word*>(box)[i] = word;
      }
    }
  }

  __device__ bool has_come() const { return words_[0] != absent && words_[count - 1] != absent; }
  __device__ T unknown() const {
    T value;
    memcpy(&value, words_, sizeof(T));
    return value;
  }

 private:
  using Word = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
  static constexpr int count = sizeof(T) / sizeof(Word);
  static constexpr Word absent = ~Word{0};

  Word words_[count];
};

/// Keeps an address in registers. The compiler would work it out only when it is needed, while other blocks wait.
template <class T>
__device__ T* found_now(T* box) {
  asm volatile("" : "+l"(box));
  return box;
}

/// For a block whose turn is far off. It watches only one box, and so leaves the cache to the blocks that are next.
template <class T>
__device__ void wait_at_leisure(const T* box) {
  while (!Letter<T>(box).has_come()) __nanosleep(200);
}

/// Reads boxes that lie a warp apart.
template <class T, int Count>
__device__ void collect(const T* box, Letter<T> (&letters)[Count], bool are_near = false) {
#pragma unroll
  for (int i = 0; i < Count; ++i) letters[i] = Letter<T>(box + i * warp_size, are_near);
}

/// Whether all of the warp's have.
template <class T, int Count>
__device__ bool have_come(const Letter<T> (&letters)[Count]) {
  bool all = true;
#pragma unroll
  for (const Letter<T>& letter : letters) all &= letter.has_come();
  return __all_sync(~0U, all);
}

}  // namespace cudaxx::cublas::kernels
