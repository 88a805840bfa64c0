// The driver's rules for tensor maps, each at its edge.
#include <algorithm>
#include <array>

#include "raw.hpp"

namespace {

/// Arguments that make a map.
struct TensorMapArguments {
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  cuuint32_t rank = 2;
  std::size_t offset = 0;
  std::array<cuuint64_t, 3> sides{256, 256, 256};
  std::array<cuuint64_t, 2> strides{1024, 262144};
  std::array<cuuint32_t, 3> box{8, 8, 8};
  std::array<cuuint32_t, 3> steps{1, 1, 1};
  CUtensorMapInterleave interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
};

struct TensorMaps : raw::Hopper {
  [[nodiscard]] CUresult encode(const TensorMapArguments& a, CUtensorMap* result = nullptr) const {
    CUtensorMap unwanted{};
    return RAW(cuTensorMapEncodeTiled)(result != nullptr ? result : &unwanted, a.type, a.rank, memory + a.offset,
                                       a.sides.data(), a.strides.data(), a.box.data(), a.steps.data(), a.interleave,
                                       a.swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, a.fill);
  }

  char* memory = allocate<char>(256);
};

}  // namespace

TEST_CASE_METHOD(TensorMaps, "a tensor map's box fits a multiprocessor's shared memory", "[contract]") {
  CHECK(encode({.box = {256, 228}}) == CUDA_SUCCESS);
  CHECK(encode({.box = {256, 229}}) == CUDA_ERROR_INVALID_VALUE);
  CHECK(encode({.rank = 3, .box = {256, 114, 2}}) == CUDA_SUCCESS);
  CHECK(encode({.rank = 3, .box = {256, 115, 2}}) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(TensorMaps, "only a floating-point tensor is filled with NaN", "[contract]") {
  constexpr auto nan = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
  CHECK(encode({.fill = nan}) == CUDA_SUCCESS);
  CHECK(encode({.type = CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, .fill = nan}) == CUDA_SUCCESS);
  CHECK(encode({.type = CU_TENSOR_MAP_DATA_TYPE_INT32, .fill = nan}) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(TensorMaps, "an interleaved tensor has three axes, and is aligned to its interleave", "[contract]") {
  CHECK(encode({.rank = 3, .interleave = CU_TENSOR_MAP_INTERLEAVE_16B}) == CUDA_SUCCESS);
  CHECK(encode({.rank = 2, .interleave = CU_TENSOR_MAP_INTERLEAVE_16B}) == CUDA_ERROR_INVALID_VALUE);
  TensorMapArguments wide{.rank = 3, .interleave = CU_TENSOR_MAP_INTERLEAVE_32B, .swizzle = CU_TENSOR_MAP_SWIZZLE_32B};
  CHECK(encode(wide) == CUDA_SUCCESS);
  wide.offset = 16;
  CHECK(encode(wide) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(TensorMaps, "a tensor map with a new address is the one that would be made for it", "[contract]") {
  CUtensorMap moved{};
  CUtensorMap fresh{};
  raw::ok(encode({}, &moved));
  raw::ok(encode({.offset = 32}, &fresh));
  CHECK(RAW(cuTensorMapReplaceAddress)(&moved, memory + 8) == CUDA_ERROR_INVALID_VALUE);
  raw::ok(RAW(cuTensorMapReplaceAddress)(&moved, memory + 32));
  CHECK(std::ranges::equal(moved.opaque, fresh.opaque));
}

TEST_CASE_METHOD(TensorMaps, "a tensor map's sides, strides and steps have limits", "[contract]") {
  CHECK(encode({.offset = 16, .steps = {1, 8}}) == CUDA_SUCCESS);
  for (const TensorMapArguments& bad : std::initializer_list<TensorMapArguments>{
           {.rank = 0},
           {.offset = 8},
           {.sides = {256, 0}},
           {.strides = {1032}},
           {.strides = {cuuint64_t{1} << 40U}},
           {.box = {8, 257}},
           {.box = {6, 8}},
           {.steps = {1, 9}},
           {.box = {12, 8}, .swizzle = CU_TENSOR_MAP_SWIZZLE_32B},
       }) {
    CAPTURE(bad.rank, bad.offset, bad.sides, bad.strides, bad.box, bad.steps);
    CHECK(encode(bad) == CUDA_ERROR_INVALID_VALUE);
  }
}
