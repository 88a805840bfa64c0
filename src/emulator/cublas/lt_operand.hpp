// The matrices of cuBLASLt's calls.
#pragma once

#include <cstring>

#include "emulator/cublas/lt.hpp"
#include "emulator/ptx/floats.hpp"

namespace cudaxx::emulator {

inline std::optional<ptx::Type> element_type(cudaDataType type) {
  switch (type) {
    case CUDA_R_64F: return ptx::f64;
    case CUDA_R_32F: return ptx::f32;
    case CUDA_R_16F: return ptx::f16;
    case CUDA_R_16BF: return ptx::bf16;
    case CUDA_R_8F_E4M3: return ptx::e4m3;
    case CUDA_R_8F_E5M2: return ptx::e5m2;
    default: return {};
  }
}

inline void require_valid(bool holds) {
  if (!holds) throw BlasFailure{CUBLAS_STATUS_INVALID_VALUE};
}

inline void require_supported(bool holds) {
  if (!holds) throw BlasFailure{CUBLAS_STATUS_NOT_SUPPORTED};
}

/// The address of one member of a batch.
template <class Pointer>
Pointer member_of(Pointer first, const LtLayout& layout, Index member) {
  const Index offset = member * layout.stride * element_type(layout.type).value().bytes();
  return reinterpret_cast<Pointer>(address_of(first) + static_cast<Address>(offset));
}

/// A matrix whose element type is a value.
struct AnyOperand {
  AnyOperand(Call& call, const char* name, const void* pointer, const LtLayout& shape, bool writes)
      : type(element_type(shape.type).value()),
        ld(shape.ld),
        use(call.add_array(name,
                           {.address = address_of(pointer),
                            .item = type.bytes(),
                            .rows = shape.rows,
                            .cols = shape.cols,
                            .ld = shape.ld},
                           writes)) {}

  /// The `rows` by `cols` elements, packed, of the matrix or of its transpose.
  template <class Sum>
  std::vector<Sum> values(Index rows, Index cols, bool transposes = false) const {
    const std::byte* const data = use.allocation ? use.bytes() : nullptr;
    std::vector<Sum> found;
    found.reserve(static_cast<std::size_t>(rows * cols));
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) {
        ptx::Bits bits = 0;
        std::memcpy(&bits, data + (transposes ? j + i * ld : i + j * ld) * type.bytes(), type.bytes());
        found.push_back(static_cast<Sum>(ptx::to_double(type, bits)));
      }
    }
    return found;
  }

  /// Rounds `value`, and stores it as the element of that row and column.
  void store(Index row, Index col, double value) const {
    const ptx::Bits bits = ptx::round_to(type, value);
    std::memcpy(use.bytes() + (row + col * ld) * type.bytes(), &bits, type.bytes());
  }

  ptx::Type type;
  Index ld;
  Use use;
};

}  // namespace cudaxx::emulator
