#pragma once

// Asks the optimiser which operands a formula's text can change, and which row calls it makes. The answers are comments
// in the PTX.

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

/// What a text with no row calls gets in place of the rows.
struct NoRows {
  __device__ NoRows(const auto&) {}
};

/// Stands in for the rows. A call leaves `row call 0 is 115 of 4 bytes, kind 2;`, with the letter of its operation and
/// its `kind_of`. Unless the compiler proves that each runs once and in order, there is `row calls vary;` too.
class WatchedRows {
 public:
  __device__ ~WatchedRows() {
    if (made_ != expected_) asm volatile("// row calls vary;");
  }
  __device__ WatchedRows(const void* const* unknown, int count) : unknown_(unknown), expected_(count) {}

  template <int id, char operation, class Term>
  __device__ auto call(const Term& term) {
    using T = decltype(+term);
    static_assert(!__is_class(T) || requires { term.imag(); }, "a row call takes a number; convert this to float");
    static_assert(!__is_class(T) || operation == 's', "complex numbers have no row_max or row_min");
    asm volatile("// row call %0 is %1 of %2 bytes, kind %3;" ::"n"(id), "n"(int{operation}), "n"(int{sizeof(T)}),
                 "n"(kind_of<T>()));
    if (made_++ != id) asm volatile("// row calls vary;");
    return *static_cast<const T*>(unknown_[id]);
  }

  static constexpr bool has_gathered = false;

 private:
  /// 0 for a signed integer, 1 for an unsigned one, 2 for a real number and 3 for a complex one.
  template <class T>
  __device__ static constexpr int kind_of() {
    if constexpr (__is_class(T)) {
      return 3;
    } else {
      return T(0.5) != 0 ? 2 : T(-1) < 0 ? 0 : 1;
    }
  }

  const void* const* unknown_;
  int expected_;
  int made_ = 0;
};

}  // namespace cudaxx
