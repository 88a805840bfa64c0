#pragma once

// Asks the optimiser which operands a formula's text can change.

namespace cudaxx {

/// A value that the compiler does not know. Unless it proves that the value stays as it is, the PTX has the comment
/// `may change operand 3;`.
template <int operand, class T>
class Watched {
 public:
  __device__ explicit Watched(const void* const* unknown)
      : value_(*static_cast<const T*>(unknown[operand])), before_(bytes()) {}
  __device__ ~Watched() {
    const Bytes after = bytes();
    bool differs = false;
#pragma unroll
    for (unsigned i = 0; i < sizeof(T); ++i) differs |= after.byte[i] != before_.byte[i];
    if (differs) asm volatile("// may change operand %0;" ::"n"(operand));
  }

  __device__ T& value() { return value_; }

 private:
  struct Bytes {
    unsigned char byte[sizeof(T)];
  };

  __device__ Bytes bytes() const {
    Bytes copy;
    memcpy(&copy, &value_, sizeof(T));
    return copy;
  }

  T value_;
  Bytes before_;
};

}  // namespace cudaxx
