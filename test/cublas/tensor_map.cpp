#include "support/common.hpp"

#include <cudaxx/testing/emulator.hpp>

#include <optional>

using cublas::TiledTensorMap;

// Those of CUDA 13's CUtensorMap, whichever toolkit built cudaxx.
static_assert(sizeof(TiledTensorMap) == 128);
static_assert(alignof(TiledTensorMap) == 128);

TEST_CASE_METHOD(Gpu, "a tensor map refuses each of the driver's rules by name", "[cublas]") {
  const auto memory = upload(std::vector<float>(4000));
  const auto a = cublas::as_matrix(memory, 40, 50).value();
  const auto create = [&](cublas::MatrixView<const float> matrix, TiledTensorMap::Tile tile) {
    return TiledTensorMap::create(stream.context(), matrix, tile);
  };
  const auto huge = cudaxx::DeviceSpan<const float>::from_raw_unchecked(memory.data(), std::size_t{1} << 50U, device);
  const auto elsewhere = cudaxx::DeviceSpan<const float>::from_raw_unchecked(
      memory.data(), 16, cudaxx::detail::Access::make<cudaxx::Device>(1));

  CHECK_THAT(create(a.block(0, 0, 0, 5).value(), {4, 4}), is_refused("the matrix is 0 x 5"));
  CHECK_THAT(create(cublas::as_matrix(huge, 4, (std::int64_t{1} << 32U) + 1).value(), {4, 4}),
             is_refused("from 1 to 4294967296"));
  CHECK_THAT(create(cublas::as_matrix(elsewhere, 4, 4).value(), {4, 4}), is_refused("the matrix is on"));
  CHECK_THAT(create(a.block(1, 0, 8, 8).value(), {4, 4}), is_refused("not at a multiple of 16 bytes"));
  CHECK_THAT(create(cublas::as_matrix(memory, 6, 6).value(), {4, 4}), is_refused("columns are 24 bytes apart"));
  CHECK_THAT(
      create(cublas::as_matrix(huge, 4, 2, cublas::Layout::column_major, std::int64_t{1} << 38U).value(), {4, 4}),
      is_refused("below 2^40"));
  CHECK_THAT(create(a, {4, 257}), is_refused("the tile is 4 x 257, but each side must be from 1 to 256"));
  CHECK_THAT(create(a, {0, 4}), is_refused("the tile is 0 x 4"));
  CHECK_THAT(create(a, {6, 4}), is_refused("the tile's columns have 24 bytes, not a multiple of 16"));
  CHECK_THAT(create(a.transposed(), {4, 6}), is_refused("the tile's rows have 24 bytes"));
  CHECK_THAT(create(a, {20, 4, TiledTensorMap::Swizzle::within_64_bytes}),
             is_refused("80 bytes, more than the swizzle's 64"));
  CHECK_THAT(create(a, {4, 4, TiledTensorMap::Swizzle{4}}), is_refused("the swizzle 4 is no Swizzle"));

  if (device.compute_capability().value().major < 9)
    CHECK_THAT(create(a, {4, 4}), fails_with(Errc::not_supported, "9.0"));
  if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::set_compute_capability({9, 0}));
  if (device.compute_capability().value().major < 9) return;
  CHECK_OK(create(a, {256, 3}));
  CHECK_OK(create(a.transposed(), {3, 32, TiledTensorMap::Swizzle::within_128_bytes}));
  CHECK_OK(create(a.block(4, 1, 1, 1).value(), {8, 1, TiledTensorMap::Swizzle::within_32_bytes}));
}

TEST_CASE_METHOD(Gpu, "a tensor map's tile fits a multiprocessor's shared memory", "[cublas]") {
  if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::set_compute_capability({9, 0}));
  if (device.compute_capability().value().major != 9) SKIP("needs compute capability 9.0");
  const auto floats = upload(std::vector<float>(16));
  const auto doubles = upload(std::vector<double>(16));
  const auto create = [&](const auto& memory, TiledTensorMap::Tile tile) {
    return TiledTensorMap::create(stream.context(), cublas::as_matrix(memory, 4, 4).value(), tile);
  };

  CHECK_OK(create(floats, {256, 228}));
  CHECK_THAT(create(floats, {256, 229}), is_refused("234496 bytes, more than the 233472 of a multiprocessor's shared"));
  CHECK_OK(create(doubles, {114, 256}));
  CHECK_THAT(create(doubles, {116, 256}), is_refused("more than the 233472"));
}

TEST_CASE_METHOD(Gpu, "a graph keeps the matrix of a tensor map that it launches with", "[cublas]") {
  if (cudaxx::testing::emulator::active()) REQUIRE_OK(cudaxx::testing::emulator::set_compute_capability({9, 0}));
  if (device.compute_capability().value().major < 9) SKIP("needs compute capability 9.0");
  const char* const ptx =
      ".version 8.0\n.target sm_90\n.address_size 64\n.entry idle(.param .align 64 .b8 map[128]) {ret;}";
  const auto idle = REQUIRE_OK(cudaxx::Module::load(stream.context(), ptx)->kernel<TiledTensorMap>("idle"));
  std::optional memory = upload(std::vector<float>(16));
  const auto map =
      REQUIRE_OK(TiledTensorMap::create(stream.context(), cublas::as_matrix(*memory, 4, 4).value(), {4, 4}));
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return cudaxx::launch(stream, idle, {}, map); }));
  const std::size_t before = stream.context().pool_statistics()->used;

  memory.reset();
  REQUIRE_OK(stream.synchronize());

  CHECK(stream.context().pool_statistics()->used == before);
}
