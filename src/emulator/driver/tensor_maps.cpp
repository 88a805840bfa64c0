// Tiled tensor maps.
#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "emulator/model/entry.hpp"
#include "emulator/model/multiprocessor.hpp"
#include "emulator/model/schedule.hpp"
#include "emulator/ptx/tensor_map.hpp"

namespace cudaxx::emulator {
namespace {

/// The driver says only "invalid argument".
void require_rule(bool holds, const char* rule) {
  if (!holds) refuse(CUDA_ERROR_INVALID_VALUE, rule);
}

/// Callers pass numbers that the enumeration cannot hold.
template <class Enum>
unsigned choice(const Enum& value) {
  unsigned number = 0;
  std::memcpy(&number, &value, sizeof number);
  return number;
}

/// The arguments that are enumerations.
struct TensorFormat {
  unsigned type;
  unsigned interleave;
  unsigned swizzle;
  unsigned promotion;
  unsigned fill;

  void check() const {
    constexpr unsigned last_packed_type = 15;
    constexpr unsigned last_swizzle_of_atoms = 6;
    require_rule(type <= last_packed_type && swizzle <= last_swizzle_of_atoms &&
                     interleave <= CU_TENSOR_MAP_INTERLEAVE_32B && promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B &&
                     fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
                 "the type, interleave, swizzle, promotion or fill is not of its enumeration");
    if (type >= ptx::TensorMap::element_count || swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
      refuse(CUDA_ERROR_NOT_SUPPORTED, "the emulator lacks packed types, and swizzles of more than 16 bytes at a time");
    require_rule(fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
                 "a fill of NaN needs a floating-point type");
    require_rule(interleave != CU_TENSOR_MAP_INTERLEAVE_32B || swizzle == CU_TENSOR_MAP_SWIZZLE_32B,
                 "an interleave of 32 bytes needs a swizzle of 32");
  }
};

void check_tensor(const TensorFormat& form, unsigned rank, Address address, const cuuint64_t* sides,
                  const cuuint64_t* strides) {
  const unsigned unit = form.interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
  require_rule(rank >= (form.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE ? 1U : 3U) && rank <= 5,
               "the rank must be from 1 to 5, and at least 3 with an interleave");
  require(sides != nullptr && (rank == 1 || strides != nullptr));
  require_rule(address % unit == 0, "the address must be a multiple of 16, or of an interleave of 32");
  for (unsigned axis = 0; axis < rank; ++axis) {
    require_rule(sides[axis] >= 1 && sides[axis] <= cuuint64_t{1} << 32U, "each side must be from 1 to 2^32");
    require_rule(axis == 0 || (strides[axis - 1] % unit == 0 && strides[axis - 1] < cuuint64_t{1} << 40U),
                 "each stride must be below 2^40 and a multiple of 16, or of an interleave of 32");
  }
}

void set_box(ptx::TensorMap& map, const cuuint32_t* box, const cuuint32_t* steps) {
  require(box != nullptr && steps != nullptr);
  for (unsigned axis = 0; axis < map.rank; ++axis) {
    require_rule(box[axis] >= 1 && box[axis] <= 256, "each side of the box must be from 1 to 256");
    require_rule(steps[axis] >= 1 && steps[axis] <= 8, "each element stride must be from 1 to 8");
    map.box[axis] = static_cast<std::uint16_t>(box[axis]);
    map.steps[axis] = static_cast<std::uint8_t>(steps[axis]);
  }
  const std::uint64_t bytes = map.box_bytes();
  // cuda.h leaves this rule out, but an H100's driver has it.
  if (const int most = multiprocessor().shared_bytes(); bytes > static_cast<std::uint64_t>(most)) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           format("the box has %" PRIu64 " bytes, more than the %d of a multiprocessor's shared memory", bytes, most));
  }
  if (map.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) return;
  const unsigned line = map.line_bytes();
  require_rule(line % 16 == 0, "a line of the box must be a multiple of 16 bytes");
  require_rule(map.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || line <= 16U << map.swizzle,
               "a line of the box must fit the swizzle");
}

/// The driver takes less alignment than CUDA 13's type has, so a map is reached as bytes.
void* bytes_of_map(CUtensorMap* map) {
  healthy_context();
  require(state().settings.architecture >= 90, CUDA_ERROR_NOT_SUPPORTED);
  require_rule(map != nullptr && address_of(map) % 64 == 0, "the map must lie at a multiple of 64 bytes");
  return map;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuTensorMapEncodeTiled(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* sides, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return enter(__func__, [&] {
    void* const bytes = bytes_of_map(result);
    const TensorFormat form{choice(type), choice(interleave), choice(swizzle), choice(promotion), choice(fill)};
    form.check();
    check_tensor(form, rank, address_of(address), sides, strides);
    ptx::TensorMap map{.address = address_of(address),
                       .rank = static_cast<std::uint8_t>(rank),
                       .element = static_cast<ptx::TensorMap::Element>(form.type),
                       .interleave = static_cast<std::uint8_t>(form.interleave),
                       .swizzle = static_cast<std::uint8_t>(form.swizzle),
                       .fills_with_nan = static_cast<std::uint8_t>(form.fill)};
    std::copy_n(sides, rank, map.sides.begin());
    std::copy_n(strides, rank - 1, map.strides.begin());
    set_box(map, box, steps);
    std::memcpy(bytes, &map, sizeof map);
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* address) {
  return enter(__func__, [&] {
    void* const bytes = bytes_of_map(map);
    require_rule(address_of(address) % 16 == 0, "the address must be a multiple of 16");
    static_assert(offsetof(ptx::TensorMap, address) == 0);
    std::memcpy(bytes, static_cast<const void*>(&address), sizeof address);
  });
}
