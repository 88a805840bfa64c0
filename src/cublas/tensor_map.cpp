#include <cudaxx/cublas/tensor_map.hpp>

#include "driver/call.hpp"
#include "driver/memory/bytes.hpp"

#include <bit>

namespace cudaxx::cublas {
namespace {

constexpr const char* tensor_map_routine = "TiledTensorMap::create";

Result<void> require_extent(const char* owner, std::int64_t rows, std::int64_t cols, std::int64_t most) {
  if (rows >= 1 && cols >= 1 && rows <= most && cols <= most) return {};
  return cudaxx::detail::refusal(tensor_map_routine,
                                 {owner, " is ", rows, " x ", cols, ", but each side must be from 1 to ", most});
}

}  // namespace

Result<TiledTensorMap> TiledTensorMap::encode(const DeviceContext& context, const Untyped& a, Tile tile) {
  using cudaxx::detail::refusal;
  constexpr const char* routine = tensor_map_routine;
  constexpr std::int64_t unit = 16;
  const auto* state = CUDAXX_TRY(cudaxx::detail::state_of(routine, context));
  CUDAXX_TRY(require_extent("the matrix", a.rows, a.cols, std::int64_t{1} << 32U));
  CUDAXX_TRY(require_extent("the tile", tile.rows, tile.cols, 256));
  if (a.device != state->device)
    return refusal(routine, {"the matrix is on ", a.device, " but the context is of ", state->device});
  if (cudaxx::detail::device_address(a.data) % unit != 0)
    return refusal(routine, {"the matrix starts at ", a.data, ", not at a multiple of 16 bytes"});

  const bool by_columns = a.layout == Layout::column_major;
  const char* const lines = by_columns ? "columns" : "rows";
  std::array sides{static_cast<cuuint64_t>(a.rows), static_cast<cuuint64_t>(a.cols)};
  std::array box{static_cast<cuuint32_t>(tile.rows), static_cast<cuuint32_t>(tile.cols)};
  if (!by_columns) {
    std::swap(sides[0], sides[1]);
    std::swap(box[0], box[1]);
  }
  const std::size_t pitch = CUDAXX_TRY(cudaxx::detail::byte_size(routine, static_cast<std::size_t>(a.leading_dimension),
                                                                 static_cast<std::size_t>(a.element_size)));
  if (pitch % unit != 0 || pitch >= std::size_t{1} << 40U) {
    return refusal(routine, {"the matrix's ", lines, " are ", pitch, " bytes apart, not a multiple of 16 below 2^40"});
  }
  const std::int64_t line = box[0] * a.element_size;
  if (line % unit != 0) return refusal(routine, {"the tile's ", lines, " have ", line, " bytes, not a multiple of 16"});
  if (tile.swizzle < Swizzle::none || tile.swizzle > Swizzle::within_128_bytes)
    return refusal(routine, {"the swizzle ", static_cast<int>(tile.swizzle), " is no Swizzle"});
  if (const auto span = unit << static_cast<unsigned>(tile.swizzle); tile.swizzle != Swizzle::none && line > span) {
    return refusal(routine, {"the tile's ", lines, " have ", line, " bytes, more than the swizzle's ", span});
  }
  if (CUDAXX_TRY(state->device.get_attribute(DeviceAttribute::tensor_map_access_supported)) == 0) {
    return cudaxx::detail::failure(Errc::not_supported, routine,
                                   {state->device, " has no tensor maps, which need compute capability 9.0"});
  }
  const int room = CUDAXX_TRY(state->device.get_attribute(DeviceAttribute::max_shared_memory_per_multiprocessor));
  if (const std::int64_t bytes = tile.rows * tile.cols * a.element_size; bytes > room) {
    return refusal(routine,
                   {"the tile has ", bytes, " bytes, more than the ", room, " of a multiprocessor's shared memory"});
  }

  static_assert(
      type_code<char>() == CU_TENSOR_MAP_DATA_TYPE_UINT8 && type_code<short>() == CU_TENSOR_MAP_DATA_TYPE_UINT16 &&
      type_code<unsigned>() == CU_TENSOR_MAP_DATA_TYPE_UINT32 &&
      type_code<std::uint64_t>() == CU_TENSOR_MAP_DATA_TYPE_UINT64 &&
      type_code<int>() == CU_TENSOR_MAP_DATA_TYPE_INT32 && type_code<std::int64_t>() == CU_TENSOR_MAP_DATA_TYPE_INT64 &&
      type_code<float>() == CU_TENSOR_MAP_DATA_TYPE_FLOAT32 && type_code<double>() == CU_TENSOR_MAP_DATA_TYPE_FLOAT64);
  const auto type = static_cast<CUtensorMapDataType>(a.type);
  const cuuint64_t stride = pitch;
  constexpr std::array<cuuint32_t, 2> every_element{1, 1};
  static_assert(alignof(TiledTensorMap) >= alignof(CUtensorMap));
  CUtensorMap native{};
  CUDAXX_TRY(cudaxx::detail::in_context({routine}, *state, [&] {
    return api::cuTensorMapEncodeTiled(&native, type, 2, const_cast<void*>(a.data), sides.data(), &stride, box.data(),
                                       every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                       static_cast<CUtensorMapSwizzle>(tile.swizzle),
                                       CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }));
  TiledTensorMap map;
  map.bytes_ = std::bit_cast<decltype(bytes_)>(native);
  return map;
}

}  // namespace cudaxx::cublas
