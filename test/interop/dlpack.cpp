#include <cudaxx/interop/dlpack.hpp>

#include "support/common.hpp"

#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cudaxx/testing/emulator.hpp>

#include <atomic>
#include <optional>

#ifndef DLPACK_MAJOR_VERSION
/// As in DLPack 1.0, for an older header.
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major;
    std::uint32_t minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
namespace cudaxx {
using DlpackVersionedTensor = std::unique_ptr<DLManagedTensorVersioned, DlpackTensor::deleter_type>;
}
#endif

namespace {

using Adopted = cudaxx::DlpackBuffer<float>;

/// A tensor as another library would make it, over the numbers 0 to 23.
struct Foreign : Gpu {
  Foreign() {
    for (std::size_t i = 0; i < memory.size(); ++i) REQUIRE_OK(memory.at(i)->write(stream, static_cast<float>(i)));
  }

  cudaxx::DlpackTensor tensor(std::vector<std::int64_t> sizes, std::vector<std::int64_t> steps = {}) {
    shape = std::move(sizes);
    strides = std::move(steps);
    managed = {{memory.data(),
                {kDLCUDA, 0},
                static_cast<int>(shape.size()),
                {kDLFloat, 32, 1},
                shape.data(),
                strides.empty() ? nullptr : strides.data(),
                0},
               &returned,
               [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
    return cudaxx::DlpackTensor(&managed);
  }

  cudaxx::DeviceBuffer<float> memory = upload(std::vector<float>(24));
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  DLManagedTensor managed{};
  int returned = 0;
};

using Floats = std::vector<float>;

}  // namespace

TEST_CASE_METHOD(Foreign, "a view of a tensor waits for nothing, and gives nothing back", "[dlpack]") {
  const auto lent = tensor({2, 3}, {6, 1});
  std::atomic_flag may_go;
  REQUIRE_OK(stream.call_on_host([&] { may_go.wait(false); }));
  {
    const auto view = cudaxx::DlpackView<float>::borrow(stream, *lent);
    CHECK_OK(cublas::scal(blas, 2, view.value().matrix().value().row(1)));
  }
  may_go.test_and_set();
  may_go.notify_one();

  CHECK(returned == 0);
  CHECK_THAT(memory.subspan(5, 5).value(), holds(stream, {5, 12, 14, 16, 9}));
  CHECK_THAT(cudaxx::DlpackView<double>::borrow(stream, lent->dl_tensor), is_refused("float32, not float64"));
}

TEST_CASE_METHOD(Foreign, "a versioned tensor is taken with its read-only flag", "[dlpack]") {
  DLManagedTensorVersioned versioned{{1, 7}, &returned, nullptr, 1, tensor({4})->dl_tensor};
  versioned.deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); };
  returned = 0;
  cudaxx::DlpackVersionedTensor given(&versioned);

  CHECK_THAT(cudaxx::DlpackView<float>::borrow(stream, versioned), is_refused("read-only"));
  CHECK_THAT(Adopted::adopt(stream, std::move(given)), is_refused("read-only"));
  CHECK(returned == 0);
  {
    // NOLINTNEXTLINE(bugprone-use-after-move): a refused tensor stays the caller's
    const auto adopted = REQUIRE_OK(cudaxx::DlpackBuffer<const float>::adopt(stream, std::move(given)));
    CHECK(cublas::asum(blas, adopted.vector()).value() == 6);
  }
  CHECK(returned == 1);

  versioned.flags = 2;  // It is a copy.
  CHECK_OK(cudaxx::DlpackView<float>::borrow(stream, versioned));
  versioned.version.major = 2;
  CHECK_THAT(cudaxx::DlpackView<const float>::borrow(stream, versioned), is_refused("DLPack 2, not 1"));
}

TEST_CASE_METHOD(Gpu, "an exported tensor owns its buffer, and is ordered with its consumer both ways", "[interop]") {
  const auto consumer = REQUIRE_OK(cudaxx::Stream::create(device));
  auto x = upload<float>({1, 2, 3});
  auto copy = REQUIRE_OK(cudaxx::DeviceBuffer<float>::allocate(consumer, 3));
  REQUIRE_OK(cublas::scal(blas, 2, x));
  const float* const address = x.data();
  {
    const auto tensor = REQUIRE_OK(cudaxx::to_dlpack(std::move(x), consumer));
    const DLTensor& seen = tensor->dl_tensor;
    REQUIRE((seen.data == address && seen.ndim == 1 && seen.shape[0] == 3 && seen.strides[0] == 1));
    CHECK((seen.device.device_type == kDLCUDA && seen.dtype.code == kDLFloat && seen.dtype.bits == 32));
    REQUIRE_OK(copy.copy_from(cudaxx::DeviceSpan<const float>::from_raw(address, 3).value()));
  }
  CHECK_THAT(copy, holds({2, 4, 6}));
}

TEST_CASE_METHOD(Gpu, "a matrix comes back from DLPack as it went", "[interop]") {
  for (const auto layout : {cublas::Layout::column_major, cublas::Layout::row_major}) {
    auto matrix = REQUIRE_OK(cublas::Matrix<__nv_bfloat16>::zeros(stream, 2, 3, layout));
    const auto* const address = matrix.view().data();
    auto tensor = REQUIRE_OK(cudaxx::to_dlpack(std::move(matrix), stream));
    CHECK((tensor->dl_tensor.dtype.code == kDLBfloat && tensor->dl_tensor.dtype.bits == 16));
    const auto back = REQUIRE_OK(cudaxx::DlpackBuffer<__nv_bfloat16>::adopt(stream, std::move(tensor)));
    const auto view = REQUIRE_OK(back.matrix());
    CHECK((view.data() == address && view.rows() == 2 && view.cols() == 3 && view.layout() == layout));
  }
}

TEST_CASE_METHOD(Foreign, "an adopted tensor gives the views that its strides allow", "[interop]") {
  SECTION("packed") {
    const auto cube = REQUIRE_OK(Adopted::adopt(stream, tensor({2, 3, 4})));
    CHECK(cube.elements()->size() == 24);
    CHECK_THAT(cube.matrix(), is_refused("has 3 dimensions, not 2"));
  }
  SECTION("a vector with gaps and an offset") {
    auto given = tensor({3}, {5});
    given->dl_tensor.byte_offset = 8;
    const auto vector = REQUIRE_OK(Adopted::adopt(stream, std::move(given)));
    CHECK(vector.vector()->to_vector(stream).value() == Floats{2, 7, 12});
    CHECK_THAT(vector.elements(), is_refused("not packed"));
  }
  SECTION("a transposed block") {
    const auto block = REQUIRE_OK(Adopted::adopt(stream, tensor({2, 3}, {1, 6})));
    CHECK(block.matrix()->to_vector(stream).value() == Floats{0, 1, 6, 7, 12, 13});
  }
  SECTION("one column, whose other stride means nothing") {
    const auto column = REQUIRE_OK(Adopted::adopt(stream, tensor({3, 1}, {4, -7})));
    CHECK(column.matrix()->to_vector(stream).value() == Floats{0, 4, 8});
  }
  SECTION("gaps both ways") {
    const auto sparse = REQUIRE_OK(Adopted::adopt(stream, tensor({2, 2}, {8, 2})));
    CHECK_THAT(sparse.matrix(), is_refused("neither"));
  }
  SECTION("a broadcast vector") {
    const auto same = REQUIRE_OK(Adopted::adopt(stream, tensor({3}, {0})));
    CHECK_THAT(same.vector(), is_refused("dimension 0 is broadcast"));
  }
  SECTION("broadcast columns") {
    const auto same = REQUIRE_OK(Adopted::adopt(stream, tensor({3, 4}, {1, 0})));
    CHECK_THAT(same.matrix(), is_refused("dimension 1 is broadcast"));
  }
  SECTION("empty") {
    const auto empty = REQUIRE_OK(Adopted::adopt(stream, tensor({0, 3})));
    CHECK(empty.matrix()->cols() == 3);
    CHECK(empty.elements()->empty());
  }
  CHECK(returned == 1);
}

TEST_CASE_METHOD(Foreign, "an adopted tensor goes back only when its work has run", "[interop]") {
  bool has_run = false;
  {
    const auto adopted = REQUIRE_OK(Adopted::adopt(stream, tensor({24})));
    REQUIRE_OK(stream.call_on_host([&] { has_run = returned == 0; }));
  }
  CHECK(has_run);
  CHECK(returned == 1);
}

TEST_CASE_METHOD(Foreign, "a graph keeps an adopted tensor", "[interop]") {
  std::optional adopted = REQUIRE_OK(Adopted::adopt(stream, tensor({24})));
  std::optional graph =
      REQUIRE_OK(cudaxx::Graph::capture(stream, [&] { return cublas::scal(blas, 2, adopted->vector()); }));

  adopted.reset();
  CHECK(returned == 0);
  graph.reset();
  CHECK(returned == 1);
}

TEST_CASE_METHOD(Gpu, "a boolean mask passes both ways", "[interop]") {
  auto mask = REQUIRE_OK(cudaxx::DeviceBuffer<bool>::allocate(stream, 3));
  REQUIRE_OK(mask.fill(true));
  auto tensor = REQUIRE_OK(cudaxx::to_dlpack(std::move(mask), stream));
  CHECK((tensor->dl_tensor.dtype.code == 6 && tensor->dl_tensor.dtype.bits == 8));

  CHECK_THAT(cudaxx::DlpackBuffer<std::uint8_t>::adopt(stream, std::move(tensor)), is_refused("are bool, not uint8"));
  const auto back =
      REQUIRE_OK(cudaxx::DlpackBuffer<bool>::adopt(stream, std::move(tensor)));  // NOLINT(bugprone-use-after-move)
  CHECK(back.elements()->at(2)->read(stream).value());
}

TEST_CASE_METHOD(Gpu, "FP8 has the codes of DLPack 1.1", "[interop]") {
  const auto fine = REQUIRE_OK(cudaxx::to_dlpack(upload<__nv_fp8_e4m3>({__nv_fp8_e4m3(1.5F)}), stream));
  const auto wide = REQUIRE_OK(cudaxx::to_dlpack(upload<__nv_fp8_e5m2>({__nv_fp8_e5m2(2.F)}), stream));
  CHECK((fine->dl_tensor.dtype.code == 10 && fine->dl_tensor.dtype.bits == 8));
  CHECK((wide->dl_tensor.dtype.code == 12 && wide->dl_tensor.dtype.bits == 8));

  using View = cudaxx::DlpackView<const __nv_fp8_e4m3>;
  CHECK_THAT(View::borrow(stream, *wide), is_refused("are float8_e5m2, not float8_e4m3fn"));
  const auto view = REQUIRE_OK(View::borrow(stream, *fine));
  CHECK(static_cast<float>(view.elements()->at(0)->read(stream).value()) == 1.5F);
}

TEST_CASE_METHOD(Foreign, "managed memory is adopted on any device, though DLPack calls it device 0", "[interop]") {
  skip_unless_emulator("needs a second device");
  REQUIRE_OK(cudaxx::testing::emulator::set_device_count(2));
  const auto second = REQUIRE_OK(cudaxx::Stream::create(cudaxx::Device::get_device(1).value()));
  auto shared = REQUIRE_OK(cudaxx::ManagedBuffer<float>::allocate(second.context(), 2));
  auto given = tensor({2});
  given->dl_tensor.data = shared.data();
  given->dl_tensor.device = {kDLCUDAManaged, 0};

  const auto adopted = REQUIRE_OK(Adopted::adopt(second, std::move(given)));
  REQUIRE_OK(adopted.elements()->fill(second, 3));

  CHECK(adopted.elements()->to_vector(second).value() == Floats{3, 3});
}

TEST_CASE_METHOD(Foreign, "a tensor that is refused stays the caller's", "[interop]") {
  auto given = tensor({4, 6}, {6, 1});
  DLTensor& fields = given->dl_tensor;
  std::string reason;
  const auto spoil = [&](auto& field, auto value, const char* why) {
    field = value;
    reason = why;
  };
  SECTION("type") { spoil(fields.dtype.code, std::uint8_t{kDLInt}, "the elements are int32, not float32"); }
  SECTION("host") { spoil(fields.device.device_type, kDLCPU, "not in CUDA device memory"); }
  SECTION("device") { spoil(fields.device.device_id, 1, "on device 1"); }
  SECTION("alignment") { spoil(fields.byte_offset, 2U, "not aligned"); }
  SECTION("size") { spoil(shape[0], -1, "a size is negative"); }
  SECTION("stride") { spoil(strides[1], -1, "the stride of dimension 1 is -1"); }
  SECTION("extent") { spoil(shape[0], std::int64_t{1} << 40U, "the allocation ends"); }
  SECTION("overflow") { spoil(strides[0], INT64_MAX, "leads past every address"); }
  SECTION("reversed by CuPy") { spoil(strides[1], INT64_MAX / 2, "dimension 1 is 4611686018427387903"); }

  CHECK_THAT(Adopted::adopt(stream, std::move(given)), is_refused(reason));
  CHECK(returned == 0);
}
