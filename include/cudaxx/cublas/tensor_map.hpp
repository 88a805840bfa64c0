#pragma once

/// @file
/// Describes a matrix to the copy engine of compute capability 9.0 and later (TMA).
///
/// ```cpp
/// auto tiles = CUDAXX_TRY(cublas::TiledTensorMap::create(context, a, {.rows = 32, .cols = 8}));
/// // extern "C" __global__ void visit(const __grid_constant__ CUtensorMap tiles)
/// auto visit = CUDAXX_TRY(code.kernel<cublas::TiledTensorMap>("visit"));
/// CUDAXX_TRY(cudaxx::launch(stream, visit, {.block = {32}}, tiles));
/// ```

#include <cudaxx/cublas/matrix_view.hpp>
#include <cudaxx/detail/data_type.hpp>
#include <cudaxx/kernel.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace cudaxx::cublas {

/// A kernel argument with the bytes and the alignment of a `CUtensorMap`. It does not own the matrix, but a
/// launch that is given it keeps the matrix's memory for its work.
///
/// The first coordinate of a copy runs along the contiguous lines: it is the row in a column-major matrix, and the
/// column in a row-major one. Elements beyond the edges load as 0.
class CUDAXX_EXPORT TiledTensorMap {
 public:
  /// The bytes of shared memory within which the engine shuffles groups of 16, to spread them over the banks.
  enum class Swizzle { none, within_32_bytes, within_64_bytes, within_128_bytes };

  /// What one copy moves.
  struct Tile {
    std::int64_t rows;
    std::int64_t cols;
    Swizzle swizzle = Swizzle::none;
  };

  /// It is `Errc::invalid_argument`, naming the rule, unless:
  ///
  /// - the matrix has 1 to 2^32 rows and columns, and is on the context's device;
  /// - it starts at a multiple of 16 bytes, and its lines are a multiple of 16 bytes apart, and less than 2^40;
  /// - the tile has 1 to 256 rows and columns, and each of its lines is a multiple of 16 bytes and fits the swizzle;
  /// - the tile is no larger than a multiprocessor's shared memory, which is 228 KiB at compute capability 9.0.
  ///
  /// Before compute capability 9.0 it is `Errc::not_supported`.
  template <class T>
  static Result<TiledTensorMap> create(const DeviceContext& context, MatrixView<T> a, Tile tile) {
    static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8,
                  "the copy engine takes elements of 1, 2, 4 or 8 bytes");
    return encode(
        context,
        {a.data(), a.rows(), a.cols(), a.layout(), a.leading_dimension(), a.device(), sizeof(T), type_code<T>()}, tile);
  }

 private:
  /// The `CUtensorMapDataType`. Only a copy that reduces needs more than the size.
  template <class T>
  static constexpr int type_code() noexcept {
    using cudaxx::detail::OneOf;
    if (OneOf<T, std::int32_t, std::int64_t>) return sizeof(T) == 4 ? 3 : 5;
    if (OneOf<T, __half, __nv_bfloat16>) return OneOf<T, __half> ? 6 : 9;
    if (OneOf<T, float, double>) return sizeof(T) == 4 ? 7 : 8;
    return sizeof(T) / 2;  // The unsigned integers.
  }

  struct Untyped {
    const void* data;
    std::int64_t rows;
    std::int64_t cols;
    Layout layout;
    std::int64_t leading_dimension;
    Device device;
    std::int64_t element_size;
    int type;
  };

  TiledTensorMap() = default;
  static Result<TiledTensorMap> encode(const DeviceContext& context, const Untyped& a, Tile tile);

  alignas(128) std::array<std::byte, 128> bytes_{};
};

}  // namespace cudaxx::cublas

/// @cond
// A map begins with its matrix's address.
template <>
inline constexpr auto cudaxx::detail::kind_of<cudaxx::cublas::TiledTensorMap> = cudaxx::detail::ArgumentKind::pointer;
/// @endcond
