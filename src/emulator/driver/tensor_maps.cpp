// Tensor maps. They are checked and can be passed to a kernel, but no instruction that uses one is interpreted.
#include <cstring>

#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

using namespace cudaxx::emulator;

CUresult cuTensorMapEncodeTiled(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* sides, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill /*fill*/) {
  return enter(__func__, [&] {
    constexpr std::array<unsigned, 10> element_bytes{1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
    healthy_context();
    require(state().settings.architecture >= 90 && type < element_bytes.size() &&
                interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B,
            CUDA_ERROR_NOT_SUPPORTED);
    require(result != nullptr && address_of(result) % 64 == 0 && address_of(address) % 16 == 0 && rank >= 1 &&
            rank <= 5);
    require(sides != nullptr && box != nullptr && steps != nullptr && (rank == 1 || strides != nullptr));
    for (unsigned axis = 0; axis < rank; ++axis) {
      require(sides[axis] >= 1 && sides[axis] <= cuuint64_t{1} << 32U && box[axis] >= 1 && box[axis] <= 256);
      require(steps[axis] >= 1 && steps[axis] <= 8);
      require(axis == 0 || (strides[axis - 1] % 16 == 0 && strides[axis - 1] < cuuint64_t{1} << 40U));
    }
    const unsigned line = box[0] * element_bytes[type];
    require(line % 16 == 0 && (swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || line <= 16U << swizzle));
    std::memcpy(&(*result = {}), static_cast<const void*>(&address), sizeof address);
  });
}
